"""A frame's columns, joined into the matrix that an `Expansion` describes."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.inputs.containers import FLOAT32, FLOAT64
from fastlogreg.inputs.expansion import Expansion, Label
from fastlogreg.inputs.frames import Frame
from fastlogreg.inputs.levels import find_levels, match_levels, unlisted_code
from fastlogreg.inputs.missing import entry_error
from fastlogreg.inputs.series import (
    CATEGORIES,
    NUMBERS,
    TIMES,
    is_float32,
    is_sparse,
    kind_of,
    to_numbers,
)
from fastlogreg.matrix import Table, code_type

_PLAIN_NUMBERS = {float, int, bool, np.bool_, *(np.dtype(code).type for code in "bBhHiIlLqQefd")}


def learn_table(
    frame: Frame,
    categorical: np.ndarray | None,
    penalised: np.ndarray,
    fit_intercept: bool,
    fill_gaps: bool,
    weights: np.ndarray | None,
) -> tuple[Expansion, list]:
    """The expansion of training data, and each column's codes or numbers.

    `categorical` and `penalised` are masks over the columns. Without the first, the columns' types decide.
    """
    expansion, columns, has_constant = Expansion(frame.names or range(frame.n_columns)), [], fit_intercept
    flagged = []
    for column, (label, series) in enumerate(zip(expansion.labels, frame.series(), strict=True)):
        kind = kind_of(series)
        if kind == TIMES:
            raise frame.time_error(column)
        has_levels = kind != NUMBERS if categorical is None else categorical[column]
        distinct = frame.distinct(column, series) if has_levels else None
        if distinct and (categorical is not None or kind == CATEGORIES or _as_floats(distinct[2]) is None):
            has_reference = has_constant and not penalised[column]
            expansion.levels[label], codes = find_levels(*distinct, has_reference, weights)
            if has_reference:
                expansion.reference_levels[label] = expansion.levels[label][:1].tolist()[0]
            if not penalised[column]:  # without an intercept, its levels stand in for one
                expansion.unpenalised_columns, has_constant = (*expansion.unpenalised_columns, label), True
            columns.append(codes)
            continue
        columns.append(_read_numbers(frame, column, series, distinct))
        if fill_gaps:
            expansion.fill_values[label], has_gaps = _mean_and_gaps(columns[-1], weights)
            flagged += [label] * has_gaps
    expansion.flagged_columns = tuple(flagged)
    if not expansion.widths.any():
        raise ValueError("Every column of X has a single level and no penalty, so there is nothing to fit.")
    return expansion, columns


def encode_table(frame: Frame, expansion: Expansion) -> Any:
    """The matrix of new data under a fitted expansion."""
    if frame.n_rows == 1 and expansion.levels and (table := _encode_row(frame, expansion)) is not None:
        return table
    columns = []
    for column, (label, series) in enumerate(zip(expansion.labels, frame.series(), strict=True)):
        if kind_of(series) == TIMES:
            raise frame.time_error(column)
        if label in expansion.levels:
            columns.append(match_levels(frame, column, series, expansion))
        else:
            columns.append(_read_numbers(frame, column, series))
    return assemble(frame, expansion, columns)


def _encode_row(frame: Frame, expansion: Expansion) -> Table | None:
    """One row, a value at a time, which spares the calls that whole columns need. None if it is unusual."""
    lookups, fills, numbers, codes = expansion.lookups, expansion.fill_values, [], []
    for column, (label, value) in enumerate(zip(expansion.labels, frame.first_row(), strict=True)):
        if (lookup := lookups.get(label)) is not None:
            try:
                code = lookup.get(value)
            except TypeError:
                return None
            code = unlisted_code(frame, column, value, expansion) if code is None else code
            if len(lookup) > 1 or label not in expansion.reference_levels:
                codes.append(code)
        elif type(value) in _PLAIN_NUMBERS or value is None:
            gap = value is None or value != value
            if (gap and not fills) or (not gap and abs(float(value)) == np.inf):
                return None
            numbers.append(fills[label] if gap else value)
            if label in expansion.flagged_columns:
                numbers.append(gap)
        else:
            return None
    if not codes:
        return None
    return Table(np.array(numbers, FLOAT64)[:, None], np.array(codes, np.uint32)[:, None], *expansion.layout)


def _as_floats(values: np.ndarray) -> np.ndarray | None:
    """None unless all read as numbers. Python would read a code such as "18_24" as 1824."""
    try:
        floats = values.astype(FLOAT64)
    except (TypeError, ValueError):
        return None
    return None if any(isinstance(value, str) and "_" in value for value in values.tolist()) else floats


def _read_numbers(frame: Frame, column: int, series: Any, distinct: tuple | None = None) -> Any:
    """An array with NaN for missing values, or a pandas sparse array. Text must read as numbers."""
    if kind_of(series) == NUMBERS:
        return series if is_sparse(series) else to_numbers(series)
    factors, used, values = distinct or frame.distinct(column, series)
    if (floats := _as_floats(values)) is None:
        example = next(value for row, value in enumerate(values) if _as_floats(values[row : row + 1]) is None)
        raise ValueError(
            f"X has {example!r} in {frame.place(column)}, which is read as numbers. If the column is "
            "categorical, fit with it among the categorical_features."
        )
    by_code = np.full(len(factors.values) + 1, np.nan)
    by_code[used] = floats
    return by_code.take(factors.codes)


def _mean_and_gaps(numbers: Any, weights: np.ndarray | None) -> tuple[float, bool]:
    """The weighted mean of the finite values, or zero if none has weight, and whether any is missing."""
    numbers = np.asarray(numbers, FLOAT64)
    shares = np.isfinite(numbers) * (1.0 if weights is None else weights)
    mean = (shares / (shares.sum() or 1)) @ np.where(shares, numbers, 0)
    return float(mean), bool(np.isnan(numbers).any())


def assemble(frame: Frame, expansion: Expansion, columns: list) -> Any:
    """A `Table` or, without fields, an array. If any column is sparse, so is the result."""
    places, firsts, counts, n_columns = expansion.layout
    flagged, dense, coded, stored = set(expansion.flagged_columns), [], [], {}
    for column, (label, values) in enumerate(zip(expansion.labels, columns, strict=True)):
        if label in expansion.levels:
            coded += [values] * bool(expansion.widths[column])
        elif is_sparse(values) and label not in flagged and np.isfinite(values.sp_values).all():
            stored[int(expansion.starts[column])] = values
        else:
            dense += _filled(frame, column, np.asarray(values), expansion, label, label in flagged)
    numeric = [
        values for values, has_levels in zip(columns, expansion.categorical, strict=True) if not has_levels
    ]
    is_single = not coded and any(map(is_float32, numeric)) and all(map(_fits_float32, numeric))
    dtype = FLOAT32 if is_single else FLOAT64
    numbers = np.array(dense, dtype).reshape(-1, frame.n_rows)
    if not (coded or stored):
        return numbers.T
    codes = np.array(coded, code_type(counts.max(initial=0))).reshape(-1, frame.n_rows)
    if not stored:
        return Table(numbers, codes, places, firsts, counts, n_columns)
    rest = Table(numbers, codes, np.setdiff1d(places, list(stored)), firsts, counts, n_columns).tocsr()
    return (rest + _sparse_columns(stored, rest.shape)).astype(dtype, copy=False)


def _fits_float32(values: Any) -> bool:
    return np.can_cast(getattr(values.dtype, "subtype", values.dtype), FLOAT32)


def _filled(
    frame: Frame, column: int, numbers: np.ndarray, expansion: Expansion, label: Label, has_flag: bool
) -> list[np.ndarray]:
    """A numeric column without gaps, and then its flag if it has one."""
    if numbers.dtype.kind != "f" or np.isfinite(numbers).all():
        return [numbers, np.zeros(len(numbers), bool)] if has_flag else [numbers]
    gaps = np.isnan(numbers)
    if gaps.any() and label not in expansion.fill_values:
        raise entry_error(np.nan, frame.place(column), numbers.dtype)
    if np.isinf(numbers).any():
        raise entry_error(np.inf, frame.place(column), numbers.dtype)
    filled = np.where(gaps, np.float64(expansion.fill_values[label]), numbers.astype(FLOAT64))
    return [filled, gaps] if has_flag else [filled]


def _sparse_columns(stored: dict[int, Any], shape: tuple[int, int]) -> sparse.csc_array:
    """pandas sparse arrays at their places, with the other columns empty."""
    lengths = np.zeros(shape[1] + 1, np.intp)
    lengths[1:][list(stored)] = [len(series.sp_values) for series in stored.values()]
    values = np.concatenate([series.sp_values for series in stored.values()], dtype=FLOAT64)
    rows = np.concatenate([series.sp_index.to_int_index().indices for series in stored.values()])
    return sparse.csc_array((values, rows, lengths.cumsum()), shape)
