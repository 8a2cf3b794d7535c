"""Robust variances, and whether enough rows stand behind each.

The sandwich H^-1 M H^-1, with M the sum of the rows' squared gradients (White 1982, "Maximum likelihood
estimation of misspecified models"), estimates a coefficient's variance by one squared residual per row. If a
few rows decide the coefficient, the fit pulls their residuals towards zero, and the estimate with them.

Let a_i be row i's term in that variance if its outcome were drawn from the model. The effective number of
rows is (sum a_i)^2 / sum a_i^2 (Satterthwaite 1946, "An approximate distribution of estimates of variance
components"). Where that is small, or the data have few rows per column, the estimate is withheld, unless it
is about as large as sum a_i anyway: a class label has the variance that the model gives it, and a share has
at most that.
"""

import numpy as np

from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import FRACTIONAL
from fastlogreg.inference.weighting import has_binomial_counts

_FEWEST_EFFECTIVE_ROWS = 7
_FEWEST_ROWS_PER_COLUMN = 4
_LARGE_ENOUGH = 2 / 3  # of sum a_i
_BLOCK_ENTRIES = 2**21  # of the rows' terms that are held at once


def robust_variances(
    equations: Equations, root: np.ndarray, factor: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The variance of each row of the summary, or NaN if too few rows of the data support it.

    `root @ root.T` inverts the Hessian, and `factor` is the summary's contrasts times `root`. `counts` has
    each row's number of observations, which share its gradient equally.
    """
    fitted = equations.fitted
    squares = fitted.weights**2 / np.where(counts > 0, counts, 1)
    variances, expected = (
        (factor @ (root.T @ middle @ root) * factor).sum(axis=1)
        for middle in (equations.score_products(squares), equations.expected_score_products(squares))
    )
    doubtful = np.flatnonzero(variances < _LARGE_ENOUGH * expected)
    if fitted.kind == FRACTIONAL:  # copies of a share all have the same residual
        counts = (counts > 0).astype(np.float64)
        if has_binomial_counts(fitted) and (fitted.objective.loss.targets % 1).any():
            squares = fitted.weights  # the variance of a share falls with its number of trials
    if counts.sum() >= _FEWEST_ROWS_PER_COLUMN * min(root.shape[1], equations.places.shape[1]):
        effective = _effective_rows(equations, factor[doubtful] @ root.T, squares, counts)
        doubtful = doubtful[effective < _FEWEST_EFFECTIVE_ROWS]
    variances[doubtful] = np.nan
    return np.where(variances > 0, variances, np.nan)


def _effective_rows(
    equations: Equations, directions: np.ndarray, squares: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Each of `directions` is H^-1 times the contrast of a coefficient."""
    present, effective = counts > 0, np.empty(len(directions))
    curvatures, step = equations.curvatures(), max(1, _BLOCK_ENTRIES // len(counts))
    for start in range(0, len(directions), step):
        block = slice(start, start + step)
        terms = squares[present, None] * equations.score_variances(directions[block], curvatures, present)
        shares = terms / terms.sum(axis=0).clip(1e-300)
        effective[block] = 1 / (1 / counts[present] @ shares**2).clip(1e-300)
    return effective
