"""The warnings for fits that missed the optimum."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastlogreg.inputs.caller import warn
from fastlogreg.path import Options
from fastlogreg.solvers import Solution

_FAILURES = ("max_iter", "stalled", "separable")
_MOST_NAMED = 10


class Outcome(NamedTuple):
    """How a solve ended, without its coefficients."""

    status: str
    gap: float
    solver: str
    n_iter: int
    blamed: np.ndarray

    @classmethod
    def of(cls, solution: Solution) -> "Outcome":
        return cls(solution.status, solution.gap, solution.solver, solution.n_iter, solution.blamed)


def warn_unless_converged(
    outcomes: Sequence[Solution | Outcome], options: Options, names: Sequence[str] | None
) -> None:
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
            columns = _listed(np.concatenate([outcome.blamed for outcome in failed]), names)
            warn(
                f"{worst.solver} failed to converge{share}: {_explain(worst, options, columns)}",
                ConvergenceWarning,
            )


def _listed(features: np.ndarray, names: Sequence[str] | None) -> str:
    """Such as "columns 0, 3" or "column 'age'"; empty if there are none."""
    distinct = list(dict.fromkeys(features.tolist()))
    shown = ", ".join(str(j) if names is None else repr(names[j]) for j in sorted(distinct[:_MOST_NAMED]))
    if len(distinct) > _MOST_NAMED:
        shown += f" and {len(distinct) - _MOST_NAMED:,} more"
    return shown and f"column{'s' * (len(distinct) > 1)} {shown}"


def _explain(outcome: Solution | Outcome, options: Options, columns: str) -> str:
    if outcome.status == "separable":
        return (
            f"the classes are separable, wholly or in part{columns and ', by '}{columns}, so without a "
            "penalty the loss has no minimum. The coefficients are finite but their size is arbitrary. "
            "Penalise those columns (alpha > 0, and penalty_factor > 0 if you set it), or use fewer. For two "
            "classes, FirthLogisticRegression gives finite estimates with tests."
        )
    distance = (
        f"the objective is at most {outcome.gap:.1e} (relative) above its minimum"
        if isfinite(outcome.gap)
        else "no bound on the distance from the minimum could be proved"
    ) + f", and tol={options.tol:g} asks for {options.tol**2:.1e}"
    if outcome.status == "max_iter":
        other_solver = "" if options.solver == "auto" else ' or use solver="auto"'
        return f"after max_iter={options.max_iter} iterations {distance}. Increase max_iter{other_solver}."
    looser = f" Or accept tol={2 * outcome.gap**0.5:.0e}." if outcome.gap < 1e-4 else ""
    if not columns:
        return f"rounding error stopped progress; {distance}. Use a stronger ridge penalty.{looser}"
    return (
        f"rounding error in {columns} stopped progress; {distance}. If such a column holds a code for a "
        "missing value, replace the code by a typical value and add a 0/1 column that marks it. If the "
        "columns are nearly equal, keep one and replace the others by their differences from it. If one is "
        f"far from zero, subtract its mean.{looser}"
    )
