"""The model as its user sees it: terms that are tested whole, and variables that have an effect."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlogreg.inference.fitted import Fitted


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
    """The terms and variables of a model without a formula: one for each column that it was given."""

    def __init__(self, fitted: Fitted) -> None:
        self.terms = [Term(name, np.array([j]), frozenset([j])) for j, name in enumerate(fitted.names)]

    def variables(self) -> Iterator[Slope | Levels]:
        for term in self.terms:
            yield Slope(term.name, term.columns, np.ones((1, 1)))
