"""What the workers do with one chunk. Each is validated as a whole X would be."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part
from fastlogreg.inputs import validation
from fastlogreg.inputs.expansion import Expansion
from fastlogreg.inputs.frames import as_frame
from fastlogreg.inputs.tables import encode_table
from fastlogreg.matrix import Design, as_design
from fastlogreg.objective import Objective
from fastlogreg.path import Model, Options, fit_point
from fastlogreg.solvers import sampling_gap


def scipy_if_sparse(X: Any) -> Any:
    """Dask's sparse chunks may come from the `sparse` package."""
    return X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X


def read_matrix(X: Any, expansion: Expansion | None) -> Any:
    """A chunk that the survey has passed, with a column for each coefficient."""
    if expansion is not None and (frame := as_frame(X, True)) is not None:
        return encode_table(frame, expansion)
    return validation.read_features(scipy_if_sparse(X), LogisticRegression())[0]


def fitted_reader(estimator: Any) -> LogisticRegression:
    """A model that reads X as a fitted estimator does, without its splitter and its paths."""
    reader = LogisticRegression()
    for name, value in vars(estimator).items():
        if name.endswith("_") and name not in ("coefs_paths_", "scores_"):
            setattr(reader, name, value)
    return reader


def read_weights(weights: np.ndarray, n_rows: int) -> np.ndarray:
    """Unlike the whole, a chunk may weigh nothing."""
    return validation.read_numbers(weights, "sample_weight", (n_rows,), "one number per row", finite=True)


def largest_entry(X: Any, *_: Any) -> tuple[int, float]:
    return validation.largest_entry(X)


@dataclass
class Recipe:
    """How a chunk becomes the objective of one part.

    `loss` is on stand-in rows that have the class totals and the lightest weight of the whole. `targets` and
    `class_weights` have an entry for each label. Without `targets`, the labels are the targets.
    """

    loss: Any
    targets: np.ndarray | None
    class_weights: np.ndarray | None
    fit_intercept: bool
    n_outputs: int = 1
    offset_column: int | slice = field(default_factory=lambda: slice(None))
    offset_scale: int = 1

    def part(self, labels: np.ndarray, weights: Any, offset: Any) -> Part:
        if weights is not None:
            weights = read_weights(weights, len(labels))
        if self.class_weights is not None:
            weights = self.class_weights.take(labels) * (1 if weights is None else weights)
        if offset is not None:
            offset = validation.read_offset(offset, len(labels), self.n_outputs)
            offset = self.offset_scale * offset[..., self.offset_column]
        targets = labels if self.targets is None else self.targets.take(labels)
        return Part(targets, max(self.loss.n_outputs, 2), weights, offset)

    def objective(self, design: Design, labels: np.ndarray, weights: Any, offset: Any) -> Objective:
        part = self.part(labels, weights, offset)
        return Objective(
            design, self.loss.with_rows(part.labels, part.weights), part.offset, self.fit_intercept
        )


def answer(recipe: Recipe, question: Callable, X: Any, *targets: Any) -> Any:
    return question(recipe.objective(as_design(X, 1), *targets))  # Dask has the threads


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
