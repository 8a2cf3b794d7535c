"""Seeded problems with the awkward features of real data."""

import numpy as np
from optimality import Problem
from scipy import sparse

from fastlogreg.objective import BinaryLoss, Objective, Penalty, SoftmaxLoss, as_design
from fastlogreg.solvers import solve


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
    assert problem.excess(solution.coef, solution.intercept) <= tol**2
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
