"""What the values in a single column of X show."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.inference.fitted import FRACTIONAL, Fitted

_LARGEST_EXACT = 2**24  # float32 holds every whole number up to this


def _values(X: Any, column: int) -> np.ndarray:
    return np.asarray(X[:, [column]].toarray()[:, 0] if sparse.issparse(X) else X[:, column], np.float64)


def was_rounded_to_float32(X: Any, column: int) -> bool:
    """The values tell, since a data frame's float32 columns are widened to match its other columns.

    Whole numbers, halves and quarters are taken to be exact, unless they are too large for X's own dtype.
    """
    values = _values(X, column)
    if not (values % 0.25).any():
        return bool(X.dtype == np.float32 and np.abs(values).max() > _LARGEST_EXACT)
    with np.errstate(over="ignore"):
        return bool((values.astype(np.float32) == values).all())


def separates_alone(fitted: Fitted, column: int) -> bool:
    """Whether some class lies wholly to one side of the others, ties allowed."""
    values, targets = _values(fitted.X, column), fitted.objective.loss.targets
    if fitted.kind == FRACTIONAL:
        sides = [(targets > 0, targets < 1)]
    else:
        sides = [(targets == label, targets != label) for label in np.unique(targets)]
    return values.min() < values.max() and any(
        values[one].max(initial=-np.inf) <= values[other].min(initial=np.inf)
        for pair in sides
        for one, other in (pair, pair[::-1])
    )
