"""From a formula and a table to an estimator and its summary."""

import warnings
from collections.abc import Mapping
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fastlogreg.estimators.firth import FirthLogisticRegression
from fastlogreg.estimators.fractional import FractionalLogisticRegression
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.ordinal import OrdinalLogisticRegression
from fastlogreg.inference.formula.encoding import Encoding
from fastlogreg.inference.formula.parsing import evaluate_outcome, parse, refuse_sums_of_flags, resolve
from fastlogreg.inference.formula.table import Table, plain_column
from fastlogreg.inference.formula.variables import Variables
from fastlogreg.inference.report import Summary
from fastlogreg.inference.summarise import summary
from fastlogreg.inference.weighting import FREQUENCY
from fastlogreg.inputs.containers import is_dask


class _Outcome(NamedTuple):
    estimator: Any
    y: Any
    weights: Any
    rows: Any = slice(None)  # of the table, for each entry of y


def summarise_formula(
    formula: str, data: Any, scope: Mapping, by_row: dict[str, Any], firth: bool, options: dict[str, Any]
) -> Summary:
    signature(summary).bind(None, None, None, **options)  # an unknown option fails before any work
    table = Table(data)
    named = [value for value in by_row.values() if isinstance(value, str)]
    left, terms = parse(formula, [name for name in table.names if name not in named])
    factors = [factor for term in terms for factor in term.factors]
    (inputs, context), (outputs, left_context) = (
        resolve(side, table.names, table.n_rows, scope) for side in (factors, [left])
    )
    given = {name: _by_row(name, value, table) for name, value in by_row.items() if value is not None}
    frame, complete, note = _complete_rows(table.select(dict.fromkeys(outputs + inputs)), given)
    given = {name: _plain(values[complete]) for name, values in given.items()}
    refuse_sums_of_flags([left, *factors], frame)
    y, frame = evaluate_outcome(left, frame, left_context), frame[inputs]
    encoding = Encoding(terms, frame, context, by_row["offset"])
    if not (encoding.has_intercept or factors):
        raise ValueError("The formula has no terms and no intercept.")
    outcome = _read_outcome(y, given, firth, options)
    if not encoding.has_intercept:
        if isinstance(outcome.estimator, OrdinalLogisticRegression):
            raise ValueError(
                "An ordinal model's thresholds are its intercepts, so the formula cannot drop them."
            )
        outcome.estimator.set_params(fit_intercept=False)
    X = encoding.fit(frame)[outcome.rows]
    offset, cluster = (given[name][outcome.rows] if name in given else None for name in ("offset", "cluster"))
    result = _fit_and_summarise(outcome, X, encoding.names, offset, cluster=cluster, **options)
    if "trials" in given and not firth:
        result.title = "Binomial logistic regression: odds of success"
    result.title, result.n_rows = result.title.replace(":", f" of {left.expr}:", 1), len(frame)
    result.notes += note
    if result._analysis:
        encoding.n_offsets, result._read_rows = result._analysis.fitted.objective.n_outputs, encoding
        kept, rows = result._analysis.fitted.kept, np.arange(len(frame))[outcome.rows]
        weighed = frame.iloc[rows if kept is None else rows[kept]].reset_index(drop=True)
        result._analysis.model, result._analysis.index = Variables(encoding, weighed), table.index[complete]
    return result


def _by_row(name: str, value: Any, table: Table) -> pd.DataFrame:
    """An option's values by position. Only a multinomial model's offset has several columns."""
    if isinstance(value, str):
        return table.column(value).to_frame()
    value = value.compute() if is_dask(value) else value
    if (
        isinstance(value, pd.Series)
        and isinstance(table.data, pd.DataFrame)
        and not value.index.equals(table.index)
    ):
        raise ValueError(
            f"{name} has another index than the table. Name a column, or pass an array in its order."
        )
    values = np.full(table.n_rows, value) if np.ndim(value) == 0 else value
    if len(values) != table.n_rows:
        raise ValueError(f"{name} has {len(values):,} values, but the table has {table.n_rows:,} rows.")
    return pd.DataFrame(values if isinstance(values, list | np.ndarray) else np.asarray(values))


def _plain(values: pd.DataFrame) -> np.ndarray:
    return plain_column(values.iloc[:, 0]).to_numpy() if values.shape[1] == 1 else values.to_numpy()


