"""Warnings, attributed to the caller's line."""

import sys
import warnings
from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from sklearn.exceptions import ConvergenceWarning

from fastlogreg.path import Options
from fastlogreg.solvers import Solution

_FAILURES = ("max_iter", "stalled", "separable")


class Outcome(NamedTuple):
    """How a solve ended, without its coefficients."""

    status: str
    gap: float
    solver: str
    n_iter: int

    @classmethod
    def of(cls, solution: Solution) -> "Outcome":
        return cls(solution.status, solution.gap, solution.solver, solution.n_iter)


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn from the first frame outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastlogreg."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_unless_converged(outcomes: Sequence[Solution | Outcome], options: Options) -> None:
    """Give one ConvergenceWarning for each way in which these solves missed the optimum."""
    for outcome in outcomes:
        if outcome.status in _FAILURES:
            break
    else:
        return
    for status in _FAILURES:
        if failed := [outcome for outcome in outcomes if outcome.status == status]:
            share = f" in {len(failed)} of {len(outcomes)} fits" if len(outcomes) > 1 else ""
            worst = max(failed, key=lambda outcome: outcome.gap)
            warn(f"{worst.solver} failed to converge{share}: {_explain(worst, options)}", ConvergenceWarning)


def _explain(outcome: Solution | Outcome, options: Options) -> str:
    if outcome.status == "separable":
        return (
            "the classes are separable, wholly or in part, so without a penalty the loss has no minimum. "
            "The coefficients are finite but their size is arbitrary. Penalise the separating features "
            "(alpha > 0, and penalty_factor > 0 if you set it) or remove them."
        )
    size = f"an estimated {outcome.gap:.1e} (relative)" if isfinite(outcome.gap) else "an unknown distance"
    distance = (
        f"the objective is {size} above its minimum, and tol={options.tol:g} asks for {options.tol**2:.1e}"
    )
    if outcome.status == "stalled":
        return (
            f"rounding error stopped progress after {outcome.n_iter} iterations; {distance}. "
            "Raise tol or alpha, or centre the columns and drop nearly duplicate ones."
        )
    other_solver = "" if options.solver == "auto" else ' or use solver="auto"'
    return f"after max_iter={options.max_iter} iterations {distance}. Increase max_iter{other_solver}."
