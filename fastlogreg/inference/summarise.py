"""`summary`, which decides what can be said of a fit."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc
from sklearn.utils import check_scalar

from fastlogreg.inference.analysis import Analysis
from fastlogreg.inference.binomial import add_pearson
from fastlogreg.inference.coefficients import (
    count_outcomes,
    empty_summary,
    read_units,
    table_coefficients,
    table_signs,
)
from fastlogreg.inference.constant import holds_constant
from fastlogreg.inference.determination import Determination, still_separated
from fastlogreg.inference.equations import Equations
from fastlogreg.inference.errors import HC0, HC3, Errors, read_clusters, read_correction
from fastlogreg.inference.estimates import Estimates
from fastlogreg.inference.firth import firth_optimum, signed_roots
from fastlogreg.inference.fitted import (
    FRACTIONAL,
    MULTINOMIAL,
    ONE_VS_REST,
    ORDINAL,
    Fitted,
    read_fitted,
    without_weightless_rows,
)
from fastlogreg.inference.likelihood import (
    compare_with_null,
    confirmed_optimum,
    describe_fit,
    loss_at,
    without_idle_bounds,
)
from fastlogreg.inference.link import Link
from fastlogreg.inference.optimum import settle
from fastlogreg.inference.predictions import ModelReader
from fastlogreg.inference.reference import order_classes
from fastlogreg.inference.report import Summary
from fastlogreg.inference.sandwich import robust_factor
from fastlogreg.inference.tables import own_index
from fastlogreg.inference.terms import Columns
from fastlogreg.inference.wald import odds_ratios, wald_limits, z_test
from fastlogreg.inference.weighting import (
    SAMPLING,
    TRIALS,
    Weighting,
    ambiguity_error,
    check_choice,
    read_weighting,
)
from fastlogreg.inputs import backend
from fastlogreg.inputs.caller import warn
from fastlogreg.inputs.containers import is_dask
from fastlogreg.inputs.validation import in_memory, non_finite_error
from fastlogreg.runtime.memory import require_memory

_FEW_CLUSTERS = 30
_OTHER_DATA = (
    "No tests: the gradient is not zero on these data, so the model was not fitted on them or did not "
    "converge. Pass the X, y, sample_weight and offset that fit was given."
)


class _Request(NamedTuple):
    order: list[int]  # of the classes
    weighting: Weighting
    errors: Errors
    profile: bool


def summary(
    model: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    offset: ArrayLike | None = None,
    weights: Literal["frequency", "sampling"] | None = None,
    robust: bool | Literal["HC0", "HC1", "HC3"] = False,
    cluster: ArrayLike | None = None,
    intervals: Literal["wald", "profile"] | None = None,
    confidence: float = 0.95,
    reference: Any = None,
    units: Mapping[str, float] | None = None,
) -> Summary:
    """Tabulate a fitted model's coefficients and odds ratios, with the tests that hold for it.

    Tests need an unpenalised fit (``alpha=0``) with no bound that binds, or Firth's. The notes under the
    table say why any are missing, and name collinear or separating columns.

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
    robust : bool, "HC0", "HC1" or "HC3", default=False
        Ask for sandwich standard errors; True is "HC0". Class weights, sampling weights and shares that are
        not binomial counts always get them. One that too few rows support is withheld.
    cluster : array-like of shape (n_samples,), default=None
        A label for each row. The errors are then robust to dependence between rows of one label, and their
        squares are scaled by G / (G - 1) for G labels.
    intervals : {"wald", "profile"}, default=None
        How to find the confidence limits. By default they are Wald's, except that a Firth model has profile
        limits and penalised likelihood-ratio tests. Profile limits do not go with robust errors.
    confidence : float, default=0.95
        The coverage of the odds ratios' limits.
    reference : label, default=None
        The class that the others are compared with, in a binary or multinomial model. By default it is the
        first: in the declared order of a pandas categorical or a polars Enum, and otherwise in sorted order.
    units : dict, default=None
        The rise that a feature's odds ratio is for, such as ``{"age": 10}``. Coefficients stay per unit.

    Returns
    -------
    summary : Summary
        It prints as a table, renders in a notebook, has ``to_frame()``, and answers further questions.

    Examples
    --------
    >>> from fastlogreg import LogisticRegression, summary
    >>> X, y = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> summary(LogisticRegression(alpha=0).fit(X, y), X, y).table["odds_ratio"].round(3)
    array([0.333, 9.   ])
    """
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    check_choice(weights)
    correction = read_correction(robust, cluster is not None)
    if not (intervals is None or (isinstance(intervals, str) and intervals in ("wald", "profile"))):
        raise ValueError(f'intervals must be "wald", "profile" or None; got {intervals!r}.')
    if is_dask(X) and backend.dask().summarises_in_chunks(model):
        fitted = backend.dask().read_chunked(model, X, y, sample_weight, offset, cluster)
        y = fitted.chunks.declaration(y)
    else:
        if is_dask(cluster):
            X, y, sample_weight, offset, cluster = backend.dask().load_together(
                X, y, sample_weight, offset, cluster=cluster
            )
        X, y, sample_weight, offset = in_memory(X, y, sample_weight, offset)
        fitted = read_fitted(model, X, y, sample_weight, offset)
    _check_correction(correction, fitted)
    order = order_classes(fitted, y, reference)
    result = empty_summary(fitted, order, confidence)
    rises = None if units is None else read_units(units, result.names, result.columns)
    fitted = without_weightless_rows(fitted)
    errors = Errors(correction)
    if cluster is not None:
        clusters = (
            fitted.chunks.clusters() if fitted.chunks else read_clusters(cluster, result.n_rows, fitted.kept)
        )
        errors = Errors(correction, clusters)
    weighting = read_weighting(fitted, weights, correction is not None)
    result.model, result.counts = model, count_outcomes(fitted, order, weighting)
    if sample_weight is not None:
        result.weights = weighting.meaning
    profile = fitted.firth if intervals is None else intervals == "profile"
    try:
        _fill(result, fitted, _Request(order, weighting, errors, profile))
    except FloatingPointError:
        error = (
            fitted.chunks.source.non_finite_error()
            if fitted.chunks
            else non_finite_error(fitted.X, fitted.names)
        )
        raise error from None
    if rises is not None:
        result.table["unit"] = rises
    result.table |= odds_ratios(result.table["coef"], result.limits, result.table.get("unit", 1.0))
    if result._analysis:
        result._read_rows, result._analysis.index = ModelReader(model), own_index(X)
    return result


def _check_correction(correction: str | None, fitted: Fitted) -> None:
    if correction and fitted.firth:
        raise ValueError(
            "A Firth model has no robust or clustered errors: they fail in the small samples it is for."
        )
    if correction == HC3 and fitted.kind in (MULTINOMIAL, ORDINAL):
        raise ValueError(f'"HC3" needs leverages, which a {fitted.kind} model lacks. Use robust="HC1".')


def _fill(result: Summary, fitted: Fitted, request: _Request) -> None:
    obstacle = _obstacle(fitted, request.weighting)
    if not obstacle and fitted.bounded and (fitted := without_idle_bounds(fitted)).bounded:
        obstacle = "No tests: a bound holds a coefficient back. Refit without lower_bounds and upper_bounds."
    if obstacle:
        result.notes.append(obstacle)
    elif request.weighting.meaning is None:
        raise ambiguity_error(fitted)
    else:
        size = len(result.names)
        require_memory(10 * 8 * size**2, f"Tests of {size:,} coefficients need matrices of that order.")
    optimum = _find_optimum(result, fitted, request, tested=not obstacle)
    model = optimum[0].model if optimum else fitted.model
    result.table["coef"] = table_coefficients(fitted, model, request.order, result.columns)
    if fitted.kind == ONE_VS_REST:
        return
    has_constant = fitted.objective.fit_intercept or holds_constant(fitted, tested=not obstacle)
    vars(result).update(describe_fit(fitted, model, request.weighting, has_constant))
    if optimum:
        _add_tests(result, *optimum, request, has_constant)


def _find_optimum(
    result: Summary, fitted: Fitted, request: _Request, tested: bool
) -> tuple[Equations, Determination, str] | None:
    """The point to test at and the solver's status, or None and perhaps a note."""
    if fitted.kind == ONE_VS_REST or fitted.averaged:
        return None
    if fitted.firth:
        if stationary := firth_optimum(fitted, request.order, result.columns):
            return (*stationary, "converged") if tested else None
    elif solution := confirmed_optimum(fitted, polished=tested):
        if not tested:
            return None
        optimum = settle(fitted, solution, request.order, result.columns, request.weighting.n_observations)
        if optimum.resolved:
            return optimum.equations, optimum.found, optimum.solution.status
        result.notes.append(_unresolved_note([fitted.names[j] for j in sorted(optimum.solution.blamed)]))
        return None
    warn(_OTHER_DATA)
    result.notes.append(_OTHER_DATA)
    return None


