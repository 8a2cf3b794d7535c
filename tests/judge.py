"""A judge of the optimum that shares no code with the solvers. It proves misses, never their absence.

It polishes a point by Newton steps from QR factors, and also searches from scratch and through data whose
extreme entries are drawn in. So it does not depend on the point being nearly right.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit, softmax

RESOLVED = 1e-9  # the most rounding error in the objective at which a warning counts as false
NEGLIGIBLE = 1e-6  # a loss per unit of weight, below which gaps are no longer relative to the loss
DAMPING = 1e-10  # of the Hessian's square root, so Newton's method sees about 20 digits of the Hessian
FAR = 1e8  # times its column's usual size, beyond which an entry hides from Newton's method


def halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two numbers of 26 bits that sum to each value, so that their products are exact (Dekker 1971)."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def precise_product(X: np.ndarray, coef: np.ndarray) -> list[np.ndarray]:
    """Two terms that sum to X @ coef.T with about 28 digits, where long double may be no wider than double.

    Products are rounded to a grid on which their sum is exact, and the remainders are summed apart: Rump,
    Ogita and Oishi (2008), "Accurate floating-point summation".
    """
    X_high, X_low = halves(X)
    leading, remainders = [], []
    for row, high, low in zip(coef, *halves(coef), strict=True):
        products = X * row
        errors = (X_high * high - products) + X_high * low + X_low * high + X_low * low
        grid = np.ldexp(4.0, np.frexp(np.abs(products).sum(axis=1, keepdims=True))[1])
        rounded = (products + grid) - grid
        leading.append(rounded.sum(axis=1))
        remainders.append((products - rounded + errors).sum(axis=1))
    return [np.transpose(leading), np.transpose(remainders)]


@dataclass(frozen=True)
class Problem:
    """One convex problem. A point is the flattened coefficients (outputs, columns) and then the intercepts.

    y holds shares under the "sigmoid" link, and class numbers under "softmax" and "ordinal". The intercepts
    of "ordinal" are its thresholds.
    """

    link: str
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray  # (rows, outputs)
    alpha: float
    l1_ratio: float
    factor: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    fit_intercept: bool

    @property
    def n_coefs(self) -> int:
        return self.offset.shape[1] * self.X.shape[1]

    def spread(self, per_column: np.ndarray, per_intercept: float, size: int) -> np.ndarray:
        return np.r_[np.tile(per_column, self.offset.shape[1]), np.full(size - self.n_coefs, per_intercept)]

    def margins(self, point: np.ndarray, precise: bool = False) -> np.ndarray:
        """Under "ordinal", the cuts above and below each row's category."""
        coef, intercepts = point[: self.n_coefs].reshape(-1, self.X.shape[1]), point[self.n_coefs :]
        constants = np.zeros(1) if self.link == "ordinal" else intercepts
        if precise:
            parts = precise_product(np.c_[self.X, np.ones(len(self.y))], np.c_[coef, constants])
        else:
            parts = [self.X @ coef.T + constants]
        if self.link == "ordinal":
            cuts = np.r_[-np.inf, intercepts, np.inf]
            return reduce(np.subtract, [*parts, self.offset], np.c_[cuts[self.y + 1], cuts[self.y]])
        if self.link == "softmax":
            return sum(part - part[np.arange(len(self.y)), self.y, None] for part in (*parts, self.offset))
        return sum(parts) + self.offset

    def widths(self, point: np.ndarray) -> np.ndarray:
        return np.diff(np.r_[-np.inf, point[self.n_coefs :], np.inf])[self.y]

    def value(self, point: np.ndarray, precise: bool = False) -> float:
        z = self.margins(point, precise)
        if self.link == "ordinal":
            losses = (
                np.logaddexp(0, -z[:, 0]) + np.logaddexp(0, z[:, 1]) - np.log(-np.expm1(-self.widths(point)))
            )
        elif self.link == "softmax":
            losses = np.logaddexp.reduce(z, axis=1)
        else:
            losses = self.y * np.logaddexp(0, -z[:, 0]) + (1 - self.y) * np.logaddexp(0, z[:, 0])
        coef = point[: self.n_coefs].reshape(-1, self.X.shape[1])
        sizes = self.l1_ratio * np.abs(coef) + (1 - self.l1_ratio) / 2 * coef**2
        total = float((self.weights * losses).sum() + self.alpha * (self.factor * sizes).sum())
        return total if np.isfinite(total) else np.inf

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss's gradient, and a matrix A whose A'A is its Hessian."""
        z, X, y, weights = self.margins(point), self.X, self.y, self.weights
        if self.link == "softmax":
            p = softmax(z, axis=1)
            differences = np.eye(p.shape[1]) - p[:, None, :]
            differences[:, *np.diag_indices(p.shape[1])] = p @ (
                1 - np.eye(p.shape[1])
            )  # 1 - p, with its digits
            residuals = -weights[:, None] * differences[np.arange(len(y)), y]
            roots = np.sqrt(weights[:, None] * p)[..., None] * differences
            by_coef = (roots[..., None] * X[:, None, None, :]).reshape(p.size, -1)
            return np.r_[(residuals.T @ X).ravel(), residuals.sum(axis=0)], np.c_[
                by_coef, roots.reshape(p.size, -1)
            ]
        if self.link == "ordinal":
            cuts = np.eye(len(point) - self.n_coefs + 2)[:, 1:-1]
            above, below, widths = cuts[y + 1], cuts[y], self.widths(point)
            jacobian = np.block([[-X, above], [-X, below], [0 * X, above - below]])
            slopes = np.r_[-expit(-z[:, 0]), expit(z[:, 1]), -1 / np.expm1(widths)]
            curvatures = np.r_[(expit(z) * expit(-z)).T.ravel(), np.exp(-widths) / np.expm1(-widths) ** 2]
            weights = np.tile(weights, 3)
        else:
            up, down = expit(z[:, 0]), expit(-z[:, 0])
            jacobian, slopes, curvatures = np.c_[X, np.ones(len(y))], (1 - y) * up - y * down, up * down
        return (weights * slopes) @ jacobian, np.sqrt(weights * curvatures)[:, None] * jacobian


def triangle(matrix: np.ndarray) -> np.ndarray:
    return linalg.qr(matrix, mode="raw", check_finite=False)[1]


def minimise_model(
    root: np.ndarray,
    gradient: np.ndarray,
    start: np.ndarray,
    l1: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    """The start + d within the bounds that minimises gradient'd + |root d|^2 / 2 + l1'|start + d|."""
    point, sign, size = start.copy(), np.sign(start), np.linalg.norm(root, axis=0)
    free = ((point != 0) | (l1 == 0)) & (lower < point) & (point < upper)
    for _ in range(60):
        if free.any():
            factor, slope = triangle(root[:, free] / size[free]), gradient + root.T @ (root @ (point - start))
            step = np.zeros_like(point)
            step[free] = (
                -linalg.cho_solve((factor, False), ((slope + l1 * sign) / size)[free], False, False)
                / size[free]
            )
            edge = np.where(step > 0, upper, lower)
            edge = np.where((l1 > 0) & (sign * step < 0) & (sign * edge < 0), 0, edge)
            room = np.where(step != 0, (edge - point) / step, np.inf)
            first = room.argmin()
            point = (point + min(room[first], 1) * step).clip(lower, upper)
            if room[first] < 1:
                point[first], free[first] = edge[first], False
                continue
        slope = gradient + root.T @ (root @ (point - start))
        rise = np.where(point < upper, -slope - np.where(point < 0, -l1, l1), 0)
        fall = np.where(point > lower, slope - np.where(point > 0, -l1, l1), 0)
        urges = np.where(free, 0, np.maximum(rise, fall) / size)
        best = urges.argmax()
        if not urges[best] > 1e-9:
            break
        free[best], sign[best] = True, np.sign(point[best]) or np.sign(rise[best] - fall[best])
    return point


def polish(problem: Problem, point: np.ndarray, steps: int = 40) -> np.ndarray:
    """Proximal Newton steps from QR factors, which keep twice the digits that the Hessian's own would."""
    size, reach = len(point), np.inf if problem.fit_intercept else 0
    strength = problem.spread(problem.alpha * problem.factor, 0, size)
    l1, l2 = strength * problem.l1_ratio, strength * (1 - problem.l1_ratio)
    lower, upper = problem.spread(problem.lower, -reach, size), problem.spread(problem.upper, reach, size)
    value = problem.value(point)
    for _ in range(steps):
        gradient, root = problem.derivatives(point)
        floor = np.sqrt(l2) + DAMPING * np.linalg.norm(root, axis=0) + 1e-50
        destination = minimise_model(
            triangle(np.r_[root, np.diag(floor)]), gradient + l2 * point, point, l1, lower, upper
        )
        step, before = destination - point, value
        for share in 0.25 ** np.arange(25):
            trial = destination if share == 1 else (point + share * step).clip(lower, upper)
            if (trial_value := problem.value(trial)) < value:
                point, value = trial, trial_value
                break
            if not share * np.abs(gradient * step).sum() > 1e-14 * value:
                break
        if not before - value > 1e-14 * value:
            break
    return point


