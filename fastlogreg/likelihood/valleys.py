"""A search for the lowest valley of Firth's objective, from many starts at once.

By the Cauchy-Binet formula, det(H) is a sum over the sets of as many rows as there are coefficients. Each
valley belongs to a set whose term is dominant there, which is to say whose rows have high leverage. So a
start is a random choice of leverages h. With h held, the objective is at most a constant plus the convex

    sum_i (w_i + h_i) log(1 + exp(z_i)) - (w_i y_i + h_i / 2) z_i,

and equal to it where h are the true leverages. Newton steps on that bound alternate with updates of h.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fastlogreg.likelihood.rows import products, squared_norms
from fastlogreg.objective import Objective

_FEWEST_STARTS, _MOST_STARTS = 16, 128
_MOST_WORK = 2**21  # starts * rows * coefficients ** 2
_MOST_MARGINS = 2**14  # starts * rows
_NOISE, _MOST_FAVOUR = 4.0, 12.0  # in the logarithms of the curvatures that give a start its leverages
_HELD_STEPS, _FREE_STEPS = 4, 16
_STEP_SIZES = 4.0 ** -np.arange(5)
_LOOSE_MARGIN = 2.0  # a variance; with smaller ones, the loss curves more than the penalty
_SAME_MARGIN = 0.1  # once all the starts agree on every margin to this, they have met
_SAME_VALLEY = 0.01  # the most by which values in one valley differ after those steps
_FEWEST_ARRIVALS = 3  # if fewer starts reach the lowest valley, one that none reached is plausible


class Valley(NamedTuple):
    position: np.ndarray
    often_reached: bool


def affordable_starts(n_rows: int, rank: int) -> int:
    """Zero if too few to be of use."""
    n_starts = min(_MOST_STARTS, _MOST_MARGINS // n_rows, _MOST_WORK // (n_rows * max(rank, 1) ** 2))
    return n_starts if n_starts >= _FEWEST_STARTS else 0


def invites_search(objective: Objective, root: np.ndarray) -> bool:
    """Whether a search is affordable and some margin is loosely determined, if root.T @ root is H^-1."""
    design = objective.design
    if not (len(root) and affordable_starts(design.n_rows, len(root))):
        return False
    return bool(squared_norms(design, root).max() > _LOOSE_MARGIN)


class Valleys:
    """Firth's objective at the parameters  centre + position @ root,  if starts are affordable."""

    def __init__(self, objective: Objective, centre: np.ndarray, root: np.ndarray) -> None:
        design, loss = objective.design, objective.loss
        self.rows, self.margins = products(design, root), products(design, centre[None])[:, 0]
        if objective.offset is not None:
            self.margins = self.margins + objective.offset.ravel()
        self.weights = np.ones(design.n_rows) if loss.weights is None else loss.weights
        self.events = self.weights * loss.targets

    def lowest(self, position: np.ndarray, free: np.ndarray) -> Valley:
        """Roughly the lowest point that differs from `position` along the orthonormal columns of `free`."""
        rows, base = self.rows @ free, self.margins + self.rows @ position
        leverages = self._random_leverages(base)
        moves = -_solve(rows, leverages, leverages * base)  # which bring the chosen rows' margins near zero
        for step in range(_HELD_STEPS + _FREE_STEPS):
            margins = base + moves @ rows.T
            if step >= _HELD_STEPS:
                if np.ptp(margins, axis=0).max() < _SAME_MARGIN:
                    break
                leverages = self._leverages(self.weights * _variances(margins))[0]
            moves += _newton_steps(rows, margins, self.weights + leverages, self.events + leverages / 2)
        margins = base + moves @ rows.T
        log_determinants = self._leverages(self.weights * _variances(margins))[1]
        values = _losses(margins, self.weights, self.events) - log_determinants / 2
        arrivals = np.count_nonzero(values < values.min() + _SAME_VALLEY)
        return Valley(position + free @ moves[values.argmin()], bool(arrivals >= _FEWEST_ARRIVALS))

    def _random_leverages(self, margins: np.ndarray) -> np.ndarray:
        """From the first start to the last, they increasingly favour the rows nearest to the boundary."""
        n_starts = affordable_starts(*self.rows.shape)
        ranks = np.abs(margins).argsort().argsort()
        favour = np.linspace(0, _MOST_FAVOUR, n_starts)[:, None] * np.log1p(ranks / self.rows.shape[1])
        noise = np.random.default_rng(0).normal(0, _NOISE, favour.shape)
        return self._leverages(np.exp(noise - favour))[0]

    def _leverages(self, curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each start, the rows' leverages and log det(H)."""
        basis, triangle = np.linalg.qr(np.sqrt(curvatures)[:, :, None] * self.rows)
        pivots = np.abs(triangle.diagonal(axis1=1, axis2=2)).clip(1e-300)
        return np.einsum("sij,sij->si", basis, basis), 2 * np.log(pivots).sum(axis=1)


def _variances(margins: np.ndarray) -> np.ndarray:
    tails = expit(-np.abs(margins))
    return np.asarray(tails * (1 - tails))


def _losses(margins: np.ndarray, trials: np.ndarray, events: np.ndarray) -> np.ndarray:
    softplus = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
    return np.asarray((trials * softplus - events * margins).sum(axis=-1))


def _solve(rows: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each start, (rows' diag(weights) rows)^-1 rows' values, with a little damping."""
    grams = rows.T * (weights + 1e-6)[:, None] @ rows + 1e-12 * np.eye(rows.shape[1])
    return np.linalg.solve(grams, (values @ rows)[:, :, None])[:, :, 0]


def _newton_steps(
    rows: np.ndarray, margins: np.ndarray, trials: np.ndarray, events: np.ndarray
) -> np.ndarray:
    """For each start, the best of a few multiples of Newton's step for a binomial loss."""
    steps = _solve(rows, trials * _variances(margins), events - trials * expit(margins))
    changes = steps @ rows.T
    longest = np.abs(margins).max(axis=1) + 4  # a flat loss asks for steps far beyond every bend in it
    sizes = np.outer(_STEP_SIZES, longest / np.maximum(np.abs(changes).max(axis=1), longest))
    best = _losses(margins + sizes[:, :, None] * changes, trials, events).argmin(axis=0)
    return np.asarray(sizes[best, np.arange(len(best)), None] * steps)
