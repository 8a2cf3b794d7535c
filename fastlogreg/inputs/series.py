"""One column of a table, as numbers or as codes of its distinct values.

A series is a NumPy array, a pandas extension array or a narwhals Series. narwhals cannot factorise, so that
step is left to each library's own hash table.
"""

import sys
from collections import defaultdict
from datetime import date, time, timedelta
from itertools import count
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from fastlogreg.inputs.containers import FLOAT64
from fastlogreg.inputs.missing import is_missing

NUMBERS, CATEGORIES, OBJECTS, TIMES = "numbers", "categories", "objects", "times"


class Factors(NamedTuple):
    """Row i holds values[codes[i] - 1], or is missing if its code is 0. Some values may not occur."""

    codes: np.ndarray
    values: Any  # anything with `take`
    declared: bool = False  # whether their order is the user's


def is_time_type(kind: type) -> bool:
    return issubclass(kind, date | time | timedelta | np.datetime64 | np.timedelta64) or (
        kind.__name__ == "Period"
    )


def kind_of(series: Any) -> str:
    """NUMBERS, CATEGORIES, TIMES, or OBJECTS if only the values can tell. Text counts as objects."""
    dtype = series.dtype
    if isinstance(series, nw.Series):
        if dtype.is_numeric() or dtype == nw.Boolean:
            return NUMBERS
        return TIMES if dtype.is_temporal() else CATEGORIES if dtype in (nw.Categorical, nw.Enum) else OBJECTS
    if dtype.kind in "biufMm":
        return TIMES if dtype.kind in "Mm" else NUMBERS
    return CATEGORIES if dtype.name.startswith(("category", "dictionary")) else OBJECTS


def to_numbers(series: Any) -> np.ndarray:
    """A series of NUMBERS as an array, with NaN for missing values. It is copied only if need be."""
    if isinstance(series, np.ndarray):
        return series
    if isinstance(series, nw.Series):
        numbers = series.to_numpy()
        return numbers.astype(FLOAT64) if numbers.dtype == object else numbers
    return series.to_numpy(np.float32 if is_float32(series) else FLOAT64, na_value=np.nan)


def is_float32(series: Any) -> bool:
    dtype = series.dtype
    if isinstance(series, nw.Series):
        return dtype == nw.Float32
    return getattr(dtype, "subtype", getattr(dtype, "numpy_dtype", dtype)) == np.float32


def is_sparse(series: Any) -> bool:
    """Whether it is a pandas sparse array of numbers that leaves out zeros."""
    if type(series).__name__ != "SparseArray" or series.dtype.kind not in "biuf":
        return False
    return not is_missing(series.fill_value) and series.fill_value == 0


def factorise(series: Any) -> Factors:
    """Raises TypeError if a value cannot be hashed."""
    if isinstance(series, np.ndarray):
        return _factorise_array(series)
    if isinstance(series, nw.Series):
        return _factorise_narwhals(series)
    if series.dtype.name == "category":
        return Factors(_from_one(series.codes), series.categories, True)
    if kind_of(series) == CATEGORIES:
        return factorise_arrow(series.__arrow_array__())
    codes, values = series.factorize()
    return Factors(_from_one(codes), values)


def _from_one(codes: Any) -> np.ndarray:
    return np.add(codes, 1, dtype=np.intp)


def _factorise_array(array: np.ndarray) -> Factors:
    if array.dtype.kind in "UST":
        array = array.astype(object)
    if "pandas" in sys.modules and array.dtype.isnative and array.dtype.char not in "eg":
        codes, values = sys.modules["pandas"].factorize(array)
        return Factors(_from_one(codes), values)
    if array.dtype == object:
        seen: dict = defaultdict(count().__next__)
        codes = np.fromiter(map(seen.__getitem__, array), np.intp, len(array))
        values = np.fromiter(seen, object, len(seen))
        present = ~np.fromiter(map(is_missing, seen), bool, len(seen))
    else:
        values, codes = np.unique(array, return_inverse=True)
        present = values == values
    return Factors((present.cumsum() * present).take(codes), values[present])


def _factorise_narwhals(series: Any) -> Factors:
    native, dtype = series.to_native(), series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        if series.implementation.is_pyarrow():
            if dtype == nw.String:  # Arrow cannot take values from a string_view
                native = native.cast("large_string").dictionary_encode()
            return factorise_arrow(native)
        if series.implementation.is_polars():
            return _factorise_polars(native, dtype == nw.Enum)
    if not dtype.is_numeric():
        return _factorise_array(np.fromiter(series.to_list(), object, len(series)))
    present = _factorise_array(series.drop_nulls().to_numpy())  # nulls would turn integers into floats
    codes = np.zeros(len(series), np.intp)
    codes[~series.is_null().to_numpy()] = present.codes
    return Factors(codes, present.values)


def _factorise_polars(series: Any, declared: bool) -> Factors:
    polars = sys.modules["polars"]
    if not declared:
        series = series.cast(polars.Enum(series.unique().drop_nulls().cast(polars.String)))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return Factors(_from_one(codes), series.dtype.categories.to_numpy(), declared)


def arrow_dictionary(column: Any) -> Any:
    """The chunks of an Arrow dictionary column, which pandas may wrap. None for anything else."""
    if (arrow := sys.modules.get("pyarrow")) is None:
        return None
    if isinstance(column, arrow.Table) and column.num_columns == 1:
        column = column[0]
    elif type(getattr(column, "dtype", None)).__name__ == "ArrowDtype":
        column = arrow.array(column)
    if not (isinstance(column, arrow.Array | arrow.ChunkedArray) and arrow.types.is_dictionary(column.type)):
        return None
    return arrow.chunked_array([column]) if isinstance(column, arrow.Array) else column


def factorise_arrow(chunks: Any) -> Factors:
    """An Arrow dictionary may repeat a value or hold a null, and its order counts only if it says so."""
    array = chunks.unify_dictionaries().combine_chunks()
    entries = _factorise_array(np.fromiter(array.dictionary.to_pylist(), object, len(array.dictionary)))
    indices = array.indices.cast("int64").fill_null(-1).to_numpy()
    return Factors(np.append(entries.codes, 0).take(indices), entries.values, array.type.ordered)
