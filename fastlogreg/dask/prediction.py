"""Lazy prediction on Dask collections."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from fastlogreg.dask.chunks import scipy_if_sparse
from fastlogreg.dask.graph import Graph, block_length, check_features, known_lengths
from fastlogreg.dask.lineage import trace
from fastlogreg.dask.projection import narrowed
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs.expansion import Expansion, fitted_expansion


def _predict_chunk(method: Callable, empty: np.ndarray, X: Any, offset: Any) -> np.ndarray:
    return method(scipy_if_sparse(X), offset).astype(empty.dtype, copy=False) if block_length(X) else empty


def _trial_row(X: Any, method: Any) -> Any:
    """A row with the columns of X that the method can read: zeros, and the first level of any categorical."""
    values: list = [0.0] * (X.shape[1] if isinstance(X, da.Array) else len(X.columns))
    expansion = fitted_expansion(getattr(method, "func", method).__self__) or Expansion(())
    if has_levels := bool(expansion.levels):
        for column, label in zip(range(len(values)), expansion.labels, strict=False):
            if label in expansion.levels:
                values[column] = expansion.levels[label][:1].tolist()[0]
    if isinstance(X, da.Array):
        return np.array([values], object if has_levels or X.dtype.kind not in "biuf" else X.dtype)
    numeric = {name: dtype for name, dtype in X.dtypes.items() if dtype.kind in "biuf" and not has_levels}
    return type(X._meta)([values], columns=X.columns).astype(numeric)


def _chunk_predictor(method: Callable, X: Any, offset: Any) -> tuple[Callable, np.ndarray]:
    """A function of a chunk and its offset, which a later fit does not change, and its result for no rows."""
    check_features(X)
    method = deepcopy(method)
    trial_offset = None if offset is None else np.zeros((1, *(np.shape(offset)[1:])))
    empty = method(_trial_row(X, method), trial_offset)[:0]  # raises at once if the model does not suit X
    return partial(_predict_chunk, method, empty), empty


def predict_lazily(method: Callable, X: Any, offset: Any) -> Any:
    """An estimator's `method(X, offset)` as a Dask array, chunked like X.

    If X is a frame with a shuffle yet to run, the result is a Series or DataFrame. An array would run the
    shuffle for itself, and get the rows in another order than the frame that it is assigned to.
    """
    check_row_order(X, offset=offset)
    frames = [X] if offset is None else [X, offset]
    if all(hasattr(frame, "divisions") and trace(frame).shuffled for frame in frames):
        chunk, empty = _chunk_predictor(method, X, offset)
        meta = _labelled(empty, X._meta.index)
        return X.map_partitions(partial(_predict_columns, chunk), *frames[1:], meta=meta)
    return predicted_array(method, *narrowed(X, offset))


def _labelled(predictions: np.ndarray, index: Any) -> Any:
    import pandas as pd  # Dask arrays need no pandas

    return (pd.Series if predictions.ndim == 1 else pd.DataFrame)(predictions, index=index)


def _predict_columns(chunk: Callable, X: Any, offset: Any = None) -> Any:
    return _labelled(chunk(X, offset), X.index)


def predicted_array(method: Callable, X: Any, offset: Any) -> da.Array:
    chunk, empty = _chunk_predictor(method, X, offset)
    graph, lengths = Graph(), known_lengths(X)
    features = graph.blocks(X)
    if offset is not None:
        lengths = tuple(graph.lengths(X, features))
    name = f"predict-{uuid4().hex}"
    for index, keys in enumerate(zip(features, graph.column(offset, lengths, "offset"), strict=True)):
        graph.tasks[(name, index, *[0] * (empty.ndim - 1))] = (chunk, *keys)
    return da.Array(graph.tasks, name, (lengths, *((size,) for size in empty.shape[1:])), meta=empty)
