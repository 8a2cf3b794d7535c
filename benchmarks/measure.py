"""Measure each entrant of a case in a child process, so that no library's idle threads slow another's run."""

import ctypes
import math
import multiprocessing
import re
import signal
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

OURS = "fastlogreg"
REPEAT_SECONDS = 0.15


@dataclass(frozen=True)
class Entrant:
    """`run(tol)` is timed at the first of the tolerances where `error(answer)` is at most `target`."""

    run: Callable
    error: Callable
    target: float = math.inf
    tolerances: tuple = (None,)

    def verify(self):
        """fastlogreg has a single tolerance, and fails if it misses the target there, however fast."""
        error = self.error(self.run(*self.tolerances))
        if not error <= self.target:
            raise AssertionError(f"The error is {error:.2e}, above the target of {self.target:.2e}")


@dataclass(frozen=True)
class Result:
    """With the status "timed out", `seconds` is the limit; with "inaccurate", no tolerance met the target."""

    status: str
    seconds: float = math.nan
    error: float = math.nan
    extra_bytes: float = math.nan


def _peak_resident_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _reset_peak():
    ctypes.CDLL(None).malloc_trim(0)  # or freed blocks would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")
    return _peak_resident_bytes()


def _best_seconds(entrant, tol):
    best, deadline = math.inf, time.perf_counter() + REPEAT_SECONDS
    while (start := time.perf_counter()) < deadline:
        entrant.run(tol)
        best = min(best, time.perf_counter() - start)
    return best


def _measure(entrant, limit):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for tol in entrant.tolerances:
            signal.setitimer(signal.ITIMER_REAL, limit)  # the signal ends this process
            answer = entrant.run(tol)
            signal.setitimer(signal.ITIMER_REAL, 0)
            if (error := float(entrant.error(answer))) <= entrant.target:
                break
        else:
            return Result("inaccurate", error=error)
        before = _reset_peak()
        seconds = _best_seconds(entrant, tol)
        extra_bytes = _peak_resident_bytes() - before
    # BLAS threads help some solvers and hinder others, so each gets the better of the two.
    return Result("reached", min(seconds, _best_seconds(entrant, tol)), error, extra_bytes)


def measure(entrant, limit):
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(_measure(entrant, limit)))
    child.start()
    child.join()
    if child.exitcode == -signal.SIGALRM:
        return Result("timed out", seconds=limit)
    if child.exitcode:
        raise RuntimeError(f"The measuring process ended with status {child.exitcode}")
    return results.get()


def entrant_names(cases):
    return [OURS, *dict.fromkeys(rival for case in cases for rival in case.rivals)]


def contest(case, limit=None):
    """Every entrant's result, by name. `limit` replaces the case's own limit on one run of a rival."""
    ours = case.ours()
    ours.verify()  # which also leaves the optimum cached for the children
    results = {OURS: measure(ours, limit=600)}
    return results | {name: measure(case.rival(name), limit or case.limit) for name in case.rivals}


def fastest_rival(results):
    """The fastest rival that was accurate, or might have been with more time."""
    able = [name for name, result in results.items() if name != OURS and result.status != "inaccurate"]
    return min(
        able, key=lambda name: (results[name].status != "reached", results[name].seconds), default=None
    )


def speedup(results, rival):
    """A lower bound if the rival timed out, and NaN if it was inaccurate."""
    return results[rival].seconds / results[OURS].seconds
