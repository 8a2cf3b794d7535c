"""SAG and SAGA, step for step against a plain twin, and converging with no hand-over."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, Problem, assert_promise, make_data, make_objective, row_losses, solve_problem

from fastlogreg.objective import Penalty
from fastlogreg.solvers._solvers import Averages


def twin(problem, X, penalty, point, order, steps, boosts):
    """Every coefficient takes every step."""
    A = np.c_[X, np.ones(len(X))]
    w = point.reshape(A.shape[1], -1)
    l2, steps = penalty.l2.reshape(w.shape), steps[:, None]
    memory, average = np.zeros((len(X), w.shape[1])), np.zeros_like(w)
    for i in order:
        residual = problem.weights[i] * row_losses(A[[i]] @ w + problem.offset[i], problem.y[[i]])[1][0]
        change, memory[i] = np.outer(A[i], residual - memory[i]), residual
        average += change
        w = w - steps * (average + (0 if boosts is None else boosts[i]) * change)
        if not penalty.smooth:
            w = np.sign(w) * np.maximum(np.abs(w) - steps * penalty.l1.reshape(w.shape), 0)
        w = w / (1 + steps * l2)
        if not penalty.smooth:
            w = np.clip(w, penalty.lower.reshape(w.shape), penalty.upper.reshape(w.shape))
    return w.ravel()


@given(
    st.integers(0, 1000),
    st.sampled_from(["c", "fortran", "csr", "csr-wide", "csc", "csr-messy"]),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([2, 2, 3, 11]),
    st.sampled_from([(0, 0), (0.5, 0), (0.1, 1), (0.3, 0.5), (2, 0.9)]),
    st.booleans(),
    st.booleans(),
)
@settings(max_examples=300)
def test_kernels_match_the_twin(seed, layout, dtype, n_classes, strength, bounded, unbiased):
    rng = np.random.default_rng(seed)
    n_features = rng.choice([3, 13, 150])
    X, y = make_data(40, n_features, n_classes, seed=seed)
    X = (X * (rng.random(X.shape) < rng.uniform(0.02, 1, n_features))).astype(dtype)
    outputs = n_classes if n_classes > 2 else 1
    problem = Problem(LAYOUTS[layout](X), y, weights=rng.random(40), offset=rng.normal(size=(40, outputs)))
    objective = make_objective(problem)
    bounds = (rng.choice([-np.inf, -0.05, 0, 0.02], n_features), rng.choice([np.inf, 0.05], n_features))
    factor = rng.integers(3, size=n_features) / 1 if seed % 2 else None
    penalty = Penalty(objective, *strength, factor, *bounds * bounded)
    point, order = rng.normal(0, 0.1, objective.size), rng.integers(40, size=200)
    steps = rng.integers(1, 11, n_features + 1) / 100 / n_features
    boosts = rng.uniform(20, 60, 40) if unbiased else None
    if bounded:
        point = point.clip(penalty.lower, penalty.upper)
    ours = Averages(objective, penalty, np.zeros(n_features), steps).run(point, order, 1, boosts)
    expected = twin(problem, X, penalty, point, order, steps, boosts)
    assert_allclose(ours, expected, atol=1e-10)
    assert_array_equal(ours == 0, expected == 0)


@pytest.mark.parametrize(("solver", "l1_ratio"), [("sag", 0), ("saga", 0), ("saga", 0.5), ("saga", 1)])
@pytest.mark.parametrize(
    ("layout", "quirk"), [("c", "units"), ("c", "times"), ("csr", "counts"), ("csc", "rare")]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_convergence_without_a_hand_over(solver, l1_ratio, layout, quirk, n_classes):
    X, y = make_data(1500, 10, n_classes, quirk)
    weights = np.where(np.arange(1500) % 20, 1.0, 200.0)
    problem = Problem(LAYOUTS[layout](X), y, 20, l1_ratio, weights)
    assert assert_promise(problem, solver, max_iter=10**6).solver == solver


def test_a_stalled_run_is_handed_over():
    solution = assert_promise(Problem(*make_data(500, 30, 2, "correlated"), alpha=1e-3), "saga")
    assert solution.solver == "lbfgs"
    assert solution.n_iter > 20


def test_sag_gives_way_to_saga_for_l1():
    assert solve_problem(Problem(*make_data(500, 3), l1_ratio=1), "sag").solver == "saga"


def test_the_seed_decides_the_path():
    problem = Problem(*make_data(200, 4))
    first, again, other = (solve_problem(problem, "saga", max_iter=2, seed=seed).coef for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)
