"""Whether X holds the constant: a column of ones, say, or a dummy for every level of a factor.

It does if X b is the same, and not zero, in every row. Least squares of the constant on X gives the only
b worth trying, and X b itself then decides, so an inexact b cannot give a false yes.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fastlogreg.inference.fitted import Fitted
from fastlogreg.inference.reduction import over_rows
from fastlogreg.inference.span import unit_gram
from fastlogreg.likelihood.rows import symmetric
from fastlogreg.objective import Objective, predict

_SPREAD = 1e-6  # of X b, relative to its mean; float32 shares that sum to one stay under it
_WIDEST_GRAM = 2000  # columns, unless the tests need a matrix of that size anyway


def holds_constant(fitted: Fitted, tested: bool) -> bool:
    objective = unit_gram(fitted, True)
    if tested or objective.n_features <= _WIDEST_GRAM:
        combination = _solve_directly(objective, fitted.objective.shift())
    else:
        combination = _solve_iteratively(objective)
    n_rows, total, squares = _moments(fitted, combination / (np.abs(combination).max() or 1))
    return bool(n_rows * squares - total**2 < (_SPREAD * total) ** 2)


@over_rows()
def _moments(fitted: Fitted, combination: np.ndarray) -> np.ndarray:
    values = predict(fitted.objective.design, combination[None], np.zeros(1))
    return np.array([len(values), values.sum(), np.square(values).sum()])


def _solve_directly(objective: Objective, shift: np.ndarray) -> np.ndarray:
    """Up to scale, b minimises |a + (X - shift) b| for a fixed intercept a - shift b.

    With G the Gram matrix of (1, X - shift), that is G (a, b) = (1, -shift). A tiny ridge makes G invertible.
    """
    gram = symmetric(objective.output_gram(0, np.arange(objective.n_features, dtype=np.intp), np.inf, shift))
    # A column that equals its shift has nothing on the diagonal, so its ridge follows its value.
    sizes = np.where(gram.diagonal() > 0, gram.diagonal(), gram[0, 0] * np.append(1, shift) ** 2)
    gram[np.diag_indices_from(gram)] += np.where(sizes > 0, 1e-13 * sizes, 1)
    scale = gram.diagonal() ** -0.5
    return (scale * np.linalg.solve(gram * scale * scale[:, None], scale * np.append(1, -shift)))[1:]


def _solve_iteratively(objective: Objective) -> np.ndarray:
    """Conjugate gradients on X'X b = X'1, which never form X'X."""
    sums, squares, _ = objective.moments(None)

    def multiply(vector: np.ndarray) -> np.ndarray:
        return objective.hessian_product(np.append(vector, 0.0))[:-1]

    size = len(sums)
    scaling = sparse.dia_array((1 / np.where(squares > 0, squares, 1), 0), shape=(size, size))
    product = LinearOperator((size, size), multiply, dtype=np.float64)
    combination = np.zeros(size)
    for _ in range(2):  # each round gains five digits
        combination += cg(product, sums - multiply(combination), atol=0.0, maxiter=100, M=scaling)[0]
    return combination
