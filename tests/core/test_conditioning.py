"""Fits reach the optimum on coded, constant and nearly equal columns, or name the columns that prevent it."""

import warnings
from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from fastlogreg import LogisticRegression, OrdinalLogisticRegression


def sample(n_classes=2, seed=0, n_rows=2000):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 5))
    return X, np.argmax(X @ rng.normal(0, 0.6, (5, n_classes)) + rng.gumbel(size=(n_rows, n_classes)), axis=1)


def objective(model, X, y):
    loss = -model.predict_log_proba(X)[np.arange(len(y)), y].sum(dtype=float)
    return loss + np.sum(model.coef_.astype(float) ** 2) / 2


def assert_no_worse(X, y, witness):
    assert objective(LogisticRegression().fit(X, y), X, y) <= objective(witness, X, y) * (1 + 1e-8)


@pytest.mark.parametrize("time_of_extract", [1717200000e3, 1717200000e6, 1717200000e9])
@pytest.mark.parametrize("data", [load_iris(return_X_y=True), sample(2), sample(4)], ids=["iris", "2", "4"])
def test_a_constant_column_changes_nothing(data, time_of_extract):
    X, y = data
    witness = LogisticRegression().fit(X, y)
    witness.coef_ = np.pad(witness.coef_, [(0, 0), (0, 1)])
    assert_no_worse(np.c_[X, np.full(len(y), time_of_extract)], y, witness)


@pytest.mark.parametrize("code", [99999999, 2147483647])
def test_row_order_does_not_matter(code):
    X, y = sample()
    X[[0, -1], 0], y[[0, -1]] = code, LogisticRegression().fit(X, y).coef_[0, 0] > 0
    assert_no_worse(X, y, LogisticRegression().fit(np.roll(X, 7, axis=0), np.roll(y, 7)))


@pytest.mark.parametrize("code", [99999999, 1e20, 1e300])
def test_rows_of_weight_zero_do_not_matter(code):
    X, y = sample()
    X[[0, -1], 0] = code
    model = LogisticRegression().fit(X, y, sample_weight=X[:, 0] != code)
    assert model.coef_ == pytest.approx(LogisticRegression().fit(X[1:-1], y[1:-1]).coef_, abs=1e-3)


@pytest.mark.parametrize("code", [99999999, 2147483647, 999999999999])
def test_two_columns_missing_together(code):
    """The witness is fitted on the two columns' scaled sum and difference, which leave the ridge as it is."""
    X, y = sample()
    X[::20, :2] = code
    turn = np.eye(5)
    turn[:2, :2] = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    turned = np.c_[(X[:, 0] + X[:, 1]) / np.sqrt(2), (X[:, 0] - X[:, 1]) / np.sqrt(2), X[:, 2:]]
    witness = LogisticRegression(tol=1e-6).fit(turned, y)
    witness.coef_ = witness.coef_ @ turn
    with suppress(ConvergenceWarning) if code > 1e10 else nullcontext():  # float64 cannot resolve 1e-8 there
        assert_no_worse(X, y, witness)


@pytest.mark.parametrize(("n_classes", "columns"), [(2, 3), (3, 1)])
def test_one_row_of_fill_values(n_classes, columns):
    for seed in range(10):
        X, y = sample(n_classes, seed)
        mild = X.copy()
        X[7, :columns], mild[7, :columns] = 1e20, 1e5
        witness = LogisticRegression().fit(mild, y)
        assert_no_worse(X, y, witness)


def test_sparse_times_within_ten_minutes():
    for seed in range(10):
        X, y = sample(seed=seed)
        X[:, 0] = 1.7e9 + X[:, 0].argsort().argsort() * 600 // len(y)
        assert_no_worse(sparse.csr_array(X), y, LogisticRegression().fit(X, y))


def test_a_dummy_that_separates_is_reported():
    X, y = sample()
    X[:, 4], y[:30] = np.arange(len(y)) < 30, 1
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(penalty=None).fit(X, y)


