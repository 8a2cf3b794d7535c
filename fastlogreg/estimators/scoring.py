"""The held-out score of every model that cross-validation fitted."""

from copy import copy
from inspect import Parameter, signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import _check_method_params

from fastlogreg.estimators.folds import FoldPaths
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part
from fastlogreg.objective import predict

_MOST_MARGINS = 2**19  # held at once, unless a single model has more
_LOG_EPSILON = np.log(np.finfo(np.float64).eps)


def _log_likelihoods(margins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From margins (rows, models, R), log P(label) as (rows, models), clipped as `log_loss` clips it."""
    if margins.shape[2] == 1:
        logs = -np.logaddexp(0, margins[:, :, 0] * (1.0 - 2 * labels)[:, None])
    else:
        shifted = margins - margins.max(axis=2, keepdims=True)
        logs = shifted[np.arange(len(labels)), :, labels] - np.log(np.exp(shifted).sum(axis=2))
    return np.maximum(logs, _LOG_EPSILON)


def _hits(margins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    predicted = margins[:, :, 0] > 0 if margins.shape[2] == 1 else margins.argmax(axis=2)
    return predicted == labels[:, None]


_ROW_SCORES = {"neg_log_loss": _log_likelihoods, "accuracy": _hits}


def score_folds(paths: FoldPaths, scoring: Any, metadata: dict[str, Any]) -> np.ndarray:
    """Scores of shape (parts, folds, ratios, strengths). NaN marks a test set that weighs nothing.

    `metadata` is what routing sends to the scorer.
    """
    scores = np.full(paths.n_iter.shape, np.nan)
    for index in range(paths.problem.n_parts):
        part = paths.problem.part(index)
        for fold, (_, test) in enumerate(paths.folds):
            if part.weights is not None and not part.weights[test].sum():
                continue
            coefs = paths.coefs[index, fold].reshape(-1, *paths.coefs.shape[-2:])
            if isinstance(scoring, str) and scoring in _ROW_SCORES:
                scores[index, fold].flat = _score_directly(paths, part, test, coefs, scoring)
            else:
                scores[index, fold].flat = _score_by_scorer(
                    paths, part, test, coefs, scorer_for(scoring), metadata
                )
    return scores


def _score_directly(
    paths: FoldPaths, part: Part, test: np.ndarray, coefs: np.ndarray, name: str
) -> np.ndarray:
    """Score several models in each pass over X, without a scorer's overhead or its copy of the test rows."""
    n_rows, n_outputs = len(part.labels), coefs.shape[1]
    labels, weights = part.labels[test], None if part.weights is None else part.weights[test]
    step, scores = max(1, _MOST_MARGINS // (n_rows * n_outputs)), []
    for first in range(0, len(coefs), step):
        stacked = paths.model(coefs[first : first + step].reshape(-1, coefs.shape[2]))
        margins = predict(paths.problem.design, *stacked)[test].reshape(len(test), -1, n_outputs)
        if part.offset is not None:
            margins += part.offset[test].reshape(len(test), 1, n_outputs)
        scores.append(np.average(_ROW_SCORES[name](margins, labels), axis=0, weights=weights))
    return np.concatenate(scores)


def _score_by_scorer(
    paths: FoldPaths, part: Part, test: np.ndarray, coefs: np.ndarray, scorer: Any, metadata: dict[str, Any]
) -> list[float]:
    problem = paths.problem
    if part.weights is not None and _takes_weights(scorer, problem.sample_weight is not None):
        metadata = {**metadata, "sample_weight": part.weights}
    metadata = _check_method_params(problem.X, metadata, test)
    X, labels = problem.X[test], part.labels[test].astype(np.intp)
    model = LogisticRegression(n_jobs=problem.estimator.n_jobs)
    model = model._with_offset(None if part.offset is None else part.offset[test])
    model.classes_ = np.arange(part.n_classes)
    scorer, scores = _knowing_all_labels(scorer, model.classes_), []
    for (ratio, strength), point in zip(np.ndindex(paths.n_iter.shape[2:]), coefs, strict=True):
        model.alpha, model.l1_ratio = paths.alphas[strength], paths.l1_ratios[ratio]
        model.coef_, model.intercept_ = paths.model(point)
        scores.append(scorer(model, X, labels, **metadata))
    return scores


def _takes_weights(scorer: Any, sample_weight_given: bool) -> bool:
    """Class weights alone are not forced on a metric that has no use for weights."""
    if get_config()["enable_metadata_routing"]:
        return bool(get_routing_for_object(scorer).consumes("score", ["sample_weight"]))
    parameters = signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return sample_weight_given or any(
        parameter.name == "sample_weight" or parameter.kind is Parameter.VAR_KEYWORD
        for parameter in parameters
    )


def _knowing_all_labels(scorer: Any, labels: np.ndarray) -> Any:
    """A test set may lack a class, so metrics that accept the full list are given it."""
    if not hasattr(scorer, "_score_func") or "labels" not in signature(scorer._score_func).parameters:
        return scorer
    informed = copy(scorer)
    informed._kwargs = {"labels": labels, **scorer._kwargs}
    return informed


def scorer_for(scoring: Any) -> Any:
    """The scorer for `scoring`. A name cannot state routing requests, so it requests the sample weights."""
    scorer = get_scorer(scoring)
    if isinstance(scoring, str) and get_config()["enable_metadata_routing"]:
        scorer.set_score_request(sample_weight=True)
    return scorer
