"""The likelihood of a fit: whether it is at its maximum, and how it compares with the null model's."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, entr

from fastlogreg.inference.binomial import log_binomial_coefficients
from fastlogreg.inference.fitted import FRACTIONAL, MULTINOMIAL, Fitted
from fastlogreg.inference.reduction import over_rows
from fastlogreg.inference.span import column_sizes
from fastlogreg.inference.weighting import TRIALS, Weighting, census
from fastlogreg.matrix import as_design
from fastlogreg.objective import Objective, Penalty
from fastlogreg.path import Model, fit_point
from fastlogreg.solvers import Solution, solve

_POLISH = 1e-7  # the tol of the last steps to the optimum


def loss_at(fitted: Fitted, model: Model) -> float:
    return fitted.objective.evaluate(fitted.objective.flatten(*model))


def _penalised_loss(fitted: Fitted, model: Model) -> float:
    objective = fitted.objective
    penalty = fitted.options.resolved(objective).penalty(objective, *fitted.strength)
    return loss_at(fitted, model) + penalty.at(objective.flatten(*model))


def mean_weight(fitted: Fitted) -> float:
    return float(fitted.objective.loss.class_totals().sum() / census(fitted).n_rows)


def confirmed_optimum(fitted: Fitted, polished: bool) -> Solution | None:
    """The optimum for these data, or None if the model is further from it than its `tol` promised."""
    objective, options, unit = fitted.objective, fitted.options, mean_weight(fitted)
    value = _penalised_loss(fitted, fitted.model)  # first, so that the solver reuses the evaluation
    solution = polish(fitted) if polished else fit_point(objective, options, *fitted.strength, fitted.model)
    least = _penalised_loss(fitted, (solution.coef, solution.intercept))
    excess = value - least - 10 * max(options.tol**2, 1e-11) * least - 1e-8 * unit
    if excess <= 0:
        return solution
    # Where large terms cancel in the margins, the two losses are only known to within their rounding error.
    rounding = np.finfo(np.float64).eps * np.abs(objective.point) @ column_sizes(objective) * np.sqrt(unit)
    return solution if excess <= min(30 * rounding, 0.01 * unit) else None


def polish(fitted: Fitted) -> Solution:
    """Take the last steps from the model to the optimum."""
    return fit_point(fitted.objective, replace(fitted.options, tol=_POLISH), *fitted.strength, fitted.model)


def polish_without(fitted: Fitted, columns: list[int]) -> Solution:
    """The optimum with the coefficients of these columns held at zero."""
    upper = np.full(fitted.objective.n_features, np.inf)
    upper[columns] = 0
    options = replace(fitted.options, tol=_POLISH, lower=-upper, upper=upper)
    return fit_point(fitted.objective, options, *fitted.strength)


def without_idle_bounds(fitted: Fitted) -> Fitted:
    """Drop the bounds of an unpenalised fit if the likelihood has the same maximum without them.

    The coefficients cannot tell. One may lie on a bound that does not bind, if other coefficients can make up
    for it, as a multinomial model's can; or just inside one that does, if `tol` is loose.
    """
    bounded = polish(fitted)
    free = replace(fitted, options=replace(fitted.options, lower=None, upper=None))
    optimum = polish(replace(free, model=(bounded.coef, bounded.intercept)))
    value, least = (loss_at(fitted, (found.coef, found.intercept)) for found in (bounded, optimum))
    return free if value - least <= 1e-11 * least else fitted


def _without_features(fitted: Fitted, has_constant: bool) -> Objective:
    objective = fitted.objective
    if fitted.chunks:
        return fitted.chunks.without_features(_without_features, has_constant)
    nothing = as_design(np.zeros((objective.loss.n_rows, 1)))
    return Objective(nothing, objective.loss, objective.offset, has_constant)


@over_rows()
def _saturated_loss(fitted: Fitted) -> float:
    shares = fitted.objective.loss.targets
    return float(fitted.weights @ (entr(shares) + entr(1 - shares)))


def _null_loss(fitted: Fitted, has_constant: bool) -> float:
    """That of the offset and, if the model has the constant in any form, of intercepts."""
    has_offset = fitted.chunks.has_offset if fitted.chunks else fitted.objective.offset is not None
    if has_constant and not has_offset:
        totals = fitted.objective.loss.class_totals()
        return totals.sum() * entr(totals / totals.sum()).sum()
    null = _without_features(fitted, has_constant)
    solution = solve(null, Penalty(null, 1.0), tol=0.0)
    return null.evaluate(null.flatten(solution.coef, solution.intercept))


def describe_fit(fitted: Fitted, model: Model, weighting: Weighting, has_constant: bool) -> dict[str, float]:
    """The statistics that need no assumptions."""
    loss, null, saturated = loss_at(fitted, model), _null_loss(fitted, has_constant), 0.0
    arrangements = log_binomial_coefficients(fitted) if weighting.meaning == TRIALS else 0.0
    if fitted.kind == FRACTIONAL:
        saturated = _saturated_loss(fitted)
    return {
        "log_likelihood": arrangements - loss,
        "null_log_likelihood": arrangements - float(null),
        "deviance": 2 * max(loss - saturated, 0.0),
        "mcfadden_r2": float((null - loss) / (null - saturated)) if null > saturated else np.nan,
    }


def compare_with_null(
    fitted: Fitted, described: dict[str, float], rank: int, n_observations: float, has_constant: bool
) -> dict[str, float]:
    """The statistics of a true maximum of the likelihood in `rank` free parameters."""
    objective, log_likelihood = fitted.objective, described["log_likelihood"]
    statistic = max(2 * (log_likelihood - described["null_log_likelihood"]), 0.0)
    degrees = rank - has_constant * (objective.n_intercepts - (fitted.kind == MULTINOMIAL))
    criteria = {
        "aic": 2 * rank - 2 * log_likelihood,
        "bic": float(rank * np.log(n_observations) - 2 * log_likelihood),
    }
    test = {"lr_statistic": statistic, "lr_df": degrees, "lr_p_value": float(chdtrc(degrees, statistic))}
    return criteria | test if degrees else criteria
