"""Products with (X, 1), each made by the compiled objective. X is read where it lies."""

from collections.abc import Iterator

import numpy as np

from fastlogreg.matrix import Design
from fastlogreg.objective import BinaryLoss, Objective, predict

_FEWEST_ENTRIES, _MOST_ENTRIES = 2**17, 2**23  # in the results for one block of rows
_MOST_BLOCKS = 32  # since taking rows from a CSC matrix reads all of it
MOST_CANCELLATION = 1e8  # in a quadratic form of a Gram matrix, which then keeps seven digits


def gram_objective(design: Design, weights: np.ndarray, fit_intercept: bool = True) -> Objective:
    """An objective whose Hessian is the weighted Gram matrix of X and the constant.

    At zero margins a binary loss has a quarter of its weights as curvature.
    """
    objective = Objective(design, BinaryLoss(np.zeros(len(weights)), 4.0 * weights), None, fit_intercept)
    objective.evaluate(np.zeros(objective.size))
    return objective


def symmetric(upper: np.ndarray) -> np.ndarray:
    return np.triu(upper) + np.triu(upper, 1).T


def gram_matrix(design: Design, weights: np.ndarray, shift: np.ndarray | None) -> np.ndarray:
    """The weighted Gram matrix of (1, X - shift)."""
    features = np.arange(design.n_columns, dtype=np.intp)
    return symmetric(gram_objective(design, weights).output_gram(0, features, np.inf, shift))


def cancellation(directions: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """For each direction d, the size of the terms that d' gram d is summed from."""
    return np.asarray((np.abs(directions) @ np.sqrt(np.abs(gram.diagonal()))) ** 2)


def transposed_product(design: Design, values: np.ndarray) -> np.ndarray:
    """(X, 1)' values. At zero margins, a row of class 0 has half its weight as its residual."""
    return gram_objective(design, values / 2).gradient


def products(design: Design, directions: np.ndarray) -> np.ndarray:
    """(X, 1) @ directions.T, of shape (rows, directions)."""
    if not len(directions):
        return np.zeros((design.n_rows, 0))
    return predict(design, directions[:, :-1], directions[:, -1]).reshape(design.n_rows, -1)


def block_length(n_rows: int, width: int) -> int:
    """How many rows to take at once, if each gives `width` numbers."""
    width = max(width, 1)
    entries = min(max(n_rows * width // _MOST_BLOCKS, _FEWEST_ENTRIES), _MOST_ENTRIES)
    return max(entries // width, 1)


def row_blocks(design: Design, width: int) -> Iterator[tuple[slice, Design]]:
    """Consecutive rows, few enough that `width` numbers for each take little memory."""
    step = block_length(design.n_rows, width)
    for start in range(0, design.n_rows, step):
        rows = slice(start, min(start + step, design.n_rows))
        yield rows, design if step >= design.n_rows else design.take_rows(rows)


def squared_norms(design: Design, root: np.ndarray) -> np.ndarray:
    """x' H^-1 x for each row x of (X, 1), where root.T @ root is H^-1."""
    norms = np.empty(design.n_rows)
    for rows, block in row_blocks(design, len(root)):
        whitened = products(block, root)
        np.einsum("ij,ij->i", whitened, whitened, out=norms[rows])
    return norms
