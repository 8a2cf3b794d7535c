"""The fits behind cross-validation: a warm-started path for each part, fold and L1 ratio.

A fold reads the rows that rows.py chooses, with any that it does not train on at weight zero.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import product
from threading import Event
from typing import Any

import numpy as np

from fastlogreg.estimators.cv.rows import Cover, cover
from fastlogreg.estimators.cv.workers import run_side_by_side
from fastlogreg.estimators.diagnostics import Outcome
from fastlogreg.estimators.problem import Problem
from fastlogreg.estimators.progress import Progress
from fastlogreg.matrix import Design, as_design
from fastlogreg.objective import Objective, predict
from fastlogreg.path import Model, Monitor, fit_path, fit_point
from fastlogreg.runtime import thread_count
from fastlogreg.solvers import Solution

Fold = tuple[np.ndarray, np.ndarray]  # training rows and test rows
Place = tuple[int, int, int]  # of a path: its part, fold and L1 ratio

# Paths run side by side between these sizes of X. Below, threads would mostly wait for the interpreter;
# above, a single fit keeps every core busy, and one working set at a time saves memory.
_FEWEST_ENTRIES, _MOST_BYTES = 50_000, 100e6


class FoldPaths:
    """The models of P parts, F folds, L ratios and N strengths, in the solver's terms.

    `coefs` has shape (P, F, L, N, rows of a part, D), with the intercept last if there is one.
    A model that was not fitted has NaN there, and 0 in `n_iter`.
    """

    def __init__(
        self, problem: Problem, folds: list[Fold], alphas: np.ndarray, l1_ratios: np.ndarray
    ) -> None:
        self.problem, self.folds, self.alphas, self.l1_ratios = problem, folds, alphas, l1_ratios
        shape = (problem.n_parts, len(folds), len(l1_ratios), len(alphas))
        self._n_features = problem.X.shape[1]
        width = self._n_features + problem.fit_intercept
        self.coefs = np.full((*shape, problem.n_outputs // problem.n_parts, width), np.nan)
        self.n_iter = np.zeros(shape, np.int32)
        self.outcomes: list[Outcome] = []
        self._dtypes: set[np.dtype] = set()
        self._abandoned = Event()
        self._bytes = getattr(problem.X, "nbytes", problem.X.size * problem.X.dtype.itemsize)

    @cached_property
    def _most_copied(self) -> float:
        return max(cover(self.problem.X, train).copied for train, _ in self.folds) * self._bytes

    @property
    def dtype(self) -> np.dtype:
        """That of the models fitted so far."""
        return np.result_type(*self._dtypes)

    def model(self, coefs: np.ndarray) -> Model:
        """Split the last axis of a slice of `coefs` into coefficients and intercepts."""
        intercept = coefs[..., -1] if self.problem.fit_intercept else np.zeros(coefs.shape[:-1], coefs.dtype)
        return coefs[..., : self._n_features].copy(), intercept.copy()

    def check_finite(self) -> None:
        """Raise FloatingPointError if X holds NaN or infinity, even in rows that no fold reads."""
        predict(self.problem.design, np.zeros((1, self._n_features)), np.zeros(1))

    def design_of(self, covering: Cover, whole: Design | None = None) -> Design:
        """These rows of X, with the threads of `whole`, or else with all of them."""
        whole = whole or self.problem.design
        return whole if covering.n_rows == whole.n_rows else whole.take_rows(covering.rows)

    def fit(self, progress: Progress) -> None:
        """Fit every path to its end."""
        paths = list(product(range(len(self.folds)), range(len(self.l1_ratios))))
        workers, whole = self._share_threads(len(paths))
        for part in range(self.problem.n_parts):
            tasks: list = [
                partial(list, self._follow((part, *path), whole, True, progress)) for path in paths
            ]
            for outcomes in self._run(tasks, workers):
                self.outcomes += outcomes

    def fit_in_step(self, parts: range, ratio: int, progress: Progress) -> Iterator[int]:
        """Fit a strength at a time, strongest first, in each fold of these parts, and yield its position."""
        places = list(product(parts, range(len(self.folds)), [ratio]))
        workers, whole = self._share_threads(len(places))
        # A path that keeps its objective holds up to half of X's size, and a number per row and output.
        held = self._bytes / 2 + 8 * len(self.problem.labels) * self.coefs.shape[-2]
        keep = len(places) * held <= _MOST_BYTES
        tasks = [partial(next, self._follow(place, whole, keep, progress), None) for place in places]
        for position in self._strongest_first():
            self.outcomes += self._run(tasks, workers)
            yield position

    def _run(self, tasks: Sequence[Callable[[], Any]], workers: int) -> list:
        return run_side_by_side(tasks, workers, self._abandoned)

    def _strongest_first(self) -> list[int]:
        return np.argsort(-self.alphas, kind="stable").tolist()

    def _share_threads(self, n_paths: int) -> tuple[int, Design]:
        """How many paths to run at once, and X with the threads of each. Together they stay within n_jobs."""
        X, threads = self.problem.X, thread_count(self.problem.estimator.n_jobs)
        workers = min(threads, n_paths, int(_MOST_BYTES / 2 / max(self._most_copied, 1)))
        if workers <= 1 or X.size * self.coefs.shape[-2] < _FEWEST_ENTRIES or self._bytes > _MOST_BYTES:
            return 1, self.problem.design
        return workers, as_design(X, threads // workers)

    def _objective(self, place: Place, whole: Design) -> Objective:
        problem, (part, fold, _) = self.problem, place
        covering = cover(problem.X, self.folds[fold][0])
        targets = problem.part(part).take(covering.rows).restricted_to(covering.places)
        return targets.objective(self.design_of(covering, whole), problem.fit_intercept)

    def _solutions(
        self, place: Place, whole: Design, keep: bool, monitor: Monitor | None
    ) -> Iterator[tuple[int, Solution]]:
        """One path. Unless it may `keep` its objective, it holds only its last model between strengths."""
        options, start = self.problem.options, None
        alphas, l1_ratio = self.problem.strength(self.alphas, float(self.l1_ratios[place[2]]))
        if keep:
            yield from fit_path(self._objective(place, whole), options, alphas, l1_ratio, None, monitor)
            return
        for position in self._strongest_first():
            alpha = float(alphas[position])
            solution = fit_point(self._objective(place, whole), options, alpha, l1_ratio, start, monitor)
            start = solution.coef, solution.intercept
            yield position, solution

    def _follow(self, place: Place, whole: Design, keep: bool, progress: Progress) -> Iterator[Outcome]:
        """Fit and record one more strength of a path each time that it is advanced."""
        coefs = self.coefs[place]
        for position, solution in self._solutions(place, whole, keep, progress.monitor):
            coefs[position, :, : self._n_features] = solution.coef
            if self.problem.fit_intercept:
                coefs[position, :, -1] = solution.intercept
            self.n_iter[place][position] = solution.n_iter
            self._dtypes.add(solution.coef.dtype)
            if self._abandoned.is_set():
                return
            progress.show(solution, steps=1)
            yield Outcome.of(solution)
