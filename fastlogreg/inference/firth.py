"""The optimum of a Firth model, and its penalised likelihood-ratio tests.

Heinze and Schemper 2002, "A solution to the problem of separation in logistic regression". A restricted fit
keeps the whole model's penalty.
"""

import numpy as np

from fastlogreg.inference.determination import Determination, unseparated
from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import Fitted
from fastlogreg.inference.restricted import Surface
from fastlogreg.inference.span import find_span
from fastlogreg.likelihood.jeffreys import Jeffreys

_POLISH, _TOLERABLE = 1e-6, 1e-3  # distances from the optimum, in standard errors


def firth_optimum(
    fitted: Fitted, order: list[int], columns: np.ndarray
) -> tuple[Equations, Determination] | None:
    """None if the model is further from a stationary point for these data than its `tol` promised."""
    objective = fitted.objective
    objective.loss_and_gradient(*fitted.model)  # finds any NaN
    penalised = Jeffreys(objective)
    estimate = penalised.fit(objective.flatten(*fitted.model), _POLISH, 0)
    if not estimate.distance <= max(2 * fitted.options.tol, _TOLERABLE):
        return None
    if estimate.distance > _POLISH:
        estimate = penalised.fit(estimate.parameters, _POLISH, 200)
    equations = Equations(fitted, objective.unflatten(estimate.parameters), order)
    objective.evaluate(estimate.parameters)
    # The penalty spans every direction that float64 resolves, so none is put down to float32's rounding.
    return equations, unseparated(find_span(objective, None), equations, columns)


def signed_roots(surface: Surface, rows: np.ndarray) -> np.ndarray:
    """For each of these rows of the summary, the z whose square is its likelihood-ratio statistic."""
    statistics = [surface.statistic(np.array([row])) for row in rows]
    return np.copysign(np.sqrt(statistics), surface.estimates.coef[rows])
