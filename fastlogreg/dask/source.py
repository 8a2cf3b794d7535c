"""Training data in chunks: the survey of it, and sums over it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fastlogreg.dask import chunks, survey
from fastlogreg.dask.chunks import Recipe, fitted_reader
from fastlogreg.dask.graph import Graph, check_features
from fastlogreg.dask.projection import narrowed
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs import validation
from fastlogreg.inputs.containers import FLOAT32, FLOAT64
from fastlogreg.inputs.expansion import Expansion, fitted_expansion
from fastlogreg.inputs.features import Features
from fastlogreg.objective import ChunkedObjective, Objective
from fastlogreg.path import Model, Options


class Source:
    """`columns` names the chunks of X, labels, weights and offsets: cut alike, and none empty.

    One round surveys X and gives `tallies`, which is `tally(y, weights)` for each chunk of y that has rows.
    The caller learns from those what y means, and then calls `label`.

    `data` is X, y, the weights and the offset. `penalised` is as in `Problem`, or None to read X under the
    levels that the estimator was fitted with. `others` names further columns, whose chunks are then in
    the attribute of that name.
    """

    def __init__(
        self,
        estimator: Any,
        data: tuple[Any, Any, Any, Any],
        tally: Callable,
        penalised: bool | None,
        others: dict[str, Any],
    ) -> None:
        X, y, sample_weight, offset = data
        check_features(X)
        if y is None:
            raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
        check_row_order(X, y=y, sample_weight=sample_weight, offset=offset, **others)
        X, y, sample_weight, offset, *more = narrowed(*data, *others.values())
        self.graph = graph = Graph()
        features, self._targets = graph.blocks(X), graph.blocks(y)
        by_features = sample_weight if penalised is not None and survey.may_expand(estimator, X) else None
        weights = self._weights(by_features, X, features)
        if penalised is None:
            look = partial(survey.survey_fitted, fitted_reader(estimator))
        else:
            look = partial(survey.survey_new, estimator.categorical_features, estimator.missing)
        surveys, tallies = graph.compute(
            graph.map(look, features, weights),
            graph.map(partial(_tally, tally), self._targets, self._weights(sample_weight, y, self._targets)),
        )
        kept = [place for place, chunk in enumerate(surveys) if chunk.n_rows]
        features, weights, surveys = ([row[place] for place in kept] for row in (features, weights, surveys))
        survey.check_alike(surveys)
        categorical, agreed = survey.categorical_mask(surveys)
        if not agreed:
            look = partial(survey.survey_new, categorical, estimator.missing)
            surveys = graph.compute(graph.map(look, features, weights))[0]
        self.expansion = (
            fitted_expansion(estimator)
            if penalised is None
            else survey.whole_expansion(surveys, estimator, penalised)
        )
        # A block of its own, so that each worker gets the levels once and keeps their lookup tables.
        self._expansions = (graph.blocks(self.expansion) if self.expansion else [None]) * len(features)
        self.whole = survey.whole_design(surveys, self.expansion, estimator.n_jobs)
        self.names, self.lengths = surveys[0].names, [chunk.n_rows for chunk in surveys]
        self.dtype = FLOAT32 if all(chunk.dtype == FLOAT32 for chunk in surveys) else FLOAT64
        self._target_lengths = [length for length, _ in tallies]
        self.tallies = [found for length, found in tallies if length]
        if not self.tallies:
            raise ValueError("Found input variables with inconsistent numbers of samples: y is empty.")
        self.others = {
            name: graph.column(_one_per_row(values, name), self.lengths, name)
            for name, values in zip(others, more, strict=True)
        }
        self.is_weighted, self.has_offset = sample_weight is not None, offset is not None
        self.columns = [
            features,
            [],
            graph.column(sample_weight, self.lengths, "sample_weight"),
            graph.column(offset, self.lengths, "offset"),
        ]

    def _weights(self, sample_weight: Any, values: Any, keys: list) -> list:
        """Blocks of weights, cut like those of `values`."""
        if sample_weight is None:
            return [None] * len(keys)
        return self.graph.column(sample_weight, self.graph.lengths(values, keys), "sample_weight")

    def stand_in(self, n_rows: int) -> Features:
        """Rows of zeros that have the columns of X."""
        rows = sparse.csr_array((n_rows, self.whole.n_columns), dtype=self.dtype)
        return Features(rows, self.names, self.expansion)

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
        columns = (column[chosen] for column in (self._expansions, *self.columns, *more))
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
        return validation.non_finite_error(row, self.stand_in(1).coef_names)


def _one_per_row(values: Any, name: str) -> Any:
    if np.ndim(values) != 1:
        raise ValueError(f"{name} must have one label per row, but it has {np.ndim(values)} dimension(s).")
    return np.array(values, object) if isinstance(values, list | tuple) else values


def _tally(tally: Callable, y: Any, weights: np.ndarray | None) -> tuple[int, Any]:
    if not len(y):
        return 0, None
    return len(y), tally(y, np.ones(len(y)) if weights is None else chunks.read_weights(weights, len(y)))


def _encode(encode: Callable, y: Any) -> np.ndarray:
    return encode(y) if len(y) else np.empty(0, np.intp)


def _read_chunk(function: Callable, expansion: Expansion | None, X: Any, *others: Any) -> Any:
    return function(chunks.read_matrix(X, expansion), *others)


def _largest(*entries: tuple[int, float]) -> tuple[int, float]:
    return entries[np.argmax([size for _, size in entries])]
