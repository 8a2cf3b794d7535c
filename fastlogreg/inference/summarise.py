"""`summary`, which decides what can be said of a fit."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from fastlogreg.inference.binomial import add_pearson
from fastlogreg.inference.coefficients import add_estimates, empty_summary, wald_table
from fastlogreg.inference.constant import holds_constant
from fastlogreg.inference.determination import Determination
from fastlogreg.inference.fitted import (
    FRACTIONAL,
    ONE_VS_REST,
    Fitted,
    read_fitted,
    without_weightless_rows,
)
from fastlogreg.inference.likelihood import (
    compare_with_null,
    confirmed_optimum,
    describe_fit,
    without_idle_bounds,
)
from fastlogreg.inference.optimum import Optimum, settle
from fastlogreg.inference.reference import order_classes
from fastlogreg.inference.report import Summary
from fastlogreg.inference.sandwich import robust_variances
from fastlogreg.inference.weighting import (
    SAMPLING,
    TRIALS,
    Weighting,
    ambiguity_error,
    check_choice,
    read_weighting,
)
from fastlogreg.inputs.caller import warn
from fastlogreg.inputs.validation import in_memory, non_finite_error
from fastlogreg.runtime.memory import require_memory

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
    X, y, sample_weight, offset = in_memory(X, y, sample_weight, offset)
    fitted = read_fitted(model, X, y, sample_weight, offset)
    order = order_classes(fitted, y, reference)
    result = empty_summary(fitted, order, confidence)
    fitted = without_weightless_rows(fitted)
    weighting = read_weighting(fitted, weights, robust)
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
        size = len(result.names)
        require_memory(10 * 8 * size**2, f"Tests of {size:,} coefficients need matrices of that order.")
    optimum = None
    if fitted.kind != ONE_VS_REST and not fitted.averaged:
        if (solution := confirmed_optimum(fitted, polished=not obstacle)) is None:
            warn(_OTHER_DATA)
            result.notes.append(_OTHER_DATA)
        elif not obstacle:
            optimum = settle(fitted, solution, order, result.columns, weighting.counts.sum())
    if optimum and not optimum.resolved:
        result.notes.append(_unresolved_note([fitted.names[j] for j in sorted(optimum.solution.blamed)]))
        optimum = None
    model = optimum.equations.model if optimum else fitted.model
    add_estimates(result, fitted, model, order)
    if fitted.kind == ONE_VS_REST:
        return
    has_constant = fitted.objective.fit_intercept or holds_constant(fitted, tested=not obstacle)
    vars(result).update(describe_fit(fitted, model, weighting, has_constant))
    if optimum:
        _add_tests(result, optimum, weighting, robust, has_constant)


def _unresolved_note(names: list[str]) -> str:
    return (
        f"No tests: rounding error in {', '.join(names) or 'the columns'} hides the maximum of the "
        "likelihood, so these coefficients may be far from it. Centre columns that are far from zero, "
        "replace nearly equal ones by their differences, and replace any codes for missing values."
    )


def _obstacle(fitted: Fitted) -> str | None:
    """Why no test can hold, whatever the data."""
    if fitted.kind == ONE_VS_REST:
        return "No tests: one-vs-rest models share no likelihood. Fit a multinomial model with alpha=0."
    if fitted.penalised or fitted.averaged:
        return "No tests: the coefficients are penalised, so the usual ones do not hold. Refit with alpha=0."
    if not fitted.objective.loss.class_totals().all():
        return "No tests: one of the outcomes has no weight, so its odds are zero. Refit without it."
    return None


def _add_tests(
    result: Summary, optimum: Optimum, weighting: Weighting, robust: bool, has_constant: bool
) -> None:
    equations, found, status = optimum.equations, optimum.found, optimum.solution.status
    fitted, robust = equations.fitted, robust or not weighting.is_likelihood
    _name_undetermined(result, found, fitted.names)
    if status in ("separable", "max_iter") and not result.separating:
        result.notes.append("No tests: no maximum of the likelihood was found. The classes may be separable.")
        return
    result.robust = robust
    factor = found.factor
    variances = robust_variances(equations, factor, weighting.counts) if robust else (factor**2).sum(axis=1)
    std_err = np.sqrt(np.where(found.undetermined | (variances <= 0), np.nan, variances))
    result.table = wald_table(result.table["coef"], std_err, result.confidence)
    if withheld := np.flatnonzero(np.isnan(std_err) & ~found.undetermined).tolist():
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
    elif not found.wholly_separated and status != "max_iter":
        n_observations = weighting.counts.sum()
        vars(result).update(compare_with_null(fitted, vars(result), found.rank, n_observations, has_constant))
        if weighting.meaning == TRIALS:
            add_pearson(result, equations, found.rank)


def _name_undetermined(result: Summary, found: Determination, names: list[str]) -> None:
    result.collinear = [names[column] for column in sorted(found.collinear)]
    result.separating = [names[column] for column in sorted(found.separating)]
    result.undetermined = found.undetermined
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
