"""One-hot data is solved a whole field at a time, to the same optimum as any other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import LAYOUTS, Problem, solve_problem
from scipy import sparse
from scipy.special import expit

from fastlogreg import LogisticRegression, logistic_path


def one_hot(*fields):
    """A code of -1 stands for no level."""
    blocks = [codes[:, None] == np.arange(codes.max() + 1) for codes in fields]
    return np.hstack(blocks).astype(float)


def make_fields(kind, seed=0, n_rows=2500):
    rng = np.random.default_rng(seed)
    user, item, day = ((size ** rng.random(n_rows)).astype(int) - 1 for size in (260, 200, 8))
    y = 1.0 * (rng.random(n_rows) < expit(rng.normal(size=260)[user] + rng.normal(size=200)[item] - 1))
    fields = {
        "crossed": [user, item, day],
        "nested": [user // 20, user, item, item // 7, item // 49],
        "nearly nested": [np.where(rng.random(n_rows) < 0.002, day, user // 20), user, item],
        "duplicate": [user, item, user, day],
        "dropped level": [user - 1, item - 1, day - 1],
        "numbers": [user, item, day],
    }[kind]
    X = one_hot(*fields)
    if kind == "numbers":
        X = np.c_[30 + 10 * rng.normal(size=n_rows) + 3 * y, X, rng.poisson(1.5, n_rows)]
    return X, y


def value_of(problem, solution):
    margins = (
        problem.X @ solution.coef[0] + solution.intercept + (0 if problem.offset is None else problem.offset)
    )
    losses = np.logaddexp(0, margins) - problem.y * margins
    w, factor = solution.coef[0], 1 if problem.factor is None else problem.factor
    penalty = factor * (problem.l1_ratio * np.abs(w) + (1 - problem.l1_ratio) * w * w / 2)
    return (
        losses * (1 if problem.weights is None else problem.weights)
    ).sum() + problem.alpha * penalty.sum()


def assert_matches_newton(problem, tol=1e-4):
    solution, reference = solve_problem(problem, tol=tol), solve_problem(problem, "newton-cd-gram", tol=1e-7)
    assert solution.routes[0] == "fields" and "fields" not in reference.routes
    assert solution.status == "converged"
    assert (
        value_of(problem, solution) / value_of(problem, reference) - 1 <= solution.gap + 1e-13 <= 1.2 * tol**2
    )
    return solution


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(
    "kind", ["crossed", "nested", "nearly nested", "duplicate", "dropped level", "numbers"]
)
def test_fields_reach_the_optimum(kind, l1_ratio):
    X, y = make_fields(kind)
    assert_matches_newton(Problem(sparse.csr_array(X), y, 1.5, l1_ratio))


@pytest.mark.parametrize("kind", ["nested", "duplicate"])
def test_a_tight_lasso_does_not_stall(kind):
    X, y = make_fields(kind, seed=1)
    assert_matches_newton(Problem(sparse.csr_array(X), y, 1.5, 1), tol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_fields_take_weights_offsets_shares_and_factors(seed):
    rng = np.random.default_rng(seed)
    X, y = make_fields(["nested", "numbers"][seed % 2], seed)
    weights, offset = rng.choice([0, 0.3, 1, 5], len(y)), rng.normal(size=len(y))
    factor = rng.uniform(0.5, 2, X.shape[1])
    X = LAYOUTS[["csr", "csc", "csr-wide"][seed % 3]](X.astype(np.float32 if seed > 3 else float))
    assert_matches_newton(Problem(X, 0.1 + 0.8 * y, 1, seed % 3 / 2, weights, True, offset, factor))


@pytest.mark.parametrize("spoil", ["unsorted", "counts", "unpenalised level"])
def test_other_sparse_data_takes_another_route(spoil):
    X, y = make_fields("crossed")
    problem = Problem(
        LAYOUTS["csr-messy" if spoil == "unsorted" else "csr"](X * (1 + (spoil == "counts"))), y
    )
    if spoil == "unpenalised level":
        problem.factor = np.r_[0, np.ones(X.shape[1] - 1)]
    solution = solve_problem(problem)
    assert solution.status == "converged" and "fields" not in solution.routes


def test_a_field_may_have_more_levels_than_sixteen_bits_hold():
    rng = np.random.default_rng(0)
    codes = np.c_[rng.integers(5, size=90_000), 5 + np.arange(90_000) % 70_000]
    X = sparse.csr_array((np.ones(codes.size), codes.ravel(), np.arange(0, codes.size + 1, 2)))
    problem = Problem(X, 1.0 * (rng.random(90_000) < 0.1 + codes[:, 0] / 6))
    solution = solve_problem(problem)
    assert solution.routes == ("fields",)
    assert_allclose(
        value_of(problem, solution), value_of(problem, solve_problem(problem, "lbfgs")), rtol=1e-8
    )


def test_a_path_over_fields_matches_single_fits_and_threads_change_little():
    X, y = make_fields("nested", n_rows=60_000)
    X, alphas = sparse.csr_array(X), [30.0, 10.0, 3.0]
    path = logistic_path(X, y, alphas=alphas, l1_ratio=0.5, tol=1e-6, n_jobs=1)
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        model = LogisticRegression(alpha=alpha, l1_ratio=0.5, tol=1e-6, n_jobs=3).fit(X, y)
        assert_allclose(coef.ravel(), model.coef_[0], atol=1e-3)
