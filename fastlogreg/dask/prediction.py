"""Lazy prediction, and accuracy, on Dask collections."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from sklearn.metrics import accuracy_score

from fastlogreg.dask.chunks import read_weights, scipy_if_sparse
from fastlogreg.dask.graph import Graph, block_length, check_features, known_lengths
from fastlogreg.dask.lineage import trace
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs.missing import refuse_missing_labels


def _predict_chunk(method: Callable, empty: np.ndarray, X: Any, offset: Any) -> np.ndarray:
    return method(scipy_if_sparse(X), offset).astype(empty.dtype, copy=False) if block_length(X) else empty


def _zero_row(X: Any) -> Any:
    if isinstance(X, da.Array):
        return np.zeros((1, X.shape[1]), X.dtype)
    numeric = {name: dtype for name, dtype in X.dtypes.items() if dtype.kind in "biuf"}
    return type(X._meta)(np.zeros((1, len(X.columns))), columns=X.columns).astype(numeric)


def _chunk_predictor(method: Callable, X: Any, offset: Any) -> tuple[Callable, np.ndarray]:
    """A function of a chunk and its offset, which a later fit does not change, and its result for no rows."""
    check_features(X)
    check_row_order(X, offset=offset)
    method = deepcopy(method)
    trial_offset = None if offset is None else np.zeros((1, *(np.shape(offset)[1:])))
    empty = method(_zero_row(X), trial_offset)[:0]  # raises at once if the model does not suit X
    return partial(_predict_chunk, method, empty), empty


def predict_lazily(method: Callable, X: Any, offset: Any) -> Any:
    """An estimator's `method(X, offset)` as a Dask array, chunked like X.

    If X is a frame with a shuffle yet to run, the result is a Series or DataFrame. An array would run the
    shuffle for itself, and get the rows in another order than the frame that it is assigned to.
    """
    chunk, empty = _chunk_predictor(method, X, offset)
    frames = [X] if offset is None else [X, offset]
    if all(hasattr(frame, "divisions") and trace(frame).shuffled for frame in frames):
        meta = _labelled(empty, X._meta.index)
        return X.map_partitions(partial(_predict_columns, chunk), *frames[1:], meta=meta)
    return _as_array(chunk, empty, X, offset)


def _labelled(predictions: np.ndarray, index: Any) -> Any:
    import pandas as pd  # Dask arrays need no pandas

    return (pd.Series if predictions.ndim == 1 else pd.DataFrame)(predictions, index=index)


def _predict_columns(chunk: Callable, X: Any, offset: Any = None) -> Any:
    return _labelled(chunk(X, offset), X.index)


def _as_array(chunk: Callable, empty: np.ndarray, X: Any, offset: Any) -> da.Array:
    graph, lengths = Graph(), known_lengths(X)
    features = graph.blocks(X)
    if offset is not None:
        lengths = tuple(graph.lengths(X, features))
    name = f"predict-{uuid4().hex}"
    for index, keys in enumerate(zip(features, graph.column(offset, lengths, "offset"), strict=True)):
        graph.tasks[(name, index, *[0] * (empty.ndim - 1))] = (chunk, *keys)
    return da.Array(graph.tasks, name, (lengths, *((size,) for size in empty.shape[1:])), meta=empty)


def _hits(predicted: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight of the rows that are right, and of all."""
    if not len(y):
        return np.zeros(2)
    refuse_missing_labels(y)
    weights = np.ones(len(y)) if weights is None else read_weights(weights, len(y))
    if not weights.any():
        return np.zeros(2)
    return np.array([accuracy_score(y, predicted, normalize=False, sample_weight=weights), weights.sum()])


def _added(*terms: np.ndarray) -> np.ndarray:
    return np.sum(terms, axis=0)


def accuracy(predict: Callable, X: Any, y: Any, sample_weight: Any, offset: Any) -> float:
    graph, predicted = Graph(), _as_array(*_chunk_predictor(predict, X, offset), X, offset)
    check_row_order(X, y=y, sample_weight=sample_weight)
    keys = graph.blocks(predicted)
    lengths = graph.lengths(predicted, keys)
    truth, weights = graph.column(y, lengths, "y"), graph.column(sample_weight, lengths, "sample_weight")
    right, everything = graph.total(_hits, _added, keys, truth, weights)
    if not everything:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return float(right / everything)
