"""The held-out score of every model that cross-validation fitted."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import _check_method_params

from fastlogreg.estimators.cv.folds import FoldPaths
from fastlogreg.estimators.cv.metrics import Metric, metric_for
from fastlogreg.estimators.cv.rows import cover
from fastlogreg.estimators.cv.scorers import informed, needs_own_labels, scorer_for, takes_weights
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part, Problem
from fastlogreg.inputs.containers import FLOAT32, FLOAT64
from fastlogreg.inputs.parameters import ONE_VS_REST
from fastlogreg.inputs.weights import row_weights
from fastlogreg.matrix import Table
from fastlogreg.objective import predict

_MOST_MARGINS = 2**19  # held at once, unless a single model has more


class FoldScores:
    """`values` has shape (parts, folds, ratios, strengths). NaN marks a model that has no score.

    `metadata` is what routing sends to the scorer. One-vs-rest scores each class, as 1, against the rest,
    as 0. The user has no label for the rest, so a scorer that needs the user's labels is shown the parts
    together, and they share its scores. `groups` lists the parts that are scored together.
    """

    def __init__(self, paths: FoldPaths, scoring: Any, metadata: dict[str, Any]) -> None:
        self._paths, self._scoring, self._metadata = paths, scoring, metadata
        self._scorer, parts = scorer_for(scoring), range(paths.problem.n_parts)
        self.values = np.full(paths.n_iter.shape, np.nan)
        together = needs_own_labels(self._scorer, metadata)
        self.groups = [parts] if together else [parts[index : index + 1] for index in parts]

    def add_all(self) -> None:
        for parts in self.groups:
            self.add(parts, list(np.ndindex(self.values.shape[2:])))

    def add(self, parts: range, penalties: Sequence[tuple[int, ...]]) -> None:
        """Score a group's models at these positions (ratio, strength), in each fold whose test rows weigh."""
        paths, problem, (ratios, strengths) = self._paths, self._paths.problem, np.transpose(penalties)
        part = all_classes(problem) if len(parts) > 1 else problem.part(parts[0])
        predicted = paths.dtype if problem.X.dtype == FLOAT32 else FLOAT64
        for fold, (_, test) in enumerate(paths.folds):
            held_out = part.take(test)
            if held_out.weights is not None and not held_out.weights.sum():
                continue
            by_part = [paths.coefs[index, fold, ratios, strengths] for index in parts]
            coefs = (np.concatenate(by_part, axis=1) if len(parts) > 1 else by_part[0]).astype(
                paths.dtype, copy=False
            )
            if metric := metric_for(
                self._scoring, held_out.labels, held_out.weights, part.n_classes, predicted
            ):
                found = _score_directly(paths, held_out, test, coefs, metric)
            else:
                found = _score_by_scorer(
                    paths, part, test, zip(penalties, coefs, strict=True), self._scorer, self._metadata
                )
            self.values[parts.start : parts.stop, fold, ratios, strengths] = found


def all_classes(problem: Problem) -> Part:
    """The targets of all the classes at once."""
    class_weight, weights = problem.estimator.class_weight, problem.sample_weight
    if class_weight is not None:
        weights = row_weights(class_weight, (problem.classes, problem.labels), weights)
    return Part(problem.labels, len(problem.classes), weights, problem.offset)


def _score_directly(
    paths: FoldPaths, held_out: Part, test: np.ndarray, coefs: np.ndarray, metric: Metric
) -> np.ndarray:
    """Score several models in each pass over the test rows, whose targets are `held_out`."""
    covering, n_outputs = cover(paths.problem.X, test), coefs.shape[1]
    design, scores = paths.design_of(covering), []
    step = max(1, _MOST_MARGINS // (max(covering.n_rows, len(test)) * n_outputs))
    for first in range(0, len(coefs), step):
        stacked = paths.model(coefs[first : first + step].reshape(-1, coefs.shape[2]))
        margins = predict(design, *stacked)[covering.places].reshape(len(test), -1, n_outputs)
        if held_out.offset is not None:
            margins += held_out.offset.reshape(len(test), 1, n_outputs)
        scores.append(metric(margins, held_out.labels, held_out.weights))
    return np.concatenate(scores)


def _score_by_scorer(
    paths: FoldPaths,
    part: Part,
    test: np.ndarray,
    models: Iterable[tuple[tuple[int, ...], np.ndarray]],
    scorer: Any,
    metadata: dict[str, Any],
) -> np.ndarray:
    """`models` gives each model's position (ratio, strength) and its coefficients."""
    problem, scores = paths.problem, []
    metadata, weighted = _check_method_params(problem.X, metadata, test), problem.sample_weight is not None
    X, (model, score) = problem.X[test], judge(problem, part.take(test), scorer, metadata, weighted)
    X = X.tocsr() if type(X) is Table else X  # the scorer sees what one-hot encoding would give it
    for (ratio, strength), point in models:
        model.alpha, model.l1_ratio = paths.alphas[strength], paths.l1_ratios[ratio]
        model.coef_, model.intercept_ = paths.model(point)
        scores.append(score(X))
    return np.array(scores, np.float64)


def judge(
    problem: Problem, held_out: Part, scorer: Any, metadata: dict[str, Any], weighted: bool
) -> tuple[LogisticRegression, Callable[[Any], float]]:
    """A model that awaits its coefficients, and the function that scores it on the held-out rows' X."""
    classes = _classes_shown(problem, held_out, needs_own_labels(scorer, metadata))
    if held_out.weights is not None and takes_weights(scorer, weighted):
        metadata = {**metadata, "sample_weight": held_out.weights}
    model = LogisticRegression(n_jobs=problem.estimator.n_jobs)._with_offset(held_out.offset)
    model.classes_, labels = classes, classes.take(held_out.labels)
    if problem.scheme == ONE_VS_REST and held_out.n_classes > 2:
        model._scheme = ONE_VS_REST
    scorer = informed(scorer, classes, metadata, in_fold=True)
    return model, lambda X: scorer(model, X, labels, **metadata)


def _classes_shown(problem: Problem, part: Part, own_labels: bool) -> np.ndarray:
    """The user's classes, or numbers in place of text where that makes no difference: they score faster."""
    if own_labels or (problem.n_parts == 1 and problem.classes.dtype.kind in "iuf"):
        return problem.classes
    return np.arange(part.n_classes)