def test_an_unfinished_float32_fit_is_not_ruined_by_rounding():
    X, y = sample(3)
    X = np.c_[X, np.full(len(y), 1.7e15)].astype(np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert np.diff(OrdinalLogisticRegression().fit(X, y).thresholds_).min() > 0


def beside_words(n_classes=2):
    """Sparse columns, and the start and length of a visit."""
    rng = np.random.default_rng(0)
    words = sparse.csr_array(rng.random((2000, 5000)) * (rng.random((2000, 5000)) < 0.01))
    start, length = 1.7e9 + 3e7 * rng.random(2000), 300 * rng.random(2000)
    return (
        words,
        start,
        length,
        np.digitize(length / 100 + rng.logistic(size=2000), [1.5, 3][: n_classes - 1]),
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_start_and_an_end_beside_sparse_columns(l1_ratio, n_classes):
    words, start, length, y = beside_words(n_classes)
    X, plain = (sparse.hstack([words, np.c_[start, last]], format="csr") for last in (start + length, length))
    model, witness = (LogisticRegression(l1_ratio=l1_ratio).fit(data, y) for data in (X, plain))
    assert model.n_iter_ < 30
    assert model.predict_proba(X) == pytest.approx(witness.predict_proba(plain), abs=2e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_code_beside_many_sparse_columns(l1_ratio, n_classes):
    words, _, length, y = beside_words(n_classes)
    models, first = [], y.argmax()
    for length[first] in 1e9, 1e20:
        X = sparse.hstack([words, length[:, None]], format="csr")
        models.append(LogisticRegression(l1_ratio=l1_ratio).fit(X, y))
    assert models[0].coef_ == pytest.approx(models[1].coef_, abs=5e-3)
    assert models[1].coef_[-1, -1] > 1e-3


def test_the_warning_names_the_columns_and_its_remedy_works():
    X, y = sample()
    frame = pd.DataFrame(X, columns=list("abcde"))
    missing = np.arange(len(y)) % 20 == 0
    frame.loc[missing, ["a", "b"]] = 999999999999
    with pytest.warns(ConvergenceWarning, match="columns 'a', 'b' stopped .* code for a missing") as caught:
        LogisticRegression().fit(frame, y)
    assert "max_iter" not in str(caught[0].message)
    frame.loc[missing, ["a", "b"]] = 0
    assert LogisticRegression().fit(frame.assign(missing=missing), y).gap_ < 1e-8


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("settings", [{"alpha": 0}, {"l1_ratio": 1, "penalty_factor": [1] * 5 + [0] * 4}])
def test_partial_separation_names_only_the_separating_dummy(settings, n_classes, layout):
    X, y = sample(n_classes)
    levels = np.where(np.arange(len(y)) < 30, 2, np.arange(len(y)) % 3 * 3 // 2)
    y[:30] = 1
    with pytest.warns(ConvergenceWarning, match="separable, wholly or in part, by column 7, so"):
        model = LogisticRegression(**settings).fit(layout(np.c_[X, np.eye(4)[levels]]), y)
    assert model.gap_ == np.inf
    rest = LogisticRegression(**settings).fit(np.c_[X, np.eye(4)[levels]][30:], y[30:])
    assert model.coef_[:, :5] == pytest.approx(rest.coef_[:, :5], abs=1e-3)


def test_separation_by_a_difference_names_both_columns():
    X, y = sample()
    X[:, 3] = X[:, 1] + (np.arange(len(y)) < 30)
    y[:30] = 0
    with pytest.warns(ConvergenceWarning, match="by columns 1, 3, so"):
        LogisticRegression(alpha=0).fit(X, y)


def test_complete_separation_names_the_leak_alone():
    X, y = sample()
    with pytest.warns(ConvergenceWarning, match="by column 6, so"):
        LogisticRegression(alpha=0).fit(np.c_[X, 2015 + np.arange(len(y)) % 5, y], y)


@pytest.mark.parametrize("seed", range(10))
def test_a_constant_column_beside_a_code_keeps_a_zero_coefficient(seed):
    X, y = sample(seed=seed, n_rows=400)
    X[np.random.default_rng(seed).random(400) < 0.2, 0] = 99999999
    assert LogisticRegression().fit(np.c_[X, np.full(400, 1.7e15)], y).coef_[0, -1] == 0


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_row_of_weight_zero_may_hold_the_largest_float(l1_ratio, layout):
    X, y = sample()
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(X[1:], y[1:]).coef_
    X[0] = 1.7e308
    model = LogisticRegression(l1_ratio=l1_ratio).fit(layout(X), y, sample_weight=np.arange(len(y)) > 0)
    assert model.coef_ == pytest.approx(expected, abs=1e-3)


def test_thousands_of_unpenalised_levels_are_proved_without_a_matrix():
    rng, n_rows, n_levels = np.random.default_rng(0), 60_000, 1200
    fields = [
        sparse.eye_array(n_levels).tocsr()[rng.integers(n_levels, size=n_rows)][:, 1:] for _ in range(5)
    ]
    X, y = sparse.hstack(fields, format="csr"), rng.integers(2, size=n_rows)
    model = LogisticRegression(alpha=0).fit(X, y)
    assert model.gap_ <= 1e-8
    assert np.abs(X.T @ (model.predict_proba(X)[:, 1] - y)).max() < 1e-9
