"""The scores that are computed from margins, for many models at once and without a scorer's overhead.

Each takes margins (rows, models, outputs), labels from 0 and weights or None. It returns, for each model,
what scikit-learn's scorer of the same name would.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax

_LOG_EPSILON = np.log(np.finfo(np.float64).eps)

Metric = Callable[[np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]


def metric_for(
    scoring: Any, labels: np.ndarray, weights: np.ndarray | None, n_classes: int, dtype: np.dtype
) -> Metric | None:
    """The metric for these test rows, or None if a scorer must judge them. `dtype` is that of predictions.

    An AUC that may be undefined is left to the scorer, which has its own errors, warnings and NaN for that.
    """
    if not isinstance(scoring, str):
        return None
    if scoring not in ("roc_auc", "roc_auc_ovr", "roc_auc_ovr_weighted"):
        return MEANS.get(scoring)
    if (weights is not None and weights.min() < 0) or not np.bincount(labels, weights, n_classes).all():
        return None
    if scoring == "roc_auc":
        return partial(_margin_auc, dtype) if n_classes == 2 else None
    return partial(_one_vs_rest_auc, dtype, scoring == "roc_auc_ovr_weighted")


def _log_likelihood(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The mean of log P(label), clipped as `log_loss` clips it."""
    if margins.shape[2] == 1:
        logs = -np.logaddexp(0, margins[:, :, 0] * (1.0 - 2 * labels)[:, None])
    else:
        shifted = margins - margins.max(axis=2, keepdims=True)
        logs = shifted[np.arange(len(labels)), :, labels] - np.log(np.exp(shifted).sum(axis=2))
    return np.average(np.maximum(logs, _LOG_EPSILON), axis=0, weights=weights)


def _accuracy(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    predicted = margins[:, :, 0] > 0 if margins.shape[2] == 1 else margins.argmax(axis=2)
    return np.average(predicted == labels[:, None], axis=0, weights=weights)


def _probabilities(margins: np.ndarray) -> np.ndarray:
    """In the shape of the margins: with one output, those of the positive class."""
    return expit(margins) if margins.shape[2] == 1 else softmax(margins, axis=2)


def _negative_brier(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    errors = _probabilities(margins)
    if margins.shape[2] == 1:
        errors -= labels[:, None, None]
    else:
        errors[np.arange(len(labels)), :, labels] -= 1
    return -np.average(np.einsum("imk,imk->im", errors, errors), axis=0, weights=weights)


# The metrics that are weighted means over the rows.
MEANS = {"neg_log_loss": _log_likelihood, "accuracy": _accuracy, "neg_brier_score": _negative_brier}


def _margin_auc(
    dtype: np.dtype, margins: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    largest = np.finfo(dtype).max
    return _auc(margins[:, :, 0].T.clip(-largest, largest).astype(dtype, order="C"), labels == 1, weights)


def _one_vs_rest_auc(
    dtype: np.dtype, by_prevalence: bool, margins: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """The mean over the classes. Probabilities that round to the same number in `dtype` are tied."""
    by_class = _probabilities(margins).T.astype(dtype, order="C")
    if len(by_class) == 1:
        return _auc(by_class[0], labels == 1, weights)
    areas = [_auc(values, labels == label, weights) for label, values in enumerate(by_class)]
    return np.average(areas, axis=0, weights=np.bincount(labels, weights) if by_prevalence else None)


def _auc(values: np.ndarray, positive: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """From values (models, rows), the chance that a positive row is above a negative one; a tie counts half.

    That is the Mann-Whitney statistic, which equals the area under the ROC curve.
    """
    positives, positive_weights = _sorted(values, positive, weights)
    negatives, negative_weights = _sorted(values, ~positive, weights)
    areas = np.empty(len(values))
    for model, (queries, table) in enumerate(zip(positives, negatives, strict=True)):
        below, up_to = table.searchsorted(queries, "left"), table.searchsorted(queries, "right")
        if positive_weights is None or negative_weights is None:
            areas[model] = (below.sum() + up_to.sum()) / (2 * len(queries) * len(table))
        else:
            totals = np.concatenate([[0.0], negative_weights[model].cumsum()])
            beaten = (totals[below] + totals[up_to]) / (2 * totals[-1])
            areas[model] = (beaten * positive_weights[model]).sum() / positive_weights[model].sum()
    return areas


def _sorted(
    values: np.ndarray, chosen: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each model's values on the chosen rows in ascending order, and the weights in the same order."""
    values = values.compress(chosen, axis=1)
    if weights is None:
        values.sort(axis=1)
        return values, None
    order = values.argsort(axis=1)
    return np.take_along_axis(values, order, axis=1), weights[chosen][order]
