"""Firth's model, against its closed forms and its score equations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from summaries import COUNTS, X, binary, summarised, y

from fastlogreg import FirthLogisticRegression, LogisticRegression, compare, summary

SEPARATED = (X[:, 0] > 0).astype(int)


def distance(model, X, y, weights, offset):
    """The length of Firth's modified score, in standard errors."""
    p = expit(X @ model.coef_[0] + model.intercept_ + offset)
    rows, roots = (
        np.c_[X, np.ones(len(X))][:, : X.shape[1] + model.fit_intercept],
        np.sqrt(weights * p * (1 - p)),
    )
    whitened, triangle = np.linalg.qr(roots[:, None] * rows)
    score = rows.T @ (weights * (y - p) + (whitened**2).sum(axis=1) * (0.5 - p))
    return np.linalg.norm(np.linalg.solve(triangle.T, score))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.sampled_from([7, 20, 300]), st.sampled_from([0.0, 1.0]), st.booleans())
def test_the_modified_score_vanishes(seed, n_rows, noise, intercept):
    rng = np.random.default_rng(seed)
    rows = rng.standard_t(3, (n_rows, 4))
    latent, weights, offset = (
        rows[:, 0] + noise * rng.logistic(size=n_rows),
        rng.uniform(0.1, 5, n_rows),
        rng.normal(size=n_rows),
    )
    rows, labels = rows * 10.0 ** rng.integers(-5, 5, 4), latent > np.median(latent)
    model = FirthLogisticRegression(fit_intercept=intercept).fit(rows, labels, weights, offset)
    assert distance(model, rows, labels, weights, offset) <= 1.1e-6


def test_a_saturated_model_adds_a_half_to_each_cell():
    model = FirthLogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [7, 3, 0, 12])
    assert_allclose(model.predict_proba([[0], [1]])[:, 1], [3.5 / 11, 12.5 / 13], rtol=1e-6)


@pytest.mark.parametrize("labels", [binary, SEPARATED], ids=["overlapping", "separated"])
def test_the_form_of_the_data_changes_nothing(labels):
    copies, wild = np.arange(len(y)).repeat(COUNTS), np.where(COUNTS[:, None] > 0, X, 1e200)
    expected = FirthLogisticRegression().fit(X[copies], labels[copies]).predict_proba(X)
    for rows in (
        sparse.csr_array(X),
        sparse.csc_array(X),
        wild,
        np.c_[X, X[:, 0] * 2, np.ones(len(y))],
        X + 1e6,
    ):
        model = FirthLogisticRegression().fit(rows, labels, COUNTS)
        assert_allclose(model.predict_proba(rows)[COUNTS > 0], expected[COUNTS > 0], atol=1e-5)


def test_nearly_equal_columns():
    years = np.arange(len(y)) % 21 - 10.0
    powers = [(years[:, None] + origin) ** [1, 2, 3] for origin in (0, 2000)]
    near, far = (FirthLogisticRegression().fit(rows, binary).predict_proba(rows) for rows in powers)
    assert_allclose(far, near, atol=1e-5)


def test_the_summary_under_separation():
    with pytest.warns(ConvergenceWarning, match="FirthLogisticRegression"):
        LogisticRegression(alpha=0).fit(X, SEPARATED)
    result = summarised(FirthLogisticRegression(), X, SEPARATED)
    assert np.isfinite(result.to_frame()["z"]).all() and not result.notes and result.aic is None
    assert ((result.limits.prod(axis=1) > 0) == (result.table["p_value"] < 0.05)).all()
    assert_allclose(result.term_tests()["p_value"], result.table["p_value"][1:], rtol=1e-4)
    smaller = summarised(FirthLogisticRegression(), X[:, :2], SEPARATED, intervals="wald")
    assert_allclose(compare(smaller, result).p_value, result.table["p_value"][3], rtol=1e-4)
    assert_allclose(smaller.table["z"], smaller.table["coef"] / smaller.table["std_err"])
    assert_allclose(result.predict(X)["probability"], result.model.predict_proba(X)[:, 1], atol=1e-5)


def test_other_starts_find_no_lower_valley_at_a_limit():
    rng = np.random.default_rng(32)
    n_rows = rng.choice([10, 16, 30])
    rows = np.c_[
        np.ones(n_rows), rng.normal(size=n_rows), rng.random(n_rows) < 0.3, rng.exponential(size=n_rows)
    ]
    labels = 3 * rows[:, 1] + 5 * rows[:, 2] > 1

    def loss(coef):
        margins = rows @ coef
        information = rows.T * expit(margins) * expit(-margins) @ rows
        return (
            np.logaddexp(0, np.where(labels, -margins, margins)).sum() - np.linalg.slogdet(information)[1] / 2
        )

    result = summarised(FirthLogisticRegression(), rows[:, 1:], labels)
    coef, limit = result.table["coef"], result.limits[2, 1]
    starts = np.outer([0, 1, limit / coef[2]], np.delete(coef, 2))
    least = min(minimize(lambda rest: loss(np.insert(rest, 2, limit)), start).fun for start in starts)
    assert 3.8414 < 2 * (least - loss(coef)) < 4.5


def test_what_does_not_hold_is_said():
    model = FirthLogisticRegression().fit(X, binary)
    with pytest.warns(UserWarning, match="not fitted on them"):
        assert "p_value" not in summary(model, X[20:], binary[20:]).table
    with pytest.raises(ValueError, match="no robust"):
        summary(model, X, binary, robust=True)
    assert "takes weights as counts" in str(summarised(model, X, binary, COUNTS + 0.5))
    assert summarised(model, np.c_[X, X[:, 0]], binary).collinear == ["x0", "x3"]
    with pytest.warns(ConvergenceWarning, match="after 1 iterations"):
        FirthLogisticRegression(max_iter=1).fit(X, SEPARATED)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((X, y), "two classes"),
        ((X, binary, COUNTS - 1), "negative"),
        ((X * [1, np.nan, 1], binary), "column 1"),
    ],
)
def test_bad_input_leaves_the_earlier_fit(arguments, message):
    model = FirthLogisticRegression().fit(X[:, :2], binary)
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert model.coef_.shape == (1, model.n_features_in_) == (1, 2)


@parametrize_with_checks([FirthLogisticRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_exports_to_onnx():
    runtime = pytest.importorskip("onnxruntime")
    from fastlogreg.onnx import to_onnx

    model = FirthLogisticRegression().fit(X, binary)
    session = runtime.InferenceSession(to_onnx(model, np.float64).SerializeToString())
    assert_allclose(session.run(["probabilities"], {"X": X})[0], model.predict_proba(X))
