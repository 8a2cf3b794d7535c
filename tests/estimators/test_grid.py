"""The default grid of `logistic_path` ends where the data say, and finding that end is cheap."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import both_class_counts, counts, sample
from scipy import sparse
from scipy.special import softmax

from fastlogreg import LogisticRegression, grid, logistic_path, loss_and_gradient

every_ratio = pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])


@pytest.fixture
def trials(monkeypatch):
    """The strengths that the search fits."""
    strengths, fit_point = [], grid.fit_point

    def noting(objective, options, alpha, *rest):
        strengths.append(alpha)
        return fit_point(objective, options, alpha, *rest)

    monkeypatch.setattr(grid, "fit_point", noting)
    return strengths


@both_class_counts
@every_ratio
@pytest.mark.parametrize("units", [[1, 1, 1], [1, 1, 3e4], [1e-7, 1, 1], [1e-4, 1e-4, 1e-4]], ids=str)
def test_the_path_ends_near_the_unpenalised_fit_in_any_units(n_classes, l1_ratio, units):
    X, y = sample(n_classes, 600, 3)
    path = logistic_path(X * units, y, l1_ratio=l1_ratio, alphas=4)
    last, free = path.coefs[-1] * units, LogisticRegression(alpha=0).fit(X, y).coef_
    assert_allclose(last - (n_classes > 2) * last.mean(axis=0), free, atol=0.05)
    assert_allclose(np.diff(np.log(path.alphas), 2), 0, atol=1e-9)


@every_ratio
def test_a_weak_column_in_small_units_has_its_chance(l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    y = X @ [4, 0.07] + rng.logistic(size=len(X)) > 0  # the second gives under a thousandth of the gain
    last = logistic_path(X * [1, 1e-5], y, l1_ratio=l1_ratio, alphas=3).coefs[-1] * [1, 1e-5]
    assert_allclose(last, LogisticRegression(alpha=0).fit(X, y).coef_, rtol=0.2)


@every_ratio
def test_the_difference_of_two_similar_columns_has_its_chance(l1_ratio):
    X, y = sample(2, 600)
    start = 1.7e9 + 1e7 * X[:, 2]
    last = logistic_path(np.c_[start, start + 300 * X[:, 0]], y, l1_ratio=l1_ratio, alphas=3).coefs[-1, 0]
    assert 300 * last[1] == pytest.approx(
        LogisticRegression(alpha=0).fit(X[:, [2, 0]], y).coef_[0, 1], rel=0.1
    )


@every_ratio
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(300, 3), (50, 600)], ids=["separable", "wide"])
def test_the_path_stops_once_the_classes_are_separated(l1_ratio, shape, trials):
    X = np.random.default_rng(0).normal(size=shape)
    y = 1 * (X[:, 0] > 0)
    _, coefs, intercepts = logistic_path(X, y, l1_ratio=l1_ratio, alphas=5)
    first, last = (loss_and_gradient(X, y, coefs[end], intercepts[end])[0] for end in (0, -1))
    assert 1e-3 < last / first < 1.1e-2 and len(trials) < 16


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_rounding_error_does_not_lengthen_the_path(l1_ratio):
    X, y = sample(2, 400)
    shares = softmax(X, axis=1)
    plain = logistic_path(shares, y, l1_ratio=l1_ratio, alphas=3).alphas
    for awkward in (shares.astype(np.float32), sparse.csr_array(np.c_[shares, np.full(400, 0.1)])):
        assert_allclose(logistic_path(awkward, y, l1_ratio=l1_ratio, alphas=3).alphas, plain, rtol=1e-4)


def test_weights_give_the_grid_of_repeated_rows():
    X, y = sample()
    repeated = logistic_path(X.repeat(counts(), axis=0), y.repeat(counts()), alphas=3).alphas
    assert_allclose(logistic_path(X, y, sample_weight=counts() / 1000, alphas=3).alphas, repeated / 1000)


def test_a_given_end_needs_no_search(trials):
    for settings in ({"eps": 0.1}, {"alphas": [2, 1]}, {"alphas": 1}):
        logistic_path(*sample(), **settings)
    assert not trials
