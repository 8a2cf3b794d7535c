"""The judge: the objective in plain NumPy, and a lower bound on its minimum that trusts no solver."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr, log_softmax

import fastlogreg


def log_probabilities(X, coef, intercept):
    """One column per class; a single row of coefficients is the second of two classes."""
    margins = X @ np.atleast_2d(coef).astype(np.float64).T + intercept
    if margins.shape[1] == 1:
        margins = np.column_stack([np.zeros(len(margins)), margins])
    return log_softmax(margins, axis=1)


def loss_and_residuals(X, y, coef, intercept):
    """The summed log loss, and its derivative by the margins of each row of coef."""
    logs = log_probabilities(X, coef, intercept)
    observed = y[:, None] == np.arange(logs.shape[1])
    return -logs[observed].sum(), (np.exp(logs) - observed)[:, -len(np.atleast_2d(coef)) :]


def emptying_alpha(X, y):
    """The weakest L1 penalty that removes every feature."""
    observed = y[:, None] == np.unique(y)
    return float(np.abs(X.T @ (observed - observed.mean(axis=0))).max())


@dataclass
class Problem:
    """F(W, b) = sum of log losses + l1 |W|_1 + l2 |W|^2 / 2, for labels y in 0..K-1."""

    X: object
    y: np.ndarray
    alpha: float
    l1_ratio: float

    def __post_init__(self):
        self.l1, self.l2 = self.alpha * self.l1_ratio, self.alpha * (1 - self.l1_ratio)

    def objective(self, coef, intercept):
        coef = np.asarray(coef, np.float64)
        loss, _ = loss_and_residuals(self.X, self.y, coef, intercept)
        return loss + self.l1 * np.abs(coef).sum() + self.l2 * np.sum(coef**2) / 2

    def distance(self, coef, intercept):
        """(F - F*) / F*, overstated by at most 1e-9."""
        return self.objective(coef, intercept) / self.minimum - 1

    @cached_property
    def minimum(self):
        """The dual value at a very tight fit, which is accepted only if its duality gap vanishes."""
        model = fastlogreg.LogisticRegression(alpha=self.alpha, l1_ratio=self.l1_ratio, tol=0, max_iter=1000)
        model.fit(self.X.astype(np.float64, copy=False), self.y)
        bound = self._dual(model.coef_, model.intercept_)
        gap = self.objective(model.coef_, model.intercept_) / bound - 1
        if not abs(gap) <= 1e-9:
            raise AssertionError(f"The reference fit has a relative duality gap of {gap:.1e}")
        return bound

    def _dual(self, coef, intercept):
        """Fenchel duality: for probabilities P whose residuals R = P - Y sum to zero over the rows,

            F* >= entropy(P) - sum((|X'R| - l1)_+^2) / (2 l2).

        With l2 = 0, R is first shrunk until |X'R| <= l1. What remains of R's sum is charged to the bound.
        """
        _, residuals = loss_and_residuals(self.X, self.y, coef, intercept)
        correlations = np.abs(self.X.T @ residuals)
        if self.l2:
            conjugate = np.sum(np.maximum(correlations - self.l1, 0) ** 2) / (2 * self.l2)
        else:
            residuals, conjugate = residuals * self.l1 / max(self.l1, correlations.max()), 0
        imbalance = np.abs(residuals.sum(axis=0)) @ (1 + np.abs(intercept))
        if residuals.shape[1] == 1:
            residuals = np.column_stack([-residuals, residuals])
        probabilities = residuals + (self.y[:, None] == np.arange(residuals.shape[1]))
        return entr(probabilities.clip(0)).sum() - conjugate - imbalance
