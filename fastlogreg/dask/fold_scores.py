"""The held-out scores of cross-validation on Dask collections.

A score that is a mean over the rows is summed where they lie. Any other needs all of a fold's predictions at
once, so the test rows' margins are brought here, for a few models at a time.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastlogreg.dask.chunks import Recipe
from fastlogreg.dask.folds import TEST
from fastlogreg.estimators.cv.metrics import MEANS, metric_for
from fastlogreg.estimators.cv.scoring import FoldScores, all_classes, judge
from fastlogreg.estimators.problem import Part
from fastlogreg.matrix import as_design
from fastlogreg.objective import predict
from fastlogreg.path import Model
from fastlogreg.runtime.memory import require_memory

_MOST_MARGINS = 2**24  # held at once, here or in a task, unless a single model has more

HeldOut = tuple[Part, np.ndarray]  # a fold's test rows, and their margins as (rows, models, outputs)


class ChunkedScores(FoldScores):
    _paths: Any

    def add(self, parts: range, penalties: Sequence[tuple[int, ...]]) -> None:
        paths, problem, together = self._paths, self._paths.problem, len(parts) > 1
        if unknown := set(self._metadata) - {"sample_weight"}:
            raise ValueError(f"A scorer on Dask input can be given weights, but not {sorted(unknown)}.")
        recipe = problem.recipe(parts[0], all_classes(problem) if together else None)
        is_mean = isinstance(self._scoring, str) and self._scoring in MEANS
        n_rows = max(problem.source.lengths) if is_mean else problem.source.whole.n_rows
        per_model = n_rows * recipe.loss.n_outputs
        if not is_mean:
            cause = f"This scoring needs all held-out predictions at once. {', '.join(MEANS)} do not."
            require_memory(32 * (per_model + 2 * n_rows), cause)
        step = max(1, _MOST_MARGINS // per_model)
        for first in range(0, len(penalties), step):
            ratios, strengths = np.transpose(penalties[first : first + step])
            by_part = [paths.coefs[index][:, ratios, strengths].astype(paths.dtype) for index in parts]
            models = [
                paths.model(fold.reshape(-1, fold.shape[2])) for fold in np.concatenate(by_part, axis=2)
            ]
            found = self._means(recipe, models) if is_mean else self._gathered(recipe, models)
            self.values[parts.start : parts.stop, :, ratios, strengths] = found

    def _means(self, recipe: Recipe, models: list[Model]) -> np.ndarray:
        """(folds, models), with NaN for a fold whose test rows have no weight."""
        function = partial(_weighted_sums, MEANS[self._scoring], recipe, models)
        sums = self._paths.problem.source.total(function, _add, [self._paths.memberships])
        return sums[:, :-1] / np.where(sums[:, -1:], sums[:, -1:], np.nan)

    def _gathered(self, recipe: Recipe, models: list[Model]) -> np.ndarray:
        paths, problem = self._paths, self._paths.problem
        folds = problem.source.total(partial(_held_out, recipe, models), _join, [paths.memberships])
        scores = np.full((len(folds), folds[0][1].shape[1]), np.nan)
        predicted = np.result_type(paths.dtype, problem.source.dtype)
        for fold, (part, margins) in enumerate(folds):
            if part.weights is not None and not part.weights.sum():
                continue
            if metric := metric_for(self._scoring, part.labels, part.weights, part.n_classes, predicted):
                scores[fold] = metric(margins, part.labels, part.weights)
                continue
            # The scorer is shown a model whose features are the margins themselves.
            model, score = judge(problem, part, self._scorer, {}, problem.source.is_weighted)
            model.coef_, model.intercept_ = np.eye(margins.shape[2]), np.zeros(margins.shape[2])
            scores[fold] = [score(margins[:, index]) for index in range(margins.shape[1])]
        return scores


def _held_out(
    recipe: Recipe, models: list[Model], X: Any, labels: Any, weights: Any, offset: Any, membership: Any
) -> list[HeldOut]:
    whole, design, n_outputs = recipe.part(labels, weights, offset), as_design(X, 1), recipe.loss.n_outputs
    folds = []
    for model, times in zip(models, membership[:, TEST].T, strict=True):
        rows = np.arange(len(labels)).repeat(times)
        part, shape = whole.take(rows), (len(rows), len(model[0]) // n_outputs, n_outputs)
        margins = predict(design, *model)[rows].reshape(shape) if len(rows) else np.empty(shape)
        if part.offset is not None:
            margins += part.offset.reshape(len(rows), 1, n_outputs)
        folds.append((replace(part, labels=part.labels.astype(np.intp), offset=None), margins))
    return folds


def _weighted_sums(metric: Any, *arguments: Any) -> np.ndarray:
    """(folds, models + 1): the weighted sum of the test rows' scores, and then their weight."""
    folds = _held_out(*arguments)
    sums = np.zeros((len(folds), folds[0][1].shape[1] + 1))
    for fold, (part, margins) in enumerate(folds):
        weights = np.ones(len(part.labels)) if part.weights is None else part.weights
        for side in weights.clip(0, None), weights.clip(None, 0):  # together they might cancel
            if side.any():
                sums[fold] += side.sum() * np.append(metric(margins, part.labels, side), 1)
    return sums


def _add(*sums: np.ndarray) -> np.ndarray:
    return np.sum(sums, axis=0)


def _join(*chunks: list[HeldOut]) -> list[HeldOut]:
    folds = []
    for pieces in zip(*chunks, strict=True):
        parts, margins = zip(*pieces, strict=True)
        weights = None if parts[0].weights is None else np.concatenate([part.weights for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        folds.append((Part(labels, parts[0].n_classes, weights, None), np.concatenate(margins)))
    return folds
