"""Training data in chunks: the survey of it, and sums over it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastlogreg.dask import chunks
from fastlogreg.dask.chunks import Recipe, Survey
from fastlogreg.dask.graph import Graph, check_features
from fastlogreg.dask.projection import narrowed
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs import validation
from fastlogreg.inputs.containers import FLOAT32, FLOAT64
from fastlogreg.matrix import ChunkedDesign
from fastlogreg.objective import ChunkedObjective, Objective
from fastlogreg.path import Model, Options


class Source:
    """`columns` names the chunks of X, labels, weights and offsets: cut alike, and none empty.

    One round surveys X and gives `tallies`, which is `tally(y, weights)` for each chunk of y that has rows.
    The caller learns from those what y means, and then calls `label`.
    """

    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, offset: Any, tally: Callable
    ) -> None:
        check_features(X)
        _refuse_tables(estimator, X)
        if y is None:
            raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
        check_row_order(X, y=y, sample_weight=sample_weight, offset=offset)
        X, y, sample_weight, offset = narrowed(X, y, sample_weight, offset)
        self.graph = graph = Graph()
        features, self._targets = graph.blocks(X), graph.blocks(y)
        weights = [None] * len(self._targets)
        if sample_weight is not None:
            weights = graph.column(sample_weight, graph.lengths(y, self._targets), "sample_weight")
        surveys, tallies = graph.compute(
            graph.map(chunks.survey, features), graph.map(partial(_tally, tally), self._targets, weights)
        )
        features = [key for key, chunk in zip(features, surveys, strict=True) if chunk.n_rows]
        surveys = [chunk for chunk in surveys if chunk.n_rows]
        self.whole = _whole_design(surveys, estimator.n_jobs)
        self.names, self.lengths = surveys[0].names, [chunk.n_rows for chunk in surveys]
        self.dtype = FLOAT32 if all(chunk.dtype == FLOAT32 for chunk in surveys) else FLOAT64
        self._target_lengths = [length for length, _ in tallies]
        self.tallies = [found for length, found in tallies if length]
        if not self.tallies:
            raise ValueError("Found input variables with inconsistent numbers of samples: y is empty.")
        self.is_weighted, self.has_offset = sample_weight is not None, offset is not None
        self.columns = [
            features,
            [],
            graph.column(sample_weight, self.lengths, "sample_weight"),
            graph.column(offset, self.lengths, "offset"),
        ]

    def label(self, encode: Callable[[Any], np.ndarray]) -> None:
        """Say how a chunk of y becomes labels."""
        labels = self.graph.map(partial(_encode, encode), self._targets)
        cut = self.graph.aligned(labels, self._target_lengths, self.lengths, "y")
        # Nested tasks spare the scheduler.
        self.columns[1] = [self.graph.tasks[key] for key in cut] if cut == labels else cut

    def total(
        self, function: Callable, combine: Any, more: Sequence[list] = (), chosen: slice = slice(None)
    ) -> Any:
        """One round, which combines `function(X, labels, weights, offset, *more)` over the chosen chunks."""
        columns = (column[chosen] for column in (*self.columns, *more))
        return self.graph.total(partial(_read_chunk, function), combine, *columns)

    def ask(self, recipe: Recipe, question: Callable, combine: Any, chosen: slice = slice(None)) -> Any:
        """One round, which combines the answers of the chunks' objectives."""
        return self.total(partial(chunks.answer, recipe, question), combine, chosen=chosen)

    def objective(self, recipe: Recipe, ask: Callable | None = None) -> Objective:
        """The sum of the chunks' objectives. `ask` may stand in for this class's rounds."""
        summary = recipe.loss.with_rows(recipe.loss.targets, recipe.loss.weights)
        return ChunkedObjective(ask or partial(self.ask, recipe), self.whole, summary, recipe.fit_intercept)

    def pilot(self, recipe: Recipe, options: Options, alpha: float, l1_ratio: float) -> Model | None:
        """A fit of the longest chunk: one task, which saves the first few rounds over all of them."""
        longest = int(np.argmax(self.lengths))
        if len(self.lengths) == 1 or not options.max_iter or recipe.loss.lightest_weight() < 0:
            return None
        fit = partial(chunks.pilot_fit, options, alpha, l1_ratio, recipe.loss.class_totals().sum())
        return self.ask(recipe, fit, None, slice(longest, longest + 1))

    def non_finite_error(self) -> ValueError:
        column, size = self.total(chunks.largest_entry, _largest)
        row = np.zeros((1, self.whole.n_columns), self.dtype)
        row[0, column] = size
        return validation.non_finite_error(row, self.names)


def _tally(tally: Callable, y: Any, weights: np.ndarray | None) -> tuple[int, Any]:
    if not len(y):
        return 0, None
    return len(y), tally(y, np.ones(len(y)) if weights is None else chunks.read_weights(weights, len(y)))


def _encode(encode: Callable, y: Any) -> np.ndarray:
    return encode(y) if len(y) else np.empty(0, np.intp)


def _read_chunk(function: Callable, X: Any, *others: Any) -> Any:
    return function(chunks.read_features(X)[0], *others)


def _largest(*entries: tuple[int, float]) -> tuple[int, float]:
    return entries[np.argmax([size for _, size in entries])]


def _refuse_tables(estimator: Any, X: Any) -> None:
    chosen = estimator.categorical_features
    if isinstance(chosen, str):
        chosen = [name for name, dtype in getattr(X, "dtypes", {}).items() if dtype.kind == "O"]
    if estimator.missing != "error" or (chosen is not None and len(chosen)):
        raise ValueError(
            'Dask input takes neither categorical or text columns nor missing="indicator". Compute X first, '
            "encode and impute it, or pass categorical_features=None to read every column as numbers."
        )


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
