"""pytest plugin: run scikit-learn's installed logistic tests against a replacement.

    LOGREG_MODULE=fastlogreg LOGREG_EXCLUSIONS=exclusions.txt \
        python -m pytest -p swap_plugin --pyargs sklearn.linear_model.tests.test_logistic

LOGREG_MODULE      module exporting LogisticRegression and LogisticRegressionCV (required)
LOGREG_EXCLUSIONS  file of ``test_name  # reason`` lines to deselect; a name followed by
                   ``[pattern]`` deselects only the cases whose id matches that glob
LOGREG_MIN_CASES   fail unless at least this many passing cases fitted a replacement
LOGREG_REPORT      write each case's outcome and counts to this JSON file

The public names are rebound only while the test module is imported, so that its
``from ... import`` line and its parametrize lists pick up the replacement while the rest
of scikit-learn keeps the originals. Counts are per process: do not combine with xdist.
"""

import fnmatch
import functools
import importlib
import json
import os
from collections import Counter
from pathlib import Path

import pytest

NAMES = ("LogisticRegression", "LogisticRegressionCV")


def pytest_configure(config):
    name = os.environ.get("LOGREG_MODULE")
    if not name:
        raise pytest.UsageError("set LOGREG_MODULE to the module to swap in")
    try:
        module = importlib.import_module(name)
        classes = {n: getattr(module, n) for n in NAMES}
    except (ImportError, AttributeError) as exc:
        raise pytest.UsageError(f"LOGREG_MODULE={name}: {exc}") from exc
    for cls in classes.values():
        if cls.__module__.split(".")[0] == "sklearn":
            raise pytest.UsageError(f"{name}.{cls.__name__} is scikit-learn's own class")
    config.pluginmanager.register(Swap(classes), "logreg-swap")


def read_exclusions():
    path = os.environ.get("LOGREG_EXCLUSIONS")
    lines = Path(path).read_text(encoding="utf-8").splitlines() if path else []
    rules = []
    for line in lines:
        rule, _, reason = (part.strip() for part in line.partition("#"))
        if rule and not reason:
            raise pytest.UsageError(f"exclusion without a reason: {rule}")
        if rule:
            rules.append(rule)
    return rules


def matches(rule, item):
    function, bracket, pattern = rule.partition("[")
    case_id = item.callspec.id if hasattr(item, "callspec") else ""
    return function == item.originalname and (not bracket or fnmatch.fnmatchcase(case_id, pattern[:-1]))


class Swap:
    def __init__(self, classes):
        self.classes = classes
        self.rules = read_exclusions()
        self.calls = Counter()
        self.cases = {}
        self.problem = None
        self.patch = pytest.MonkeyPatch()
        for cls in classes.values():
            for method in ("__init__", "fit"):
                self.patch.setattr(cls, method, self.counted(cls, method))

    def counted(self, cls, method):
        original = getattr(cls, method)

        @functools.wraps(original)  # scikit-learn reads both signatures
        def wrapper(estimator, *args, **kwargs):
            if type(estimator) is cls:
                self.calls[method] += 1
            return original(estimator, *args, **kwargs)

        return wrapper

    def pytest_unconfigure(self):
        self.patch.undo()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector):
        with pytest.MonkeyPatch.context() as patch:
            if isinstance(collector, pytest.Module):
                for name, cls in self.classes.items():
                    patch.setattr(f"sklearn.linear_model.{name}", cls)
            return (yield)

    @pytest.hookimpl(tryfirst=True)  # before -k narrows the list
    def pytest_collection_modifyitems(self, config, items):
        for module in {item.module for item in items}:
            for name, cls in self.classes.items():
                if getattr(module, name, cls) is not cls:
                    raise pytest.UsageError(f"{module.__name__}.{name} was not swapped")
        stale = [r for r in self.rules if not any(matches(r, i) for i in items)]
        if stale and items and not any("::" in arg for arg in config.args):
            raise pytest.UsageError(f"exclusions that match no test: {stale}")
        dropped = {i for i in items if any(matches(r, i) for r in self.rules)}
        config.hook.pytest_deselected(items=list(dropped))
        items[:] = [i for i in items if i not in dropped]

    def pytest_runtest_logstart(self):
        self.calls.clear()

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.cases[report.nodeid] = {
                "outcome": report.outcome,
                "constructed": self.calls["__init__"],
                "fitted": self.calls["fit"],
            }

    def count(self, key, outcomes=("passed", "failed")):
        return sum(c["outcome"] in outcomes and c[key] > 0 for c in self.cases.values())

    def pytest_sessionfinish(self, session):
        if path := os.environ.get("LOGREG_REPORT"):
            Path(path).write_text(json.dumps(self.cases, indent=1), encoding="utf-8")
        floor = int(os.environ.get("LOGREG_MIN_CASES", "1"))
        passing = self.count("fitted", ("passed",))
        if passing < floor and not session.config.option.collectonly:
            self.problem = f"only {passing} passing cases fitted it; {floor} required"
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.write_line(
            f"swap: {self.count('constructed')} cases constructed the replacement, "
            f"{self.count('fitted')} fitted it, "
            f"{self.count('fitted', ('passed',))} of those passed"
        )
        if self.problem:
            terminalreporter.write_line(f"swap: {self.problem}", red=True)
