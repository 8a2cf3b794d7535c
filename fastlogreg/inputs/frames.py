"""X as a list of columns, whichever library holds it."""

import sys
from collections import Counter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from fastlogreg.inputs.missing import unmasked
from fastlogreg.inputs.series import Factors, factorise, is_time_type


class Frame(NamedTuple):
    """`names` is None unless the labels of the columns are text."""

    names: list[str] | None
    n_rows: int
    source: Any  # a list of series, a narwhals DataFrame or an array

    @property
    def n_columns(self) -> int:
        return len(self.source) if type(self.source) is list else self.source.shape[1]

    def series(self) -> list:
        if isinstance(self.source, nw.DataFrame):
            return list(self.source.iter_columns())
        return self.source if type(self.source) is list else list(self.source.T)

    def first_row(self) -> Any:
        if isinstance(self.source, nw.DataFrame):
            return self.source.row(0)
        return [series[0] for series in self.source] if type(self.source) is list else self.source[0]

    def place(self, column: int) -> str:
        return place_of(column, self.names)

    def time_error(self, column: int) -> ValueError:
        return ValueError(
            f"Input X holds dates, times or durations, in {self.place(column)}. Convert them to numbers in "
            "a unit of your choice, such as days since a start, or to text, such as the month's name."
        )

    def distinct(self, column: int, series: Any) -> tuple[Factors, np.ndarray, np.ndarray]:
        """A column's factors, the codes other than 0 that occur, and their values."""
        try:
            factors = factorise(series)
        except TypeError as error:
            raise ValueError(f"{self.place(column)} of X holds neither numbers nor text: {error}.") from None
        used = np.flatnonzero(np.bincount(factors.codes)[1:])
        values = np.asarray(factors.values.take(used))
        kinds = set(map(type, values)) if values.dtype == object else {values.dtype.type}
        if any(map(is_time_type, kinds)):
            raise self.time_error(column)
        if any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
            raise ValueError(f"Complex data not supported. See {self.place(column)}.")
        return factors, used + 1, values


def place_of(column: int, names: Any) -> str:
    return f"column {column}" if names is None else f"column {column} ({names[column]!r})"


def as_frame(X: Any, numeric_arrays: bool) -> Frame | None:
    """None for anything but a data frame or a dense array with rows and columns.

    An array must also hold text or times, unless `numeric_arrays` are wanted too.
    """
    if "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame):
        return _frame(X.columns.tolist(), len(X), _pandas_arrays(X))
    if isinstance(X, np.ndarray | list | tuple):
        return _array_frame(X, numeric_arrays)
    if sparse.issparse(X):
        return None
    if type(X).__name__ == "RecordBatch":
        X = sys.modules["pyarrow"].table(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    return _frame(frame.columns, len(frame), frame) if isinstance(frame, nw.DataFrame) else None


def _pandas_arrays(frame: Any) -> list:
    """Wrapping each column in a Series, as narwhals must, would take most of one row's prediction."""
    if hasattr(frame, "_iter_column_arrays"):
        return list(frame._iter_column_arrays())
    return [series.values for _, series in frame.items()]


def _frame(labels: list, n_rows: int, source: Any) -> Frame | None:
    if not (n_rows and labels):
        return None
    kinds = set(map(type, labels))
    if str not in kinds:
        return Frame(None, n_rows, source)
    if len(kinds) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names, but your input has "
            f"{sorted(kind.__name__ for kind in kinds)}. Convert them with X.columns = X.columns.astype(str)."
        )
    if len(set(labels)) < len(labels):
        repeated = Counter(labels).most_common(1)[0][0]
        raise ValueError(f"Expected unique column names, but X has {repeated!r} more than once.")
    return Frame(labels, n_rows, source)


def _array_frame(X: Any, numeric_arrays: bool) -> Frame | None:
    array = np.asarray(unmasked(X, "X") if np.ma.is_masked(X) else X)
    if array.ndim != 2 or not array.size:
        return None
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):  # NumPy turned any numbers into text
        array = np.asarray(X, object)
    if array.dtype == object and not numeric_arrays:
        wanted = any(
            issubclass(kind, str | bytes) or is_time_type(kind) for kind in set(map(type, array.flat))
        )
    else:
        wanted = numeric_arrays or array.dtype.kind in "USTMm"
    return Frame(None, len(array), array) if wanted else None
