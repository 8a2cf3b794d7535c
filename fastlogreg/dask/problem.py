"""A classifier's problem on Dask collections."""

from functools import partial
from typing import Any

import numpy as np

from fastlogreg.dask.chunks import Recipe
from fastlogreg.dask.source import Source
from fastlogreg.dask.tallies import Tally
from fastlogreg.estimators.callbacks import has_callbacks
from fastlogreg.estimators.footprint import Footprint
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part, Problem
from fastlogreg.inputs import validation
from fastlogreg.objective import Objective
from fastlogreg.path import Model
from fastlogreg.runtime.memory import ALWAYS_GRANTED, require_memory

NEED_ROWS = ("sag", "saga", "newton-cd")


class ChunkedProblem(Problem):
    """The base class sees the stand-in rows of a `Tally`.

    From those follow the classes, their weights and the options, as they would from all the rows.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        penalised: bool | None = True,
        **others: Any,
    ) -> None:
        if penalised is not None:  # a summary chooses its own solver
            _check_request(estimator)
        self.source = source = Source(estimator, (X, y, sample_weight, offset), _tally, penalised, others)
        self.tally = tally = _whole_tally(source.tallies)
        source.label(partial(_class_numbers, tally.classes))
        super().__init__(
            estimator, source.stand_in(len(tally.labels)), tally.classes[tally.labels], tally.weights
        )
        if offset is not None:
            self.offset = np.broadcast_to(0.0, (len(tally.labels), self.n_outputs))

    def check_footprint(self, n_rows: int, n_features: int) -> Footprint | None:
        """The solver runs here and holds no rows. A worker holds one chunk's, so it is asked about those."""
        graph = self.source.graph
        chunk = Footprint(max(self.source.lengths), n_features, self.n_outputs // self.n_parts, 1, 8)
        footprint = super().check_footprint(0, n_features)
        if (needed := chunk.least_bytes(0)) > ALWAYS_GRANTED:
            graph.compute([graph.add(partial(require_memory, needed, chunk.cause()))])
        return footprint

    def recipe(self, index: int, part: Part | None = None) -> Recipe:
        """That of one part. A `part` with all the classes of a one-vs-rest model may be given instead."""
        part, class_weights = part or self.part(index), None
        if self.estimator.class_weight is not None and part.weights is not None:
            class_weights = self.tally.class_weights(part.weights)
        loss = Part(part.labels, part.n_classes, part.weights, None).objective(self.design, True).loss
        return Recipe(
            loss, part.labels[: len(self.classes)], class_weights, self.fit_intercept, self.n_outputs,
            index if part.n_classes < len(self.classes) else slice(None), self.scale,
        )  # fmt: skip

    def objective(self, index: int) -> Objective:
        return self.source.objective(self.recipe(index))

    def own_start(self, index: int, objective: Objective, alpha: float, l1_ratio: float) -> Model | None:
        return self.source.pilot(self.recipe(index), self.options, alpha, l1_ratio)

    def non_finite_error(self) -> ValueError:
        return self.source.non_finite_error()


def _tally(y: Any, weights: np.ndarray) -> Tally:
    return Tally.of(*validation.encode_classes(y, LogisticRegression()), weights)


def _whole_tally(tallies: list[Tally]) -> Tally:
    if len({isinstance(chunk.classes[0], str) for chunk in tallies}) > 1:
        raise ValueError("Unknown label type: y mixes text with other values.")
    found = np.concatenate([chunk.classes for chunk in tallies])
    return Tally.merged(*np.unique(found, return_inverse=True), tallies)


def _class_numbers(classes: np.ndarray, y: Any) -> np.ndarray:
    """In the narrowest type that holds them, since they may travel."""
    own, labels = validation.encode_classes(y, LogisticRegression())
    return classes.searchsorted(own).astype(np.min_scalar_type(len(classes))).take(labels)


def _check_request(estimator: Any) -> None:
    if estimator.solver in NEED_ROWS:
        raise ValueError(
            f"solver={estimator.solver!r} visits single rows or columns, so it cannot run on Dask input. "
            "Use solver='auto', which reaches the same optimum."
        )
    if has_callbacks(estimator):
        raise ValueError(
            "Callbacks are handed all of X and y, so they cannot run on Dask input. Use verbose=1."
        )
