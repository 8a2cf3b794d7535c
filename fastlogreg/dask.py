"""Fitting and prediction on Dask arrays and data frames, whose chunks stay wherever Dask keeps them.

The estimator imports this module when it meets such input. Each chunk is validated as a whole X would be.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed
from scipy import sparse
from sklearn.metrics import accuracy_score

from fastlogreg.estimators import inputs
from fastlogreg.estimators.callbacks import has_callbacks
from fastlogreg.estimators.containers import FLOAT32, FLOAT64, Encoded, plain_labels
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Part, Problem, is_dask
from fastlogreg.objective import Objective, as_design
from fastlogreg.objective.chunked import ChunkedDesign, ChunkedObjective

_FAN_IN = 8  # results that one task combines
_NEED_ROWS = ("sag", "saga", "newton-cd")


class Graph:
    """Tasks on blocks of rows, named by their keys.

    Collections are not optimised one by one: X and y must share a shuffle, or their rows may not match.
    """

    def __init__(self, tasks: dict | None = None) -> None:
        self.tasks = dict(tasks or {})

    def blocks(self, values: Any) -> list:
        """The keys of a collection's blocks. Values in memory become one block, which is sent once."""
        if not is_dask(values):
            values = dask.delayed(values, name=f"values-{uuid4().hex}", traverse=False).persist()
        elif isinstance(values, da.Array) and values.ndim > 1:
            values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
        self.tasks.update(values.__dask_graph__())
        return list(flatten(values.__dask_keys__()))

    def add(self, function: Callable, *keys: Any) -> str:
        key = f"{getattr(function, 'func', function).__name__.strip('_')}-{uuid4().hex}"
        self.tasks[key] = (function, *keys)
        return key

    def map(self, function: Callable, *columns: Sequence) -> list:
        return [self.add(function, *keys) for keys in zip(*columns, strict=True)]

    def compute(self, *columns: Sequence) -> list[list]:
        """One round, which brings back the results of these lists of keys."""
        key = self.add(_listed, *map(list, columns))
        return Delayed(key, self.tasks).compute()

    def total(self, function: Callable, combine: Callable, *columns: Sequence) -> Any:
        """One round, which combines a function of the blocks in a tree of fixed order."""
        graph = Graph(self.tasks)
        keys = graph.map(function, *columns)
        while len(keys) > 1:
            keys = [graph.add(combine, *keys[at : at + _FAN_IN]) for at in range(0, len(keys), _FAN_IN)]
        return Delayed(keys[0], graph.tasks).compute()

    def aligned(self, keys: list, lengths: Sequence[int], wanted: Sequence[int], name: str) -> list:
        """Blocks of NumPy arrays, cut anew to the `wanted` lengths."""
        if sum(lengths) != sum(wanted):
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: "
                f"X has {sum(wanted)} rows and {name} has {sum(lengths)}."
            )
        edges, cuts, result = np.cumsum([0, *lengths]), np.cumsum([0, *wanted]), []
        for start, stop in pairwise(cuts):
            spanned = range(edges.searchsorted(start, "right") - 1, edges.searchsorted(stop))
            used = [block for block in spanned if lengths[block]]
            slices = [slice(max(start - edges[block], 0), stop - edges[block]) for block in used]
            if len(used) == 1 and lengths[used[0]] == stop - start:
                result.append(keys[used[0]])
            else:
                result.append(self.add(partial(_joined, slices), *(keys[block] for block in used)))
        return result

    def column(self, values: Any, wanted: Sequence[int], name: str) -> list:
        """Blocks of the `wanted` lengths, from a value per row, one for all rows, or None."""
        if values is None:
            return [None] * len(wanted)
        if np.isscalar(values):
            return [self.add(partial(np.full, length, values)) for length in wanted]
        keys = self.blocks(values)
        return self.aligned(self.map(_as_array, keys), self.lengths(values, keys), wanted, name)

    def lengths(self, values: Any, keys: list) -> Sequence[int]:
        """The rows in each block, at the cost of a round if Dask does not know them."""
        if not is_dask(values):
            return [len(values)]
        known = _known_lengths(values)
        return self.compute(self.map(_length, keys))[0] if np.isnan(known).any() else known


def _known_lengths(values: Any) -> tuple:
    return values.chunks[0] if isinstance(values, da.Array) else (np.nan,) * values.npartitions


def _listed(*results: Any) -> list:
    return list(results)


def _length(block: Any) -> int:
    return np.shape(block)[0]


def _as_array(block: Any) -> np.ndarray:
    return np.asarray(inputs._unmasked(block))


def _joined(slices: list[slice], *blocks: np.ndarray) -> np.ndarray:
    pieces = [block[rows] for block, rows in zip(blocks, slices, strict=True)]
    return np.concatenate(pieces) if pieces else np.empty(0)


