"""Tests of whole terms, and how much the other terms inflate their variances."""

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from fastlogreg.inference.analysis import Analysis
from fastlogreg.inference.estimates import Estimates
from fastlogreg.inference.fitted import MULTINOMIAL
from fastlogreg.inference.likelihood import loss_at, polish_without
from fastlogreg.inference.span import span_of_columns
from fastlogreg.inference.terms import Term
from fastlogreg.inference.wald import joint_statistic


def chi_squared_table(name: str, tests: list[tuple[int, float]]) -> dict[str, np.ndarray]:
    """From each test's degrees of freedom and statistic."""
    degrees, statistics = np.reshape(tests, (-1, 2)).T
    return {"df": degrees.astype(np.intp), name: statistics, "p_value": chdtrc(degrees, statistics)}


def likelihood_ratio_tests(
    analysis: Analysis, estimates: Estimates, terms: list[Term], rows: list[np.ndarray], determined: bool
) -> list[tuple[int, float]]:
    """`rows` has each term's rows of the summary, and `determined` says that no row is arbitrary."""
    surface, tests = analysis.surface(estimates), []
    for term, own in zip(terms, rows, strict=True):
        statistic = surface.statistic(own) if determined else np.nan
        refit = np.isnan(statistic) and not analysis.fitted.firth
        tests.append(_refit_without(analysis, term.columns) if refit else (len(own), statistic))
    return tests


def _refit_without(analysis: Analysis, columns: np.ndarray) -> tuple[int, float]:
    """The solvers and a count of the rank cope with separation, and with columns that stand in for others."""
    fitted = analysis.in_place()
    whole, rest = span_of_columns(fitted), span_of_columns(fitted, without=columns)
    n_equations = len(fitted.classes) - 1 if fitted.kind == MULTINOMIAL else 1
    degrees = (len(whole.root) - len(rest.root)) * n_equations
    if not degrees:
        return 0, np.nan
    solution = polish_without(fitted, [*columns, *rest.redundant])
    rise = loss_at(fitted, (solution.coef, solution.intercept)) - analysis.loss
    failed = solution.status in ("max_iter", "stalled") and not solution.gap * (analysis.loss + rise) < 1e-5
    return degrees, np.nan if failed else 2 * max(rise, 0.0)


def wald_tests(estimates: Estimates, rows: list[np.ndarray], untested: np.ndarray) -> list[tuple[int, float]]:
    """`untested` marks the rows of the summary that have no error."""
    factor = estimates.chosen_factor
    return [
        (len(own), np.nan if untested[own].any() else joint_statistic(estimates.coef[own], factor[own]))
        for own in rows
    ]


def inflation_factors(factor: np.ndarray, rows: list[np.ndarray]) -> np.ndarray:
    """det(V_tt) det((V^-1)_tt) for each term t, where V = F F' is the covariance of all the terms.

    Fox and Monette 1992, "Generalized collinearity diagnostics".
    """
    if not rows:
        return np.zeros(0)
    chosen = factor[np.concatenate(rows)]
    triangle = np.linalg.qr((chosen / np.linalg.norm(chosen, axis=1, keepdims=True)).T, mode="r")
    inverse = linalg.solve_triangular(triangle, np.eye(len(triangle)))
    places = np.split(np.arange(len(chosen)), np.cumsum([len(own) for own in rows])[:-1])
    return np.exp([_log_volume(triangle[:, own]) + _log_volume(inverse[own].T) for own in places])


def _log_volume(columns: np.ndarray) -> float:
    """log det(columns' columns)"""
    return 2 * float(np.log(np.abs(np.linalg.qr(columns, mode="r").diagonal())).sum())
