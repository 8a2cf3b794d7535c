"""The routes that only large or unusual problems take keep the promise too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, QUIRKS, Problem, assert_promise, make_data, make_objective, solve_problem
from scipy import sparse

from fastlogreg import LogisticRegression, OrdinalLogisticRegression, logistic_path
from fastlogreg.solvers import pruned


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("layout", ["c", "csc-messy"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_l1_with_many_classes_runs_on_lbfgs(fit_intercept, layout, l1_ratio):
    X, y = make_data(2000, 15, 25)
    weights = np.random.default_rng(0).lognormal(sigma=0.3, size=len(y))
    problem = Problem(LAYOUTS[layout](X * np.geomspace(0.3, 100, 15)), y, 3, l1_ratio, weights, fit_intercept)
    solution = assert_promise(problem)
    assert "orthant-wise L-BFGS" in solution.routes
    assert_array_equal(solution.coef == 0, solve_problem(problem, "newton-cd", tol=1e-7).coef == 0)


@pytest.mark.parametrize("quirk", QUIRKS)
def test_l1_with_many_classes_and_awkward_columns(quirk):
    assert_promise(Problem(*make_data(1500, 12, 12, quirk, seed=1), 2, 1))


@pytest.mark.parametrize("size", [1e7, 1e12, 1e20, 1e37])
@pytest.mark.parametrize("shape", [(300, 4), (2000, 500), (100, 900)])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_an_extreme_entry_on_the_right_side_counts_for_nothing(l1_ratio, shape, size):
    X, y = make_data(*shape)
    rest = Problem(X[1:], y[1:], 3, l1_ratio)
    coef = solve_problem(rest).coef[0]
    column = np.abs(coef).argmax()
    X[0, column] = size * np.sign(coef[column]) * (2 * y[0] - 1)
    solution = solve_problem(Problem(X, y, 3, l1_ratio), tol=1e-3)
    assert solution.status == "converged"
    assert rest.excess(solution.coef, solution.intercept) <= 1e-6


@pytest.mark.parametrize(
    ("shape", "seed", "l1_ratio"), [((200, 5, 2), 4, 1), ((100, 500, 2), 14, 0), ((200, 5, 3), 4, 1)]
)
def test_an_extreme_entry_acts_as_a_large_one_would(shape, seed, l1_ratio):
    X, y = make_data(*shape, seed=seed)
    models = []
    for X[50, 0] in 1e7, 1e20:
        models.append(LogisticRegression(l1_ratio=l1_ratio).fit(X, y))
    assert_allclose(*(model.predict_proba(X[:50]) for model in models), atol=1e-3)


def test_ordinal_l1_on_many_columns_matches_the_coordinate_solver():
    X, _ = make_data(3000, 700)
    y = np.digitize(X[:, :50].sum(axis=1) / 5 + np.random.default_rng(0).logistic(size=3000), [-1, 0, 1])
    quick = OrdinalLogisticRegression(l1_ratio=1, tol=1e-6).fit(X, y)
    bounded = OrdinalLogisticRegression(l1_ratio=1, tol=1e-6, penalty_factor=np.ones(700)).fit(X, y)
    assert_allclose(quick.coef_, bounded.coef_, atol=1e-5)


@pytest.mark.parametrize(("n_classes", "fit_intercept"), [(2, True), (2, False), (3, True)])
@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_columns_with_shared_factors(layout, n_classes, fit_intercept):
    X, y = make_data(500, 450, n_classes)
    rng = np.random.default_rng(1)
    X += rng.standard_normal((500, 3)) @ rng.standard_normal((3, 450)) + 2
    X[:, 7] = 0
    assert_promise(Problem(LAYOUTS[layout](X), y, 10, fit_intercept=fit_intercept), tol=1e-3)


def hashed(n_classes):
    """Sparse data, the same among thousands of empty columns, and where its own columns are."""
    X, y = make_data(200, 60, n_classes, "counts")
    X, places = sparse.csr_array(X), np.arange(60) * 100 + 17
    return X, sparse.csr_array((X.data, places[X.indices], X.indptr), shape=(200, 6000)), y, places


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_idle_columns_are_left_out(l1_ratio, layout, n_classes):
    X, wide, y, places = hashed(n_classes)
    weights = np.arange(200) % 3 / 2
    chosen = pruned(make_objective(Problem(wide.asformat(layout), y, weights=weights)), 9.0 * l1_ratio)
    assert_array_equal(chosen.features[1:], places[X.T @ weights > 9 * l1_ratio])
    model = LogisticRegression(alpha=9, l1_ratio=l1_ratio, tol=1e-9)
    expected = model.fit(X.toarray(), y, weights).coef_
    found = model.fit(wide.asformat(layout), y, weights).coef_
    assert_allclose(found[:, places], expected, atol=1e-7)
    assert np.count_nonzero(found) == np.count_nonzero(found[:, places])
    assert_allclose(model.predict_proba(wide[:2]), model.predict_proba(wide[:2].toarray()))


def test_pruning_keeps_columns_that_bounds_factors_or_nan_bring_in():
    X, wide, y, places = hashed(2)
    lower, factor = np.full(6000, -np.inf), np.ones(6000)
    lower[[5, places[-1]]], factor[places[-2]] = 0.5, 0
    model = LogisticRegression(
        alpha=30, l1_ratio=1, lower_bounds=lower, penalty_factor=factor, warm_start=True
    )
    found = model.fit(wide, y).fit(wide, y).coef_[0]
    model = LogisticRegression(
        alpha=30, l1_ratio=1, lower_bounds=lower[places], penalty_factor=factor[places]
    )
    assert_allclose(found[places], model.fit(X, y).coef_[0], atol=1e-6)
    assert found[5] == 0.5
    wide.data[-1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        LogisticRegression(alpha=1e6, l1_ratio=1).fit(wide, y)


@pytest.mark.parametrize("kind", ["hashed", "dense"])
def test_every_point_of_a_wide_path_is_optimal(kind):
    X, y = hashed(2)[1:3] if kind == "hashed" else make_data(60, 900)
    alphas = np.geomspace(40, 1, 12)
    path = logistic_path(X, y, alphas=alphas, l1_ratio=1.0, tol=1e-7)
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        expected = solve_problem(Problem(X, y, alpha, 1), tol=1e-7).coef
        assert_allclose(X @ coef.ravel(), X @ expected[0], atol=1e-4)
