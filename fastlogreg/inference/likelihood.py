"""The likelihood of a fit: whether it is at its maximum, and how it compares with the null model's."""

import numpy as np
from scipy.special import chdtrc, entr

from fastlogreg.inference.fitted import FRACTIONAL, MULTINOMIAL, Fitted
from fastlogreg.objective import Objective, Penalty, as_design
from fastlogreg.path import Model
from fastlogreg.solvers import solve


def loss_at(fitted: Fitted, model: Model) -> float:
    return fitted.objective.evaluate(fitted.objective.flatten(*model))


def _penalised_loss(fitted: Fitted, model: Model) -> float:
    (alpha, l1_ratio), options = fitted.strength, fitted.options
    coef, intercept = model
    sizes, factor = np.abs(coef), 1.0 if options.factor is None else options.factor
    if options.intercept_scaling is not None:
        sizes = np.append(sizes, np.abs(intercept) / options.intercept_scaling)
        factor = np.append(np.broadcast_to(factor, coef.shape), 1.0)
    return loss_at(fitted, model) + alpha * np.sum(factor * sizes * (l1_ratio + (1 - l1_ratio) / 2 * sizes))


def is_as_promised(fitted: Fitted, optimum: Model) -> bool:
    """Whether the model is about as near to the optimum for these data as its `tol` promised."""
    value, least = _penalised_loss(fitted, fitted.model), _penalised_loss(fitted, optimum)
    return value - least <= 10 * max(fitted.options.tol**2, 1e-11) * least + 1e-8 * fitted.weights.mean()


def _null_loss(objective: Objective) -> float:
    """That of the intercepts and the offset, without any feature."""
    if objective.fit_intercept and objective.offset is None:
        totals = objective.loss.class_totals()
        return totals.sum() * entr(totals / totals.sum()).sum()
    nothing = as_design(np.zeros((objective.loss.n_rows, 1)))
    null = Objective(nothing, objective.loss, objective.offset, objective.fit_intercept)
    solution = solve(null, Penalty(null, 1.0), tol=0.0)
    return null.evaluate(null.flatten(solution.coef, solution.intercept))


def describe_fit(fitted: Fitted, model: Model) -> dict[str, float]:
    """The statistics that need no assumptions."""
    loss, null, saturated = loss_at(fitted, model), _null_loss(fitted.objective), 0.0
    if fitted.kind == FRACTIONAL:
        shares = fitted.objective.loss.targets
        saturated = float(fitted.weights @ (entr(shares) + entr(1 - shares)))
    return {
        "log_likelihood": -loss,
        "null_log_likelihood": -float(null),
        "deviance": 2 * (loss - saturated),
        "mcfadden_r2": float((null - loss) / (null - saturated)) if null > saturated else np.nan,
    }


def compare_with_null(fitted: Fitted, described: dict[str, float], rank: int) -> dict[str, float]:
    """The statistics of a true maximum of the likelihood in `rank` free parameters."""
    objective, log_likelihood = fitted.objective, described["log_likelihood"]
    statistic = max(2 * (log_likelihood - described["null_log_likelihood"]), 0.0)
    degrees = rank - objective.fit_intercept * (objective.n_intercepts - (fitted.kind == MULTINOMIAL))
    criteria = {
        "aic": 2 * rank - 2 * log_likelihood,
        "bic": float(rank * np.log(fitted.weights.sum()) - 2 * log_likelihood),
    }
    test = {"lr_statistic": statistic, "lr_df": degrees, "lr_p_value": float(chdtrc(degrees, statistic))}
    return criteria | test if degrees else criteria
