"""Firth's model, against its closed forms and its score equations."""

from itertools import combinations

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


def separated_sample(seed):
    """Its rows, with the constant first; its labels; and its penalised loss."""
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([10, 16, 30])
    rows = np.c_[
        np.ones(n_rows), rng.normal(size=n_rows), rng.random(n_rows) < 0.3, rng.exponential(size=n_rows)
    ]
    labels = 3 * rows[:, 1] + 5 * rows[:, 2] > 1

    def loss(coef):
        margins = rows @ coef
        roots = np.sqrt(expit(margins) * expit(-margins))
        pivots = np.linalg.qr(roots[:, None] * rows, mode="r").diagonal()
        return np.logaddexp(0, np.where(labels, -margins, margins)).sum() - np.log(abs(pivots) + 1e-300).sum()

    return rows, labels, loss


@pytest.mark.parametrize(("seed", "row", "side"), [(43, 3, 1), (53, 2, 1), (26, 0, 0), (50, 2, 1)])
def test_a_limit_lies_in_the_lowest_valley(seed, row, side):
    rows, labels, loss = separated_sample(seed)
    result = summarised(FirthLogisticRegression(), rows[:, 1:], labels)
    limit, rest = result.limits[row, side], np.delete(rows, row, axis=1)

    def held(coef):
        return loss(np.insert(coef, row, limit))

    # Start from the best of all the planes through three rows.
    planes = [
        np.linalg.lstsq(rest[chosen], -limit * rows[chosen, row])[0]
        for chosen in map(list, combinations(range(len(rows)), 3))
    ]
    least = min(minimize(held, start).fun for start in sorted(planes, key=held)[:12])
    assert 2 * (least - loss(result.table["coef"])) == pytest.approx(3.8415, abs=2e-3)


def test_the_estimate_lies_in_the_lowest_valley():
    rows, labels, loss = separated_sample(7)
    model = FirthLogisticRegression().fit(rows[:, 1:], labels)
    coef = np.append(model.intercept_, model.coef_)
    ends = [minimize(loss, scale * coef).fun for scale in (0, 0.3, 0.5, 1, 2, 3)]
    assert max(ends) > min(ends) + 0.01
    assert loss(coef) == pytest.approx(min(ends), abs=1e-6)


def test_a_limit_that_was_not_searched_widely_says_so():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.normal(size=2000), np.arange(2000) < 4]
    labels = (rng.random(2000) < 0.5) | (rows[:, 1] == 1)
    assert "may be too narrow for: x1." in str(summarised(FirthLogisticRegression(), rows, labels))
    assert not summarised(FirthLogisticRegression(), rows[:100], labels[:100]).notes


def test_nested_models_are_matched_by_their_columns_and_not_their_names():
    whole = summarised(FirthLogisticRegression(), X, binary)
    without_first = summarised(FirthLogisticRegression(), X[:, 1:] @ [[1, 2], [3, -1]] + 5, binary)
    assert compare(without_first, whole).lr_statistic == pytest.approx(whole.table["z"][1] ** 2, rel=1e-5)
    offset = whole.limits[1, 1] * X[:, 0]
    model = FirthLogisticRegression().fit(X[:, 1:], binary, offset=offset)
    assert compare(summary(model, X[:, 1:], binary, offset=offset), whole).p_value == pytest.approx(
        0.05, 1e-3
    )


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
