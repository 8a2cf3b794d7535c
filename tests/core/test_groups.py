"""The group lasso, judged by a long run of accelerated proximal gradient steps in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, Problem, make_data, make_objective, row_losses

from fastlogreg.options import Options
from fastlogreg.path import empty_model, fit_point


class GroupProblem:
    def __init__(self, X, y, groups, share, l1_ratio=1.0, layout="c", standardize=False, **arguments):
        self.problem = Problem(LAYOUTS[layout](X), y, l1_ratio=l1_ratio, **arguments)
        self.X, self.groups, self.objective = X, groups, make_objective(self.problem)
        self.weights = np.ones(len(y)) if self.problem.weights is None else self.problem.weights
        self.means = np.average(X, 0, self.weights) * self.problem.fit_intercept
        spreads = np.sqrt(np.average((X - np.average(X, 0, self.weights)) ** 2, 0, self.weights))
        self.units = np.where(spreads > 1e-9, spreads, 1) if standardize else np.ones(X.shape[1])
        self.options = Options("auto", 1e-4, 100, factor=self.problem.factor, groups=groups)
        self.options.standardized = np.ones(X.shape[1], bool) if standardize else None
        self.alpha = share * empty_model(self.objective, self.options)[1] / l1_ratio
        factor = np.ones(X.shape[1]) if self.problem.factor is None else self.problem.factor
        self.ridge = self.alpha * (1 - l1_ratio) * factor
        self.thresholds = np.zeros(groups.max() + 1)
        self.thresholds[groups] = self.alpha * l1_ratio * factor
        self.thresholds *= np.sqrt(np.bincount(groups) * self.objective.n_outputs)

    def fit(self, **changes):
        for name, value in changes.items():
            setattr(self.options, name, value)
        return fit_point(self.objective, self.options, self.alpha, self.problem.l1_ratio)

    def norms(self, coef):
        return np.sqrt(np.bincount(self.groups, (coef**2).sum(axis=0)))

    def value(self, coef, intercept):
        margins = (self.X - self.means) @ coef.T + (intercept + coef @ self.means)
        scaled = coef * self.units
        penalty = self.thresholds @ self.norms(scaled) + (self.ridge * scaled**2).sum() / 2
        return self.weights @ row_losses(margins, self.problem.y)[0] + penalty

    def best_value(self, solution, steps=600):
        """The least F that the steps reach from the solution, on centred columns."""
        A = np.c_[(self.X - self.means) / self.units, np.full(len(self.X), 1.0 * self.problem.fit_intercept)]
        rate = 1 / (np.linalg.norm(A * np.sqrt(self.weights)[:, None], 2) ** 2 / 2 + self.ridge.max())
        point = ahead = np.c_[solution.coef * self.units, solution.intercept + solution.coef @ self.means]
        for step in range(steps):
            residuals = row_losses(A @ ahead.T, self.problem.y)[1] * self.weights[:, None]
            new = ahead - rate * (residuals.T @ A + np.r_[self.ridge, 0] * ahead)
            new[:, :-1] *= np.maximum(1 - rate * self.thresholds / (self.norms(new[:, :-1]) + 1e-300), 0)[
                self.groups
            ]
            point, ahead = new, new + step / (step + 3) * (new - point)
        coef = point[:, :-1] / self.units
        return self.value(coef, point[:, -1] - coef @ self.means)

    def assert_promise(self, tol=1e-4):
        solution = self.fit(tol=tol)
        assert solution.status == "converged" and "groups" in solution.routes
        excess = self.value(solution.coef, solution.intercept) / self.best_value(solution) - 1
        assert excess - 1e-12 <= solution.gap <= tol**2
        return solution


def random_group_problem(seed):
    rng = np.random.default_rng(seed)
    shape = [(200, 12), (60, 150), (600, 40), (40, 9)][rng.integers(4)]
    quirk = rng.choice(["plain", "units", "times", "correlated", "redundant", "heavy", "rare", "counts"])
    X, y = make_data(*shape, rng.choice([2, 2, 3, 5]), quirk, seed)
    groups = np.unique(np.r_[0, 0, rng.integers(shape[1] // 3, size=shape[1] - 2)], return_inverse=True)[1]
    factor = rng.choice([0.5, 1, 3], groups.max() + 1)[groups] if rng.random() < 0.3 else None
    weights = np.r_[np.ones(5), rng.choice([0, 1, 2.5], len(y) - 5)] if rng.random() < 0.3 else None
    return GroupProblem(
        X, y, groups, 10 ** rng.uniform(-2.5, -0.1), rng.choice([1, 1, 0.5]), rng.choice(list(LAYOUTS)),
        rng.random() < 0.4, weights=weights, factor=factor,
        fit_intercept=quirk == "times" or rng.random() < 0.8,
    )  # fmt: skip


@pytest.mark.parametrize("seed", range(40))
def test_the_promise_holds(seed):
    random_group_problem(seed).assert_promise([1e-3, 1e-4, 1e-6][seed % 3])


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_of_an_unfinished_fit_holds(seed):
    problem = random_group_problem(seed)
    best = problem.fit()
    solution = problem.fit(max_iter=2)
    assert (
        problem.value(solution.coef, solution.intercept) / problem.value(best.coef, best.intercept) - 1
        <= solution.gap + 1e-12
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_wide_fit_works_on_chosen_groups_and_zeros_are_exact(n_classes):
    X, y = make_data(200, 3000, n_classes)
    solution = GroupProblem(X, y, np.arange(3000) // 5, 0.6).assert_promise()
    used = (solution.coef != 0).reshape(len(solution.coef), 600, 5)
    assert "chosen groups" in solution.routes and 0 < used.mean() < 0.2
    assert_array_equal(used.any(axis=(0, 2)), used.all(axis=(0, 2)))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_first_group_enters_just_below_the_empty_models_strength(n_classes):
    X, y = make_data(300, 12, n_classes)
    groups, factor = np.arange(12) // 3, np.repeat([0.0, 1, 2, 1], 3)
    empty, first = (GroupProblem(X, y, groups, share, factor=factor).assert_promise() for share in (1, 0.999))
    assert_array_equal(empty.coef.any(axis=0), factor == 0)
    assert first.coef.any(axis=0).sum() == 6


def test_groups_of_one_column_are_the_lasso():
    X, y = make_data(300, 12)
    problem = GroupProblem(X, y, np.arange(12), 0.2)
    assert_allclose(problem.fit().coef, problem.fit(groups=None).coef, atol=1e-9)