def candidates(problem: Problem, start: np.ndarray) -> Iterator[np.ndarray]:
    """The polished start, and then the end of a detour through data whose far entries are drawn in."""
    polished, sizes = polish(problem, start), np.abs(problem.X)
    yield polished
    caps = FAR * np.array([np.quantile(column[column > 0], 0.1) if column.any() else 1 for column in sizes.T])
    shrinkage = np.minimum(caps / sizes.max(axis=0), 1)
    if shrinkage.min() < 0.1:
        detour = polish(replace(problem, X=problem.X.clip(-caps, caps)), polished).copy()
        coef = detour[: problem.n_coefs].reshape(-1, len(caps))
        coef *= np.where(
            np.abs(coef) * caps < 100, shrinkage, 1
        )  # these serve far entries: keep those margins
        yield polish(problem, detour, 10)


def both_values(problem: Problem, point: np.ndarray) -> np.ndarray:
    return np.array([problem.value(point), problem.value(point, precise=True)])


def rounding_error(values: np.ndarray) -> float:
    return float(abs(values[0] / values[1] - 1))


def cautious_value(problem: Problem, point: np.ndarray) -> float:
    """So that no point wins by lucky rounding."""
    values = both_values(problem, point)
    return float(values.max() + np.ptp(values)) if np.isfinite(values).all() else np.inf


