"""Each option fits the model that it names."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import SOLVERS, assert_same_model, both_class_counts, counts, sample, sample_offset
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import train_test_split

from fastlogreg import LogisticRegression


def test_known_confusion_matrix():
    X, y = make_classification(
        n_samples=1000, n_features=2, n_redundant=0, n_clusters_per_class=1, flip_y=0.01, random_state=42
    )
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=42)
    model = LogisticRegression().fit(X_train, y_train)
    assert_array_equal(confusion_matrix(y_test, model.predict(X_test)), [[137, 10], [25, 128]])
    assert log_loss(y_test, model.predict_proba(X_test)) == pytest.approx(0.2992, abs=5e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@both_class_counts
@pytest.mark.parametrize("class_weight", [None, {0: 3.0}])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_agrees_with_a_converged_scikit_learn(n_classes, class_weight, fit_intercept):
    X, y = sample(n_classes)
    shared = {"C": 0.5, "class_weight": class_weight, "fit_intercept": fit_intercept}
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **shared).fit(X, y, counts())
    ours = LogisticRegression(**shared).fit(X, y, counts())
    assert_same_model(ours, theirs)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert ours.n_iter_.dtype == np.int32 and ours.n_iter_.shape == (1,)


@both_class_counts
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_takes_every_penalty(n_classes, l1_ratio, solver):
    X, y = sample(n_classes)
    model = LogisticRegression(l1_ratio=l1_ratio, solver=solver, random_state=0).fit(X, y)
    assert_same_model(model, LogisticRegression(l1_ratio=l1_ratio).fit(X, y), atol=1e-5)
    assert model.solver_ in SOLVERS[1:]


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_liblinear_penalises_the_scaled_intercept(l1_ratio):
    X, y = sample(bias=-2)
    model = LogisticRegression(solver="liblinear", l1_ratio=l1_ratio, intercept_scaling=0.5).fit(X, y)
    widened = LogisticRegression(l1_ratio=l1_ratio, fit_intercept=False).fit(
        np.c_[X, np.full(len(X), 0.5)], y
    )
    assert_allclose(np.r_[model.coef_[0], model.intercept_ / 0.5], widened.coef_[0], atol=1e-6)


@pytest.mark.parametrize(
    ("solver", "class_weight", "weights_of"),
    [
        ("auto", None, lambda y, k: None),
        ("auto", {0: 3.0}, lambda y, k: np.where(y == 0, 3.0, 1)),
        ("auto", "balanced", lambda y, k: 0.5 / np.where(y == k, np.mean(y == k), np.mean(y != k))),
        ("liblinear", {0: 3.0}, lambda y, k: np.where((y == 0) & (k == 0), 3.0, 1)),
        ("liblinear", "balanced", lambda y, k: np.where(y == k, 1 / (3 * np.mean(y == k)), 1)),
    ],
)
def test_one_vs_rest_is_a_binary_fit_per_class(solver, class_weight, weights_of):
    (X, y), offset = sample(3, bias=-1), sample_offset(3)
    multi_class = "auto" if solver == "liblinear" else "ovr"
    model = LogisticRegression(solver=solver, class_weight=class_weight, multi_class=multi_class)
    model.fit(X, y, offset=offset)
    for k in range(3):
        binary = LogisticRegression(solver=solver).fit(X, y == k, weights_of(y, k), offset[:, k])
        assert_allclose(model.coef_[k], binary.coef_[0], atol=1e-6)
    sigmoids = expit(model.decision_function(X, offset))
    assert_allclose(model.predict_proba(X, offset), sigmoids / sigmoids.sum(axis=1, keepdims=True))
    assert model.n_iter_.shape == (3,)


@pytest.mark.parametrize("l1_ratio", [0, 0.4, 1])
def test_two_class_multinomial_is_a_softmax_over_mirrored_rows(l1_ratio):
    (X, y), offset = sample(), sample_offset(2)
    model = LogisticRegression(multi_class="multinomial", alpha=2, l1_ratio=l1_ratio).fit(X, y, offset=offset)
    scores = model.decision_function(X, offset)
    probabilities = softmax(np.c_[-scores, scores], axis=1)
    assert_allclose(model.predict_proba(X, offset), probabilities)
    coef = model.coef_[0]
    slope = X.T @ (probabilities[:, 1] - y) + 2 * ((1 - l1_ratio) * coef + l1_ratio * np.sign(coef))
    assert_allclose(slope[coef != 0], 0, atol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "liblinear"])
@both_class_counts
def test_weights_equal_repeated_rows_when_balanced(solver, n_classes):
    X, y = sample(n_classes, bias=-1)
    repeats = counts() * (1 + y)
    model = LogisticRegression(solver=solver, class_weight="balanced")
    expected = LogisticRegression(**model.get_params()).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_same_model(model.fit(X, y, repeats), expected)


def test_balancing_ignores_a_class_that_weighs_nothing():
    X, y = sample(3)
    model = LogisticRegression(class_weight="balanced").fit(X, y, y != 2)
    two = LogisticRegression(class_weight="balanced", multi_class="multinomial").fit(X[y != 2], y[y != 2])
    assert_allclose(model.predict_proba(X)[:, :2], two.predict_proba(X), atol=1e-5)


def test_a_scalar_weight_divides_alpha():
    X, y = sample()
    assert_same_model(LogisticRegression().fit(X, y, 2.0), LogisticRegression(alpha=0.5).fit(X, y))


@both_class_counts
@pytest.mark.parametrize(("l1_ratio", "power"), [(0, 0.5), (1, 1)])
def test_a_penalty_factor_is_a_change_of_units(n_classes, l1_ratio, power):
    X, y = sample(n_classes)
    factor = np.array([4, 1, 0.25, 9])
    model = LogisticRegression(l1_ratio=l1_ratio, penalty_factor=factor.tolist()).fit(X, y)
    rescaled = LogisticRegression(l1_ratio=l1_ratio).fit(X / factor**power, y)
    assert_allclose(model.coef_ * factor**power, rescaled.coef_, atol=1e-6)


def test_a_factor_of_zero_leaves_a_feature_unpenalised():
    X, y = sample()
    model = LogisticRegression(alpha=1e4, l1_ratio=1, penalty_factor=[0, 1, 1, 1]).fit(X, y)
    alone = LogisticRegression(alpha=0).fit(X[:, :1], y)
    assert_allclose(model.coef_[0], [alone.coef_[0, 0], 0, 0, 0], atol=1e-6)


@pytest.mark.parametrize("multi_class", ["auto", "multinomial"])
def test_a_coefficient_held_at_its_bound_is_an_offset(multi_class):
    X, y = sample()
    bounded = LogisticRegression(
        multi_class=multi_class, lower_bounds=[0.25, -np.inf, -9, -9], upper_bounds=9
    )
    bounded.fit(X, y)
    rest = LogisticRegression(multi_class=multi_class).fit(X[:, 1:], y, offset=0.25 * X[:, 0])
    assert_allclose(bounded.coef_[0], np.r_[0.25, rest.coef_[0]], atol=1e-6)


@pytest.mark.parametrize("sparsify", [False, True])
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
@both_class_counts
def test_a_warm_start_from_the_optimum_stays_there(n_classes, multi_class, sparsify):
    X, y = sample(n_classes)
    model = LogisticRegression(multi_class=multi_class, warm_start=True).fit(X + 2, y)
    before = model.predict_proba(X)
    (model.sparsify() if sparsify else model).set_params(max_iter=1).fit(X + 2, y)
    assert_allclose(model.predict_proba(X), before, atol=1e-6)


def test_a_warm_start_of_another_shape_is_refused_except_by_liblinear():
    model = LogisticRegression(warm_start=True).fit(*sample(2))
    with pytest.raises(ValueError, match=r"shape \(1, 4\), expected shape \(3, 4\)"):
        model.fit(*sample(3))
    assert model.set_params(solver="liblinear").fit(*sample(3)).coef_.shape == (3, 4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_running_out_of_iterations_says_how_far_off_and_what_to_change(solver):
    X, y = sample(3)
    with pytest.warns(
        ConvergenceWarning, match=r"max_iter=1 .* above its minimum.*Increase max_iter"
    ) as caught:
        model = LogisticRegression(solver=solver, max_iter=1, random_state=0).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert_array_equal(model.n_iter_, [1])


def test_no_iterations_leave_everything_zero():
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(max_iter=0).fit(*sample(bias=-2))
    assert not model.coef_.any() and not model.intercept_.any()


def test_separable_data_without_a_penalty_is_named_as_the_cause():
    X, _ = sample()
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(alpha=0).fit(X, X[:, 0] > 0)
    assert np.isfinite(model.coef_).all() and model.score(X, X[:, 0] > 0) == 1
