"""The binary likelihood under Jeffreys's prior.

Firth 1993, "Bias reduction of maximum likelihood estimates".

With H the Hessian of the loss, the objective is  loss - log det(H) / 2.  Its gradient is that of the loss
plus sum_i h_i (p_i - 1/2) x_i, where h_i = w_i p_i (1 - p_i) x_i' H^-1 x_i is the leverage of row i. It has a
finite minimum whatever the outcomes (Kosmidis and Firth 2021, "Jeffreys-prior penalty, finiteness and
shrinkage in binomial-response generalized linear models"), but it is not convex.

The determinant is taken in a fixed basis of the directions that move some margin. That changes it by a
constant factor, and lets columns be collinear.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit

from fastlogreg.likelihood.rows import (
    MOST_CANCELLATION,
    cancellation,
    gram_objective,
    products,
    row_blocks,
    squared_norms,
    symmetric,
    transposed_product,
)
from fastlogreg.likelihood.secant import Point, minimise
from fastlogreg.likelihood.valleys import Valleys, invites_search
from fastlogreg.objective import Objective, Penalty, predict
from fastlogreg.runtime.memory import require_memory
from fastlogreg.solvers import conjugate_basis, solve

_PRECISION = 1e-14  # of X's entries
_LOWER = 1e-6  # the least fall in the objective that tells another valley from rounding error
_STEPS_PER_METRIC = 8  # after which the coordinates are whitened again


class Estimate(NamedTuple):
    parameters: np.ndarray
    n_iter: int
    distance: float  # sqrt(g' H^-1 g), for the penalised gradient g


class Jeffreys:
    """The penalised loss of a binary objective, whose weights must not be negative."""

    def __init__(self, objective: Objective) -> None:
        size, design, weights = objective.size, objective.design, objective.loss.weights
        require_memory(
            10 * 8 * size**2, f"Firth's penalty on {size:,} coefficients needs matrices of that order."
        )
        self.objective, self.weights = objective, np.ones(design.n_rows) if weights is None else weights
        gram = gram_objective(design, self.weights, objective.fit_intercept)
        if not np.isfinite(gram.moments(None)[1]).all():
            raise FloatingPointError("The Hessian is not finite.")
        indices = np.arange(size - (not objective.fit_intercept))
        self.basis, self.flat = conjugate_basis(gram, gram, indices, _PRECISION)
        self.shift = objective.shift().copy() if objective.fit_intercept else np.zeros(size - 1)
        # The same basis for (1, X - shift), which Gram matrices refer to.
        self.shifted = np.column_stack([self.basis @ np.append(self.shift, 1), self.basis[:, :-1]])
        self.root = self.basis  # root.T @ root is H^-1 at the last finite evaluation

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The value, which is infinite where H is singular to working precision, and the gradient."""
        objective, design = self.objective, self.objective.design
        loss = objective.evaluate(parameters)
        if not np.isfinite(loss):
            return np.inf, parameters
        margins = predict(design, *objective.unflatten(parameters), objective.offset)
        tails = expit(-np.abs(margins))
        curvatures = self.weights * tails * (1 - tails)
        try:
            factor = np.linalg.cholesky(self._information(curvatures))
        except np.linalg.LinAlgError:
            return np.inf, parameters
        self.root = linalg.solve_triangular(factor, self.basis, lower=True, check_finite=False)
        pulls = curvatures * squared_norms(design, self.root) * np.copysign(0.5 - tails, margins)
        return loss - np.log(factor.diagonal()).sum(), objective.gradient + transposed_product(design, pulls)

    def _information(self, curvatures: np.ndarray) -> np.ndarray:
        """H in the basis. A Gram matrix loses twice the digits that columns cancel; whitened rows do not."""
        objective = self.objective
        features = np.arange(objective.n_features, dtype=np.intp)
        gram = symmetric(objective.output_gram(0, features, np.inf, self.shift))
        information: np.ndarray = self.shifted @ gram @ self.shifted.T
        if (cancellation(self.shifted, gram) > MOST_CANCELLATION / 100 * information.diagonal()).any():
            information[:] = 0
            for rows, block in row_blocks(objective.design, len(self.basis)):
                whitened = products(block, self.basis)
                information += whitened.T * curvatures[rows] @ whitened
        return information

    def start(self) -> np.ndarray:
        """The optimum of a convex likeness, in which every observation has the same leverage."""
        objective, loss = self.objective, self.objective.loss
        leverage = len(self.basis) / self.weights.sum()
        shares = (loss.targets + leverage / 2) / (1 + leverage)
        likeness = Objective(
            objective.design, loss.with_rows(shares, loss.weights), objective.offset, objective.fit_intercept
        )
        solution = solve(likeness, Penalty(likeness, 0.0))
        return likeness.flatten(solution.coef, solution.intercept)

    def shortest(self, parameters: np.ndarray) -> np.ndarray:
        """The least coefficients that give the same margins, so that collinear columns have one answer."""
        flat = self.flat / np.linalg.norm(self.flat, axis=1, keepdims=True)
        return np.asarray(parameters - np.linalg.lstsq(flat[:, :-1].T, parameters[:-1], rcond=None)[0] @ flat)

    def lowest(self, estimate: Estimate, tol: float, max_iter: int) -> Estimate:
        """The estimate, which must have converged, or the bottom of a lower valley if a search finds one."""
        value, root = self(estimate.parameters)[0], self.root
        if not invites_search(self.objective, root):
            return estimate
        valley = Valleys(self.objective, estimate.parameters, root).lowest(
            np.zeros(len(root)), np.eye(len(root))
        )
        other = self.fit(estimate.parameters + valley.position @ root, tol, max_iter - estimate.n_iter)
        if not self(other.parameters)[0] < value - _LOWER:
            return estimate
        return other._replace(n_iter=estimate.n_iter + other.n_iter)

    def fit(self, parameters: np.ndarray, tol: float, max_iter: int) -> Estimate:
        """Descend from `parameters` until the distance is at most `tol`, or no step helps."""
        value, gradient = self(parameters)
        n_iter, distance = 0, np.inf
        while np.isfinite(value):
            origin, root = parameters, self.root
            start = Point(np.zeros(len(root)), value, root @ gradient)
            distance = float(np.linalg.norm(start.gradient))
            if distance <= tol or n_iter == max_iter:
                break

            def whitened(
                position: np.ndarray, origin: np.ndarray = origin, root: np.ndarray = root
            ) -> tuple[float, np.ndarray]:
                nonlocal parameters, value, gradient
                value, gradient = self(parameters := origin + position @ root)
                return value, root @ gradient

            found = minimise(whitened, start, tol, min(_STEPS_PER_METRIC, max_iter - n_iter))
            if not found.n_iter:
                return Estimate(origin, n_iter, distance)
            n_iter += found.n_iter
            if value != found.point.value:  # the last trial was rejected
                whitened(found.point.position)
        return Estimate(parameters, n_iter, distance)
