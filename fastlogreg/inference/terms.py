"""The model as its user sees it: terms that are tested whole, and variables that have an effect."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlogreg.inference.fitted import Fitted
from fastlogreg.inputs.expansion import Expansion


class Term(NamedTuple):
    name: str
    columns: np.ndarray  # of X
    factors: frozenset  # an interaction has several


class Slope(NamedTuple):
    """A numeric variable. `rates` has its columns' derivatives: a row for each row of X, or one for all."""

    name: str
    columns: np.ndarray
    rates: Any  # None if the model jumps as the variable moves


class Levels(NamedTuple):
    """A categorical variable. `codings` has each level's name and its columns' values, like `rates`."""

    columns: np.ndarray
    codings: Iterable[tuple[str, Any]]


def droppable(terms: list[Term]) -> list[Term]:
    """A term stays while an interaction contains it, since its test would depend on the coding."""
    interactions = [term.factors for term in terms if len(term.factors) > 1]
    return [term for term in terms if not any(term.factors < factors for factors in interactions)]


class Columns:
    """The terms and variables of a model without a formula: one for each column that it was given.

    The flag of a numeric column's gaps is a term of its own, with two levels.
    """

    def __init__(self, fitted: Fitted) -> None:
        self.names = fitted.names
        self.terms: list[Term] = []
        self.first_levels: dict[
            int, int
        ] = {}  # by categorical term: its first level's column, or -1 for none
        expansion = fitted.expansion or Expansion(range(len(self.names)))
        for label, start, width in zip(expansion.labels, expansion.starts, expansion.widths, strict=True):
            if label not in expansion.levels:
                self._add(self.names[start], start, 1)
                if width > 1:
                    self._add(self.names[start + 1], start + 1, 1, -1)
            elif width:
                name = label if isinstance(label, str) else f"x{label}"
                self._add(name, start, width, -1 if label in expansion.reference_levels else 0)

    def _add(self, name: str, start: int, width: int, first_level: int | None = None) -> None:
        if first_level is not None:
            self.first_levels[len(self.terms)] = first_level
        self.terms.append(Term(name, np.arange(start, start + width), frozenset([start])))

    def variables(self) -> Iterator[Slope | Levels]:
        for place, term in enumerate(self.terms):
            if place in self.first_levels:
                yield Levels(term.columns, self._codings(term.columns, self.first_levels[place]))
            else:
                yield Slope(term.name, term.columns, np.ones((1, 1)))

    def _codings(self, columns: np.ndarray, first: int) -> Iterator[tuple[str, np.ndarray]]:
        for level in range(first, len(columns)):
            yield self.names[columns[level]], (np.arange(len(columns)) == level)[None].astype(np.float64)
