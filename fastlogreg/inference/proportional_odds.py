"""The likelihood-ratio test of proportional odds, against coefficients that differ between thresholds.

Peterson and Harrell 1990, "Partial proportional odds models for ordinal response variables". With a margin
z_k for each threshold, a row between the margins u > l has the loss

    log(1 + exp(-u)) + log(1 + exp(l)) - log(1 - exp(l - u)).

With s = 1 / (exp(u - l) - 1), the last term has the gradient s (-1, 1) and the Hessian s (1 + s) (1, -1)' (1,
-1). Parameters here are each threshold's coefficients of (X, 1), one threshold after another.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, log_expit

from fastlogreg.inference.fitted import Fitted
from fastlogreg.likelihood.rows import gram_matrix, products, transposed_product
from fastlogreg.likelihood.secant import minimise, point_at
from fastlogreg.runtime.memory import require_memory

_TOL = 1e-5  # on the whitened gradient
_LEAST_CURVATURE = 1e-12  # in any direction, once the Hessian has a unit diagonal


class UnequalSlopes:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.design = fitted, fitted.objective.design
        (coef, intercepts), self.labels = fitted.model, fitted.objective.loss.targets.astype(np.intp)
        self.shape, self.weights = (len(intercepts), coef.size + 1), fitted.weights
        size = len(intercepts) * (coef.size + 1)
        require_memory(
            6 * 8 * size**2, f"The test frees {size:,} coefficients, and needs matrices of that order."
        )
        self.start = np.column_stack([np.tile(coef, (len(intercepts), 1)), intercepts])
        self.shift = fitted.objective.shift().copy()
        self.least, self.hessian = self._evaluate(self.start)[0], self._hessian()

    def _margins(self, parameters: np.ndarray) -> np.ndarray:
        offset = self.fitted.objective.offset
        return products(self.design, parameters) + (0 if offset is None else offset.reshape(-1, 1))

    def _sides(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's u and l."""
        edges = np.pad(
            self._margins(parameters), ((0, 0), (1, 1)), constant_values=((0, 0), (np.inf, -np.inf))
        )
        rows = np.arange(len(edges))
        return edges[rows, self.labels], edges[rows, self.labels + 1]

    def _at_threshold(self, k: int, of_upper: np.ndarray, of_lower: np.ndarray) -> np.ndarray:
        """Threshold k is the u of category k + 1, and the l of category k."""
        return np.asarray(self.weights * (of_upper * (self.labels == k + 1) + of_lower * (self.labels == k)))

    def _evaluate(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        upper, lower = self._sides(parameters)
        if not (upper > lower).all():
            return np.inf, np.zeros(self.shape)
        width = -np.expm1(lower - upper)
        slopes = -expit(-upper) - (1 / width - 1), expit(lower) + (1 / width - 1)
        gradient = [
            transposed_product(self.design, self._at_threshold(k, *slopes)) for k in range(self.shape[0])
        ]
        return -self.weights @ (log_expit(upper) + log_expit(-lower) + np.log(width)), np.array(gradient)

    def _hessian(self) -> np.ndarray:
        """At the proportional fit, for (X - shift, 1)."""
        upper, lower = self._sides(self.start)
        coupling = np.exp(lower - upper) / np.expm1(lower - upper) ** 2
        curvatures = [expit(side) * expit(-side) + coupling for side in (upper, lower)]
        hessian = np.zeros(self.shape * 2)
        for k in range(self.shape[0]):
            hessian[k, :, k] = self._gram(self._at_threshold(k, *curvatures))
            if k:
                hessian[k, :, k - 1] = -self._gram(self.weights * coupling * (self.labels == k))
                hessian[k - 1, :, k] = hessian[k, :, k - 1]
        return hessian.reshape(self.start.size, -1)

    def _gram(self, weights: np.ndarray) -> np.ndarray:
        return np.roll(gram_matrix(self.design, weights, self.shift), -1, axis=(0, 1))

    def _root(self, columns: np.ndarray) -> np.ndarray | None:
        """Whitened directions of the model that frees these columns, if it is identified."""
        places: np.ndarray = np.arange(self.start.size).reshape(self.shape)
        shared = np.setdiff1d(np.arange(self.shape[1] - 1), columns)
        places[:, shared] = shared
        places = np.unique(places.ravel(), return_inverse=True)[1]
        basis = sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
        hessian = basis @ (basis @ self.hessian).T
        scale = hessian.diagonal().clip(1e-300) ** -0.5
        curvatures, axes = linalg.eigh(hessian * scale * scale[:, None])
        if curvatures[0] < _LEAST_CURVATURE:
            return None
        root = ((axes * scale[:, None] / np.sqrt(curvatures)).T @ basis).reshape(-1, *self.shape)
        root[..., -1] -= root[..., :-1] @ self.shift
        return root

    def test(self, columns: np.ndarray) -> tuple[int, float]:
        """The degrees of freedom and the statistic, which is NaN unless the wider fit is a distribution."""
        degrees, root = len(columns) * (self.shape[0] - 1), self._root(columns)
        if root is None:
            return degrees, np.nan

        def whitened(position: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._evaluate(self.start + np.tensordot(position, root, 1))
            return value, np.tensordot(root, gradient, 2)

        found = minimise(whitened, point_at(whitened, np.zeros(len(root))), _TOL, max_iter=100)
        margins = self._margins(self.start + np.tensordot(found.point.position, root, 1))
        valid = found.converged and (np.diff(margins, axis=1) < 0).all()
        return degrees, 2 * max(self.least - found.point.value, 0.0) if valid else np.nan
