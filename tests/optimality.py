"""An optimality checker in plain NumPy and SciPy, which shares no code with the solvers."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit, softmax


@dataclass
class Problem:
    """y holds class numbers or, for one row of coefficients, any targets in [0, 1]."""

    X: object
    y: np.ndarray
    alpha: float = 1.0
    l1_ratio: float = 0.0
    weights: np.ndarray | None = None
    fit_intercept: bool = True
    offset: np.ndarray | None = None
    factor: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    intercept_scaling: float | None = None

    def excess(self, coef, intercept):
        """(F - F*) / F*, with F* from Newton's method and L-BFGS-B, started at the given model."""
        model = Standardised(self, np.asarray(coef, float), np.asarray(intercept, float))
        assert np.all(model.start >= model.lower) and np.all(model.start <= model.upper), "outside the bounds"
        best = model.newton(model.start)
        if model.l1.any() or self.lower is not None or self.upper is not None:
            best = min(best, model.newton(model.split_descent(best)), key=model.value)
        return model.value(model.start) / model.value(best) - 1


def row_losses(margins, y):
    """Each row's loss, its residuals and its Hessian, for margins of shape (rows, outputs)."""
    if margins.shape[1] == 1:
        z = margins[:, 0]
        loss = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
        return loss, ((1 - y) * expit(z) - y * expit(-z))[:, None], (expit(z) * expit(-z))[:, None, None]
    own = np.eye(margins.shape[1], dtype=bool)[y.astype(int)]
    rivals = np.logaddexp.reduce(np.where(own, -np.inf, margins - margins[own][:, None]), axis=1)
    p = softmax(margins, axis=1)
    residuals = np.where(own, -expit(rivals)[:, None], p)
    return np.logaddexp(0, rivals), residuals, p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])


class Standardised:
    """The problem on centred and scaled columns, with the intercept as the last one."""

    def __init__(self, problem, coef, intercept):
        X = np.asarray(problem.X.toarray() if sparse.issparse(problem.X) else problem.X, float)
        n_rows, n_features = X.shape
        free = problem.fit_intercept and problem.intercept_scaling is None
        mean = np.sort(X, axis=0)[n_rows // 2] * free
        scale = np.sqrt(np.mean((X - mean) ** 2, axis=0))
        scale = np.append(np.where(scale > 0, scale, 1), 1)
        self.Z = np.c_[X - mean, np.full(n_rows, float(problem.fit_intercept))] / scale
        self.y, self.outputs = np.asarray(problem.y), len(coef)
        self.weights = np.ones(n_rows) if problem.weights is None else problem.weights
        self.offset = 0 if problem.offset is None else problem.offset.reshape(n_rows, -1)
        self.start = (np.c_[coef, intercept + coef @ mean] * scale).ravel()

        def spread(values, default, last, power):
            values = np.full(n_features, default) if values is None else values
            return np.tile(np.append(values, last) * scale**power, self.outputs)

        share = 1 / (problem.intercept_scaling or np.inf)
        self.l1 = problem.alpha * problem.l1_ratio * spread(problem.factor, 1, share, -1)
        self.l2 = problem.alpha * (1 - problem.l1_ratio) * spread(problem.factor, 1, share**2, -2)
        self.lower = spread(problem.lower, -np.inf, -np.inf, 1)
        self.upper = spread(problem.upper, np.inf, np.inf, 1)

    def smooth(self, w):
        loss, residuals, curvature = row_losses(self.Z @ w.reshape(self.outputs, -1).T + self.offset, self.y)
        gradient = ((residuals.T * self.weights) @ self.Z).ravel() + self.l2 * w
        return self.weights @ loss + self.l2 @ w**2 / 2, gradient, curvature

    def value(self, w):
        return self.smooth(w)[0] + self.l1 @ np.abs(w)

    def newton(self, w):
        """Projected Newton steps within the orthant that the signs and the gradient point to."""
        for _ in range(40):
            _, gradient, curvature = self.smooth(w)
            sign = np.where(w != 0, np.sign(w), -np.sign(gradient) * (np.abs(gradient) > self.l1))
            gradient = gradient + self.l1 * sign
            low = np.where((sign >= 0) & (self.l1 > 0), np.maximum(self.lower, 0), self.lower)
            high = np.where((sign <= 0) & (self.l1 > 0), np.minimum(self.upper, 0), self.upper)
            free = np.flatnonzero(((w > low) | (gradient < 0)) & ((w < high) | (gradient > 0)))
            outputs, columns = np.divmod(free, self.Z.shape[1])
            hessian = np.diag(self.l2[free])
            for k, m in np.ndindex(self.outputs, self.outputs):
                left = self.Z[:, columns[outputs == k]].T * self.weights * curvature[:, k, m]
                hessian[np.ix_(outputs == k, outputs == m)] += left @ self.Z[:, columns[outputs == m]]
            size = np.sqrt(np.abs(hessian.diagonal())) + 1e-100
            step = np.zeros_like(w)
            step[free] = (
                np.linalg.lstsq(hessian / np.outer(size, size), gradient[free] / size, 1e-13)[0] / size
            )
            trials = (np.clip(w - step / 2**halvings, low, high) for halvings in range(30))
            enough = self.value(w) * (1 - 1e-15)
            better = next((trial for trial in trials if self.value(trial) < enough), None)
            if better is None:
                break
            w = better
        return w

    def split_descent(self, w):
        """L-BFGS-B on the positive and negative parts, in which the problem is smooth."""

        def function(parts):
            value, gradient, _ = self.smooth(parts[: w.size] - parts[w.size :])
            return value + np.tile(self.l1, 2) @ parts, np.r_[self.l1 + gradient, self.l1 - gradient]

        low, high = np.r_[self.lower, -self.upper].clip(0), np.r_[self.upper, -self.lower].clip(0)
        options = {"ftol": 0, "gtol": 0, "maxiter": 200}
        parts = optimize.minimize(
            function,
            np.r_[w, -w].clip(0),
            jac=True,
            method="L-BFGS-B",
            bounds=np.c_[low, high],
            options=options,
        ).x
        return parts[: w.size] - parts[w.size :]