def best_point(problem: Problem, answer: np.ndarray) -> np.ndarray:
    """Search from the answer and, if that is lost in rounding error or worse than no model, from scratch."""
    scratch = problem.spread(np.clip(0, problem.lower, problem.upper), 0, len(answer))
    if problem.link == "ordinal":
        scratch[problem.n_coefs :] = np.arange(len(answer) - problem.n_coefs)
    points = [answer, *candidates(problem, answer)]
    clear = all(rounding_error(both_values(problem, point)) < 1e-12 for point in points)
    if not (clear and problem.value(answer) < problem.value(scratch)):
        points += candidates(problem, scratch)
    return min(points, key=lambda point: cautious_value(problem, point))


class Verdict(NamedTuple):
    gap: float  # proven, relative
    well_posed: bool


def judge(problem: Problem, answer: np.ndarray) -> Verdict:
    with np.errstate(all="ignore"):
        best = best_point(problem, answer)
        given, found = both_values(problem, answer), both_values(problem, best)
        gap = ((given - found) / np.maximum(found, NEGLIGIBLE * problem.weights.sum())).min()
        margins = problem.margins(best)
        has_minimum = (problem.alpha * problem.factor).all() or np.abs(
            margins[np.isfinite(margins)]
        ).max() < 15
        return Verdict(float(gap), bool(has_minimum and rounding_error(found) < RESOLVED))
