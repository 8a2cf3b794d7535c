"""`gap_` bounds the distance from the optimum, and is within tol^2 unless there is a warning."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from awkward import answers, draw
from hypothesis import given, settings
from hypothesis import strategies as st
from judge import judge, precise_product
from problems import Problem, make_data, random_problem, solve_problem
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import LogisticRegression, LogisticRegressionCV

SMALL = [seed for seed in range(300) if draw(seed).X.size <= 20_000]


@pytest.mark.parametrize("seed", [*SMALL, 722, 882, 908, 1428, 1985, 2214])
def test_awkward_problems(seed):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        solved = list(answers(draw(seed)))
    assert {warning.category for warning in caught} <= {ConvergenceWarning}
    verdicts = [judge(problem, answer) for problem, answer, _ in solved]
    for verdict, (_, _, bound) in zip(verdicts, solved, strict=True):
        assert verdict.gap - 1e-12 <= bound
        assert caught or verdict.gap <= 1e-8
    assert not (caught and all(verdict.well_posed for verdict in verdicts))


@given(st.integers(0, 2**31), st.sampled_from([1, 2, 3, 5, 100]), st.sampled_from([0.3, 3e-2, 3e-3]))
@settings(max_examples=150)
def test_the_bound_holds_for_loose_and_unfinished_fits(seed, max_iter, tol):
    problem = random_problem(seed, [(30, 7), (200, 9), (40, 60), (900, 13)], [0, 0, 0.5, 1])[0]
    solution = solve_problem(problem, tol=tol, max_iter=max_iter, single_precision=problem.X.dtype == "f4")
    assert problem.excess(solution.coef, solution.intercept) - 1e-13 <= solution.gap
    assert solution.gap <= tol**2 or solution.status == "max_iter"


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_bound_of_an_unfinished_fit_is_close(l1_ratio, n_classes):
    problem = Problem(*make_data(500, 8, n_classes), l1_ratio=l1_ratio)
    solution = solve_problem(problem, "newton-cd-gram", max_iter=2)
    true_gap = problem.excess(solution.coef, solution.intercept)
    assert 1e-8 < true_gap - 1e-13 <= solution.gap < 1.01 * true_gap


def test_one_vs_rest_reports_its_worst_part():
    X, y = make_data(3000, 6, 3)
    parts = [LogisticRegression(tol=1e-2).fit(X, y == k).gap_ for k in range(3)]
    assert LogisticRegression(tol=1e-2, multi_class="ovr").fit(X, y).gap_ == max(parts) > min(parts)


def test_there_is_no_proof_for_an_average_of_folds():
    X, y = make_data(300, 4)
    assert LogisticRegressionCV(alphas=3).fit(X, y).gap_ <= 1e-8
    assert LogisticRegressionCV(alphas=3, refit=False).fit(X, y).gap_ == np.inf


def test_a_large_lasso_may_end_on_its_conditions_and_claims_only_what_is_proved():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(1.0 * (rng.random((6000, 3000)) < 0.004))
    problem = Problem(X, 1 * (X @ rng.normal(size=3000) + rng.logistic(size=6000) > 0), 0.5, 1)
    quick, exact = solve_problem(problem), solve_problem(problem, tol=1e-7)
    values = [
        np.logaddexp(0, (1 - 2 * problem.y) * (X @ fit.coef[0] + fit.intercept)).sum()
        + np.abs(fit.coef).sum() / 2
        for fit in (quick, exact)
    ]
    assert quick.status == "stationary"
    assert values[0] / values[1] - 1 <= 1e-8 < quick.gap < 1e-2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [8, 10])
def test_the_bound_of_an_unfinished_fit_holds_beside_start_and_end_times(max_iter):
    table, y = load_breast_cancer(return_X_y=True)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        start = 1.7e9 + rng.uniform(0, 3e7, len(y))
        X = np.c_[table, start, start + rng.exponential(60, len(y)) * (1 + y)]
        model, best = (
            LogisticRegression(l1_ratio=0.5, max_iter=limit).fit(X, y) for limit in (max_iter, 100)
        )
        values = []
        for fit in model, best:
            coef = fit.coef_[0]
            margins = X @ coef + fit.intercept_[0]
            values.append(np.logaddexp(0, margins * (1 - 2 * y)).sum() + (abs(coef) / 2 + coef**2 / 4).sum())
        assert values[0] / values[1] - 1 <= model.gap_ + 1e-8


def test_the_judge_keeps_the_digits_of_columns_that_cancel():
    rng = np.random.default_rng(0)
    start = rng.uniform(1e15, 2e15, 20)
    X, coef = np.c_[start, rng.standard_normal(20), start + 7], np.array([[0.3, 0.7, -0.3]])
    exact = [float(sum(Fraction(x) * Fraction(w) for x, w in zip(row, coef[0], strict=True))) for row in X]
    assert sum(precise_product(X, coef))[:, 0] == pytest.approx(exact, rel=0, abs=1e-14)
