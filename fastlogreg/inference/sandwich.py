"""Robust variances, and whether enough rows stand behind each.

The sandwich H^-1 M H^-1, with M the sum of the rows' squared gradients (White 1982, "Maximum likelihood
estimation of misspecified models"), estimates a coefficient's variance by one squared residual per row. If a
few rows decide the coefficient, the fit pulls their residuals towards zero, and the estimate with them.

Let a_i be row i's term in that variance if its outcome were drawn from the model. The effective number of
rows is (sum a_i)^2 / sum a_i^2 (Satterthwaite 1946, "An approximate distribution of estimates of variance
components"). Where that is small, or the data have few rows per column, the estimate is withheld, unless it
is about as large as sum a_i anyway: a class label has the variance that the model gives it, and a share has
at most that.

M is a Gram matrix, so it loses twice the digits that columns cancel. Where that leaves too few, the rows'
terms are computed one by one.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import FRACTIONAL
from fastlogreg.inference.weighting import has_binomial_counts

_FEWEST_EFFECTIVE_ROWS = 7
_FEWEST_ROWS_PER_COLUMN = 4
_LARGE_ENOUGH = 2 / 3  # of sum a_i
_MOST_CANCELLATION = 1e8  # in a quadratic form of a Gram matrix, which then keeps seven digits
_BLOCK_ENTRIES = 2**21  # of the rows' terms that are held at once

Terms = Callable[[np.ndarray], np.ndarray]  # from some directions to each row's term for each of them


def robust_variances(equations: Equations, factor: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The variance of each row of the summary, or NaN if too few rows of the data support it.

    `factor @ factor.T` is H^-1 in the summary's rows. `counts` has each row's number of observations, which
    share its gradient equally.
    """
    fitted, directions = equations.fitted, equations.free_directions(factor @ factor.T)
    squares, scores, curvatures = fitted.weights**2 / counts, equations.scores(), equations.curvatures()
    observed_terms = partial(equations.squared_scores, scores=scores)
    expected_terms = partial(equations.score_variances, curvatures=curvatures)
    variances = _sums(directions, equations.score_products(squares, scores), squares, observed_terms)
    expected = _sums(
        directions, equations.expected_score_products(squares, curvatures), squares, expected_terms
    )
    doubtful = np.flatnonzero(variances < _LARGE_ENOUGH * expected)
    if fitted.kind == FRACTIONAL:  # copies of a share all have the same residual
        counts = np.ones(len(counts))
        if has_binomial_counts(fitted) and (fitted.objective.loss.targets % 1).any():
            squares = fitted.weights  # the variance of a share falls with its number of trials
    if counts.sum() >= _FEWEST_ROWS_PER_COLUMN * min(factor.shape[1], equations.places.shape[1]):
        effective = np.empty(len(directions))
        for block in _blocks(doubtful, len(counts)):
            terms = squares[:, None] * expected_terms(directions[block])
            shares = terms / terms.sum(axis=0).clip(1e-300)
            effective[block] = 1 / (1 / counts @ shares**2).clip(1e-300)
        doubtful = doubtful[effective[doubtful] < _FEWEST_EFFECTIVE_ROWS]
    variances[doubtful] = np.nan
    return np.where(variances > 0, variances, np.nan)


def _sums(directions: np.ndarray, middle: np.ndarray, weights: np.ndarray, terms: Terms) -> np.ndarray:
    """The weighted sum of the rows' terms for each direction d, which is d' middle d."""
    sums: np.ndarray = (directions @ middle * directions).sum(axis=1)
    uncancelled = (np.abs(directions) @ np.sqrt(np.abs(middle.diagonal()))) ** 2
    for block in _blocks(np.flatnonzero(uncancelled > _MOST_CANCELLATION * sums), len(weights)):
        sums[block] = weights @ terms(directions[block])
    return sums


def _blocks(chosen: np.ndarray, n_rows: int) -> Iterator[np.ndarray]:
    step = max(1, _BLOCK_ENTRIES // n_rows)
    return (chosen[start : start + step] for start in range(0, len(chosen), step))
