"""From the summary's coefficients to each class's probability.

The margins are those of equations.py, with the classes in the summary's order. A multinomial or binary model
has log(P_k / P_0) = z_k, and an ordinal one has P(y > k) = sigmoid(z_k).
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, logsumexp

from fastlogreg.inference.fitted import MULTINOMIAL, ORDINAL, Fitted
from fastlogreg.likelihood.rows import products
from fastlogreg.matrix import Design


class Link:
    """It holds no rows. `classes` is None if there is only the event's probability to report."""

    def __init__(self, fitted: Fitted, order: list[int]) -> None:
        objective, self.kind, self.order = fitted.objective, fitted.kind, order
        self.n_equations = count = max(len(order) - 1, 1)
        self.n_features = width = objective.n_features
        self.classes = [fitted.classes[k] for k in order] if self.kind in (MULTINOMIAL, ORDINAL) else None
        # `spread` turns the summary's rows into each equation's coefficients of (X, 1).
        constant = int(objective.fit_intercept)
        if self.kind == ORDINAL:
            places = np.column_stack([np.tile(count + np.arange(width), (count, 1)), np.arange(count)])
        else:
            places = np.roll(np.arange(count * (width + constant)).reshape(count, -1), -constant, axis=1)
        signs = np.ones(places.shape)
        signs[:, width:] = -1 if self.kind == ORDINAL else 1
        entries = np.arange(count * (width + 1)).reshape(count, -1)[:, : width + constant]
        shape = count * (width + 1), places.max() + 1
        self.spread = sparse.csr_array((signs.ravel(), (entries.ravel(), places.ravel())), shape=shape)

    @property
    def reported(self) -> range:
        """The positions of the classes whose probabilities are given."""
        return range(len(self.classes)) if self.classes else range(1, 2)

    def by_equation(self, vectors: np.ndarray) -> np.ndarray:
        """From (summary's rows, vectors) to (equations, vectors, features + 1)."""
        spread = self.spread @ vectors
        return spread.reshape(self.n_equations, self.n_features + 1, vectors.shape[1]).swapaxes(1, 2)

    def margins(self, design: Design, coef: np.ndarray, offset: Any) -> np.ndarray:
        """(rows, equations). `offset` is as the objective takes it."""
        margins = products(design, self.by_equation(coef[:, None])[:, 0])
        if offset is None:
            return margins
        if self.kind == MULTINOMIAL:
            return margins + offset[:, self.order[1:]] - offset[:, self.order[:1]]
        return margins + offset.reshape(-1, 1) * (-1 if self.order[:1] == [1] else 1)

    def log_odds(self, margins: np.ndarray, position: int) -> tuple[np.ndarray, np.ndarray]:
        """The log of a class's odds against all the others, and its slope in each margin."""
        if self.n_equations == 1:
            sign = 1.0 if position else -1.0
            return sign * margins[:, 0], np.full((len(margins), 1), sign)
        if self.kind == ORDINAL:
            return _ordinal_log_odds(margins, position)
        others = np.pad(margins, ((0, 0), (1, 0)))
        own, others[:, position] = others[:, position].copy(), -np.inf
        rest = logsumexp(others, axis=1)
        slopes = -np.exp(others - rest[:, None])
        slopes[:, position] = 1
        return own - rest, slopes[:, 1:]

    def probability(self, margins: np.ndarray, position: int) -> tuple[np.ndarray, np.ndarray]:
        """A class's probability, and its slope in each margin."""
        log_odds, slopes = self.log_odds(margins, position)
        probability = expit(log_odds)
        return probability, (probability * expit(-log_odds))[:, None] * slopes


def _ordinal_log_odds(margins: np.ndarray, position: int) -> tuple[np.ndarray, np.ndarray]:
    """Between margins u > l, with s the sigmoid, P = s(u) s(-l) (1 - exp(l - u)) = 1 - s(-u) - s(l)."""
    edges = np.pad(margins, ((0, 0), (1, 1)), constant_values=((0, 0), (np.inf, -np.inf)))
    upper, lower = edges[:, position], edges[:, position + 1]
    width = -np.expm1(lower - upper)
    rest = np.logaddexp(log_expit(-upper), log_expit(lower))
    slopes, pull = np.zeros(edges.shape), 1 / width - 1
    slopes[:, position] = expit(-upper) + pull + expit(upper) * np.exp(log_expit(-upper) - rest)
    slopes[:, position + 1] = -expit(lower) - pull - expit(-lower) * np.exp(log_expit(lower) - rest)
    return log_expit(upper) + log_expit(-lower) + np.log(width) - rest, slopes[:, 1:-1]
