"""`summary`, which decides what can be said of a fit."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri
from sklearn.utils import check_scalar

from fastlogreg.estimators.diagnostics import warn
from fastlogreg.estimators.inputs import non_finite_error
from fastlogreg.inference.covariance import standard_errors
from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import FRACTIONAL, MULTINOMIAL, ONE_VS_REST, ORDINAL, Fitted, read_fitted
from fastlogreg.inference.likelihood import compare_with_null, describe_fit, is_as_promised
from fastlogreg.inference.report import Summary
from fastlogreg.path import Model, fit_point
from fastlogreg.solvers import Solution

_POLISH = 1e-7  # the tol of the last steps to the optimum
_OTHER_DATA = (
    "No tests: the gradient is not zero on these data, so the model was not fitted on them or did not "
    "converge. Pass the X, y, sample_weight and offset that fit was given."
)


def summary(
    model: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    offset: ArrayLike | None = None,
    robust: bool = False,
    confidence: float = 0.95,
    reference: Any = None,
) -> Summary:
    """Tabulate a fitted model's coefficients and odds ratios, with the tests that hold for it.

    Tests need an unpenalised fit (``alpha=0``) without bounds. The notes under the table say why any are
    missing, and name collinear or separating columns.

    Parameters
    ----------
    model : estimator
        A fitted fastlogreg estimator, or a Pipeline that ends in one. It is not changed.
    X, y, sample_weight, offset : array-like
        What the model was fitted on. A classifier's weights count repeated rows if they are all whole
        numbers. Any others are sampling weights.
    robust : bool, default=False
        Ask for sandwich (HC0) standard errors. Class weights, sampling weights and fractional outcomes
        always get them.
    confidence : float, default=0.95
        The coverage of the odds ratios' limits.
    reference : label, default=None
        The class that a multinomial model's other classes are compared with; by default the first.

    Returns
    -------
    summary : Summary
        It prints as a table, renders in a notebook, and has ``to_frame()``.

    Examples
    --------
    >>> from fastlogreg import LogisticRegression, summary
    >>> X, y = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> summary(LogisticRegression(alpha=0).fit(X, y), X, y).table["odds_ratio"].round(3)
    array([0.333, 9.   ])
    """
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    fitted = read_fitted(model, X, y, sample_weight, offset)
    if reference is not None and (fitted.kind != MULTINOMIAL or reference not in fitted.classes):
        raise ValueError(f"reference must be a class of a multinomial model; got {reference!r}.")
    try:
        return _summarise(
            fitted, 0 if reference is None else fitted.classes.index(reference), robust, confidence
        )
    except FloatingPointError:
        raise non_finite_error(fitted.X, fitted.names) from None


def _summarise(fitted: Fitted, reference: int, robust: bool, confidence: float) -> Summary:
    result = _layout(fitted, reference, confidence)
    if obstacle := _obstacle(fitted):
        result.notes.append(obstacle)
    else:
        _require_memory(len(result.names))
    solution = None
    if fitted.kind != ONE_VS_REST and not fitted.averaged:
        options = fitted.options if obstacle else replace(fitted.options, tol=_POLISH)
        solution = fit_point(fitted.objective, options, *fitted.strength, fitted.model)
        if not is_as_promised(fitted, (solution.coef, solution.intercept)):
            warn(_OTHER_DATA)
            result.notes.append(_OTHER_DATA)
    if solution is None or result.notes:
        _add_estimates(result, fitted, fitted.model, reference)
    else:
        _add_estimates(result, fitted, (solution.coef, solution.intercept), reference)
        _add_tests(result, fitted, solution, reference, robust)
    return result


def _obstacle(fitted: Fitted) -> str | None:
    """Why no test can hold, whatever the data."""
    if fitted.kind == ONE_VS_REST:
        return "No tests: one-vs-rest models share no likelihood. Fit a multinomial model with alpha=0."
    if fitted.penalised or fitted.averaged:
        return "No tests: the coefficients are penalised, so the usual ones do not hold. Refit with alpha=0."
    if fitted.bounded:
        return "No tests: the coefficients are bounded. Refit without lower_bounds and upper_bounds."
    if not fitted.objective.loss.class_totals().all():
        return "No tests: one of the outcomes has no weight, so its odds are zero. Refit without it."
    return None


def _require_memory(size: int) -> None:
    needed = 10 * 8 * size**2
    if needed > 1e9 and needed > psutil.virtual_memory().available:
        raise MemoryError(f"Tests of {size:,} coefficients need about {needed / 1e9:,.0f} GB of memory.")


def _layout(fitted: Fitted, reference: int, confidence: float) -> Summary:
    """A summary with its title and the labels of its rows."""
    classes, outcomes = fitted.classes, None
    constants, subject = ["intercept"] * fitted.objective.fit_intercept, "odds of the share"
    if fitted.kind == ORDINAL:
        constants = [f"{classes[k]}|{classes[k + 1]}" for k in range(len(classes) - 1)]
        subject = "odds of a higher category"
    elif fitted.kind == MULTINOMIAL:
        outcomes, subject = (
            classes[:reference] + classes[reference + 1 :],
            f"odds against {classes[reference]}",
        )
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
        n_rows=fitted.X.shape[0],
        confidence=confidence,
    )


def _exp(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(values)


def _add_estimates(result: Summary, fitted: Fitted, model: Model, reference: int) -> None:
    coef, intercept = model
    if fitted.kind == ORDINAL:
        rows = np.append(-intercept, coef)
    else:
        rows = np.column_stack([intercept, coef]) if fitted.objective.fit_intercept else coef
        if fitted.kind == MULTINOMIAL:
            rows = np.delete(rows - rows[reference], reference, axis=0)
    result.table.update(coef=rows.flatten(), odds_ratio=_exp(rows.ravel()))
    if fitted.kind != ONE_VS_REST:
        vars(result).update(describe_fit(fitted, model))


def _counts(fitted: Fitted) -> np.ndarray:
    """How many independent observations each row stands for."""
    weights = fitted.sample_weight
    if weights is None or fitted.kind == FRACTIONAL or (weights != weights.round()).any():
        return (fitted.weights > 0).astype(np.float64)
    return weights * (fitted.weights > 0)


def _add_tests(result: Summary, fitted: Fitted, solution: Solution, reference: int, robust: bool) -> None:
    counts = _counts(fitted)
    is_likelihood = fitted.kind != FRACTIONAL and np.allclose(fitted.weights, counts, rtol=1e-12, atol=0)
    robust = bool(robust) or not is_likelihood
    # A row's gradient is shared equally among its observations.
    squares = fitted.weights**2 / counts.clip(1) if robust else None
    equations = Equations(fitted, (solution.coef, solution.intercept), reference)
    std_err, rank, result.collinear, result.separating = standard_errors(equations, result.columns, squares)
    if result.collinear:
        result.notes.append(
            f"Collinear columns: {', '.join(result.collinear)}. Their coefficients are arbitrary and have no "
            "tests. Drop the redundant ones, such as one dummy of each set."
        )
    if result.separating:
        result.notes.append(
            f"Separating columns: {', '.join(result.separating)}. They predict some rows perfectly, so the "
            "likelihood has no maximum, and coefficients without tests are arbitrary. Drop or merge them."
        )
    elif solution.status in ("separable", "max_iter"):
        result.notes.append("No tests: no maximum of the likelihood was found. The classes may be separable.")
        return
    if robust and counts.sum() <= rank:
        result.notes.append("No tests: robust errors need more rows than coefficients.")
        return
    result.robust = robust
    result.table = _wald_table(result.table["coef"], std_err, result.confidence)
    if not is_likelihood:
        cause = "a fractional outcome" if fitted.kind == FRACTIONAL else "class weights or sampling weights"
        result.notes.append(
            f"With {cause} the errors are robust, and AIC, BIC and the likelihood-ratio test do not hold."
        )
    elif not result.separating:
        vars(result).update(compare_with_null(fitted, vars(result), rank))


def _wald_table(coef: np.ndarray, std_err: np.ndarray, confidence: float) -> dict[str, np.ndarray]:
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
