"""What one round learns of X: its size, its centre and, for a table, its levels and fill values."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastlogreg.dask.chunks import read_weights, scipy_if_sparse
from fastlogreg.dask.graph import block_length
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.inputs.expansion import Expansion, Label
from fastlogreg.inputs.features import (
    Features,
    penalised_columns,
    read_fitted_features,
    read_training_features,
)
from fastlogreg.inputs.frames import Frame, as_frame
from fastlogreg.inputs.tables import learn_table
from fastlogreg.matrix import ChunkedDesign, Table, as_design


class Levels(NamedTuple):
    """A categorical column of a chunk."""

    values: np.ndarray
    weighed: np.ndarray  # whether each has any weight
    declared: Any  # the categories of a pandas categorical, or None


class Gaps(NamedTuple):
    """A numeric column of a chunk, under missing="indicator"."""

    mean: float
    weight: float  # of the rows that have a value
    found: bool


class Survey(NamedTuple):
    """A chunk of X. `centre` has a value for each input column, and a sparse chunk has none."""

    n_rows: int
    n_entries: int = 0
    n_columns: int = 0
    dtype: Any = None
    names: list[str] | None = None
    centre: np.ndarray | None = None
    levels: dict[Label, Levels] | None = None
    gaps: dict[Label, Gaps] | None = None


def may_expand(estimator: Any, X: Any) -> bool:
    """Whether a fit may find levels or fill values."""
    chosen = estimator.categorical_features
    return estimator.missing == "indicator" or (
        _holds_objects(X) if isinstance(chosen, str) else chosen is not None and len(chosen) > 0
    )


def _holds_objects(X: Any) -> bool:
    return any(dtype.kind not in "biuf" for dtype in (X.dtypes if hasattr(X, "dtypes") else [X.dtype]))


def survey_new(categorical: Any, missing: str, X: Any, weights: np.ndarray | None) -> Survey:
    """A chunk of training data. It is read as if penalised, so that every level has a column.

    Gaps pass here wherever there is text, since another chunk may show that their column is categorical.
    """
    if not block_length(X):
        return Survey(0)
    X = scipy_if_sparse(X)
    missing = "indicator" if _holds_objects(X) else missing
    weights = np.ones(block_length(X)) if weights is None else np.abs(read_weights(weights, block_length(X)))
    estimator = LogisticRegression(categorical_features=categorical, missing=missing)
    features = read_training_features(X, estimator, weights if weights.any() else None, True)
    if (expansion := features.expansion) is None:
        return _measure(features)
    matrix, levels, gaps = features.matrix, {}, {}
    fields = iter(getattr(matrix, "codes", ()))
    columns = zip(expansion.labels, expansion.starts, _frame(X).series(), strict=True)
    for label, start, series in columns:
        if (values := expansion.levels.get(label)) is not None:
            if type(matrix) is Table:
                totals = np.bincount(next(fields), weights, len(values))
            else:
                totals = weights @ matrix[:, start : start + len(values)]
            levels[label] = Levels(values, totals > 0, getattr(series, "categories", None))
        elif label in expansion.fill_values:
            flagged = label in expansion.flagged_columns
            lost = np.sum(weights @ _column(matrix, start + 1)) if flagged else 0.0
            gaps[label] = Gaps(expansion.fill_values[label], max(weights.sum() - lost, 0.0), flagged)
    return _measure(features)._replace(levels=levels, gaps=gaps)


def survey_fitted(estimator: Any, X: Any, weights: np.ndarray | None) -> Survey:
    """A chunk that is read as the fitted estimator reads it."""
    return _measure(read_fitted_features(scipy_if_sparse(X), estimator)) if block_length(X) else Survey(0)


def _frame(X: Any) -> Frame:
    frame = as_frame(X, True)
    assert frame is not None  # it has been read as a table already
    return frame


def _column(matrix: Any, column: int) -> Any:
    return matrix[:, [column]] if sparse.issparse(matrix) else matrix[:, column]


def _measure(features: Features) -> Survey:
    matrix, expansion, centre = features.matrix, features.expansion, None
    design = as_design(matrix, 1)
    if not sparse.issparse(matrix):
        centre = np.array(design.typical_row())  # type: ignore[attr-defined]
        if expansion:
            centre = np.append(centre, 0)[expansion.starts] * ~expansion.categorical
    return Survey(design.n_rows, design.n_entries, len(features.labels), matrix.dtype, features.names, centre)


def check_alike(surveys: list[Survey]) -> None:
    if not surveys:
        raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")
    if any((chunk.n_columns, chunk.names) != (surveys[0].n_columns, surveys[0].names) for chunk in surveys):
        raise ValueError("The chunks of X do not all have the same columns in the same order.")


def categorical_mask(surveys: list[Survey]) -> tuple[np.ndarray, bool]:
    """The columns that have levels in any chunk, and whether the chunks agree.

    They may not: text is read as numbers in a chunk where all of it looks like numbers.
    """
    found = [frozenset(chunk.levels or ()) for chunk in surveys]
    anywhere, labels = frozenset().union(*found), surveys[0].names or range(surveys[0].n_columns)
    return np.array([label in anywhere for label in labels]), len(set(found)) == 1


def whole_expansion(surveys: list[Survey], estimator: Any, penalised: bool) -> Expansion | None:
    """That which all the rows would give, learnt from a stand-in table.

    Its first half has weight, and holds the means and the levels that have any. Its second half has none, and
    holds the gaps and every level.
    """
    fill_gaps = estimator.missing == "indicator"
    if not (surveys[0].levels or fill_gaps):
        return None
    labels, (mask, _) = surveys[0].names or range(surveys[0].n_columns), categorical_mask(surveys)
    levels = {
        label: _distinct_levels([(chunk.levels or {})[label] for chunk in surveys])
        for label in surveys[0].levels or ()
    }
    half, series = max((len(every) for _, every, _ in levels.values()), default=1), []
    for label in labels:
        if label in levels:
            series.append(_stand_in_levels(*levels[label], half))
        elif fill_gaps:
            series.append(_stand_in_numbers([(chunk.gaps or {})[label] for chunk in surveys]).repeat(half))
        else:
            series.append(np.broadcast_to(0.0, 2 * half))
    return learn_table(
        Frame(surveys[0].names, 2 * half, series),
        mask,
        penalised_columns(estimator, labels, penalised),
        bool(estimator.fit_intercept),
        fill_gaps,
        np.repeat([1.0, 0.0], half),
    )[0]


def _distinct_levels(chunks: list[Levels]) -> tuple[np.ndarray, np.ndarray, list | None]:
    """The levels that have weight, all the levels, and their declared order if every chunk has one."""
    found = np.concatenate([chunk.values for chunk in chunks])
    weighed = found[np.concatenate([chunk.weighed for chunk in chunks])]
    some, every = (np.fromiter(dict.fromkeys(values.tolist()), found.dtype) for values in (weighed, found))
    declared = None
    if all(chunk.declared is not None for chunk in chunks):
        declared = list(dict.fromkeys(level for chunk in chunks for level in chunk.declared))
    return some if len(some) else every, every, declared


def _stand_in_levels(weighed: np.ndarray, every: np.ndarray, declared: list | None, half: int) -> Any:
    values = np.concatenate([np.resize(weighed, half), np.resize(every, half)])
    if declared is None:
        return values
    import pandas as pd  # Dask arrays need no pandas

    return pd.Categorical(values, declared)


def _stand_in_numbers(chunks: list[Gaps]) -> np.ndarray:
    means, weights, found = np.transpose(chunks)
    mean = weights / (weights.sum() or 1) @ means
    return np.array([mean, np.nan if found.any() else mean])


def whole_design(surveys: list[Survey], expansion: Expansion | None, n_jobs: int | None) -> ChunkedDesign:
    centres, centre = [chunk.centre for chunk in surveys], np.zeros(surveys[0].n_columns)
    if all(own is not None for own in centres):
        with np.errstate(all="ignore"):
            centre = np.median(np.array(centres), axis=0)
    if expansion:
        by_column, centre = centre, np.zeros(expansion.layout[-1])
        centre[expansion.starts[~expansion.categorical]] = by_column[~expansion.categorical]
    n_rows, n_entries = sum(chunk.n_rows for chunk in surveys), sum(chunk.n_entries for chunk in surveys)
    return ChunkedDesign(n_rows, n_entries, len(surveys), centre, n_jobs)
