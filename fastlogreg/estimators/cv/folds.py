"""The fits behind cross-validation: a warm-started path for each part, fold and L1 ratio.

A fold is the whole of X with its held-out rows at weight zero, so X is never copied.
"""

from functools import partial
from itertools import product
from threading import Event

import numpy as np

from fastlogreg.estimators.cv.workers import run_side_by_side
from fastlogreg.estimators.diagnostics import Outcome
from fastlogreg.estimators.problem import Part, Problem
from fastlogreg.estimators.progress import Progress
from fastlogreg.matrix import as_design
from fastlogreg.path import Model, fit_path
from fastlogreg.runtime import thread_count

Fold = tuple[np.ndarray, np.ndarray]  # training rows and test rows

# Paths run side by side between these sizes of X. Below, threads would mostly wait for the interpreter;
# above, a single fit keeps every core busy, and one working set at a time saves memory.
_FEWEST_ENTRIES, _MOST_BYTES = 50_000, 100e6


class FoldPaths:
    """The models of P parts, F folds, L ratios and N strengths, in the solver's terms.

    `coefs` has shape (P, F, L, N, rows of a part, D), with the intercept last if there is one.
    """

    def __init__(
        self, problem: Problem, folds: list[Fold], alphas: np.ndarray, l1_ratios: np.ndarray
    ) -> None:
        self.problem, self.folds, self.alphas, self.l1_ratios = problem, folds, alphas, l1_ratios
        shape = (problem.n_parts, len(folds), len(l1_ratios), len(alphas))
        self._n_features = problem.X.shape[1]
        width = self._n_features + problem.fit_intercept
        self.coefs = np.empty((*shape, problem.n_outputs // problem.n_parts, width))
        self.n_iter = np.empty(shape, np.int32)
        self.outcomes: list[Outcome] = []
        self._dtypes: set[np.dtype] = set()
        self._abandoned = Event()

    def model(self, coefs: np.ndarray) -> Model:
        """Split the last axis of a slice of `coefs` into coefficients and intercepts."""
        intercept = coefs[..., -1] if self.problem.fit_intercept else np.zeros(coefs.shape[:-1], coefs.dtype)
        return coefs[..., : self._n_features].copy(), intercept.copy()

    def fit(self, progress: Progress) -> None:
        problem = self.problem
        paths = list(product(range(len(self.folds)), range(len(self.l1_ratios))))
        workers = self._share_threads(len(paths))
        for index in range(problem.n_parts):
            part = problem.part(index)
            tasks = [partial(self._fit_path, part, (index, *path), progress) for path in paths]
            for outcomes in run_side_by_side(tasks, workers, self._abandoned):
                self.outcomes += outcomes
        self.coefs = self.coefs.astype(np.result_type(*self._dtypes), copy=False)

    def _share_threads(self, n_paths: int) -> int:
        """How many paths to run at once. That, times the threads of each, stays within n_jobs."""
        X, threads = self.problem.X, thread_count(self.problem.estimator.n_jobs)
        workers = min(threads, n_paths)
        self._design = self.problem.design
        if (
            workers == 1
            or X.size * self.coefs.shape[-2] < _FEWEST_ENTRIES
            or X.size * X.dtype.itemsize > _MOST_BYTES
        ):
            return 1
        self._design = as_design(X, threads // workers)
        return workers

    def _fit_path(self, part: Part, place: tuple[int, int, int], progress: Progress) -> list[Outcome]:
        problem, (_, fold, ratio) = self.problem, place
        objective = part.restricted_to(self.folds[fold][0]).objective(self._design, problem.fit_intercept)
        alphas, l1_ratio = problem.strength(self.alphas, float(self.l1_ratios[ratio]))
        coefs, outcomes = self.coefs[place], []
        for position, solution in fit_path(
            objective, problem.options, alphas, l1_ratio, None, progress.monitor
        ):
            if self._abandoned.is_set():
                break
            coefs[position, :, : self._n_features] = solution.coef
            if problem.fit_intercept:
                coefs[position, :, -1] = solution.intercept
            self.n_iter[place][position] = solution.n_iter
            self._dtypes.add(solution.coef.dtype)
            outcomes.append(Outcome.of(solution))
            progress.show(solution, steps=1)
        return outcomes