def _unresolved_note(names: list[str]) -> str:
    return (
        f"No tests: rounding error in {', '.join(names) or 'the columns'} hides the maximum of the "
        "likelihood, so these coefficients may be far from it. Centre columns that are far from zero, "
        "replace nearly equal ones by their differences, and replace any codes for missing values."
    )


def _obstacle(fitted: Fitted, weighting: Weighting) -> str | None:
    """Why no test can hold, whatever the data."""
    if fitted.kind == ONE_VS_REST:
        return "No tests: one-vs-rest models share no likelihood. Fit a multinomial model with alpha=0."
    if fitted.penalised or fitted.averaged:
        return "No tests: the coefficients are penalised, so the usual ones do not hold. Refit with alpha=0."
    if fitted.firth and weighting.meaning == SAMPLING:
        return 'No tests: Firth\'s penalty takes weights as counts. If they are, pass weights="frequency".'
    if not fitted.firth and not fitted.objective.loss.class_totals().all():
        return "No tests: one of the outcomes has no weight, so its odds are zero. Refit without it."
    return None


def _add_tests(
    result: Summary,
    equations: Equations,
    found: Determination,
    status: str,
    request: _Request,
    has_constant: bool,
) -> None:
    fitted, weighting = replace(equations.fitted, model=equations.model), request.weighting
    _name_undetermined(result, found, fitted.names)
    if status in ("separable", "max_iter") and not result.separating:
        result.notes.append("No tests: no maximum of the likelihood was found. The classes may be separable.")
        return
    estimates = _add_errors(result, equations, found, request)
    analysis = Analysis(fitted, found.span.root, found.rank, loss_at(fitted, fitted.model), Columns(fitted))
    if not found.wholly_separated:
        result._estimates, result._analysis, result._link = estimates, analysis, Link(fitted, request.order)
    if not weighting.is_likelihood:
        cause = "a fractional outcome" if fitted.kind == FRACTIONAL else "class weights"
        cause = "sampling weights" if weighting.meaning == SAMPLING else cause
        result._not_likelihood = f"With {cause} there is no likelihood."
        result.notes.append(
            f"With {cause} the errors are robust, and AIC, BIC and the likelihood-ratio test do not hold."
        )
    elif result.n_clusters:
        result._not_independent = "The likelihood assumes that rows are independent, and not clustered."
        result.notes.append("With clusters, AIC, BIC and the likelihood-ratio test do not hold.")
    elif found.wholly_separated or status == "max_iter":
        result._not_likelihood = "No maximum of the likelihood was found."
    elif fitted.firth:
        _add_penalised_test(result, analysis, estimates)
    else:  # if some rows are separated, the fit is at the likelihood's upper limit, which serves as well
        vars(result).update(
            compare_with_null(fitted, vars(result), found.rank, weighting.n_observations, has_constant)
        )
        if weighting.meaning == TRIALS:
            add_pearson(result, equations, found.rank)
    if request.profile:
        _add_profile(result, analysis, estimates, still_separated(equations) if result.separating else None)


