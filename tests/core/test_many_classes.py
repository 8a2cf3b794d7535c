"""The routes for many classes work in float32, and still prove their result in float64."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, Problem, make_objective, solve_problem
from scipy import sparse
from scipy.special import logsumexp, softmax

from fastlogreg import LogisticRegression, logistic_path
from fastlogreg.forecast import forecast
from fastlogreg.matrix import as_design
from fastlogreg.objective import predict_in_float32
from fastlogreg.path import Options, fit_point


def make_clusters(n_rows=3000, n_features=90, n_classes=37, seed=0):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(n_classes), (n_classes ** rng.random(n_rows - n_classes)).astype(int)]
    X = 0.4 * rng.normal(size=(n_classes, n_features))[y] + rng.normal(size=(n_rows, n_features)) + 0.7
    return X / np.arange(1, n_features + 1) ** 0.4, y


def make_text(n_rows=900, n_words=30_000, n_classes=19, seed=0):
    """Rows of unit length. Most words occur once, and some rows are copies with other labels."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    words = (n_words ** rng.random((n_rows, 30))).astype(int)
    words[:, :3] = 50 + 5 * y[:, None] + rng.integers(8, size=(n_rows, 3))
    words[:20] = words[20:40]
    X = sparse.csr_array(
        (np.ones(words.size), (np.arange(words.size) // 30, words.ravel())), (n_rows, n_words)
    )
    return sparse.csr_array(X / np.sqrt((X * X).sum(axis=1))[:, None]), y


def value_of(problem, solution):
    coef, factor = solution.coef.astype(float), 1 if problem.factor is None else problem.factor
    margins = problem.X @ coef.T + solution.intercept + (0 if problem.offset is None else problem.offset)
    losses = logsumexp(margins, axis=1) - margins[np.arange(len(margins)), problem.y]
    penalty = factor * (problem.l1_ratio * np.abs(coef) + (1 - problem.l1_ratio) * coef * coef / 2)
    return (
        losses * (1 if problem.weights is None else problem.weights)
    ).sum() + problem.alpha * penalty.sum()


def assert_route(route, problem, tol=1e-4, **options):
    solution = solve_problem(problem, tol=tol, **options)
    reference = solve_problem(problem, "lbfgs", tol=1e-7, max_iter=1000)
    assert solution.routes[0] == route and route not in reference.routes
    assert solution.status == "converged"
    assert value_of(problem, solution) / value_of(problem, reference) - 1 - 1e-13 <= solution.gap <= tol**2
    return solution


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", ["c", "fortran", "sliced"])
def test_sampled_newton_finishes_by_itself(layout, dtype):
    X, y = make_clusters()
    problem = Problem(LAYOUTS[layout](X.astype(dtype)), y)
    solution = assert_route("sampled Newton", problem, single_precision=dtype == np.float32)
    assert solution.routes == ("sampled Newton",) and solution.coef.dtype == dtype


@pytest.mark.parametrize("seed", range(6))
def test_sampled_newton_takes_weights_offsets_factors_and_raw_units(seed):
    rng = np.random.default_rng(seed)
    X, y = make_clusters(n_classes=29 + 4 * seed, seed=seed)
    weights = rng.choice([0, 0.2, 1, 4], len(y))
    weights[: y.max() + 1] = 1
    X[:, 0], X[:, 1] = 2015 + X[:, 0], 50 * X[:, 1]
    offset, factor = rng.normal(size=(len(y), y.max() + 1)), rng.uniform(0.5, 2, X.shape[1])
    X[:, 0] -= 2015 * (seed % 2)
    problem = Problem(X, y, 10.0 ** (seed % 3 - 1), 0, weights, seed % 2 == 0, offset, factor)
    assert_route("sampled Newton", problem, tol=[1e-3, 1e-4, 1e-6][seed % 3])


def test_values_beyond_float32_take_another_route():
    X, y = make_clusters()
    expected = solve_problem(Problem(X, y))
    found = solve_problem(Problem(X * 1e45, y, 1e90))
    assert found.status == "converged" and "sampled Newton" not in found.routes
    assert_allclose(found.coef * 1e45, expected.coef, atol=5e-3)


def test_rows_without_weight_do_not_reach_the_float32_passes():
    X, y = make_clusters()
    weights = 1.0 * ((np.arange(len(y)) % 7 > 0) | (np.arange(len(y)) < 40))
    expected = solve_problem(Problem(X, y, weights=weights))
    found = solve_problem(Problem(np.where(weights[:, None] > 0, X, 1e60), y, weights=weights))
    assert found.routes == ("sampled Newton",)
    assert_allclose(found.coef, expected.coef, atol=1e-6)


def test_a_path_with_many_classes_matches_single_fits():
    X, y = make_clusters()
    alphas = [100.0, 10.0, 1.0]
    path = logistic_path(X, y, alphas=alphas, l1_ratio=0.0, tol=1e-6, n_jobs=3)
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        model = LogisticRegression(alpha=alpha, tol=1e-6, solver="lbfgs").fit(X, y)
        assert_allclose(coef, model.coef_, atol=1e-4)


@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_products_with_many_outputs_match_numpy(layout):
    X, y = make_clusters(333, 150, 53)
    coef, intercept = np.random.default_rng(0).normal(size=(53, 150)), np.linspace(-1, 1, 53)
    gradient = make_objective(Problem(LAYOUTS[layout](X), y)).loss_and_gradient(coef, intercept)[1]
    assert_allclose(gradient, (softmax(X @ coef.T + intercept, axis=1) - np.eye(53)[y]).T @ X, atol=1e-10)


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(1, 0), (0.1, 0), (0.002, 0), (0.1, 0.1)])
@pytest.mark.parametrize("n_classes", [3, 19, 40])
def test_dual_ascent_on_many_classes(n_classes, alpha, l1_ratio):
    X, y = make_text(900 if n_classes > 3 else 4000, 4000, n_classes)
    assert_route("dual ascent", Problem(X, y, alpha, l1_ratio))


