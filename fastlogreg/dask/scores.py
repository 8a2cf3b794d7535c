"""An estimator's `score` on Dask collections."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from fastlogreg.dask.chunks import read_weights
from fastlogreg.dask.graph import Graph
from fastlogreg.dask.loading import gathered
from fastlogreg.dask.prediction import predicted_array
from fastlogreg.dask.projection import narrowed
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.inputs.missing import refuse_missing_labels
from fastlogreg.inputs.validation import read_numeric_targets


def _predicted(predict: Callable, X: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Any, ...]:
    """Lazy predictions, with y and the weights in a form that shares their reads and shuffles."""
    check_row_order(X, y=y, sample_weight=sample_weight, offset=offset)
    X, y, sample_weight, offset = narrowed(X, y, sample_weight, offset)
    return predicted_array(predict, X, offset), y, sample_weight


def _sums(terms: Callable, predict: Callable, X: Any, y: Any, sample_weight: Any, offset: Any) -> np.ndarray:
    """A row for each chunk that has weight: its weight, and then `terms(y, predicted, weights)`."""
    graph, (predicted, y, sample_weight) = Graph(), _predicted(predict, X, y, sample_weight, offset)
    keys = graph.blocks(predicted)
    lengths = graph.lengths(predicted, keys)
    truth, weights = graph.column(y, lengths, "y"), graph.column(sample_weight, lengths, "sample_weight")
    rows = graph.compute(graph.map(partial(_chunk_terms, terms), keys, truth, weights))[0]
    if not sum(row[0] for row in rows if row):
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return np.array([row for row in rows if row])


def _chunk_terms(terms: Callable, predicted: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> list:
    if not len(y):
        return []
    refuse_missing_labels(y)
    weights = np.ones(len(y)) if weights is None else read_weights(weights, len(y))
    return [weights.sum(), *terms(y, predicted, weights)] if weights.any() else []


def accuracy(predict: Callable, X: Any, y: Any, *others: Any, matches: Callable | None = None) -> float:
    """`others` are the weights and the offset. `matches` compares labels that scikit-learn would refuse."""
    if matches and isinstance(y, list):  # NumPy alone would turn [0, "1+"] into text
        y = np.array(y, object)
    weight, right = _sums(partial(_hits, matches), predict, X, y, *others).sum(axis=0)
    return float(right / weight)


def _hits(matches: Callable | None, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> list:
    if matches:
        return [weights @ matches(y, predicted)]
    return [accuracy_score(y, predicted, normalize=False, sample_weight=weights)]


def r_squared(predict: Callable, *data: Any) -> float:
    """The chunks' squares about their own means are pooled, so that no digits cancel."""
    weights, means, squares, errors = _sums(_squares, predict, *data).T
    spread = squares.sum() + weights @ (means - np.average(means - means[0], weights=weights) - means[0]) ** 2
    return float(1 - errors.sum() / spread) if spread else float(not errors.sum())


def _squares(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> list:
    y = read_numeric_targets(y, LogisticRegression()).astype(np.float64)
    mean = y[0] + np.average(y - y[0], weights=weights)
    return [mean, weights @ (y - mean) ** 2, weights @ (y - predicted) ** 2]


def on_margins(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Any, ...]:
    """For a scorer: a model whose features are this one's margins, and those, y and weights in memory."""
    margins, y, sample_weight = gathered(_predicted(model.decision_function, X, y, sample_weight, offset))
    margins = np.asarray(margins).reshape(len(margins), -1)
    twin, size = LogisticRegression(), margins.shape[1]
    twin.coef_, twin.intercept_ = np.eye(size, dtype=margins.dtype), np.zeros(size, margins.dtype)
    twin.classes_, twin._scheme = copy(model.classes_), model._current_scheme(size)
    return twin, margins, y, sample_weight
