"""Measure the fastlogreg that imports here, and print one table per group: python -m benchmarks.figures"""

import argparse
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from fastlogreg.kernels import INSTRUCTION_SET

from .chart import draw
from .groups import GROUPS
from .measure import OURS, contest, entrant_names, fastest_rival, speedup

DOCS = Path(__file__).resolve().parent.parent / "docs"
CHARTED = ("l2", "l1")


def _duration(seconds):
    unit, scale = next((pair for pair in [("s", 1), ("ms", 1e-3)] if seconds >= pair[1]), ("µs", 1e-6))
    return f"{seconds / scale:.3g} {unit}"


def _time(result):
    texts = {"reached": _duration(result.seconds), "timed out": f"> {_duration(result.seconds)}"}
    return texts.get(result.status, f"stops at {result.error:.0e}")


def _row(case, results, solvers):
    """fastlogreg's error and memory come first in their cells, then those of the leading rival."""
    leader = fastest_rival(results)
    finished = [results[name] for name in (OURS, leader) if name and results[name].status == "reached"]
    return [
        str(case),
        *(_time(results[name]) if name in results else "" for name in solvers),
        f"{'' if len(finished) == 2 else '> '}{speedup(results, leader):.2f}" if leader else "",
        " / ".join(f"{result.error:.0e}" for result in finished),
        " / ".join(f"{result.extra_bytes / 1e6:.1f}" for result in finished),
    ]


def _machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    return (
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{INSTRUCTION_SET} kernels; Python {platform.python_version()}, {libraries}."
    )


def _report(cases, limit, speedups):
    """A Markdown table, line by line as it is measured. Fills `speedups` with those over each leader."""
    solvers = entrant_names(cases)
    header = ["Case", *solvers, "Speed-up", "Error", "Extra MB"]
    yield f"| {' | '.join(header)} |"
    yield "|---" + "|--:" * (len(header) - 1) + "|"
    for case in cases:
        results = contest(case, limit)
        yield f"| {' | '.join(_row(case, results, solvers))} |"
        if leader := fastest_rival(results):
            speedups[str(case)] = (speedup(results, leader), leader, results[leader].status == "reached")
    yield ""
    if speedups:
        ratios, _, reached = zip(*speedups.values(), strict=True)
        yield f"Geometric mean speed-up: {'' if all(reached) else 'over '}{geometric_mean(ratios):.2f}."
    yield _machine()


def _write_section(group, lines):
    page = DOCS / "performance.md"
    before, opening, rest = page.read_text().partition(f"<!-- {group} -->\n")
    after = rest[rest.index("<!-- end -->") :]
    page.write_text(before + opening + "\n".join(lines) + "\n" + after)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", choices=GROUPS, help="by default, all of them")
    parser.add_argument("--limit", type=float, help="seconds allowed for one run of a rival")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--match", default="", help="run only the cases whose name holds this text")
    mode.add_argument(
        "--write", action="store_true", help="update docs/performance.md and, with l2 and l1, the chart"
    )
    options = parser.parse_args()

    speedups = {group: {} for group in options.groups or GROUPS}
    for group in speedups:
        print(f"\n## {group}\n")
        cases, lines = [case for case in GROUPS[group] if options.match in str(case)], []
        for line in _report(cases, options.limit, speedups[group]):
            print(line, flush=True)
            lines.append(line)
        if options.write:
            _write_section(group, lines)
    if options.write and speedups.keys() >= set(CHARTED):
        draw({case: row for group in CHARTED for case, row in speedups[group].items()}, DOCS / "speedup.svg")


if __name__ == "__main__":
    main()
