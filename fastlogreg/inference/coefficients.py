"""A summary's table of coefficients: its labels, estimates and Wald tests."""

import numpy as np
from scipy.special import ndtr, ndtri

from fastlogreg.inference.fitted import BINARY, MULTINOMIAL, ONE_VS_REST, ORDINAL, Fitted
from fastlogreg.inference.report import Summary
from fastlogreg.path import Model


def empty_summary(fitted: Fitted, order: list[int], confidence: float) -> Summary:
    """A summary with its title and the labels of its rows."""
    classes, outcomes = [fitted.classes[position] for position in order], None
    constants, subject = ["intercept"] * fitted.objective.fit_intercept, "odds of the share"
    if fitted.kind == ORDINAL:
        constants = [f"{classes[k]}|{classes[k + 1]}" for k in range(len(classes) - 1)]
        subject = "odds of a higher category"
    elif fitted.kind == MULTINOMIAL:
        outcomes, subject = classes[1:], f"odds against {classes[0]}"
    elif fitted.kind == ONE_VS_REST:
        outcomes, subject = classes, "odds against all other classes"
    elif classes:
        subject = f"odds of {classes[1]} against {classes[0]}"
    names, repeats = constants + fitted.names, len(outcomes or [None])
    return Summary(
        title=f"{fitted.kind.capitalize()} logistic regression: {subject}",
        names=names * repeats,
        outcomes=outcomes and [outcome for outcome in outcomes for _ in names],
        columns=np.tile(np.arange(-len(constants), len(fitted.names)).clip(-1), repeats),
        undetermined=np.zeros(len(names) * repeats, bool),
        n_rows=fitted.X.shape[0],
        confidence=confidence,
    )


def _exp(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(values)


def add_estimates(result: Summary, fitted: Fitted, model: Model, order: list[int]) -> None:
    coef, intercept = model
    if fitted.kind == ORDINAL:
        rows = np.append(-intercept, coef)
    else:
        rows = np.column_stack([intercept, coef]) if fitted.objective.fit_intercept else coef
        if fitted.kind == MULTINOMIAL:
            rows = rows[order[1:]] - rows[order[0]]
        elif fitted.kind == BINARY and order[0] == 1:
            rows = -rows
    result.table.update(coef=rows.flatten(), odds_ratio=_exp(rows.ravel()))


def wald_table(coef: np.ndarray, std_err: np.ndarray, confidence: float) -> dict[str, np.ndarray]:
    z, reach = coef / std_err, ndtri((1 + confidence) / 2) * std_err
    return {
        "coef": coef,
        "std_err": std_err,
        "z": z,
        "p_value": 2 * ndtr(-np.abs(z)),
        "odds_ratio": _exp(coef),
        "odds_ratio_lower": _exp(coef - reach),
        "odds_ratio_upper": _exp(coef + reach),
    }
