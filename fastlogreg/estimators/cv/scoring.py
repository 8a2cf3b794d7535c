"""The held-out score of every model that cross-validation fitted."""

from typing import Any

import numpy as np
from sklearn.utils.validation import _check_method_params

from fastlogreg.estimators.cv.folds import FoldPaths
from fastlogreg.estimators.cv.scorers import informed, needs_own_labels, scorer_for, takes_weights
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part, Problem
from fastlogreg.inputs.parameters import ONE_VS_REST
from fastlogreg.inputs.weights import row_weights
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

    `metadata` is what routing sends to the scorer. One-vs-rest scores each class, as 1, against the rest,
    as 0. The user has no label for the rest, so a scorer that needs the user's labels is shown the parts
    together, and they share its scores.
    """
    problem, scores = paths.problem, np.full(paths.n_iter.shape, np.nan)
    direct = isinstance(scoring, str) and scoring in _ROW_SCORES
    scorer = None if direct else scorer_for(scoring)
    together = problem.n_parts > 1 and not direct and needs_own_labels(scorer, metadata)
    for index in range(1 if together else problem.n_parts):
        part, parts = (
            (_whole(problem), slice(None)) if together else (problem.part(index), slice(index, index + 1))
        )
        for fold, (_, test) in enumerate(paths.folds):
            if part.weights is not None and not part.weights[test].sum():
                continue
            coefs = np.concatenate(paths.coefs[parts, fold], axis=-2)
            coefs = coefs.reshape(-1, *coefs.shape[-2:])
            if direct:
                found = _score_directly(paths, part, test, coefs, scoring)
            else:
                found = _score_by_scorer(paths, part, test, coefs, scorer, metadata)
            scores[parts, fold] = found.reshape(scores.shape[2:])
    return scores


def _whole(problem: Problem) -> Part:
    """The targets of all the classes at once."""
    class_weight, weights = problem.estimator.class_weight, problem.sample_weight
    if class_weight is not None:
        weights = row_weights(class_weight, (problem.classes, problem.labels), weights)
    return Part(problem.labels, len(problem.classes), weights, problem.offset)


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
) -> np.ndarray:
    problem = paths.problem
    classes = _classes_shown(problem, part, needs_own_labels(scorer, metadata))
    if part.weights is not None and takes_weights(scorer, problem.sample_weight is not None):
        metadata = {**metadata, "sample_weight": part.weights}
    metadata = _check_method_params(problem.X, metadata, test)
    X, labels = problem.X[test], classes.take(part.labels[test])
    model = LogisticRegression(n_jobs=problem.estimator.n_jobs)
    model = model._with_offset(None if part.offset is None else part.offset[test])
    model.classes_ = classes
    if problem.scheme == ONE_VS_REST and part.n_classes > 2:
        model._scheme = ONE_VS_REST
    scorer, scores = informed(scorer, classes, metadata, in_fold=True), []
    for (ratio, strength), point in zip(np.ndindex(paths.n_iter.shape[2:]), coefs, strict=True):
        model.alpha, model.l1_ratio = paths.alphas[strength], paths.l1_ratios[ratio]
        model.coef_, model.intercept_ = paths.model(point)
        scores.append(scorer(model, X, labels, **metadata))
    return np.array(scores, np.float64)


def _classes_shown(problem: Problem, part: Part, own_labels: bool) -> np.ndarray:
    """The user's classes, or numbers in place of text where that makes no difference: they score faster."""
    if own_labels or (problem.n_parts == 1 and problem.classes.dtype.kind in "iuf"):
        return problem.classes
    return np.arange(part.n_classes)
