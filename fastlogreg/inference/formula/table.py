"""The columns that a formula uses, as plain pandas columns, whichever library held them."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from fastlogreg.inputs.containers import is_dask
from fastlogreg.inputs.series import arrow_dictionary, factorise_arrow


class Table:
    """A pandas, polars, Arrow or Dask table, a dict of columns, or a dict or Series that is one row."""

    def __init__(self, data: Any) -> None:
        data = data.compute() if is_dask(data) else data
        data = data.to_dict() if isinstance(data, pd.Series) else data
        if isinstance(data, Mapping):
            data = pd.DataFrame([data] if all(np.ndim(value) == 0 for value in data.values()) else dict(data))
        elif isinstance(data, list) or getattr(getattr(data, "dtype", None), "names", None):
            data = pd.DataFrame(data)
        self.data = data if isinstance(data, pd.DataFrame) else nw.from_native(data, pass_through=True)
        if isinstance(self.data, nw.LazyFrame):
            self.data = self.data.collect()
        if not isinstance(self.data, pd.DataFrame | nw.DataFrame):
            raise TypeError(f"A formula needs a table with named columns; got {type(data).__name__}.")
        self.names, self.n_rows = list(self.data.columns), len(self.data)
        self.index = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(self.n_rows)

    def column(self, name: Any) -> pd.Series:
        """Indexed by position."""
        if self.names.count(name) != 1:
            problem = "several columns" if name in self.names else "no column"
            raise ValueError(f"The table has {problem} named {name!r}. Its columns are {self.names[:30]}.")
        values = self.data[name]
        if (chunks := arrow_dictionary(nw.to_native(values, pass_through=True))) is not None:
            return _from_arrow(chunks)
        if isinstance(values, pd.Series):
            return values.reset_index(drop=True)
        if values.dtype == nw.Enum:
            return pd.Series(pd.Categorical(values.to_list(), values.dtype.categories, ordered=True))
        if (
            values.dtype.is_float()
            or values.dtype == nw.Datetime
            or (values.dtype.is_integer() and not values.null_count())
        ):
            return pd.Series(values.to_numpy())
        return pd.Series(values.to_list(), dtype=object)

    def select(self, names: Iterable) -> pd.DataFrame:
        return pd.DataFrame(
            {name: self.column(name) for name in names}, pd.RangeIndex(self.n_rows), copy=False
        )


def _from_arrow(chunks: Any) -> pd.Series:
    codes, levels, ordered = factorise_arrow(chunks)
    values = pd.Series(pd.Categorical.from_codes(codes - 1, levels.tolist(), ordered=ordered))
    return values if ordered else values.cat.reorder_categories(values.cat.categories.sort_values())


def plain_column(values: pd.Series) -> pd.Series:
    """A complete column as bool, 64-bit numbers, dates, or a categorical of the levels that it has."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_unused_categories()
    if values.dtype == object:
        if len(values) and isinstance(values.iloc[0], Decimal):
            return values.astype(np.float64)
        values = values.infer_objects()
    if (kind := values.dtype.kind) in "biuf":
        return values.astype({"b": bool, "f": np.float64, "i": np.int64, "u": np.uint64}[kind])
    return values if kind in "mM" else values.astype(object).astype("category")
