"""Average marginal effects, with errors by the delta method.

With shares a_i of the total weight, a level's effect is the change in  sum_i a_i P(z_i)  when every row moves
to it from the first level. A slope is  sum_i a_i P'(z_i) d_i,  where d_i is the rate at which the variable
moves the margins z_i. Its gradient in the coefficients has a part from d_i and a part, P''(z_i) d_i x_i, from
z_i.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastlogreg.inference.estimates import Estimates, explain_gaps
from fastlogreg.inference.fitted import Fitted
from fastlogreg.inference.link import Link
from fastlogreg.inference.reduction import over_rows
from fastlogreg.inference.terms import Levels, Slope
from fastlogreg.inputs.caller import warn
from fastlogreg.likelihood.rows import products, transposed_product

_NUDGE = 3e-5  # of the margins, in the central difference that gives P''
_PRECISION = 1e-7  # of rates that differ by row, which come from central differences too


class Effect(NamedTuple):
    value: float
    gradient: np.ndarray  # in each equation's coefficients of (X, 1)
    slack: np.ndarray  # the most error in that gradient's part from d_i


class _Averages:
    """The effects on one class's probability. These rows' share of them, if all the rows weigh `total`."""

    def __init__(self, fitted: Fitted, link: Link, coef: np.ndarray, position: int, total: float) -> None:
        self.design, self.link, self.position = fitted.objective.design, link, position
        self.shares, self.coef = fitted.weights / total, link.by_equation(coef[:, None])[:, 0]
        self.margins = link.margins(self.design, coef, fitted.objective.offset)

    def _weighted(self, margins: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities, slopes = self.link.probability(margins, self.position)
        return self.shares @ probabilities, self.shares[:, None] * slopes

    def _summed(self, values: np.ndarray) -> np.ndarray:
        return np.array([transposed_product(self.design, column) for column in values.T])

    @cached_property
    def _slopes(self) -> np.ndarray:
        return self._weighted(self.margins)[1]

    @cached_property
    def _total_slopes(self) -> np.ndarray:
        return self._slopes.sum(axis=0, keepdims=True)

    def _bend(self, rates: np.ndarray) -> np.ndarray:
        """The gradient's part from z_i, for margins that move at these rates."""
        steps = _NUDGE / np.abs(rates).max(axis=1, keepdims=True).clip(1e-300)
        above, below = (self._weighted(self.margins + sign * steps * rates)[1] for sign in (1, -1))
        return self._summed((above - below) / (2 * steps))

    @cached_property
    def _unit_bends(self) -> np.ndarray:
        """`_bend` is linear, so these serve every variable whose rates are the same in all rows."""
        return np.array([self._bend(unit[None]) for unit in np.eye(self.link.n_equations)])

    def slope(self, variable: Slope) -> Effect:
        rates = variable.rates @ self.coef[:, variable.columns].T
        if len(rates) == 1:
            slopes, gradient = self._total_slopes, np.tensordot(rates[0], self._unit_bends, 1)
        else:
            slopes, gradient = self._slopes, self._bend(rates)
        gradient[:, variable.columns] += (variable.rates.T @ slopes).T
        slack = np.zeros(gradient.shape)
        slack[:, variable.columns] = _PRECISION * (len(rates) > 1) * (abs(variable.rates).T @ abs(slopes)).T
        return Effect(float((slopes * rates).sum()), gradient, slack)

    def changes(self, variable: Levels) -> Iterator[tuple[str, Effect]]:
        columns, own = variable.columns, np.zeros(self.coef.shape)
        own[:, columns] = self.coef[:, columns]
        rest, first = self.margins - products(self.design, own), None
        for name, coding in variable.codings:
            mean, slopes = self._weighted(rest + coding @ self.coef[:, columns].T)
            gradient = self._summed(slopes)
            gradient[:, columns] = (coding.T @ (gradient[None, :, -1] if coding.shape[0] == 1 else slopes)).T
            if first is None:
                first = mean, gradient
            else:
                yield name, Effect(mean - first[0], gradient - first[1], 0 * own)


@over_rows(lambda one, other: (one[0], *map(np.add, one[1:], other[1:])))
def _effect_sums(fitted: Fitted, link: Link, coef: np.ndarray, model: Any, total: float) -> tuple:
    """The labels, and these rows' terms in each field of the effects."""
    labels, found = [], []
    for position in link.reported:
        averages = _Averages(fitted, link, coef, position, total)
        for name, kind, effect in _effects(averages, model.variables()):
            labels.append((position, name, kind))
            found.append(effect)
    shape = len(found), link.spread.shape[0]
    gradients = np.reshape([effect.gradient for effect in found], shape)
    slack = np.reshape([effect.slack for effect in found], shape)
    return labels, np.array([effect.value for effect in found]), gradients, slack


def marginal_effects(
    fitted: Fitted, link: Link, estimates: Estimates, model: Any
) -> tuple[list[tuple[int, str, str]], np.ndarray, np.ndarray]:
    """Each effect's class, name and kind; its value; and its error. `model` gives the variables."""
    total = fitted.objective.loss.class_totals().sum()
    labels, effects, gradients, slack = _effect_sums(fitted, link, estimates.coef, model, total)
    gradients, slack = gradients @ link.spread, slack @ abs(link.spread) @ abs(estimates.flat)
    errors, arbitrary = estimates.errors(gradients.__matmul__, slack)
    explain_gaps(errors, arbitrary, "effects")
    if jumping := list(dict.fromkeys(labels[row][1] for row in np.flatnonzero(np.isnan(effects)))):
        warn(
            f"No slope for {', '.join(jumping)}: the model jumps as it moves. "
            "Put its groups in a column of their own, to get the changes between them."
        )
    return labels, np.where(arbitrary, np.nan, effects), np.where(np.isnan(effects), np.nan, errors)


def _effects(averages: _Averages, variables: Iterable[Slope | Levels]) -> Iterator[tuple[str, str, Effect]]:
    for variable in variables:
        if isinstance(variable, Levels):
            yield from ((name, "change", effect) for name, effect in averages.changes(variable))
        elif variable.rates is None:
            yield variable.name, "slope", Effect(np.nan, 0 * averages.coef, 0 * averages.coef)
        else:
            yield variable.name, "slope", averages.slope(variable)