def _complete_rows(
    frame: pd.DataFrame, given: dict[str, pd.DataFrame]
) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """Those rows as plain columns, a mask of them, and any note of the others."""
    gaps = [(name, values.isna().to_numpy()) for name, values in frame.items()]
    gaps += [(name, values.isna().any(axis=1).to_numpy()) for name, values in given.items()]
    complete = ~np.any([missing for _, missing in gaps], axis=0)
    counts = ", ".join(f"{name} ({missing.sum():,})" for name, missing in gaps if missing.any())
    if not complete.any():
        raise ValueError(
            f"No row is complete. Missing values: {counts}." if counts else "The table has no rows."
        )
    note = [f"Dropped {(~complete).sum():,} of {len(complete):,} rows for missing values in: {counts}."]
    frame = frame[complete].reset_index(drop=True)
    plain = pd.DataFrame(
        {name: plain_column(values) for name, values in frame.items()}, frame.index, copy=False
    )
    return plain, complete, note * bool(counts)


def _read_outcome(
    y: pd.Series, given: dict[str, np.ndarray], firth: bool, options: dict[str, Any]
) -> _Outcome:
    weights = given.get("sample_weight")
    if "trials" in given:
        return _read_counts(y, given["trials"], weights, firth, options)
    categorical = isinstance(y.dtype, pd.CategoricalDtype)
    if categorical and y.cat.categories.inferred_type in ("interval", "mixed", "mixed-integer"):
        y = y.cat.rename_categories(str)  # classifiers take only numbers or text
    if firth:
        return _Outcome(FirthLogisticRegression(), y, weights)
    if y.dtype.kind == "f" and (y % 1).any():
        if not y.between(0, 1).all():
            raise ValueError(
                f"The outcome has fractions, so it must be a share between 0 and 1, but it runs from "
                f"{y.min():g} to {y.max():g}. Rescale it, or make it categorical."
            )
        return _Outcome(FractionalLogisticRegression(alpha=0), y, weights)
    ordinal = categorical and y.cat.ordered and len(y.cat.categories) > 2
    return _Outcome((OrdinalLogisticRegression if ordinal else LogisticRegression)(alpha=0), y, weights)


def _read_counts(
    y: pd.Series, trials: np.ndarray, weights: Any, firth: bool, options: dict[str, Any]
) -> _Outcome:
    """Successes out of trials. This sets the meaning of the weights in `options`."""
    successes = y.to_numpy()
    if any(values.dtype.kind not in "biuf" or (values % 1).any() for values in (successes, trials)):
        raise ValueError(
            "With trials=, the outcome must count the successes, and both must be whole numbers."
        )
    successes, trials = successes.astype(np.float64), trials.astype(np.float64)
    if not ((successes >= 0) & (successes <= trials)).all():
        raise ValueError("With trials=, every row's successes must lie between 0 and its trials.")
    if options.get("weights") is None:
        if weights is not None:
            raise ValueError('With both trials and sample_weight, pass weights="frequency" or "sampling".')
        options["weights"] = FREQUENCY
    weights = 1.0 if weights is None else weights
    if not firth:
        return _Outcome(FractionalLogisticRegression(alpha=0), successes / trials.clip(1), weights * trials)
    labels = np.repeat(["failure", "success"], len(trials))
    counts = np.concatenate([weights * (trials - successes), weights * successes])
    return _Outcome(FirthLogisticRegression(), labels, counts, np.tile(np.arange(len(trials)), 2))


def _fit_and_summarise(outcome: _Outcome, X: Any, names: list[str], offset: Any, **options: Any) -> Summary:
    estimator, y, weights, _ = outcome
    if sparse.issparse(X):
        estimator.fit(X, y, weights, offset).feature_names_in_ = np.array(names, dtype=object)
    else:
        estimator.fit(X := pd.DataFrame(X, columns=names or ["zero"], copy=False), y, weights, offset)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        result = summary(estimator, X, y, weights, offset=offset, **options)
    return result if names else _without_features(result)


def _without_features(result: Summary) -> Summary:
    """Take out the column of zeros that stood in for an intercept-only model's X."""
    result._places = rows = np.flatnonzero(result.columns < 0)
    result.names = [result.names[row] for row in rows]
    result.outcomes = result.outcomes and [result.outcomes[row] for row in rows]
    result.columns, result.undetermined = result.columns[rows], result.undetermined[rows]
    result.table = {name: values[rows] for name, values in result.table.items()}
    if result.limits is not None and result.covariance is not None:
        result.limits, result.covariance = result.limits[rows], result.covariance[np.ix_(rows, rows)]
    result.collinear, result.notes = [], [note for note in result.notes if not note.startswith("Collinear")]
    return result