def _add_errors(result: Summary, equations: Equations, found: Determination, request: _Request) -> Estimates:
    """Standard errors, with Wald's tests and limits."""
    fitted, errors, coef = equations.fitted, request.errors, result.table["coef"]
    signs = table_signs(fitted, request.order, result.columns)[:, None]
    flat = signs * (equations.table_contrasts @ found.span.flat.T)
    estimates = Estimates(
        coef.copy(), signs * found.factor, None, flat, found.span.noise, np.zeros(len(coef), bool)
    )
    if errors.correction or not request.weighting.is_likelihood:
        result.robust, result.correction, result.n_clusters = (
            True,
            errors.correction or HC0,
            errors.n_clusters,
        )
    if result.robust and len(found.span.root):
        factor, withheld = robust_factor(equations, found.span.root, request.weighting, errors)
        estimates.robust_factor, estimates.withheld = signs * factor, withheld & ~found.undetermined
    result.covariance = covariance = estimates.chosen_factor @ estimates.chosen_factor.T
    untested = found.undetermined | estimates.withheld | (covariance.diagonal() <= 0)
    covariance[untested] = covariance[:, untested] = np.nan
    std_err = np.sqrt(covariance.diagonal())
    result.table |= {"std_err": std_err, **z_test(coef / std_err)}
    result.limits = wald_limits(coef, std_err, result.confidence)
    if withheld_rows := np.flatnonzero(untested & ~found.undetermined).tolist():
        names = ", ".join(dict.fromkeys(result.names[row] for row in withheld_rows))
        result.notes.append(
            f"Too few {'clusters' if result.n_clusters else 'rows'} support a robust error for: {names}. "
            "Such errors can be far too small. Merge rare levels or drop columns."
            + " For binomial counts, pass the trials as sample_weight, and leave robust and weights unset."
            * (fitted.kind == FRACTIONAL)
        )
    if result.n_clusters and result.n_clusters < _FEW_CLUSTERS:
        result.notes.append(f"With under {_FEW_CLUSTERS} clusters, clustered errors tend to be too small.")
    return estimates


