"""Which folds each row of a chunk trains or tests. They are the folds that the same rows get in memory.

A chunk's membership has shape (rows, 2, folds): how often each fold lists the row for training and for test.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold, check_cv

from fastlogreg.dask.chunks import scipy_if_sparse
from fastlogreg.dask.lineage import trace
from fastlogreg.dask.problem import ChunkedProblem
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs.validation import in_memory, read_fold
from fastlogreg.runtime.memory import require_memory

TRAIN, TEST = 0, 1
_SPLITTER_BYTES = 64  # per row: the labels, and the arrays of positions that a splitter holds at once


def draw_folds(problem: ChunkedProblem, X: Any, metadata: dict[str, Any]) -> list:
    """The keys of the chunks' memberships. `metadata` is for the splitter."""
    graph, columns = problem.source.graph, problem.source.columns
    if not trace(X).shuffled:
        check_row_order(X, **metadata)
        return _deal(problem, columns[1], metadata)
    # The rows of a chunk come in another order in every round, so they are dealt in the order of a hash.
    if metadata or isinstance(problem.estimator.cv, Iterable | PredefinedSplit):
        raise ValueError(
            "Groups and listed splits need rows that keep their positions, and Dask orders the rows of a "
            "join, shuffle or sort anew each time. Persist the table, or write it to Parquet, first."
        )
    orders = graph.map(_order_by_content, *columns)
    return graph.map(_put_back, _deal(problem, graph.map(np.take, columns[1], orders), {}), orders)


def _order_by_content(X: Any, *columns: np.ndarray | None) -> np.ndarray:
    import pandas as pd  # only frames are shuffled, and Dask arrays need no pandas

    if sparse.issparse(X := scipy_if_sparse(X)):
        X = X @ np.random.default_rng(0).normal(size=(X.shape[1], 2))
    tables = (pd.DataFrame(values) for values in (X, *columns) if values is not None)
    return np.lexsort([pd.util.hash_pandas_object(table, index=False).to_numpy() for table in tables])


def _put_back(membership: np.ndarray, order: np.ndarray) -> np.ndarray:
    result = np.empty_like(membership)
    result[order] = membership
    return result


def _deal(problem: ChunkedProblem, labels: list, metadata: dict[str, Any]) -> list:
    graph, splitter = problem.source.graph, check_cv(problem.estimator.cv, problem.labels, classifier=True)
    if type(splitter) in (KFold, StratifiedKFold) and not splitter.shuffle:
        stratified = type(splitter) is StratifiedKFold
        strata = labels if stratified else [(np.zeros_like, key) for key in labels]
        found = graph.compute(graph.map(partial(_count, len(problem.classes) if stratified else 1), strata))[
            0
        ]
        counts = np.array([count for count, _ in found])
        if counts.sum(axis=0).min() >= splitter.n_splits:  # otherwise the splitter has something to say
            appearance = list(dict.fromkeys(label for _, seen in found for label in seen))
            ends, before = (
                _fold_ends(counts.sum(axis=0), appearance, splitter.n_splits),
                counts.cumsum(axis=0),
            )
            return [
                graph.add(partial(_consecutive, ends - skipped[:, None]), key)
                for key, skipped in zip(strata, before - counts, strict=True)
            ]
    return _by_splitter(problem, splitter, labels, metadata)


def _count(n_classes: int, labels: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The rows of each class, and the classes in the order in which they appear."""
    present, first = np.unique(labels, return_index=True)
    return np.bincount(labels, minlength=n_classes), present[first.argsort()].tolist()


def _fold_ends(counts: np.ndarray, appearance: list[int], n_folds: int) -> np.ndarray:
    """(classes, folds): how many rows of a class are tested by the folds up to each.

    scikit-learn lines the rows up by class, in the order of appearance, and gives fold i as many of a class
    as there are places i, i + n_folds, ... in that class's stretch of the line.
    """
    edges = np.cumsum([0, *counts[appearance]])
    places_before = -((np.arange(n_folds) - edges[:, None]) // n_folds)
    return np.diff(places_before, axis=0).cumsum(axis=1)[np.argsort(appearance)]


def _consecutive(ends: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The membership if each class's rows go to the folds in runs, which end where `ends` says."""
    folds = np.empty(len(labels), np.intp)
    for label, class_ends in enumerate(ends):
        rows = np.flatnonzero(labels == label)
        folds[rows] = class_ends.searchsorted(np.arange(len(rows)), "right")
    tested = folds == np.arange(ends.shape[1])[:, None]
    return np.stack([~tested, tested]).view(np.uint8).transpose(2, 0, 1)


def _by_splitter(problem: ChunkedProblem, splitter: Any, labels: list, metadata: dict[str, Any]) -> list:
    """Any other splitter runs here, on the labels alone."""
    graph, n_rows = problem.source.graph, problem.source.whole.n_rows
    cause = f"{type(splitter).__name__} draws its folds from all the labels at once. A count as cv does not."
    require_memory(_SPLITTER_BYTES * n_rows, cause)
    y = np.concatenate(graph.compute(graph.map(np.asarray, labels))[0])
    metadata = {name: in_memory(None, values, None, None)[1] for name, values in metadata.items()}
    nothing = np.broadcast_to(0.0, (n_rows, problem.source.whole.n_columns))
    require_memory((_SPLITTER_BYTES + 6 * splitter.get_n_splits(nothing, y, **metadata)) * n_rows, cause)
    splits = [
        [_times_listed(rows, n_rows) for rows in pair] for pair in splitter.split(nothing, y, **metadata)
    ]
    if not splits:
        raise ValueError("cv gave no splits. A generator of splits can be used only once.")
    pieces = np.split(np.array(splits).T, np.cumsum(problem.source.lengths)[:-1])
    return [graph.blocks(piece)[0] for piece in pieces]


def _times_listed(rows: Any, n_rows: int) -> np.ndarray:
    counts = np.bincount(read_fold(rows, n_rows), minlength=n_rows)
    return counts.astype(np.min_scalar_type(counts.max()))
