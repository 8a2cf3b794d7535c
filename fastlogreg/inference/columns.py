"""What the values in a single column of X show."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.inference.fitted import FRACTIONAL, Fitted
from fastlogreg.inference.reduction import over_rows

_LARGEST_EXACT = 2**24  # float32 holds every whole number up to this


def _values(X: Any, column: int) -> np.ndarray:
    return np.asarray(X[:, [column]].toarray()[:, 0] if sparse.issparse(X) else X[:, column], np.float64)


def were_rounded_to_float32(fitted: Fitted, columns: np.ndarray) -> np.ndarray:
    """The values tell, since a data frame's float32 columns are widened to match its other columns.

    Whole numbers, halves and quarters are taken to be exact, unless they are too large for X's own dtype.
    """
    inexact, too_large, too_fine = _precision(fitted, columns).T
    return np.where(inexact, ~too_fine, too_large)


@over_rows(np.logical_or)
def _precision(fitted: Fitted, columns: np.ndarray) -> np.ndarray:
    """Whether each column has a value that is no quarter, that its float32 cannot hold, and that none can."""
    found = np.zeros((len(columns), 3), bool)
    for row, column in zip(found, columns, strict=True):
        values = _values(fitted.X, column)
        too_large = fitted.X.dtype == np.float32 and np.abs(values).max() > _LARGEST_EXACT
        with np.errstate(over="ignore"):
            row[:] = (values % 0.25).any(), too_large, (values.astype(np.float32) != values).any()
    return found


def separate_alone(fitted: Fitted, columns: list[int]) -> set[int]:
    """The columns in which some class lies wholly to one side of the others, ties allowed."""
    extremes = _extremes(fitted, columns)
    highest, lowest = extremes[..., 0], -extremes[..., 1]
    apart = (highest <= lowest[..., ::-1]).any(axis=(1, 2))
    varies = lowest.min(axis=(1, 2)) < highest.max(axis=(1, 2))
    return {column for column, found in zip(columns, apart & varies, strict=True) if found}


@over_rows(np.maximum)
def _extremes(fitted: Fitted, columns: list[int]) -> np.ndarray:
    """(columns, classes, the class and the others, the greatest value and minus the least)"""
    targets = fitted.objective.loss.targets
    if fitted.kind == FRACTIONAL:
        sides = [(targets > 0, targets < 1)]
    else:
        sides = [(targets == label, targets != label) for label in range(len(fitted.classes))]
    found = np.empty((len(columns), len(sides), 2, 2))
    for row, column in zip(found, columns, strict=True):
        values = _values(fitted.X, column).astype(np.float64)
        row[:] = [
            [(values[rows].max(initial=-np.inf), -values[rows].min(initial=np.inf)) for rows in pair]
            for pair in sides
        ]
    return found