def _scipy_if_sparse(X: Any) -> Any:
    """Dask's sparse chunks may come from the `sparse` package."""
    return X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X


def _read_features(X: Any) -> tuple[Any, list[str] | None]:
    return inputs.read_features(_scipy_if_sparse(X), LogisticRegression())


def _read_labels(y: Any) -> Encoded:
    return plain_labels(y) or inputs._checked_labels(y, LogisticRegression())


def _read_weights(weights: np.ndarray, n_rows: int) -> np.ndarray:
    """Unlike the whole, a chunk may weigh nothing."""
    return inputs._read_numbers(weights, "sample_weight", (n_rows,), "one number per row", finite=True)


class Survey(NamedTuple):
    """What the solvers must know of a chunk of X. A sparse one has no centre."""

    n_rows: int
    n_entries: int = 0
    n_columns: int = 0
    dtype: Any = None
    names: list[str] | None = None
    centre: np.ndarray | None = None


def _survey(X: Any) -> Survey:
    if not _length(X):
        return Survey(0)
    X, names = _read_features(X)
    design = as_design(X, 1)
    centre = None if sparse.issparse(X) else np.array(design.typical_row())  # type: ignore[attr-defined]
    return Survey(design.n_rows, design.n_entries, design.n_columns, X.dtype, names, centre)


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


def _classes(y: Any) -> np.ndarray | None:
    return _read_labels(y)[0] if _length(y) else None


def _class_numbers(classes: np.ndarray, y: Any) -> np.ndarray:
    if not _length(y):
        return np.empty(0, np.intp)
    own, labels = _read_labels(y)
    return classes.searchsorted(own).astype(np.min_scalar_type(len(classes))).take(labels)  # they may travel


