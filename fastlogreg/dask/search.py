"""The fits behind cross-validation on Dask collections. Every fold's question goes in the same round."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastlogreg.dask.chunks import Recipe, read_weights
from fastlogreg.dask.folds import TRAIN, draw_folds
from fastlogreg.dask.problem import ChunkedProblem
from fastlogreg.dask.rounds import SharedRounds
from fastlogreg.dask.tallies import Tally, added
from fastlogreg.estimators.cv.folds import FoldPaths, Place
from fastlogreg.matrix import Design, as_design
from fastlogreg.objective import predict
from fastlogreg.path import Monitor, fit_path
from fastlogreg.solvers import Solution

Question = tuple[Recipe, int, Callable, Callable]  # a part, a fold, what to ask, and how to combine answers


class ChunkedPaths(FoldPaths):
    """`folds` holds a tally of each fold's training rows, and `memberships` names each chunk's."""

    problem: ChunkedProblem
    folds: list[Any]

    def __init__(
        self, problem: ChunkedProblem, X: Any, metadata: dict, alphas: np.ndarray, l1_ratios: np.ndarray
    ) -> None:
        self.memberships = draw_folds(problem, X, metadata)
        count = partial(_tally_folds, len(problem.classes))
        try:
            tallies = problem.source.total(count, _add_by_fold, [self.memberships])
            self._starts = {
                (part, ratio): problem.source.pilot(
                    problem.recipe(part), problem.options, *problem.strength(alphas.max(), float(l1_ratio))
                )
                for part in range(problem.n_parts)
                for ratio, l1_ratio in enumerate(l1_ratios)
            }
        except FloatingPointError:
            raise problem.non_finite_error() from None
        super().__init__(problem, tallies, alphas, l1_ratios)
        self._rounds = SharedRounds(self._answer_all)

    def check_finite(self) -> None:
        """The round that tallied the folds has done so."""

    def _share_threads(self, n_paths: int) -> tuple[int, Design]:
        return n_paths, self.problem.source.whole

    def _run(self, tasks: Sequence[Callable[[], Any]], workers: int) -> list:
        return self._rounds.run(tasks)

    def _answer_all(self, questions: list[Question]) -> list:
        combine = partial(_combine_each, [question[3] for question in questions])
        return self.problem.source.total(partial(_answer_each, questions), combine, [self.memberships])

    def _solutions(
        self, place: Place, whole: Design, keep: bool, monitor: Monitor | None
    ) -> Iterator[tuple[int, Solution]]:
        problem, (part, fold, ratio) = self.problem, place
        recipe, tally = problem.recipe(part), self.folds[fold]
        weights = tally.weights * (1 if recipe.class_weights is None else recipe.class_weights[tally.labels])
        if not weights.any():
            raise ValueError("cv gave a training set in which every row has a weight of zero.")
        recipe = replace(recipe, loss=recipe.loss.with_rows(recipe.loss.targets, weights))
        objective = problem.source.objective(recipe, lambda *asked: self._rounds.ask((recipe, fold, *asked)))
        alphas, l1_ratio = problem.strength(self.alphas, float(self.l1_ratios[ratio]))
        return fit_path(objective, problem.options, alphas, l1_ratio, self._starts[part, ratio], monitor)


def _tally_folds(
    n_classes: int, X: Any, labels: np.ndarray, weights: Any, offset: Any, membership: np.ndarray
) -> list[Tally]:
    predict(as_design(X, 1), np.zeros((1, X.shape[1])), np.zeros(1))  # raises if X is not finite
    weights = np.ones(len(labels)) if weights is None else read_weights(weights, len(labels))
    return [Tally.of(range(n_classes), labels, weights * times) for times in membership[:, TRAIN].T]


def _add_by_fold(*chunks: list[Tally]) -> list[Tally]:
    return [added(*tallies) for tallies in zip(*chunks, strict=True)]


def _answer_each(
    questions: list[Question], X: Any, labels: np.ndarray, weights: Any, offset: Any, membership: np.ndarray
) -> list:
    design, weights = as_design(X, 1), 1.0 if weights is None else read_weights(weights, len(labels))
    return [
        question(recipe.objective(design, labels, weights * membership[:, TRAIN, fold], offset))
        for recipe, fold, question, _ in questions
    ]


def _combine_each(combiners: list[Callable], *chunks: list) -> list:
    return [combine(*answers) for combine, *answers in zip(combiners, *chunks, strict=True)]
