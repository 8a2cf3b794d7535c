"""Robust covariances, and whether enough rows stand behind each variance.

The sandwich H^-1 M H^-1, with M the sum of the rows' squared gradients (White 1982, "Maximum likelihood
estimation of misspecified models"), estimates a coefficient's variance by one squared residual per row. HC1
multiplies M by n / (n - rank), and HC3 divides each row's term by (1 - leverage)^2. With G clusters,
gradients are summed in each cluster before they are squared, and M is multiplied by G / (G - 1); HC1 is then
(n - 1) / (n - rank) times that (Zeileis, Koell and Graham 2020, "Various versatile variances").

If a few rows decide a coefficient, the fit pulls their residuals towards zero, and the estimate with them.
Let a_i be row i's term in that variance if its outcome were drawn from the model. The effective number of
rows is (sum a_i)^2 / sum a_i^2 (Satterthwaite 1946, "An approximate distribution of estimates of variance
components"). Where that is small, or the data have few rows per column, the estimate is withheld, unless it
is about as large as sum a_i anyway: a class label has the variance that the model gives it, and a share has
at most that. Clusters are judged in the same way, each by the sum of its rows' a_i.

M is a Gram matrix, so it loses twice the digits that columns cancel. Where that leaves too few, the rows'
terms are computed one by one.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.inference.equations import Equations
from fastlogreg.inference.errors import HC1, HC3, Errors
from fastlogreg.inference.fitted import FRACTIONAL
from fastlogreg.inference.influence import FULL_LEVERAGE, leverages
from fastlogreg.inference.reduction import over_rows
from fastlogreg.inference.weighting import Weighting, census
from fastlogreg.likelihood.rows import MOST_CANCELLATION, block_length, cancellation, row_blocks

_FEWEST_EFFECTIVE_ROWS = 7
_FEWEST_ROWS_PER_COLUMN = 4
_LARGE_ENOUGH = 2 / 3  # of sum a_i
_BLOCK_ENTRIES = 2**21  # of the rows' terms that are held at once


def robust_factor(
    equations: Equations, root: np.ndarray, weighting: Weighting, errors: Errors
) -> tuple[np.ndarray, np.ndarray]:
    """A factor of the covariance of the summary's rows, and whether each one's variance must be withheld.

    `root` is as in `Span`. A row's observations share its gradient equally.
    """
    factor, n_observations = equations.table_contrasts @ root.T, weighting.n_observations
    directions = equations.free_directions(factor.T)
    if errors.clusters is None:
        middle = _by_rows(equations, directions, weighting, root if errors.correction == HC3 else None)
    elif chunks := equations.fitted.chunks:
        sums = chunks.by_cluster(_weighted_gradients, equations, directions)
        middle = sums.T @ sums * len(sums) / (len(sums) - 1)
    else:
        middle = _by_clusters(equations, directions, errors.clusters)
    if errors.correction == HC1:
        room = n_observations - len(root)
        middle *= (n_observations - (errors.clusters is not None)) / room if room > 0 else 0
    variances, axes = np.linalg.eigh(middle)
    robust = factor @ (axes * np.sqrt(variances.clip(0)))
    return robust, _unsupported(equations, factor, (robust**2).sum(axis=1), weighting, errors.clusters)


@over_rows()
def _by_rows(
    equations: Equations, directions: np.ndarray, weighting: Weighting, root: np.ndarray | None
) -> np.ndarray:
    """M along the directions. With a `root`, it is that of HC3."""
    fitted, scores, counts = equations.fitted, equations.scores(), weighting.counts(equations.fitted)
    squares = fitted.weights**2 / counts
    if root is not None:
        leverage = leverages(fitted, equations.model, root) / counts
        squares = squares / np.where(leverage < FULL_LEVERAGE, 1 - leverage, 1) ** 2
    gram = equations.score_products(squares, scores)
    middle: np.ndarray = directions @ gram @ directions.T
    if (cancellation(directions, gram) > MOST_CANCELLATION * middle.diagonal()).any():
        middle[:] = 0
        for rows, block in row_blocks(equations.objective.design, len(directions)):
            gradients = equations.gradients(directions, scores[rows], block)
            middle += gradients.T * squares[rows] @ gradients
    return middle


def _weighted_gradients(equations: Equations, directions: np.ndarray) -> np.ndarray:
    scores = equations.scores() * equations.fitted.weights[:, None]
    return equations.gradients(directions, scores, equations.objective.design)


def _by_clusters(equations: Equations, directions: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """M along the directions. Rows are read in the order of their clusters, so few sums are held at once."""
    scores, design = equations.scores() * equations.fitted.weights[:, None], equations.objective.design
    order, step = np.argsort(clusters, kind="stable"), block_length(len(clusters), len(directions))
    middle, unfinished, current = np.zeros((len(directions),) * 2), np.zeros(len(directions)), 0
    for start in range(0, len(order), step):
        rows = np.sort(order[start : start + step])
        members = _membership(clusters[rows] - current)
        sums = members @ equations.gradients(directions, scores[rows], design.take_rows(rows))
        sums[0] += unfinished
        middle += sums[:-1].T @ sums[:-1]
        unfinished, current = sums[-1], current + len(sums) - 1
    return (middle + np.outer(unfinished, unfinished)) * (current + 1) / current


def _membership(clusters: np.ndarray) -> sparse.csc_array:
    """(clusters, rows)"""
    return sparse.csc_array((np.ones(len(clusters)), clusters, np.arange(len(clusters) + 1)))


def _unsupported(
    equations: Equations,
    factor: np.ndarray,
    variances: np.ndarray,
    weighting: Weighting,
    clusters: np.ndarray | None,
) -> np.ndarray:
    fitted, directions = equations.fitted, equations.free_directions(factor @ factor.T)
    expected = _expected(equations, directions, weighting)
    doubtful, by_trials = variances < _LARGE_ENOUGH * expected, False
    if fitted.kind == FRACTIONAL:  # copies of a share all have the same residual
        found = census(fitted)
        by_trials, n_counted = bool(found.n_shares and not found.n_not_binomial), found.n_rows
    else:
        n_counted = weighting.n_observations
    if doubtful.any() and n_counted >= _FEWEST_ROWS_PER_COLUMN * min(
        factor.shape[1], equations.places.shape[1]
    ):
        chosen = directions[doubtful] / np.sqrt(expected[doubtful, None])  # so that no square underflows
        if clusters is not None and fitted.chunks:
            sums = fitted.chunks.by_cluster(_expected_terms, equations, chosen, weighting, by_trials)
            totals, squares = sums.sum(axis=0), (sums**2).sum(axis=0)
        else:
            totals, squares = _term_moments(equations, chosen, weighting, by_trials, clusters)
        doubtful[doubtful] = _FEWEST_EFFECTIVE_ROWS * squares > totals**2
    # Gradients can also cancel exactly, as they do within a cluster that has a coefficient of its own.
    return np.asarray(doubtful | ~(variances > 1e-12 * expected))


@over_rows()
def _expected(equations: Equations, directions: np.ndarray, weighting: Weighting) -> np.ndarray:
    """The sum of a_i for each direction."""
    squares, curvatures = (
        equations.fitted.weights**2 / weighting.counts(equations.fitted),
        equations.curvatures(),
    )
    gram = equations.expected_score_products(squares, curvatures)
    expected: np.ndarray = (directions @ gram * directions).sum(axis=1)
    inexact = np.flatnonzero(cancellation(directions, gram) > MOST_CANCELLATION * expected)
    for block in _blocks(inexact, len(squares)):
        expected[block] = squares @ equations.score_variances(directions[block], curvatures)
    return expected


def _expected_terms(
    equations: Equations, directions: np.ndarray, weighting: Weighting, by_trials: bool
) -> np.ndarray:
    """a_i as (rows, directions). If `by_trials`, the variance of a share falls with its number of trials."""
    weights = equations.fitted.weights
    squares = weights if by_trials else weights**2 / weighting.counts(equations.fitted)
    return np.asarray(squares[:, None] * equations.score_variances(directions, equations.curvatures()))


@over_rows()
def _term_moments(
    equations: Equations, directions: np.ndarray, weighting: Weighting, by_trials: bool, clusters: Any
) -> np.ndarray:
    """For each direction, the sum of a_i, and the sum of squares over the observations or the clusters."""
    fitted, moments = equations.fitted, np.empty((2, len(directions)))
    counts = np.ones(len(fitted.weights)) if fitted.kind == FRACTIONAL else weighting.counts(fitted)
    for block in _blocks(np.arange(len(directions)), len(counts)):
        terms = _expected_terms(equations, directions[block], weighting, by_trials)
        squares = (
            1 / counts @ terms**2 if clusters is None else ((_membership(clusters) @ terms) ** 2).sum(axis=0)
        )
        moments[:, block] = terms.sum(axis=0), squares
    return moments


def _blocks(chosen: np.ndarray, n_rows: int) -> Iterator[np.ndarray]:
    step = max(1, _BLOCK_ENTRIES // n_rows)
    return (chosen[start : start + step] for start in range(0, len(chosen), step))
