"""`summary`, which decides what can be said of a fit."""

from numbers import Real
from typing import Any, Literal

import numpy as np
import psutil
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from fastlogreg.estimators.diagnostics import warn
from fastlogreg.estimators.inputs import non_finite_error
from fastlogreg.inference.binomial import add_pearson
from fastlogreg.inference.coefficients import add_estimates, empty_summary, wald_table
from fastlogreg.inference.constant import holds_constant
from fastlogreg.inference.covariance import Errors, standard_errors
from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import (
    FRACTIONAL,
    ONE_VS_REST,
    Fitted,
    read_fitted,
)
from fastlogreg.inference.likelihood import (
    compare_with_null,
    describe_fit,
    is_as_promised,
    polish,
    without_idle_bounds,
)
from fastlogreg.inference.reference import order_classes
from fastlogreg.inference.report import Summary
from fastlogreg.inference.weighting import (
    SAMPLING,
    TRIALS,
    Weighting,
    ambiguity_error,
    check_choice,
    read_weighting,
)
from fastlogreg.path import fit_point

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
    weights: Literal["frequency", "sampling"] | None = None,
    robust: bool = False,
    confidence: float = 0.95,
    reference: Any = None,
) -> Summary:
    """Tabulate a fitted model's coefficients and odds ratios, with the tests that hold for it.

    Tests need an unpenalised fit (``alpha=0``) with no bound that binds. The notes under the table say why
    any are missing, and name collinear or separating columns.

    Parameters
    ----------
    model : estimator
        A fitted fastlogreg estimator, or a Pipeline that ends in one. It is not changed.
    X, y, sample_weight, offset : array-like
        What the model was fitted on.
    weights : {"frequency", "sampling"}, default=None
        Whether `sample_weight` counts identical rows, or holds survey or importance weights. If it is unset,
        weights of 0 and 1 are frequencies; fractions, or ``robust=True``, mean sampling; and other whole
        numbers are an error. Unless they mean sampling, a fractional model's weights are binomial trials if
        they and the successes are all whole numbers.
    robust : bool, default=False
        Ask for sandwich (HC0) standard errors. Class weights, sampling weights and shares that are not
        binomial counts always get them. One that too few rows support is withheld.
    confidence : float, default=0.95
        The coverage of the odds ratios' limits.
    reference : label, default=None
        The class that the others are compared with, in a binary or multinomial model. By default it is the
        first: in the declared order of a pandas categorical or a polars Enum, and otherwise in sorted order.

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
    check_choice(weights)
    fitted = read_fitted(model, X, y, sample_weight, offset)
    order, weighting = order_classes(fitted, y, reference), read_weighting(fitted, weights, robust)
    result = empty_summary(fitted, order, confidence)
    if sample_weight is not None:
        result.weights = weighting.meaning
    try:
        _fill(result, fitted, order, weighting, bool(robust))
    except FloatingPointError:
        raise non_finite_error(fitted.X, fitted.names) from None
    return result


def _fill(result: Summary, fitted: Fitted, order: list[int], weighting: Weighting, robust: bool) -> None:
    obstacle = _obstacle(fitted)
    if not obstacle and fitted.bounded and (fitted := without_idle_bounds(fitted)).bounded:
        obstacle = "No tests: a bound holds a coefficient back. Refit without lower_bounds and upper_bounds."
    if obstacle:
        result.notes.append(obstacle)
    elif weighting.meaning is None:
        raise ambiguity_error(fitted)
    else:
        _require_memory(len(result.names))
    model, status = fitted.model, None
    if fitted.kind != ONE_VS_REST and not fitted.averaged:
        if obstacle:
            solution = fit_point(fitted.objective, fitted.options, *fitted.strength, model)
        else:
            solution = polish(fitted)
        if not is_as_promised(fitted, (solution.coef, solution.intercept)):
            warn(_OTHER_DATA)
            result.notes.append(_OTHER_DATA)
        elif not obstacle:
            model, status = (solution.coef, solution.intercept), solution.status
    add_estimates(result, fitted, model, order)
    if fitted.kind == ONE_VS_REST:
        return
    has_constant = fitted.objective.fit_intercept or holds_constant(fitted, tested=not obstacle)
    vars(result).update(describe_fit(fitted, model, weighting, has_constant))
    if status is not None:
        _add_tests(result, Equations(fitted, model, order), status, weighting, robust, has_constant)


def _obstacle(fitted: Fitted) -> str | None:
    """Why no test can hold, whatever the data."""
    if fitted.kind == ONE_VS_REST:
        return "No tests: one-vs-rest models share no likelihood. Fit a multinomial model with alpha=0."
    if fitted.penalised or fitted.averaged:
        return "No tests: the coefficients are penalised, so the usual ones do not hold. Refit with alpha=0."
    if not fitted.objective.loss.class_totals().all():
        return "No tests: one of the outcomes has no weight, so its odds are zero. Refit without it."
    return None


def _require_memory(size: int) -> None:
    needed = 10 * 8 * size**2
    if needed > 1e9 and needed > psutil.virtual_memory().available:
        raise MemoryError(f"Tests of {size:,} coefficients need about {needed / 1e9:,.0f} GB of memory.")


def _add_tests(
    result: Summary, equations: Equations, status: str, weighting: Weighting, robust: bool, has_constant: bool
) -> None:
    fitted, robust = equations.fitted, robust or not weighting.is_likelihood
    errors = standard_errors(equations, result.columns, weighting.counts if robust else None)
    _name_undetermined(result, errors)
    if status in ("separable", "max_iter") and not result.separating:
        result.notes.append("No tests: no maximum of the likelihood was found. The classes may be separable.")
        return
    result.robust = robust
    result.table = wald_table(result.table["coef"], errors.std_err, result.confidence)
    if withheld := np.flatnonzero(np.isnan(errors.std_err) & ~errors.undetermined).tolist():
        names = ", ".join(dict.fromkeys(result.names[row] for row in withheld))
        result.notes.append(
            f"Too few rows support a robust error for: {names}. Such errors can be far too small. "
            "Merge rare levels or drop columns."
            + " For binomial counts, pass the trials as sample_weight, and leave robust and weights unset."
            * (fitted.kind == FRACTIONAL)
        )
    if not weighting.is_likelihood:
        cause = "a fractional outcome" if fitted.kind == FRACTIONAL else "class weights"
        result.notes.append(
            f"With {'sampling weights' if weighting.meaning == SAMPLING else cause} the errors are robust, "
            "and AIC, BIC and the likelihood-ratio test do not hold."
        )
    # Where only some rows are separated, the fit is at the likelihood's upper limit, which serves as well.
    elif not errors.wholly_separated and status != "max_iter":
        n_observations = weighting.counts.sum()
        vars(result).update(
            compare_with_null(fitted, vars(result), errors.rank, n_observations, has_constant)
        )
        if weighting.meaning == TRIALS:
            add_pearson(result, equations, errors.rank)


def _name_undetermined(result: Summary, errors: Errors) -> None:
    result.collinear, result.separating = errors.collinear, errors.separating
    result.undetermined = errors.undetermined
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
