"""Every solver ends within tol^2 of the optimum, by an independent checker."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import (
    LAYOUTS,
    QUIRKS,
    Problem,
    assert_promise,
    make_data,
    make_objective,
    random_problem,
    solve_problem,
)
from scipy import sparse
from sklearn.preprocessing import normalize

SMOOTH = ["auto", "newton-cg", "newton-cholesky"]
COORDINATE = ["newton-cd", "newton-cd-gram"]
SOLVERS = SMOOTH + COORDINATE + ["sag", "saga"]
SHAPES = [(20, 1), (30, 7), (200, 9), (40, 110), (900, 13), (300, 35)]
UNPOLISHED = 1.001e-4  # just above the default, at which small problems get more than is promised


@pytest.mark.parametrize("solver", SOLVERS)
@given(st.integers(0, 2**31))
@settings(max_examples=25)
def test_ridge_on_any_data(solver, seed):
    assert_promise(random_problem(seed, SHAPES, [0])[0], solver, UNPOLISHED)


@pytest.mark.parametrize("solver", ["auto", *COORDINATE, "saga"])
@given(st.integers(0, 2**31))
@settings(max_examples=25)
def test_l1_and_bounds_on_any_data(solver, seed):
    assert_promise(random_problem(seed, SHAPES, [1, 0.5, 0.05])[0], solver, UNPOLISHED)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("layout", ["c", "csr"])
def test_tall_data_where_rows_are_sampled(layout, quirk, l1_ratio):
    X, y = make_data(60_000, 12, 2, quirk)
    routes = assert_promise(Problem(LAYOUTS[layout](X), y, l1_ratio=l1_ratio)).routes
    assert ("Gram matrix" if l1_ratio else "sampled Hessian") in routes


@pytest.mark.parametrize("layout", ["c", "fortran", "csr", "csc"])
def test_very_tall_sorted_data_where_a_row_sample_comes_first(layout):
    X, y = make_data(600_000, 20, 2, "times")
    order = np.argsort(y)
    solution = assert_promise(Problem(LAYOUTS[layout](X[order].astype(np.float32)), y[order]))
    assert solution.routes[0] == "row sample"


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("quirk", ["plain", "units", "times", "correlated", "redundant"])
def test_far_more_columns_than_rows(quirk, l1_ratio):
    solution = assert_promise(Problem(*make_data(30, 700, 2, quirk), alpha=0.1, l1_ratio=l1_ratio))
    assert ("proximal Newton" if l1_ratio else "row space") in solution.routes


def test_wide_data_with_a_huge_common_level():
    X, y = make_data(30, 400)
    assert_promise(Problem(X + 1e7, y))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_text_like_rows_where_dual_ascent_runs(n_classes, fit_intercept):
    rng = np.random.default_rng(0)
    X = normalize(sparse.csr_array(rng.poisson(60 / np.arange(20, 5020), (1500, 5000)).astype(float)))
    scores = X @ rng.normal(0, 5, (5000, n_classes))
    y = np.argmax(scores - scores.mean(axis=0), axis=1)
    problem = Problem(X, y, 0.3, weights=rng.integers(3, size=1500) / 1, fit_intercept=fit_intercept)
    solution, exact = solve_problem(problem), solve_problem(problem, "newton-cg", tol=1e-9)
    assert (solution.status, solution.routes) == ("converged", ("dual ascent",))
    # The objective rises at least as fast as its ridge, and is below its value at zero.
    assert 0.3 / 2 * np.sum((solution.coef - exact.coef) ** 2) < 1e-8 * 1500 * np.log(n_classes)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("quirk", ["units", "times", "redundant", "correlated"])
def test_no_penalty(solver, quirk):
    assert_promise(Problem(*make_data(2000, 8, 3, quirk), alpha=0), solver)


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_outlier_whose_curvature_hides_a_column(solver):
    X, y = make_data(3000, 4)
    slope = solve_problem(Problem(X, y)).coef[0, 0]
    X[0, 0], y[0] = 1e10, slope > 0
    assert_promise(Problem(X, y), solver)


def test_units_do_not_matter_without_a_penalty():
    X, y = make_data(400, 5)
    units = np.array([1e-8, 1, 1e3, 1e9, 0.1])
    plain, scaled = (solve_problem(Problem(X * scale, y, alpha=0)) for scale in (1, units))
    assert_allclose(scaled.coef * units, plain.coef, rtol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_weights_equal_repeated_rows_and_sparse_equals_dense(solver, l1_ratio):
    X, y = make_data(120, 6, 3)
    counts = np.arange(120) % 4
    weighted = solve_problem(Problem(sparse.csc_array(X), y, 2, l1_ratio, counts / 1), solver)
    repeated = solve_problem(Problem(X.repeat(counts, axis=0), y.repeat(counts), 2, l1_ratio), solver)
    assert_allclose(weighted.coef, repeated.coef, atol=1e-10)
    assert_array_equal(weighted.coef == 0, repeated.coef == 0)


@pytest.mark.parametrize("solver", ["auto", *COORDINATE, "saga"])
@pytest.mark.parametrize("layout", ["c", "csr"])
def test_an_empty_model_has_the_base_rate(solver, layout):
    X, y = make_data(300, 4)
    solution = solve_problem(Problem(LAYOUTS[layout](X), y, 1e4, 1), solver)
    assert not solution.coef.any()
    assert_allclose(solution.intercept, np.log(y.mean() / (1 - y.mean())))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_data_is_reported(solver, n_classes):
    X, _ = make_data(100, 3)
    y = X[:, :n_classes].argmax(axis=1)
    solution = solve_problem(Problem(X, y, alpha=0), solver)
    assert solution.status == "separable"
    assert np.isfinite(solution.coef).all()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_class_without_weight_leaves_the_others_alone(solver, l1_ratio):
    X, y = make_data(200, 4, 4)
    absent = solve_problem(Problem(X, y, 1, l1_ratio, (y < 3) / 1), solver)
    assert absent.status == "converged"
    assert absent.intercept[3] < absent.intercept[:3].min() - 30
    assert Problem(X[y < 3], y[y < 3], 1, l1_ratio).excess(absent.coef[:3], absent.intercept[:3]) < 1e-8


@pytest.mark.parametrize("solver", SOLVERS)
def test_negative_weights(solver):
    X, y = make_data(200, 3)
    weights = np.where(np.arange(200) % 20, 1, -0.5)
    problem = Problem(X, y, weights=weights)
    solution = solve_problem(problem, solver)
    assert (solution.status, solution.gap) == ("unproved", np.inf)
    gradient = make_objective(problem).loss_and_gradient(solution.coef, solution.intercept)[1]
    assert_allclose(gradient, -solution.coef, atol=1e-8)
    with pytest.raises(ValueError, match="diverges"):
        solve_problem(Problem(np.c_[X, weights < 0], y * (weights > 0), 0, weights=weights), solver)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_hopeless_start_does_no_harm(solver):
    problem = Problem(*make_data(200, 3, 2, "units"))
    assert_promise(problem, solver, start=(np.full((1, 3), 1e6), np.zeros(1)))


def test_single_precision_is_given_up_where_it_would_break_the_promise():
    X, y = make_data(5000, 3)
    for level, dtype in (0, np.float32), (1e6, np.float64):
        problem = Problem((X + level).astype(np.float32), y)
        assert assert_promise(problem, single_precision=True).coef.dtype == dtype


@pytest.mark.parametrize("solver", ["newton-cholesky", "newton-cd-gram"])
def test_a_hessian_too_large_for_memory_is_refused(solver):
    X = sparse.eye_array(1_000_000, format="csr")
    with pytest.raises(MemoryError, match=solver):
        solve_problem(Problem(X, np.arange(X.shape[0]) % 2), solver)


@pytest.mark.parametrize("quirk", ["plain", "times", "redundant", "correlated", "outlier"])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_many_columns_in_extreme_units(quirk, scale):
    X, y = make_data(2500, 170, 2, quirk)
    assert_promise(Problem(X * scale, y, alpha=scale**2))


@pytest.mark.parametrize("solver", ["auto", *COORDINATE, "saga"])
def test_an_optimal_start_ends_at_once(solver):
    X, y = make_data(3000, 5)
    assert assert_promise(Problem(X, y, 1e4, 1), solver).n_iter <= 5


@pytest.mark.parametrize("solver", ["auto", "newton-cd"])
@pytest.mark.parametrize("layout", ["c", "csr"])
@pytest.mark.parametrize("difference", [1e-3, 1e-5])
def test_signal_hidden_between_nearly_equal_columns(solver, layout, difference):
    X, y = make_data(1500, 120)
    X[:, 2] = X[:, 1] + difference * (np.random.default_rng(1).normal(size=1500) + 0.3 * y)
    assert_promise(Problem(LAYOUTS[layout](X), y, difference, 1), solver)


@pytest.mark.parametrize("alpha", [1e-4, 1e-8])
@pytest.mark.parametrize("seed", range(3))
def test_rare_columns_that_a_weak_ridge_barely_holds(alpha, seed):
    assert_promise(Problem(*make_data(6000, 40, 2, "rare", seed), alpha))


@pytest.mark.parametrize(
    ("data", "alpha"),
    [
        ((300, 600, 2, "correlated", 2), 0.01),
        ((300, 600, 2, "correlated", 4), 0.01),
        ((300, 600, 2, "heavy", 5), 0.01),
        ((1000, 10, 10, "outlier", 0), 1),
    ],
)
def test_l1_where_saturated_rows_block_the_step(data, alpha):
    assert_promise(Problem(*make_data(*data), alpha, 1))


def test_tiny_fractional_targets_are_not_separable():
    X, _ = make_data(100, 1)
    assert_allclose(assert_promise(Problem(X, 1e-8 * np.exp(X[:, 0]), alpha=0)).coef, 1, rtol=1e-5)


def test_an_outlier_that_a_sample_counts_many_times():
    assert_promise(random_problem(76027070, SHAPES, [0])[0], "sag", UNPOLISHED)
