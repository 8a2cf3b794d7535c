"""An estimator's problem on Dask collections."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.dask import chunks
from fastlogreg.dask.chunks import Recipe, Survey, Tally
from fastlogreg.dask.graph import Graph, check_features
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.estimators.callbacks import has_callbacks
from fastlogreg.estimators.footprint import Footprint
from fastlogreg.estimators.problem import Part, Problem
from fastlogreg.inputs import validation
from fastlogreg.inputs.containers import FLOAT32, FLOAT64
from fastlogreg.matrix import ChunkedDesign
from fastlogreg.objective import ChunkedObjective, Objective
from fastlogreg.path import Model
from fastlogreg.runtime.memory import ALWAYS_GRANTED, require_memory

_NEED_ROWS = ("sag", "saga", "newton-cd")


class ChunkedProblem(Problem):
    """`columns` names the chunks of X, labels, weights and offsets: cut alike, and none empty.

    The base class sees two rows a class: its lightest, and one with the rest of its weight. From those
    follow the classes, their weights and the options, as they would from all the rows.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> None:
        _check_request(estimator, X, y)
        check_row_order(X, y=y, sample_weight=sample_weight, offset=offset)
        self.graph = graph = Graph()
        features, targets = graph.blocks(X), graph.blocks(y)
        weights = [None] * len(targets)
        if sample_weight is not None:
            weights = graph.column(sample_weight, graph.lengths(y, targets), "sample_weight")
        surveys, tallies = graph.compute(
            graph.map(chunks.survey, features), graph.map(chunks.tally, targets, weights)
        )
        features = [key for key, chunk in zip(features, surveys, strict=True) if chunk.n_rows]
        surveys = [chunk for chunk in surveys if chunk.n_rows]
        self.whole = _whole_design(surveys, estimator.n_jobs)
        self.lengths = [chunk.n_rows for chunk in surveys]
        _, classes, totals, self.lightest = _whole_tally([chunk for chunk in tallies if chunk.n_rows])
        labels = graph.map(partial(chunks.class_numbers, classes), targets)
        cut = graph.aligned(labels, [chunk.n_rows for chunk in tallies], self.lengths, "y")
        self.columns = (
            features,
            [graph.tasks[key] for key in cut] if cut == labels else cut,  # nested tasks spare the scheduler
            graph.column(sample_weight, self.lengths, "sample_weight"),
            graph.column(offset, self.lengths, "offset"),
        )
        dtype = FLOAT32 if all(chunk.dtype == FLOAT32 for chunk in surveys) else FLOAT64
        rows = sparse.csr_array((2 * len(classes), self.whole.n_columns), dtype=dtype)
        super().__init__(estimator, rows, np.tile(classes, 2), np.r_[self.lightest, totals - self.lightest])
        self.feature_names = surveys[0].names
        if offset is not None:
            self.offset = np.broadcast_to(0.0, (rows.shape[0], self.n_outputs))

    def check_footprint(self, n_rows: int, n_features: int) -> Footprint | None:
        """The solver runs here and holds no rows. A worker holds one chunk's, so it is asked about those."""
        chunk = Footprint(max(self.lengths), n_features, self.n_outputs // self.n_parts, 1, 8)
        footprint = super().check_footprint(0, n_features)
        if (needed := chunk.least_bytes(0)) > ALWAYS_GRANTED:
            self.graph.compute([self.graph.add(partial(require_memory, needed, chunk.cause()))])
        return footprint

    def _total(self, index: int, question: Any, combine: Any, chosen: slice = slice(None)) -> Any:
        """One round, which combines the answers of the chosen chunks' objectives for one part."""
        part, count, class_weights = self.part(index), len(self.classes), None
        if self.estimator.class_weight is not None and part.weights is not None:
            class_weights = part.weights[:count] / np.where(self.lightest, self.lightest, 1)
        recipe = Recipe(
            part.labels[:count], class_weights, part.n_classes, self.fit_intercept, self.n_outputs,
            index if self.n_parts > 1 else slice(None), self.scale,
        )  # fmt: skip
        columns = (column[chosen] for column in self.columns)
        return self.graph.total(partial(chunks.answer, recipe, question), combine, *columns)

    def objective(self, index: int) -> Objective:
        part = self.part(index)
        summary = Part(part.labels, part.n_classes, part.weights, None).objective(self.design, True).loss
        return ChunkedObjective(partial(self._total, index), self.whole, summary, self.fit_intercept)

    def own_start(self, index: int, objective: Objective, alpha: float, l1_ratio: float) -> Model | None:
        """A fit of the longest chunk: one task, which saves the first few rounds over all of them."""
        longest = int(np.argmax(self.lengths))
        if len(self.lengths) == 1 or not self.options.max_iter or objective.loss.lightest_weight() < 0:
            return None
        fit = partial(chunks.pilot_fit, self.options, alpha, l1_ratio, objective.loss.class_totals().sum())
        return self._total(index, fit, None, slice(longest, longest + 1))

    def non_finite_error(self) -> ValueError:
        column, size = self.graph.total(chunks.largest_entry, _largest, self.columns[0])
        row = np.zeros((1, self.X.shape[1]), self.X.dtype)
        row[0, column] = size
        return validation.non_finite_error(row, self.feature_names)


def _largest(*entries: tuple[int, float]) -> tuple[int, float]:
    return entries[np.argmax([size for _, size in entries])]


def _whole_design(surveys: list[Survey], n_jobs: int | None) -> ChunkedDesign:
    if not surveys:
        raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")
    if any((chunk.n_columns, chunk.names) != (surveys[0].n_columns, surveys[0].names) for chunk in surveys):
        raise ValueError("The chunks of X do not all have the same columns in the same order.")
    centres = [chunk.centre for chunk in surveys if chunk.centre is not None]
    with np.errstate(all="ignore"):
        centre = (
            np.median(centres, axis=0) if len(centres) == len(surveys) else np.zeros(surveys[0].n_columns)
        )
    n_rows, n_entries = sum(chunk.n_rows for chunk in surveys), sum(chunk.n_entries for chunk in surveys)
    return ChunkedDesign(n_rows, n_entries, len(surveys), centre, n_jobs)


def _whole_tally(tallies: list[Tally]) -> Tally:
    """Here a class without weight has a lightest of zero."""
    if not tallies:
        raise ValueError("Found input variables with inconsistent numbers of samples: y is empty.")
    if len({isinstance(chunk.classes[0], str) for chunk in tallies}) > 1:
        raise ValueError("Unknown label type: y mixes text with other values.")
    lengths, *columns = zip(*tallies, strict=True)
    found, totals, weights = map(np.concatenate, columns)
    classes, numbers = np.unique(found, return_inverse=True)
    lightest = np.full(len(classes), np.inf)
    np.minimum.at(lightest, numbers, weights)
    return Tally(
        sum(lengths), classes, np.bincount(numbers, totals), np.where(lightest < np.inf, lightest, 0)
    )


def _check_request(estimator: Any, X: Any, y: Any) -> None:
    check_features(X)
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    if estimator.solver in _NEED_ROWS:
        raise ValueError(
            f"solver={estimator.solver!r} visits single rows or columns, so it cannot run on Dask input. "
            "Use solver='auto', which reaches the same optimum."
        )
    if has_callbacks(estimator):
        raise ValueError(
            "Callbacks are handed all of X and y, so they cannot run on Dask input. Use verbose=1."
        )
