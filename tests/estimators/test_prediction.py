"""Prediction follows the current attributes, and checks its input even for one row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import both_class_counts, both_estimators, sample, sample_offset
from scipy.special import expit, log_expit, logsumexp
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score

from fastlogreg import LogisticRegression

every_method = pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "predict_log_proba", "decision_function"]
)
X, y = sample()
NAMES = ["a", "b", "c", "d"]


def assembled(coef, intercept, classes, **settings):
    model = LogisticRegression(**settings)
    model.coef_, model.intercept_, model.classes_ = coef, intercept, classes
    return model


@pytest.mark.parametrize("coef", [[1, -2, 0, 3], np.array([1, -2, 0, 3]), np.array([[1.0, -2, 0, 3]])])
@pytest.mark.parametrize("intercept", [1, np.float32(1), np.array(1.0), [1], np.ones(1, int)])
def test_a_model_assembled_by_hand(coef, intercept):
    model, scores = assembled(coef, intercept, ["no", "yes"]), X @ [1, -2, 0, 3] + 1
    assert_allclose(model.predict_proba(X)[:, 1], expit(scores))
    assert_array_equal(model.predict(X), np.where(scores > 0, "yes", "no"))


def test_an_assembled_model_takes_its_link_from_the_parameters_and_a_fitted_one_keeps_its_own():
    X, y = sample(3)
    fitted = LogisticRegression(multi_class="ovr").fit(X, y)
    rebuilt = assembled(fitted.coef_, fitted.intercept_, fitted.classes_, multi_class="ovr")
    assert_array_equal(rebuilt.predict_proba(X), fitted.set_params(multi_class="auto").predict_proba(X))


@every_method
@pytest.mark.parametrize(("n_rows", "n_classes"), [(1, 3), (2, 3), (4, 3), (3, 2), (2, 2), (1, 1)])
def test_coefficients_that_disagree_with_the_classes(method, n_rows, n_classes):
    model = assembled(np.ones((n_rows, 4)), np.zeros(n_rows), np.arange(n_classes))
    with pytest.raises(ValueError, match=f"coef_ has {n_rows} row.*classes_ has {n_classes} label"):
        getattr(model, method)(X)


def test_a_score_of_zero_predicts_the_first_class():
    model = LogisticRegression().fit(X, y)
    model.predict(X)
    model.coef_[:], model.intercept_ = 0, 0
    assert not model.predict(X).any()


@both_class_counts
def test_sparsify_and_densify_keep_the_predictions(n_classes):
    X, y = sample(n_classes)
    model = LogisticRegression(alpha=5, l1_ratio=1).fit(X, y)
    expected = model.predict_proba(X)
    assert_array_equal(model.sparsify().predict_proba(X), expected)
    assert_array_equal(model.densify().predict_proba(X), expected)


@both_class_counts
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
@pytest.mark.parametrize(("dtype", "size"), [(np.float64, 1e3), (np.float64, 1e200), (np.float32, 1e37)])
def test_log_probabilities_are_finite_at_any_margin(n_classes, multi_class, dtype, size):
    X, y = sample(n_classes)
    model = LogisticRegression(multi_class=multi_class).fit(X.astype(dtype), y)
    model.coef_ *= 100
    logs = model.predict_log_proba((size * X).astype(dtype))
    assert np.isfinite(logs).all()
    assert_allclose(logsumexp(logs, axis=1), 0, atol=1e-6)


def test_confident_log_probabilities_are_exact():
    model = LogisticRegression().fit(X, y)
    scores = model.decision_function(1000 * X)
    assert_allclose(model.predict_log_proba(1000 * X), log_expit(np.c_[-scores, scores]), atol=1e-15)


@every_method
@both_estimators
def test_use_before_fitting(estimator, method):
    with pytest.raises(NotFittedError):
        getattr(estimator(), method)(X)


@every_method
def test_one_row_is_checked(method):
    model = LogisticRegression().fit(X, y)
    with pytest.raises(ValueError, match="X has 3 features, but LogisticRegression is expecting 4"):
        getattr(model, method)(X[:1, :3])
    with pytest.raises(ValueError, match="Reshape your data"):
        getattr(model, method)(X[0])
    model.coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match="coefficients or the intercept contain NaN"):
        getattr(model, method)(X[:1])


def test_column_names_are_checked():
    model = LogisticRegression().fit(pd.DataFrame(X, columns=NAMES), y)
    with pytest.raises(ValueError, match="same order"):
        model.predict_proba(pd.DataFrame(X[:1], columns=NAMES[::-1]))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict_proba(X[:1])
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.fit(X, y).predict_proba(pd.DataFrame(X[:1], columns=NAMES))


@both_class_counts
@both_estimators
def test_a_model_fitted_with_an_offset_needs_one(estimator, n_classes):
    (X, y), offset = sample(n_classes), sample_offset(n_classes)
    model = estimator().fit(X, y, offset=offset)
    assert_allclose(model.decision_function(X, offset), model.decision_function(X, 0 * offset) + offset)
    assert model.score(X, y, offset=offset) == np.mean(model.predict(X, offset) == y)
    for refused in (lambda: model.predict(X), lambda: model.predict_proba(X), lambda: model.score(X, y)):
        with pytest.raises(ValueError, match="fitted with an offset"):
            refused()
    assert model.fit(X, y).predict(X).shape == y.shape


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical])
@pytest.mark.parametrize("names", [[0, 1, 7], [False, True, True], [-1.0, 1.0, 3.0], ["a", "b", "bb"]])
def test_score_is_the_accuracy_with_any_labels(names, container):
    labels = np.array(names)[y]
    model = LogisticRegression().fit(X, container(labels.tolist()))
    for truth in labels, np.append(labels[1:], names[2]):  # the second has a class that was not fitted
        assert model.score(X, container(truth.tolist())) == accuracy_score(truth, model.predict(X))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.score(X, container(labels[:1].tolist()))
