"""The columns of X that a formula makes from a table, for the fitted rows and for new ones alike."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from math import prod
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import DataMismatchWarning
from scipy import sparse

from fastlogreg.inference.formula.parsing import names_in, value_errors
from fastlogreg.inference.formula.table import Table, plain_column
from fastlogreg.inference.predictions import NewRows
from fastlogreg.inference.terms import Term
from fastlogreg.inputs.validation import read_offset
from fastlogreg.runtime.memory import require_memory

_WIDEST_DENSE = 100  # columns that levels make, beyond which X is sparse


class Encoding:
    """It holds the formula's state, such as levels and knots, but no rows."""

    spec: Any
    names: list[str]
    terms: list[Term]

    def __init__(self, terms: Any, frame: pd.DataFrame, context: Mapping, offset: Any) -> None:
        """`frame` has the variables as plain columns, and `offset` is as `logit` got it."""
        self.has_intercept = any(term == "1" for term in terms)
        self.has_offset, self.offset_column = offset is not None, offset if isinstance(offset, str) else None
        # Modules do not pickle, so they are held by name.
        self.modules = {
            name: value.__name__ for name, value in context.items() if isinstance(value, ModuleType)
        }
        self.context = {name: value for name, value in context.items() if name not in self.modules}
        factors = [factor for term in terms for factor in term.factors]
        coded = {name for factor in factors if factor.expr.startswith("C(") for name in names_in(factor)[0]}
        # Powers and products of whole numbers would overflow in silence.
        coded -= {
            name for factor in factors if not factor.expr.startswith("C(") for name in names_in(factor)[0]
        }
        self.dtypes = {
            name: np.dtype(float) if dtype.kind in "iu" and name not in coded else dtype
            for name, dtype in frame.dtypes.items()
        }
        width = _count_levels(terms, frame)
        require_memory(80 * width**2, f"The formula's levels make about {width:,} columns.")
        output = "sparse" if width > _WIDEST_DENSE else "numpy"
        self.spec = ModelSpec(formula=terms, output=output, na_action="ignore")
        self.unrepeatable = False

    def fit(self, frame: pd.DataFrame) -> Any:
        """Learn the state from the fitted rows, and return their X."""
        matrix = self.matrix(self.spec, frame)
        self.spec = matrix.model_spec
        for expression, (_, state) in self.spec.encoder_state.items():
            _check_levels(expression, state.get("categories"))
        self.names, self.terms = list(self.spec.column_names[self.has_intercept :]), []
        for term, columns in self.spec.term_indices.items():
            if term != "1":
                factors = frozenset(factor.expr for factor in term.factors)
                self.terms.append(Term(str(term), np.array(columns, np.intp) - self.has_intercept, factors))
        X = self._checked(matrix.__wrapped__)
        self.unrepeatable = not self._repeats(frame, X)
        return X

    def matrix(self, spec: Any, frame: pd.DataFrame) -> Any:
        context = self.context | {alias: import_module(name) for alias, name in self.modules.items()}
        changed = {
            name: dtype for name, dtype in self.dtypes.items() if name in frame and frame[name].dtype != dtype
        }
        with value_errors(), warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            try:
                materializer = spec.get_materializer(frame.astype(changed), context)
                matrix = materializer.get_model_matrix(spec)
            except DataMismatchWarning as mismatch:
                raise ValueError(str(mismatch).partition(". They are being")[0] + ".") from None
        for expression, factor in materializer.factor_cache.items():  # a gap would count as the first level
            if factor.metadata.kind.value == "categorical" and np.any(pd.isna(factor.values.__wrapped__)):
                raise ValueError(f"{expression} gives some rows no level. Drop them, or change the term.")
        return matrix

    def _checked(self, matrix: Any) -> Any:
        """Without the intercept. A model with no other column gets one of zeros, which estimators need."""
        if not self.names:
            return np.zeros((matrix.shape[0], 1))
        X = matrix[:, int(self.has_intercept) :]
        X = (
            sparse.csr_array(X, dtype=np.float64)
            if sparse.issparse(X)
            else np.ascontiguousarray(X, np.float64)
        )
        with np.errstate(all="ignore"):
            broken = np.flatnonzero(~np.isfinite(X.sum(axis=0)))
        if len(broken):
            raise ValueError(
                f"{self.names[broken[0]]} is NaN or infinite in some rows. Drop them, or change the term."
            )
        return X

    def _repeats(self, frame: pd.DataFrame, X: Any) -> bool:
        """Whether a few rows get the same columns by themselves as they did among the rest."""
        if all(factor.eval_method.value != "python" for factor in self.spec.factors):
            return True
        spread = np.linspace(0, len(frame) - 1, min(len(frame) // 2 + 1, 50)).astype(np.intp)
        for rows in spread, spread[:1]:
            try:
                alone = self._checked(
                    self.matrix(self.spec, frame.iloc[rows].reset_index(drop=True)).__wrapped__
                )
            except ValueError:
                return False
            if abs(alone - X[rows]).max() > 1e-9 * abs(alone).max():
                return False
        return True

    def require_repeatable(self) -> None:
        if self.unrepeatable:
            raise ValueError(
                "A term of the formula depends on the other rows, as x - x.mean() does, so no rows can be "
                "transformed as the fitted ones were. Use center, scale or poly, or make a column of it."
            )

    def __call__(self, rows: Any, offset: Any) -> NewRows:
        """Read new rows. `offset` may name a column."""
        self.require_repeatable()
        table, offset = Table(rows), self.offset_column if offset is None else offset
        frame = table.select(self.dtypes)
        complete = frame.notna().all(axis=1).to_numpy()
        if offset is not None:
            values = (
                table.column(offset).astype(float) if isinstance(offset, str) else np.asarray(offset, float)
            )
            values = np.full(table.n_rows, values) if values.ndim == 0 else np.asarray(values)
            if len(values) != table.n_rows:
                raise ValueError(f"offset has {len(values)} values for {table.n_rows} rows.")
            complete = complete & ~np.isnan(values).any(axis=tuple(range(1, values.ndim)))
        elif self.has_offset:
            raise ValueError(
                "The model has an offset, so it needs offset= to predict. Pass 0 to leave it out."
            )
        if not complete.any():
            return NewRows(None, None, complete)
        frame = frame[complete].reset_index(drop=True)
        frame = pd.DataFrame({name: self._as_fitted(name, frame[name]) for name in frame}, frame.index)
        X = self._checked(self.matrix(self.spec, frame).__wrapped__)
        offset = None if offset is None else read_offset(values[complete], X.shape[0], self.n_offsets)
        return NewRows(X, offset, complete)

    n_offsets = 1  # per row

    def _as_fitted(self, name: str, values: pd.Series) -> pd.Series:
        dtype = self.dtypes[name]
        if isinstance(dtype, pd.CategoricalDtype):
            codes = dtype.categories.get_indexer(values.astype(object))
            if (codes < 0).any():
                raise ValueError(
                    f"Column {name!r} has the level {values[codes < 0].tolist()[0]!r}, which no fitted row "
                    f"had. Its levels are {dtype.categories.tolist()[:30]}."
                )
            return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
        values = plain_column(
            values.astype(object) if isinstance(values.dtype, pd.CategoricalDtype) else values
        )
        if dtype.kind in "biuf" and (
            values.dtype.kind not in "biuf" or (values.astype(dtype) != values).any()
        ):
            raise ValueError(f"Column {name!r} was fitted as {dtype}, and its new values are not.")
        return values


def _count_levels(terms: Any, frame: pd.DataFrame) -> int:
    """About how many columns the categorical terms make."""

    def count(factor: Any) -> int:
        if factor.eval_method.value == "lookup":
            values = frame[factor.expr]
            if values.dtype.kind in "mM":
                raise ValueError(f"Column {factor.expr!r} holds dates or durations. Convert it to a number.")
            return len(values.cat.categories) if isinstance(values.dtype, pd.CategoricalDtype) else 1
        coded = [name for name in frame if factor.expr.startswith((f"C({name})", f"C({name},"))]
        return int(frame[coded[0]].nunique()) if coded else 1

    counts = [prod(map(count, term.factors)) for term in terms]
    return sum(count for count in counts if count > 1)


def _check_levels(expression: str, levels: list | None) -> None:
    """formulaic would leave these levels out in silence."""
    if levels is None:
        return
    if hidden := [level for level in levels if isinstance(level, str) and level.startswith("__")]:
        raise ValueError(f"{expression} has the level {hidden[0]!r}. Rename it without the leading __.")
    if len(set(map(str, levels))) < len(levels):
        raise ValueError(f"{expression} has levels that read the same, such as 1 and '1'. Give it one type.")
    if len(levels) < 2:
        raise ValueError(f"{expression} has only the level {levels[0]!r} in the complete rows. Drop it.")