def _weigh(n_classes: int, labels: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each class's total weight, and its smallest that is not zero."""
    if weights is None:
        return np.bincount(labels, minlength=n_classes).astype(FLOAT64), np.ones(n_classes)
    weights, lightest = _read_weights(weights, len(labels)), np.full(n_classes, np.inf)
    np.minimum.at(lightest, labels, np.where(weights, weights, np.inf))
    return np.bincount(labels, weights, n_classes), lightest


def _combine_weights(*results: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    totals, lightest = zip(*results, strict=True)
    return np.stack(totals).sum(axis=0), np.stack(lightest).min(axis=0)


def _largest_entry(X: Any) -> tuple[int, float]:
    return inputs._largest_entry(_read_features(X)[0])


def _largest(*entries: tuple[int, float]) -> tuple[int, float]:
    return entries[np.argmax([size for _, size in entries])]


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
            weights = _read_weights(weights, len(labels))
        if self.class_weights is not None:
            weights = self.class_weights.take(labels) * (1 if weights is None else weights)
        if offset is not None:
            offset = inputs.read_offset(offset, len(labels), self.n_outputs)
            offset = self.offset_scale * offset[..., self.offset_column]
        part = Part(self.targets.take(labels), self.n_classes, weights, offset)
        return part.objective(as_design(_read_features(X)[0], 1), self.fit_intercept)  # Dask has the threads


def _answer(recipe: Recipe, question: Callable, *chunk: Any) -> Any:
    return question(recipe.objective(*chunk))


class ChunkedProblem(Problem):
    """A problem on Dask collections.

    The base class sees two rows a class: its lightest, and one with the rest of its weight. From those
    follow the classes, their weights and the options, as they would from all the rows.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> None:
        _check_request(estimator, X, y)
        self.graph = Graph()
        classes, surveys = self._read_chunks(X, y, sample_weight, offset)
        design = _whole_design(surveys, estimator.n_jobs)
        totals, lightest = self.graph.total(
            partial(_weigh, len(classes)), _combine_weights, *self.chunks[1:3]
        )
        self.lightest = np.where(lightest < np.inf, lightest, 0)
        dtype = FLOAT32 if all(chunk.dtype == FLOAT32 for chunk in surveys) else FLOAT64
        rows = sparse.csr_array((2 * len(classes), design.n_columns), dtype=dtype)
        super().__init__(estimator, rows, np.tile(classes, 2), np.r_[self.lightest, totals - self.lightest])
        self.whole, self.feature_names = design, surveys[0].names
        if offset is not None:
            self.offset = np.zeros((rows.shape[0], self.n_outputs))

    def _read_chunks(self, X: Any, y: Any, weights: Any, offset: Any) -> tuple[np.ndarray, list[Survey]]:
        """Set `chunks` to the keys of X, labels, weights and offsets, cut alike and without empty chunks."""
        graph = self.graph
        features, targets = graph.blocks(X), graph.blocks(y)
        surveys, found, y_lengths = graph.compute(
            graph.map(_survey, features), graph.map(_classes, targets), graph.map(_length, targets)
        )
        features = [key for key, chunk in zip(features, surveys, strict=True) if chunk.n_rows]
        surveys = [chunk for chunk in surveys if chunk.n_rows]
        lengths = [chunk.n_rows for chunk in surveys]
        classes = _all_classes([own for own in found if own is not None])
        self.chunks = (
            features,
            graph.aligned(graph.map(partial(_class_numbers, classes), targets), y_lengths, lengths, "y"),
            graph.column(weights, lengths, "sample_weight"),
            graph.column(offset, lengths, "offset"),
        )
        return classes, surveys

    def objective(self, index: int) -> Objective:
        part, count, class_weights = self.part(index), len(self.classes), None
        if self.estimator.class_weight is not None and part.weights is not None:
            class_weights = part.weights[:count] / np.where(self.lightest, self.lightest, 1)
        recipe = Recipe(
            part.labels[:count], class_weights, part.n_classes, self.fit_intercept, self.n_outputs,
            index if self.n_parts > 1 else slice(None), self.scale,
        )  # fmt: skip

        def total(question: Callable, combine: Callable) -> Any:
            return self.graph.total(partial(_answer, recipe, question), combine, *self.chunks)

        summary = Part(part.labels, part.n_classes, part.weights, None).objective(self.design, True).loss
        return ChunkedObjective(total, self.whole, summary, self.fit_intercept)

    def non_finite_error(self) -> ValueError:
        column, size = self.graph.total(_largest_entry, _largest, self.chunks[0])
        row = np.zeros((1, self.X.shape[1]), self.X.dtype)
        row[0, column] = size
        return inputs.non_finite_error(row, self.feature_names)


def _all_classes(found: list[np.ndarray]) -> np.ndarray:
    if len({isinstance(classes[0], str) for classes in found}) > 1:
        raise ValueError("Unknown label type: y mixes text with other values.")
    return np.unique(np.concatenate(found)) if found else np.empty(0)


def _check_features(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D Dask array or DataFrame as X; it has {X.ndim} dimension(s).")


def _check_request(estimator: Any, X: Any, y: Any) -> None:
    _check_features(X)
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


def _predict_chunk(method: Callable, empty: np.ndarray, X: Any, offset: Any) -> np.ndarray:
    return method(_scipy_if_sparse(X), offset).astype(empty.dtype, copy=False) if _length(X) else empty


def _zero_row(X: Any) -> Any:
    if isinstance(X, da.Array):
        return np.zeros((1, X.shape[1]), X.dtype)
    numeric = {name: dtype for name, dtype in X.dtypes.items() if dtype.kind in "biuf"}
    return type(X._meta)(np.zeros((1, len(X.columns))), columns=X.columns).astype(numeric)


def predict_lazily(method: Callable, X: Any, offset: Any) -> da.Array:
    """An estimator's `method(X, offset)` as a Dask array, chunked like X. A later fit does not change it."""
    _check_features(X)
    graph, method, lengths = Graph(), deepcopy(method), _known_lengths(X)
    features = graph.blocks(X)
    if offset is not None:
        lengths = tuple(graph.lengths(X, features))
    trial_offset = None if offset is None else np.zeros((1, *(np.shape(offset)[1:])))
    empty = method(_zero_row(X), trial_offset)[:0]  # raises at once if the model does not suit X
    name, chunk = f"predict-{uuid4().hex}", partial(_predict_chunk, method, empty)
    for index, keys in enumerate(zip(features, graph.column(offset, lengths, "offset"), strict=True)):
        graph.tasks[(name, index, *[0] * (empty.ndim - 1))] = (chunk, *keys)
    return da.Array(graph.tasks, name, (lengths, *((size,) for size in empty.shape[1:])), meta=empty)


def _hits(predicted: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight of the rows that are right, and of all."""
    if not len(y):
        return np.zeros(2)
    weights = np.ones(len(y)) if weights is None else _read_weights(weights, len(y))
    if not weights.any():
        return np.zeros(2)
    return np.array([accuracy_score(y, predicted, normalize=False, sample_weight=weights), weights.sum()])


def _added(*terms: np.ndarray) -> np.ndarray:
    return np.sum(terms, axis=0)


def accuracy(predicted: da.Array, y: Any, sample_weight: Any) -> float:
    graph = Graph()
    keys = graph.blocks(predicted)
    lengths = graph.lengths(predicted, keys)
    truth, weights = graph.column(y, lengths, "y"), graph.column(sample_weight, lengths, "sample_weight")
    right, everything = graph.total(_hits, _added, keys, truth, weights)
    if not everything:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return float(right / everything)
