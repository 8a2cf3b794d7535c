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


def _predict_chunk(method: Callable, empty: np.ndarray, X: Any, offset: Any) -> np.ndarray:
    return method(scipy_if_sparse(X), offset).astype(empty.dtype, copy=False) if block_length(X) else empty


def _zero_row(X: Any) -> Any:
    if isinstance(X, da.Array):
        return np.zeros((1, X.shape[1]), X.dtype)
    numeric = {name: dtype for name, dtype in X.dtypes.items() if dtype.kind in "biuf"}
    return type(X._meta)(np.zeros((1, len(X.columns))), columns=X.columns).astype(numeric)


def predict_lazily(method: Callable, X: Any, offset: Any) -> da.Array:
    """An estimator's `method(X, offset)` as a Dask array, chunked like X. A later fit does not change it."""
    check_features(X)
    graph, method, lengths = Graph(), deepcopy(method), known_lengths(X)
    features = graph.blocks(X)
    if offset is not None:
        lengths = tuple(graph.lengths(X, features))
    trial_offset = None if offset is None else np.zeros((1, *(np.shape(offset)[1:])))
    empty = method(_zero_row(X), trial_offset)[:0]  # raises at once if the model does not suit X
    name, chunk = f"predict-{uuid4().hex}", partial(_predict_chunk, method, empty)
    for index, keys in enumerate(zip(features, graph.column(offset, lengths, "offset"), strict=True)):
        graph.tasks[(name, index, *[0] * (empty.ndim - 1))] = (chunk, *keys)
    return da.Array(graph.tasks, name, (lengths, *((size,) for size in empty.shape[1:])), meta=empty)


def _hits(predicted: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight of the rows that are right, and of all."""
    if not len(y):
        return np.zeros(2)
    weights = np.ones(len(y)) if weights is None else read_weights(weights, len(y))
    if not weights.any():
        return np.zeros(2)
    return np.array([accuracy_score(y, predicted, normalize=False, sample_weight=weights), weights.sum()])


def _added(*terms: np.ndarray) -> np.ndarray:
    return np.sum(terms, axis=0)


def accuracy(predicted: da.Array, y: Any, sample_weight: Any) -> float:
    graph = Graph()
    keys = graph.blocks(predicted)
    lengths = graph.lengths(predicted, keys)
    truth, weights = graph.column(y, lengths, "y"), graph.column(sample_weight, lengths, "sample_weight")
    right, everything = graph.total(_hits, _added, keys, truth, weights)
    if not everything:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return float(right / everything)