@pytest.mark.parametrize("start", [False, True])
def test_lone_columns_are_merged_without_changing_the_fit(start):
    X, y = make_text(200, n_classes=5)
    X.data[::11] *= -2
    X.data[::13] = 0
    problem = Problem(X, y, 0.5, weights=np.arange(200) % 3 / 2)
    expected = solve_problem(problem, tol=1e-7)
    model = (0.9 * expected.coef, expected.intercept) if start else None
    found = fit_point(make_objective(problem), Options("auto", 1e-7, 100), 0.5, 0.0, model)
    assert found.routes[0] == "merged columns" and found.status == "converged"
    assert_allclose(found.coef, expected.coef, atol=1e-6)
    assert_array_equal(found.coef[:, abs(X).sum(axis=0) == 0], 0)


@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_float32_prediction_of_many_classes(layout):
    X, y = make_clusters(700, 33, 45)
    X = LAYOUTS[layout](X.astype(np.float32))
    model = LogisticRegression().fit(X, y)
    margins = X.astype(float) @ model.coef_.T + model.intercept_
    assert predict_in_float32(as_design(X), model.coef_, model.intercept_, "probability") is not None
    assert_allclose(model.decision_function(X), margins, atol=1e-5)
    assert_allclose(model.predict_proba(8 * X), model.predict_proba(8.0 * X.astype(float)), 1e-4, 1e-37)
    assert_array_equal(model.predict(X), margins.argmax(axis=1))
    X[400, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict_proba(X)


def test_a_poor_guess_gives_way_to_the_null_model():
    X, y = make_clusters()
    start = 100 * np.random.default_rng(0).normal(size=(37, X.shape[1])), np.zeros(37)
    assert assert_route("sampled Newton", Problem(X, y), start=start).n_iter < 20


@pytest.mark.parametrize("n_rows", [120, 3000])  # separable, and not
def test_the_forecast_on_a_coarse_ridge_path_beats_the_last_model(n_rows):
    X, y = make_clusters(n_rows, 20, 3)
    problem = Problem(X if n_rows > 200 else X + 3 * np.eye(20)[y], y)
    alphas = np.geomspace(1e6, 1e-5, 12)
    models = [
        (fit.coef, fit.intercept)
        for fit in (solve_problem(replace(problem, alpha=a), tol=1e-8) for a in alphas)
    ]
    for place in 2, 11:
        guess = forecast(list(zip(alphas[:place], models[:place], strict=True))[-3:], alphas[place], 0.0)
        assert (
            np.abs(guess[0] - models[place][0]).sum()
            < 0.3 * np.abs(models[place - 1][0] - models[place][0]).sum()
        )


def test_columns_in_large_units_do_not_use_up_the_iterations():
    X, y = make_clusters(n_classes=30)
    X *= 10 ** np.random.default_rng(0).uniform(-3, 4, X.shape[1])
    assert assert_route("sampled Newton", Problem(X, y)).n_iter < 45