def _add_penalised_test(result: Summary, analysis: Analysis, estimates: Estimates) -> None:
    """A Firth model's test that all the coefficients but the intercept are zero."""
    rows = np.flatnonzero(result.columns >= 0)
    if not result.undetermined.any() and not np.isnan(
        statistic := analysis.surface(estimates).statistic(rows)
    ):
        result.lr_statistic, result.lr_df = statistic, len(rows)
        result.lr_p_value = float(chdtrc(len(rows), statistic))


def _add_profile(result: Summary, analysis: Analysis, estimates: Estimates, holds: Callable | None) -> None:
    if result.robust or result._not_likelihood:
        result.notes.append(
            "These are Wald limits: profile limits need a maximum of a likelihood that holds, and so "
            "do not go with robust errors, clusters or sampling weights."
        )
        return
    surface, rows = analysis.surface(estimates), np.flatnonzero(~result.undetermined)
    result.intervals, result.limits = "profile", np.full((len(result.names), 2), np.nan)
    for row in rows.tolist():
        result.limits[row] = surface.limits(row, result.confidence, holds)
    if result.firth:
        result.table["z"][rows] = signed_roots(surface, rows)
        result.table |= z_test(result.table["z"])
    failed = np.isnan(result.limits[rows].sum(axis=1) + result.table["z"][rows])
    if names := ", ".join(dict.fromkeys(result.names[row] for row in rows[failed])):
        result.notes.append(f"The likelihood could not be followed to every limit or test for: {names}.")
    if names := ", ".join(dict.fromkeys(result.names[row] for row in sorted(surface.doubtful_limits))):
        result.notes.append(
            f"The limits may be too narrow for: {names}. The penalised likelihood is lopsided there, and "
            "may have a higher peak than the search found."
        )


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
            "likelihood has no maximum, and coefficients without tests are arbitrary. Drop or merge them, "
            "or use FirthLogisticRegression for two classes."
        )
