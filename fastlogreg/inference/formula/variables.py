"""How the columns of X move with each variable of a formula, through every term that holds it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastlogreg.inference.formula.encoding import Encoding
from fastlogreg.inference.formula.parsing import names_in
from fastlogreg.inference.terms import Levels, Slope

_STEP = 1e-6  # of a variable's spread, in a central difference
_JUMP = 1e-4  # of a column's size; a smooth column moves far less over such a step


class Variables:
    """`frame` has the rows that were fitted."""

    def __init__(self, encoding: Encoding, frame: pd.DataFrame) -> None:
        self.encoding, self.frame, self.terms = encoding, frame, encoding.terms

    def variables(self) -> Iterator[Slope | Levels]:
        self.encoding.require_repeatable()
        spec = self.encoding.spec
        uses = {
            term: [name for factor in term.factors for name in names_in(factor)[0]] for term in spec.terms
        }
        for name in self.frame:
            terms = [term for term in spec.terms if name in uses[term]]
            columns = (
                np.concatenate([spec.term_indices[term] for term in terms]) - self.encoding.has_intercept
            )
            factors = {factor for term in terms for factor in term.factors}
            own = [factor.expr for factor in factors if name in names_in(factor)[0]]
            states = [spec.encoder_state[expression][1] for expression in own]
            coded = [state["categories"] for state in states if "categories" in state]
            if (levels := _levels(self.frame[name], coded)) is not None:
                alone = {used for term in terms for used in uses[term]} & set(self.frame) == {name}
                yield Levels(columns, self._codings(name, levels, spec.subset(terms, ordering="none"), alone))
            elif coded or self.frame[name].dtype.kind in "mM":
                yield Slope(name, columns, None)
            elif own == [name] and len(factors) == 1:
                yield Slope(name, columns, np.ones((1, 1)))
            else:
                yield Slope(name, columns, self._rates(name, spec.subset(terms, ordering="none")))

    def _columns(self, spec: Any, frame: pd.DataFrame, name: str, values: Any) -> Any:
        changed = frame.copy(deep=False)
        changed[name] = values
        matrix = self.encoding.matrix(spec, changed).__wrapped__
        return (
            sparse.csr_array(matrix, dtype=np.float64)
            if sparse.issparse(matrix)
            else matrix.astype(np.float64)
        )

    def _codings(self, name: str, levels: list, spec: Any, alone: bool) -> Iterator[tuple[str, Any]]:
        """If the variable is `alone` in its terms, one row for each level says it all."""
        dtype = self.frame[name].dtype
        if alone:
            rows = self._columns(
                spec, pd.DataFrame(index=range(len(levels))), name, pd.Series(levels, dtype=dtype)
            )
        for place, level in enumerate(levels):
            if alone:
                coding = rows[[place]]
            else:
                coding = self._columns(
                    spec, self.frame, name, pd.Series([level], dtype=dtype).repeat(len(self.frame)).array
                )
            yield name if dtype.kind == "b" else f"{name}[T.{level}]", coding

    def _rates(self, name: str, spec: Any) -> Any:
        """Central differences that stay within the fitted range, as splines and logarithms need."""
        values = self.frame[name].to_numpy(np.float64)
        low, high = values.min(), values.max()
        steps = np.maximum(
            _STEP * np.minimum(values.std(), values if low > 0 else np.inf), 4 * np.spacing(abs(values))
        )
        above, below = np.minimum(values + steps, high), np.maximum(values - steps, low)
        if low == high:
            return None
        upper, lower = (self._columns(spec, self.frame, name, side) for side in (above, below))
        changes = upper - lower
        largest, sizes = (_dense(abs(matrix).max(axis=0)) for matrix in (changes, upper))
        if not (largest <= _JUMP * sizes).all() or ((largest == 0) & (sizes > 0)).any():
            return None
        return sparse.dia_array((1 / (above - below), 0), shape=(len(values),) * 2) @ changes


def _dense(vector: Any) -> np.ndarray:
    return np.ravel(vector.toarray() if sparse.issparse(vector) else vector)


def _levels(values: pd.Series, coded: list[list]) -> list | None:
    """A categorical variable's levels in order, or None. `coded` has those of the factors that use it."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = values.cat.categories.tolist()
    elif values.dtype.kind == "b":
        levels = [False, True]
    elif coded:
        levels = values.unique().tolist()
    else:
        return None
    declared = next((order for order in coded if set(order) >= set(levels)), None)
    if declared is not None:
        return [level for level in declared if level in set(levels)]
    return None if values.dtype.kind in "iufmM" else levels
