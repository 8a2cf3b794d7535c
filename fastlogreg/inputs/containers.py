"""Plainly valid data, taken out of NumPy, SciPy, pandas and polars containers at the least cost.

Each function returns None for anything that it does not recognise, and leaves judging that to validation.py.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from itertools import chain, count, starmap
from struct import Struct
from struct import error as StructError
from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.inputs.labels import encode_labels
from fastlogreg.matrix import check_compressed

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
NARROW = frozenset(map(np.dtype, ("bool", "int8", "uint8", "int16", "float16")))  # widened as they are read
Encoded = tuple[np.ndarray, np.ndarray]  # the sorted classes, and each row's position among them

_COMPRESSED = (sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.csc_matrix)
_LABEL_BLOCK = 65536


def _library(container: Any, class_name: str) -> str | None:
    kind = type(container)
    return kind.__module__.partition(".")[0] if kind.__name__ == class_name else None


def is_dask(values: Any) -> bool:
    return type(values).__module__.startswith("dask.")


def plain_matrix(X: Any) -> tuple[Any, list[str] | None] | None:
    """X in a form that `as_design` reads, and its column names. Float or narrow data is not copied."""
    if type(X) is np.ndarray:
        if X.ndim != 2 or not X.size:
            return None
        dtype = X.dtype
        if (dtype is FLOAT64 or dtype in (FLOAT32, FLOAT64) or dtype in NARROW) and X.flags.aligned:
            return X, None
        return (X.astype(FLOAT64), None) if dtype.kind in "biu" else None
    if isinstance(X, _COMPRESSED):
        return _plain_compressed(X)
    if type(X) is list:
        return _plain_rows(X)
    if type(X) is np.memmap:
        return plain_matrix(np.asarray(X))
    library = _library(X, "DataFrame")
    if library == "pandas":
        return _plain_pandas(X)
    if library == "polars" and all(
        dtype.is_numeric() or dtype.to_python() is bool for dtype in set(X.dtypes)
    ):
        return _with_names(X.to_numpy(), X.columns)
    return None


def _plain_rows(rows: list) -> tuple[Any, None] | None:
    """Packing a row at a time is several times quicker than NumPy's search for a shape and a dtype."""
    if set(map(type, rows)) != {list} or not rows[0] or not set(map(type, rows[0])) <= {float, int, bool}:
        return None
    packer = Struct(f"{len(rows[0])}d")
    try:
        packed = bytearray().join(starmap(packer.pack, rows))
    except (StructError, TypeError):  # a ragged row, or something other than a number
        return None
    return np.frombuffer(packed).reshape(len(rows), -1), None


def _plain_compressed(X: Any) -> tuple[Any, None] | None:
    if X.ndim != 2 or 0 in X.shape:
        return None
    if X.dtype in (FLOAT64, FLOAT32):
        return X, None
    if X.dtype.kind not in "iu":
        return None
    check_compressed(X)
    converted = copy(X)  # shares the indices, which astype would copy and sort
    converted.data = X.data.astype(FLOAT64)
    return converted, None


def _plain_pandas(frame: Any) -> tuple[Any, list[str] | None] | None:
    dtypes = set(frame.dtypes.tolist())
    if not dtypes or not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return None
    common = np.result_type(*dtypes)
    dtype = common if common == FLOAT32 or common in NARROW else FLOAT64
    return _with_names(frame.to_numpy(dtype), frame.columns.tolist())


def _with_names(values: np.ndarray, names: list) -> tuple[Any, list[str] | None] | None:
    plain, types = plain_matrix(values), set(map(type, names))
    if plain is None or str not in types:
        return plain
    return (plain[0], names) if len(types) == 1 else None


def plain_labels(y: Any) -> Encoded | None:
    """Encode whole numbers in one compiled pass, and text or categories by hashing."""
    if type(y) is np.ndarray:
        if y.ndim != 1 or not y.size:
            return None
        if y.dtype.kind not in "OUT":
            return encode_labels(y)
        blocks = (y[first : first + _LABEL_BLOCK].tolist() for first in range(0, len(y), _LABEL_BLOCK))
        return _hashed_text(chain.from_iterable(blocks), len(y), y.dtype)
    if type(y) is list and y:
        return _hashed_text(y, len(y), str) if isinstance(y[0], str) else plain_labels(np.asarray(y))
    library = _library(y, "Series")
    if library == "pandas":
        return plain_labels(y.to_numpy()) if y.dtype.kind in "biuf" else _pandas_labels(y)
    return _polars_labels(y) if library == "polars" and not y.null_count() else None


def _hashed_text(labels: Iterable, n_rows: int, dtype: Any) -> Encoded | None:
    seen: dict = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(seen.__getitem__, labels), np.intp, n_rows)
    except TypeError:  # an unhashable label
        return None
    if not all(isinstance(label, str) for label in seen):
        return None
    classes, ranks = np.unique(np.array(list(seen), dtype), return_inverse=True)
    return classes, ranks.take(codes)


def _pandas_labels(y: Any) -> Encoded | None:
    if y.dtype == object:
        return plain_labels(y.to_numpy())
    codes, distinct = y.factorize()
    encoded = plain_labels(np.asarray(distinct))
    if encoded is None or codes.min() < 0:  # a missing label
        return None
    return encoded[0], encoded[1].take(codes)


def _polars_labels(y: Any) -> Encoded | None:
    polars = sys.modules["polars"]
    if y.dtype not in (polars.String, polars.Categorical, polars.Enum) or y.is_empty():
        return plain_labels(y.to_numpy())
    classes = y.unique().cast(polars.String).sort()
    codes = y.cast(polars.String).cast(polars.Enum(classes)).to_physical()
    return np.array(classes.to_list()), codes.to_numpy().astype(np.intp)
