"""The directions in the parameters that a Hessian H resolves, judged by the precision of the data.

Let s_j be the curvature-weighted norm of column j, and e_j the relative precision of its entries. Rounding
them can change the margins of a direction z by sum_j e_j s_j |z_j|, in the norm sqrt(z' H z). That is z's
noise, and z is flat if its own margins are no larger. Adding margins of norm m to a direction changes a
contrast c by at most m sqrt(c' H^-1 c), so c is undetermined if a flat direction changes it by more than its
noise can explain.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from fastlogreg.inference.columns import were_rounded_to_float32
from fastlogreg.inference.fitted import Fitted
from fastlogreg.likelihood.rows import gram_objective
from fastlogreg.objective import Objective
from fastlogreg.solvers import conjugate_basis

_DOUBLE = 1e-14  # the precision of float64 entries, allowing for the arithmetic that made them
_SINGLE = float(np.finfo(np.float32).eps)


class Span(NamedTuple):
    """Directions are rows over all of the objective's parameters."""

    root: np.ndarray  # root.T @ root inverts H, apart from the flat directions
    flat: np.ndarray
    noise: np.ndarray  # of each flat direction
    redundant: list[int]  # columns that add nothing to the others but float32's rounding error

    def undetermined(self, contrasts: Any) -> np.ndarray:
        """For each row of a dense or sparse matrix of contrasts."""
        if not len(self.flat):
            return np.zeros(contrasts.shape[0], bool)
        explained = np.outer(np.linalg.norm(contrasts @ self.root.T, axis=1), self.noise)
        return np.asarray((np.abs(contrasts @ self.flat.T) > explained).any(axis=1))


def column_sizes(curvature: Objective) -> np.ndarray:
    """s_j for every parameter. An intercept's column is the constant."""
    _, squares, totals = curvature.moments(None)
    return np.sqrt(np.append(squares, np.resize(totals, curvature.n_intercepts)))


def unit_gram(fitted: Fitted, fit_intercept: bool) -> Objective:
    """`gram_objective`, with every row counting alike."""
    if fitted.chunks:
        return fitted.chunks.gram(unit_gram, fit_intercept)
    return gram_objective(fitted.objective.design, np.ones(len(fitted.weights)), fit_intercept)


def span_of_columns(fitted: Fitted, without: Any = ()) -> Span:
    """For one equation, with every row counting alike, and without the coefficients of some columns."""
    return find_span(unit_gram(fitted, fitted.objective.fit_intercept), fitted, without=without)


def find_span(objective: Objective, fitted: Fitted | None, least: float = 0.0, without: Any = ()) -> Span:
    """At the objective's last evaluation. Rows whose curvature is at most `least` count for nothing.

    Without `fitted`, the entries of X count as float64. `without` lists parameters that do not move.
    """
    curvature = objective.trusted(1e-300, least, 1) if least else objective
    indices = np.setdiff1d(
        np.arange(objective.size if objective.fit_intercept else objective.n_coefs), without
    )
    if not len(indices):
        return Span(np.zeros((0, objective.size)), np.zeros((0, objective.size)), np.zeros(0), [])
    root, flat = conjugate_basis(objective, curvature, indices, _DOUBLE)
    sizes = column_sizes(curvature)
    noise = 3 * _DOUBLE * np.abs(flat) @ sizes  # with room for the error in the directions themselves
    if fitted is None or not (errors := _float32_errors(objective, fitted, root, sizes)).any():
        return Span(root, flat, noise, [])
    # A rotation keeps the root a root. This one gathers the noise into as few directions as it can.
    root = np.linalg.svd(root * errors, full_matrices=False)[0].T @ root
    single_noise = np.abs(root) @ errors
    lost = single_noise >= 1
    redundant = _redundant_columns(objective, root[lost] * errors)
    return Span(root[~lost], np.vstack([flat, root[lost]]), np.append(noise, single_noise[lost]), redundant)


def _float32_errors(objective: Objective, fitted: Fitted, root: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """e_j s_j in the columns that were rounded to float32. X is only read where that could matter."""
    errors = _SINGLE * sizes * (np.arange(objective.size) < objective.n_coefs)
    most_noise = errors * np.linalg.norm(root, axis=0)  # in any direction whose margins have norm 1
    rounded = np.zeros(objective.size, bool)
    if most_noise.sum() >= 1:
        columns = np.arange(objective.size) // objective.n_outputs
        suspects = np.unique(columns[most_noise > 0.01 / objective.size])
        rounded = np.isin(columns, suspects[were_rounded_to_float32(fitted, suspects)])
    return np.asarray(errors * rounded)


def _redundant_columns(objective: Objective, scaled: np.ndarray) -> list[int]:
    """Columns without which none of these directions is left. Softmax has one for each class but one."""
    count = len(scaled) // max(objective.n_outputs - 1, 1)
    if not count:
        return []
    by_class = scaled[:, : objective.n_coefs].reshape(len(scaled), objective.n_features, -1)
    by_column = by_class.swapaxes(1, 2).reshape(-1, objective.n_features)
    return list(linalg.qr(by_column, mode="r", pivoting=True)[1][:count])
