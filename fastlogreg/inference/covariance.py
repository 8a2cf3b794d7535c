"""Standard errors, for those coefficients that the data determine.

A coefficient is undetermined if it changes along a direction that leaves the likelihood as it is. The
columns are collinear if that direction moves no row's margins. They separate (Albert and Anderson 1984, "On
the existence of maximum likelihood estimates in logistic regression models") if it moves only margins that
the fit has driven beyond doubt. The other coefficients have their usual errors, from the other directions.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import FRACTIONAL, Fitted
from fastlogreg.inference.sandwich import robust_variances

_NULL_EIGENVALUE = 1e-12  # of a matrix with a unit diagonal
_NULL_SHARE = 1e-6  # of a coefficient's direction, above which it counts as lying in the null space


class Errors(NamedTuple):
    std_err: np.ndarray  # by row of the summary; NaN where undetermined, or robust and short of rows
    undetermined: np.ndarray  # by row of the summary
    rank: int
    wholly_separated: bool  # so that no row is left in doubt
    collinear: list[str]
    separating: list[str]


class _Span(NamedTuple):
    basis: np.ndarray  # of the directions that matter
    undetermined: np.ndarray  # by row of the summary


def _span(matrix: np.ndarray, contrasts: np.ndarray) -> _Span:
    diagonal = matrix.diagonal()
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    null, scaled = values < _NULL_EIGENVALUE, contrasts * scale
    share = np.linalg.norm(scaled @ vectors[:, null], axis=1) / np.linalg.norm(scaled, axis=1)
    return _Span(scale[:, None] * vectors[:, ~null] / np.sqrt(values[~null]), share > _NULL_SHARE)


def standard_errors(equations: Equations, columns: np.ndarray, robust_counts: np.ndarray | None) -> Errors:
    """From the inverse of the Hessian or, given each row's number of observations, from the sandwich.

    `columns` has the column of X for each row of the summary, or -1.
    """
    fitted, hessian, contrasts = equations.fitted, equations.hessian(), equations.table_contrasts()
    doubts = equations.doubts()
    # The polished fit is within 1e-14 of its infimum, which bounds the loss that separated rows still have.
    least = np.clip(1e-12 * equations.objective.value / fitted.weights[:, None].clip(1e-100), 1e-8, 1e-4)
    if equations.objective.value < np.log(2) * equations.objective.loss.lightest_weight() and 1 not in doubts:
        least = np.ones(1)  # every row is on the right side, and the fit stopped there
    if (doubts < least).any():
        everything = _span(equations.support(doubts >= 0), contrasts)
        open_to_doubt = _span(equations.support(doubts >= least), contrasts)
        inner = _span(
            open_to_doubt.basis.T @ hessian @ open_to_doubt.basis,
            contrasts[:0, : open_to_doubt.basis.shape[1]],
        )
        root = open_to_doubt.basis @ inner.basis
    else:
        everything = open_to_doubt = _span(hessian, contrasts)
        root = everything.basis
    factor = contrasts @ root  # root @ root.T inverts the Hessian
    if robust_counts is None:
        variances = (factor**2).sum(axis=1)
    else:
        variances = robust_variances(equations, root, factor, robust_counts)
    std_err = np.sqrt(np.where(open_to_doubt.undetermined | (variances <= 0), np.nan, variances))

    collinear, undetermined = (
        set(columns[span.undetermined].tolist()) - {-1} for span in (everything, open_to_doubt)
    )
    rank, separating = everything.basis.shape[1], set()
    if open_to_doubt.basis.shape[1] < rank:
        # Where more columns are undetermined than are to blame, look for those that separate by themselves.
        suspects = undetermined if open_to_doubt.undetermined.all() else collinear
        alone = {column for column in suspects if _separates_alone(fitted, column)}
        separating = (alone | (undetermined - suspects)) or undetermined
    named = ([fitted.names[j] for j in sorted(found)] for found in (collinear, separating))
    return Errors(std_err, open_to_doubt.undetermined, rank, not (doubts >= least).any(), *named)


def _separates_alone(fitted: Fitted, column: int) -> bool:
    """Whether some class lies wholly to one side of the others, ties allowed."""
    rows, values = fitted.weights > 0, fitted.X[:, [column]]
    values = (values.toarray() if sparse.issparse(values) else values)[rows, 0]
    targets = fitted.objective.loss.targets[rows]
    if fitted.kind == FRACTIONAL:
        sides = [(targets > 0, targets < 1)]
    else:
        sides = [(targets == label, targets != label) for label in np.unique(targets)]
    return values.min() < values.max() and any(
        values[one].max(initial=-np.inf) <= values[other].min(initial=np.inf)
        for pair in sides
        for one, other in (pair, pair[::-1])
    )
