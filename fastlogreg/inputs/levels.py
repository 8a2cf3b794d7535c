"""The levels of a categorical column: found in training, and matched by value afterwards."""

from typing import Any

import numpy as np

from fastlogreg.inputs.expansion import Expansion, Label, as_float32, is_fraction, level_kind
from fastlogreg.inputs.frames import Frame
from fastlogreg.inputs.missing import is_missing
from fastlogreg.inputs.series import Factors, is_time_type
from fastlogreg.matrix import code_type


def find_levels(
    factors: Factors, used: np.ndarray, values: np.ndarray, has_reference: bool, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The levels that occur, in order and with None last for a missing value, and each row's code.

    A reference is the first level that has any weight. It is listed first, and its code stands for none.
    """
    if not factors.declared:
        order = _sorting(values)
        used, values = used[order], values[order]
    if not factors.codes.all():
        used, values = np.append(used, 0), np.append(values.astype(object), np.array([None]))
    if has_reference and weights is not None:
        first = np.bincount(factors.codes, weights)[used].astype(bool).argmax()
        order = np.r_[first, :first, first + 1 : len(used)]
        used, values = used[order], values[order]
    kept = used[int(has_reference) :]
    recoded = np.full(len(factors.values) + 1, len(kept), code_type(len(kept)))
    recoded[kept] = np.arange(len(kept))
    return values, recoded.take(factors.codes)


def _sorting(values: np.ndarray) -> Any:
    if values.dtype != object:
        return values.argsort()
    listed = values.tolist()
    try:
        return sorted(range(len(listed)), key=listed.__getitem__)
    except TypeError:  # text mixed with numbers
        return sorted(range(len(listed)), key=lambda index: str(listed[index]))


def match_levels(frame: Frame, column: int, series: Any, expansion: Expansion) -> np.ndarray:
    """Each row's code under the fitted levels."""
    factors, used, values = frame.distinct(column, series)
    lookup, listed = expansion.lookups[expansion.labels[column]], values.tolist()
    recoded = np.zeros(len(factors.values) + 1, code_type(expansion.widths[column]))
    recoded[used] = [
        lookup[value] if value in lookup else unlisted_code(frame, column, value, expansion)
        for value in listed
    ]
    if not factors.codes.all():
        recoded[0] = unlisted_code(frame, column, None, expansion)
    return recoded.take(factors.codes)


def unlisted_code(frame: Frame, column: int, value: Any, expansion: Expansion) -> int:
    """The code of a missing value or of an unseen level, or the error that it deserves."""
    label = expansion.labels[column]
    value = None if is_missing(value) else value
    if is_time_type(type(value)):
        raise frame.time_error(column)
    if value in expansion.lookups[label]:
        return expansion.lookups[label][value]
    shown = (
        "a missing value" if value is None else repr(value.item() if isinstance(value, np.generic) else value)
    )
    if value is not None and (mismatch := _mismatch(value, label, expansion)):
        raise ValueError(
            f"X has {shown} in {frame.place(column)}, whose levels are {mismatch}: "
            f"{expansion.levels[label][:5].tolist()}. Give the column the type that it had in fit."
        )
    if label in expansion.unpenalised_columns:
        raise ValueError(
            f"X has {shown} in {frame.place(column)}, a level that fit did not see. The column is not "
            "penalised, so the model says nothing about new levels. Drop those rows, or fit with a penalty."
        )
    return int(expansion.widths[column])


def _mismatch(value: Any, label: Label, expansion: Expansion) -> str | None:
    """What the levels are, if an unseen value shows that its column has changed its type."""
    kinds = expansion.level_kinds[label]
    if kinds and level_kind(type(value)) not in kinds:
        return "not text" if isinstance(value, str) else " or ".join(sorted(kinds))
    if not is_fraction(value) or (rounded := as_float32(value)) not in expansion.rounded_levels[label]:
        return None
    return "of another precision" if rounded == value or rounded in expansion.lookups[label] else None
