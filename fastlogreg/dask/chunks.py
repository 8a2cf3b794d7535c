"""What the workers do with one chunk. Each is validated as a whole X would be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastlogreg.dask.graph import block_length
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part
from fastlogreg.inputs import validation
from fastlogreg.inputs.containers import FLOAT64
from fastlogreg.matrix import as_design
from fastlogreg.objective import Objective
from fastlogreg.path import Model, Options, fit_point
from fastlogreg.solvers import sampling_gap


def scipy_if_sparse(X: Any) -> Any:
    """Dask's sparse chunks may come from the `sparse` package."""
    return X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X


def _read_features(X: Any) -> tuple[Any, list[str] | None]:
    return validation.read_features(scipy_if_sparse(X), LogisticRegression())


def read_weights(weights: np.ndarray, n_rows: int) -> np.ndarray:
    """Unlike the whole, a chunk may weigh nothing."""
    return validation.read_numbers(weights, "sample_weight", (n_rows,), "one number per row", finite=True)


class Survey(NamedTuple):
    """What the solvers must know of a chunk of X. A sparse one has no centre."""

    n_rows: int
    n_entries: int = 0
    n_columns: int = 0
    dtype: Any = None
    names: list[str] | None = None
    centre: np.ndarray | None = None


def survey(X: Any) -> Survey:
    if not block_length(X):
        return Survey(0)
    X, names = _read_features(X)
    design = as_design(X, 1)
    centre = None if sparse.issparse(X) else np.array(design.typical_row())  # type: ignore[attr-defined]
    return Survey(design.n_rows, design.n_entries, design.n_columns, X.dtype, names, centre)


class Tally(NamedTuple):
    """The classes in a chunk of y, with each one's total weight and its smallest that is not zero."""

    n_rows: int
    classes: np.ndarray
    totals: np.ndarray
    lightest: np.ndarray


def tally(y: Any, weights: np.ndarray | None) -> Tally:
    if not block_length(y):
        return Tally(0, *np.empty((3, 0)))
    classes, labels = validation.encode_classes(y, LogisticRegression())
    if weights is None:
        return Tally(len(labels), classes, np.bincount(labels).astype(FLOAT64), np.ones(len(classes)))
    weights, lightest = read_weights(weights, len(labels)), np.full(len(classes), np.inf)
    np.minimum.at(lightest, labels, np.where(weights, weights, np.inf))
    return Tally(len(labels), classes, np.bincount(labels, weights), lightest)


def class_numbers(classes: np.ndarray, y: Any) -> np.ndarray:
    """In the narrowest type that holds them, since they may travel."""
    if not block_length(y):
        return np.empty(0, np.intp)
    own, labels = validation.encode_classes(y, LogisticRegression())
    return classes.searchsorted(own).astype(np.min_scalar_type(len(classes))).take(labels)


def largest_entry(X: Any) -> tuple[int, float]:
    return validation.largest_entry(_read_features(X)[0])


@dataclass
class Recipe:
    """How a chunk becomes the objective of one part: each class's target and weight, and the offset's use."""

    targets: np.ndarray
    class_weights: np.ndarray | None
    n_classes: int
    fit_intercept: bool
    n_outputs: int
    offset_column: int | slice
    offset_scale: int

    def objective(self, X: Any, labels: np.ndarray, weights: Any, offset: Any) -> Objective:
        if weights is not None:
            weights = read_weights(weights, len(labels))
        if self.class_weights is not None:
            weights = self.class_weights.take(labels) * (1 if weights is None else weights)
        if offset is not None:
            offset = validation.read_offset(offset, len(labels), self.n_outputs)
            offset = self.offset_scale * offset[..., self.offset_column]
        part = Part(self.targets.take(labels), self.n_classes, weights, offset)
        return part.objective(as_design(_read_features(X)[0], 1), self.fit_intercept)  # Dask has the threads


def answer(recipe: Recipe, question: Callable, *chunk: Any) -> Any:
    return question(recipe.objective(*chunk))


def pilot_fit(
    options: Options, alpha: float, l1_ratio: float, whole_weight: float, objective: Objective
) -> Model | None:
    """The chunk's own fit, under its share of the penalty; None unless it is a useful sample of the whole."""
    gap = sampling_gap(objective)
    if not gap:
        return None
    share = objective.loss.class_totals().sum() / whole_weight
    options = replace(options, solver="auto", tol=(gap / 10) ** 0.5, max_iter=30, single_precision=False)
    solution = fit_point(objective, options, share * alpha, l1_ratio)
    return (solution.coef, solution.intercept) if solution.status == "converged" else None
