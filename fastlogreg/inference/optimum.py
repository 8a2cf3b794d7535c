"""The point that the tests refer to: the optimum, to a small share of every standard error.

The solver proves its gap for an X changed in the fourteenth digit, and may stall with no proof. Where columns
cancel that far, Newton's step -H^-1 g, from the accurate root of H^-1, covers the remaining distance. If it
barely changes any margin then H barely changes, so the step also measures that distance. Otherwise only the
solver's gap does: a log-likelihood d below its maximum leaves coefficients within sqrt(2 d) standard errors.
"""

from typing import NamedTuple

import numpy as np

from fastlogreg.inference.determination import Determination, determine
from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import Fitted
from fastlogreg.inference.likelihood import polish_without
from fastlogreg.inference.reduction import over_rows
from fastlogreg.solvers import Solution

_NEGLIGIBLE, _TOLERABLE = 1e-4, 0.01  # distances from the optimum, in standard errors
_MOST_MARGIN_CHANGE = 0.1  # in a step that can be believed
_MOST_STEPS = 2


class Optimum(NamedTuple):
    equations: Equations
    found: Determination
    solution: Solution  # the solver's last word
    resolved: bool  # false if rounding error leaves the point too far off for tests


def settle(
    fitted: Fitted, solution: Solution, order: list[int], columns: np.ndarray, n_observations: float
) -> Optimum:
    """`order` is as in `Equations`, and `columns` as in `determine`."""
    objective = fitted.objective
    equations = Equations(fitted, (solution.coef, solution.intercept), order)
    found = determine(equations, columns)
    if found.redundant:  # the solver has fitted float32's rounding error as if it were a feature
        solution = polish_without(fitted, found.redundant)
        equations = Equations(fitted, (solution.coef, solution.intercept), order)
        found = determine(equations, columns)
    scale = np.sqrt(
        n_observations / objective.loss.class_totals().sum()
    )  # since sampling weights have any units
    step, distance = _newton_step(equations, found)
    for _ in range(_MOST_STEPS):
        if found.separating or scale * distance <= _NEGLIGIBLE or not _is_short(equations, step):
            break
        equations = Equations(fitted, objective.unflatten(objective.point + step), order)
        found = determine(equations, columns)
        step, distance = _newton_step(equations, found)
    resolved = solution.status != "stalled" or (
        scale * distance <= _TOLERABLE
        and (scale * np.sqrt(2 * solution.gap * objective.value) <= _TOLERABLE or _is_short(equations, step))
    )
    return Optimum(equations, found, solution, bool(resolved))


def _newton_step(equations: Equations, found: Determination) -> tuple[np.ndarray, float]:
    """The step, and the most standard errors by which it moves a determined coefficient."""
    whitened, factor = -found.span.root @ equations.objective.gradient, found.factor[~found.undetermined]
    distances = np.abs(factor @ whitened) / np.linalg.norm(factor, axis=1)
    return whitened @ found.span.root, float(distances.max(initial=0))


@over_rows(np.logical_and)
def _is_short(equations: Equations, step: np.ndarray) -> bool:
    direction = equations.free_directions((equations.table_contrasts @ step)[None])
    return all(
        np.abs(changes).max() <= _MOST_MARGIN_CHANGE for _, changes in equations.margin_changes(direction)
    )
