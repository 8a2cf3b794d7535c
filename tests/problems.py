"""Seeded problems with the awkward features of real data."""

from dataclasses import dataclass

import judge
import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from fastlogreg.matrix import as_design
from fastlogreg.objective import BinaryLoss, Objective, Penalty, SoftmaxLoss
from fastlogreg.solvers import solve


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
        """(F - F*) / F*, with F* the lowest objective that the independent judge finds."""
        X = np.asarray(self.X.toarray() if sparse.issparse(self.X) else self.X, float)
        coef, intercept = np.asarray(coef, float), np.asarray(intercept, float)
        factor, lower, upper = (
            np.full(X.shape[1], default) if values is None else values
            for values, default in ((self.factor, 1), (self.lower, -np.inf), (self.upper, np.inf))
        )
        assert (lower <= coef).all() and (coef <= upper).all(), "outside the bounds"
        free = self.fit_intercept and self.intercept_scaling is None
        if self.fit_intercept and not free:  # the intercept is the coefficient of a constant column
            X, coef = (
                np.c_[X, np.full(len(X), self.intercept_scaling)],
                np.c_[coef, intercept / self.intercept_scaling],
            )
            factor, lower, upper, intercept = (
                np.r_[factor, 1],
                np.r_[lower, -np.inf],
                np.r_[upper, np.inf],
                0 * intercept,
            )
        weights = np.ones(len(X)) if self.weights is None else self.weights
        offset = np.zeros((len(X), len(coef))) if self.offset is None else self.offset.reshape(len(X), -1)
        rows = weights > 0
        restated = judge.Problem(
            "softmax" if len(coef) > 1 else "sigmoid", X[rows], np.asarray(self.y)[rows] * 1, weights[rows],
            offset[rows], self.alpha, self.l1_ratio, factor, lower, upper, free,
        )  # fmt: skip
        return judge.judge(restated, np.r_[coef.ravel(), intercept]).gap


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


def wide_indices(X):
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def messy(X):
    """Every entry stored twice, as halves, and out of order."""
    lines = np.tile(np.repeat(np.arange(len(X.indptr) - 1), np.diff(X.indptr)), 2)
    order = np.lexsort((np.random.default_rng(0).random(lines.size), lines))
    parts = np.tile(X.data / 2, 2)[order], np.tile(X.indices, 2)[order], 2 * X.indptr
    return type(X)(parts, shape=X.shape)


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "sliced": lambda X: np.pad(X, 3)[3:-3, 3:-3],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "csr-wide": lambda X: wide_indices(sparse.csr_array(X)),
    "csc-wide": lambda X: wide_indices(sparse.csc_array(X)),
    "csr-messy": lambda X: messy(sparse.csr_array(X)),
    "csc-messy": lambda X: messy(sparse.csc_array(X)),
}
QUIRKS = ("plain", "units", "times", "correlated", "redundant", "heavy", "outlier", "rare", "counts")


def make_data(n_rows, n_features, n_classes=2, quirk="plain", seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features))
    if quirk == "correlated":
        X = 0.03 * X + rng.standard_normal((n_rows, 2)) @ rng.standard_normal((2, n_features))
    elif quirk == "heavy":
        X = rng.standard_t(1.5, X.shape)
    elif quirk == "rare":
        X = (rng.random(X.shape) < np.geomspace(0.5, 2 / n_rows, n_features)).astype(float)
    elif quirk == "counts":
        X = rng.poisson(3 / np.arange(1, n_features + 1) * rng.lognormal(size=(n_rows, 1))).astype(float)
    scores = X @ rng.standard_normal((n_features, n_classes)) * 1.5 / np.sqrt(n_features)
    y = np.argmax(scores + rng.normal(size=n_classes) + rng.gumbel(size=scores.shape), axis=1)
    y[:n_classes] = np.arange(n_classes)
    if quirk == "units":
        X = (X + rng.uniform(0, 5, n_features)) * 10 ** rng.uniform(-3, 5, n_features)
    elif quirk == "times":
        X[:, 0], X[:, -1] = 1.7e9 + 1e5 * X[:, 0], 2015 + np.round(3 * X[:, -1])
    elif quirk == "redundant" and n_features >= 7:
        X[:, 1], X[:, 2], X[:, 3], X[:, 4:7] = X[:, 0], 0, 3, np.eye(3)[rng.integers(3, size=n_rows)]
    elif quirk == "outlier":
        X[rng.integers(n_rows), 0] = 9_999_999
    return X, y


def make_objective(problem):
    n_classes = int(np.max(problem.y)) + 1
    loss = (
        SoftmaxLoss(problem.y, n_classes, problem.weights)
        if n_classes > 2
        else BinaryLoss(problem.y, problem.weights)
    )
    return Objective(as_design(problem.X), loss, problem.offset, problem.fit_intercept)


def solve_problem(problem, solver="auto", **options):
    objective = make_objective(problem)
    penalty = Penalty(
        objective,
        problem.alpha,
        problem.l1_ratio,
        problem.factor,
        problem.lower,
        problem.upper,
        problem.intercept_scaling,
    )
    return solve(objective, penalty, solver, **options)


def assert_promise(problem, solver="auto", tol=1e-4, **options):
    solution = solve_problem(problem, solver, tol=tol, **options)
    assert solution.status == "converged"
    assert problem.excess(solution.coef, solution.intercept) - 1e-13 <= solution.gap <= tol**2
    return solution


def random_problem(seed, shapes, l1_ratios):
    """A problem drawn from every quirk, layout and option, and a description of it."""
    rng = np.random.default_rng(seed)
    n_rows, n_features = shapes[rng.integers(len(shapes))]
    n_classes, quirk, layout = rng.choice([2, 2, 3, 5]), rng.choice(QUIRKS), rng.choice(list(LAYOUTS))
    X, y = make_data(n_rows, n_features, n_classes, quirk, seed)
    problem = Problem(LAYOUTS[layout](X.astype(rng.choice(["f4", "f8"]))), y)
    problem.alpha, problem.l1_ratio = 10 ** rng.uniform(-3, 2), rng.choice(l1_ratios)
    options = {
        "weights": rng.lognormal(size=n_rows) * ((rng.random(n_rows) > 0.2) | (np.arange(n_rows) < 5)),
        "fit_intercept": False,
        "offset": rng.standard_normal((n_rows, n_classes if n_classes > 2 else 1)),
        "factor": rng.uniform(0.1, 3, n_features),
    }
    if any(l1_ratios):
        options |= {"lower": rng.choice([-np.inf, 0, -0.1], n_features), "upper": np.full(n_features, 0.3)}
    if n_classes == 2:
        options["intercept_scaling"] = 2.0
    chosen = [name for name in options if rng.random() < 0.2]
    for name in chosen:
        setattr(problem, name, options[name])
    summary = f"{n_rows}x{n_features}x{n_classes} {quirk} {layout} {problem.X.dtype} {chosen}"
    return problem, f"{summary} alpha={problem.alpha:.2g} l1_ratio={problem.l1_ratio}"
