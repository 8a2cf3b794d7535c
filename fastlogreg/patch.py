"""Making code that imports scikit-learn's two logistic classes get ours."""

import sys
from collections.abc import Callable
from typing import Any

from joblib import register_parallel_backend
from joblib.parallel import LokyBackend
from sklearn import linear_model
from sklearn.linear_model import _logistic

from fastlogreg.estimators.cross_validation import LogisticRegressionCV
from fastlogreg.estimators.logistic import LogisticRegression

_PAIRS = (
    (_logistic.LogisticRegression, LogisticRegression),
    (_logistic.LogisticRegressionCV, LogisticRegressionCV),
)


def patch_sklearn() -> None:
    """Make ``sklearn.linear_model.LogisticRegression`` and ``LogisticRegressionCV`` name our classes.

    Call it before the code that imports them: a name that was imported earlier keeps its class.
    joblib's worker processes are patched too. Calling it twice is harmless.

    Examples
    --------
    >>> import fastlogreg
    >>> fastlogreg.patch_sklearn()
    >>> from sklearn.linear_model import LogisticRegression
    >>> LogisticRegression is fastlogreg.LogisticRegression
    True
    >>> fastlogreg.unpatch_sklearn()
    """
    for theirs, ours in _PAIRS:
        _rebind(theirs, ours)
        # skops trusts the classes that scikit-learn's public modules hold, and must still find these.
        setattr(linear_model, f"Original{theirs.__name__}", theirs)
    register_parallel_backend("loky", _PatchedWorkers)


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`. Estimators that were made meanwhile stay ours, and keep working."""
    for theirs, ours in _PAIRS:
        _rebind(ours, theirs)
        vars(linear_model).pop(f"Original{theirs.__name__}", None)
    register_parallel_backend("loky", LokyBackend)


def _rebind(old: type, new: type) -> None:
    """In every module of scikit-learn but the one that defines the class, where pickle looks for it."""
    for name, module in list(sys.modules.items()):
        in_sklearn = name.startswith("sklearn.") and module is not _logistic
        if in_sklearn and getattr(module, "__dict__", {}).get(old.__name__) is old:
            setattr(module, old.__name__, new)


class _PatchedWorkers(LokyBackend):
    """joblib's default backend, whose processes patch themselves as they start.

    joblib replaces its idle workers whenever the initializer changes, so they follow the patch both ways.
    """

    def configure(self, *arguments: Any, **options: Any) -> int:
        given = getattr(self, "backend_kwargs", {}) | options
        own = given.get("initializer"), given.get("initargs", ())
        return super().configure(*arguments, **options | {"initializer": _start_worker, "initargs": own})


def _start_worker(initializer: Callable | None, arguments: tuple) -> None:
    patch_sklearn()
    if initializer is not None:
        initializer(*arguments)
