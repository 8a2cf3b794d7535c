"""The training data of the ordinal and fractional models on Dask collections."""

from collections import defaultdict
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, column_or_1d

from fastlogreg.dask.chunks import Recipe
from fastlogreg.dask.loading import stacked
from fastlogreg.dask.source import Source
from fastlogreg.dask.tallies import Tally, added
from fastlogreg.estimators.single_score import Training
from fastlogreg.inputs.containers import plain_labels
from fastlogreg.path import Model


class ChunkedTraining:
    """The estimator reads the stand-in rows of a `Tally` as it would read all the rows."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any,
        offset: Any,
        penalised: bool | None,
        **others: Any,
    ) -> None:
        ordinal, template = is_classifier(estimator), clone(estimator)
        count_chunk = _tally_categories if ordinal else partial(_tally_shares, template)
        self.source = source = Source(
            estimator, (X, y, sample_weight, offset), count_chunk, penalised, others
        )
        tally = _whole_categories(source.tallies) if ordinal else _whole_shares(template, source.tallies)
        self.features = source.stand_in(len(tally.labels))
        small = estimator._read_training(
            self.features, _safe_indexing(tally.classes, tally.labels), tally.weights, None
        )
        loss, fit_intercept = small.objective.loss, small.objective.fit_intercept
        if ordinal:
            values, labels = distinct_labels(tally.classes)
            source.label(partial(_category_numbers, [values[label] for label in labels]))
            factors = None if estimator.class_weight is None else tally.class_weights(loss.weights)
            self.recipe = Recipe(loss, loss.targets[: len(values)], factors, fit_intercept)
        else:
            source.label(partial(_shares, template))
            self.recipe = Recipe(loss, None, None, fit_intercept)
        self.training = Training(source.objective(self.recipe), small.options, small.outcome)

    def own_start(self, alpha: float, l1_ratio: float) -> Model | None:
        return self.source.pilot(self.recipe, self.training.options, alpha, l1_ratio)


def _as_column(y: Any) -> Any:
    """A frame's or an array's only column, in its own dtype, which may hold the order."""
    if hasattr(y, "columns") and y.shape[1] == 1:
        return y[y.columns[0]]
    return y if np.ndim(y) == 1 else column_or_1d(y, warn=True)


def distinct_labels(y: Any) -> tuple[list, np.ndarray]:
    """The different labels, of any kind, and each row's position among them."""
    if encoded := plain_labels(y):
        return encoded[0].tolist(), encoded[1]
    if hasattr(y, "factorize"):
        labels, values = y.factorize(use_na_sentinel=False)
        return list(values), labels
    seen: dict = defaultdict(count().__next__)
    labels = np.fromiter(map(seen.__getitem__, y.tolist() if hasattr(y, "tolist") else y), np.intp)
    return list(seen), labels


def _first_rows(y: Any, labels: np.ndarray) -> Any:
    return _safe_indexing(y, np.unique(labels, return_index=True)[1])


def _tally_categories(y: Any, weights: np.ndarray) -> Tally:
    y = _as_column(y)
    labels = distinct_labels(y)[1]
    return Tally.of(_first_rows(y, labels), labels, weights)


def _whole_categories(tallies: list[Tally]) -> Tally:
    found = stacked([chunk.classes for chunk in tallies])
    labels = distinct_labels(found)[1]
    return Tally.merged(_first_rows(found, labels), labels, tallies)


def _category_numbers(categories: list, y: Any) -> np.ndarray:
    own, labels = distinct_labels(_as_column(y))
    return np.array(list(map(categories.index, own)), np.min_scalar_type(len(categories))).take(labels)


def _shares(estimator: Any, y: Any) -> np.ndarray:
    return np.asarray(estimator._read_loss(y, y, None)[0].targets)


def _tally_shares(estimator: Any, y: Any, weights: np.ndarray) -> tuple[Tally, float]:
    """The classes are 0, 1 and all the shares between. Also the weighted sum of those between."""
    shares = _shares(estimator, y)
    kinds = np.where(shares % 1, 2, shares).astype(np.intp)
    return Tally.of(np.arange(3), kinds, weights), float(weights @ (shares % 1))


def _whole_shares(estimator: Any, tallies: list[tuple[Tally, float]]) -> Tally:
    """The shares between 0 and 1 stand as their mean, in the units of y."""
    tally, (low, high) = added(*(chunk for chunk, _ in tallies)), estimator.target_bounds
    mean = sum(between for _, between in tallies) / tally.totals[2] if tally.totals[2] else 0.0
    return tally._replace(classes=np.clip([low, high, low + (high - low) * mean], low, high))
