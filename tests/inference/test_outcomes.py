"""The ordinal and fractional estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from outcomes import ordered_sample
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlogreg import FractionalLogisticRegression, LogisticRegression, OrdinalLogisticRegression, summary

X, y = ordered_sample(3)
LEVELS = ["low", "medium", "high"]
WORDS = np.array(LEVELS)[y]
MIXED = [1, 0.5, "2+"]
BINS = pd.cut(pd.Series(y), [-1, 0, 1, 2])
# With wider bounds, the same checks pass.
OUT_OF_BOUNDS = [
    "check_fit_score_takes_y", "check_estimators_overwrite_params", "check_dont_overwrite_parameters",
    "check_estimators_fit_returns_self", "check_readonly_memmap_input", "check_n_features_in_after_fitting",
    "check_positive_only_tag_during_fit", "check_estimators_dtypes", "check_sample_weights_pandas_series",
    "check_sample_weights_not_an_array", "check_sample_weights_list", "check_sample_weights_shape",
    "check_sample_weights_not_overwritten", "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data", "check_dtype_object", "check_estimator_sparse_tag",
    "check_estimator_sparse_array", "check_estimator_sparse_matrix", "check_f_contiguous_array_estimator",
    "check_regressors_train", "check_regressor_data_not_an_array", "check_regressors_no_decision_function",
    "check_supervised_y_2d", "check_regressors_int", "check_non_transformer_estimators_n_iter",
    "check_methods_sample_order_invariance", "check_methods_subset_invariance", "check_fit2d_1feature",
    "check_dict_unchanged", "check_fit_idempotent", "check_fit_check_is_fitted", "check_n_features_in",
    "check_fit2d_predict1d",
]  # fmt: skip


def expected_failures(estimator):
    if isinstance(estimator, OrdinalLogisticRegression):
        return {"check_classifiers_classes": "feeds text labels without an order"}
    return dict.fromkeys(OUT_OF_BOUNDS if estimator.target_bounds == (0, 1) else [], "feeds y outside [0, 1]")


@parametrize_with_checks(
    [
        OrdinalLogisticRegression(),
        OrdinalLogisticRegression(l1_ratio=0.5),
        FractionalLogisticRegression(),
        FractionalLogisticRegression(target_bounds=(-1000, 1000), alpha=1e-8),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def ordinal_loss(X, y, weights, offset, coef, thresholds):
    """The loss and its two gradients, straight from the definition."""
    edges, scores = np.r_[-np.inf, thresholds, np.inf], X @ coef + offset
    upper, lower = expit(edges[y + 1] - scores), expit(edges[y] - scores)
    mass = np.maximum(upper - lower, 1e-300)
    up, down = weights * upper * (1 - upper) / mass, weights * lower * (1 - lower) / mass
    pulls = np.bincount(y, down, len(edges)) - np.bincount(y + 1, up, len(edges))
    return -weights @ np.log(mass), X.T @ (up - down), pulls[1:-1]


def least_objective(X, y, weights, offset, alpha, ratio, limit):
    """By L-BFGS-B over the positive and negative parts of the coefficients, and the thresholds' steps."""
    p, cuts = X.shape[1], y.max()

    def objective(point):
        coef = point[:p] - point[p : 2 * p]
        value, slope, pulls = ordinal_loss(X, y, weights, offset, coef, point[2 * p :].cumsum())
        value += alpha * (ratio * point[: 2 * p].sum() + (1 - ratio) / 2 * coef @ coef)
        slope += alpha * (1 - ratio) * coef
        return value, np.r_[alpha * ratio + slope, alpha * ratio - slope, pulls[::-1].cumsum()[::-1]]

    bounds = [(0, limit)] * (2 * p) + [(None, None)] + [(1e-6, None)] * (cuts - 1)
    start, options = np.r_[np.zeros(2 * p), -1, np.ones(cuts - 1)], {"ftol": 1e-15, "gtol": 1e-9}
    return optimize.minimize(objective, start, jac=True, bounds=bounds, options=options).fun


@pytest.mark.parametrize("shape", [(300, 8), (60, 400), (30_000, 6)], ids=str)
@pytest.mark.parametrize("ratio, limit", [(0, None), (0.5, None), (1, None), (0, 0.1), (1, 0.1)])
def test_every_ordinal_solver_reaches_an_independent_optimum(shape, ratio, limit):
    X, y = ordered_sample(5, *shape)
    rng = np.random.default_rng(1)
    X *= rng.random(shape) < 0.5
    weights, offset = rng.uniform(0.5, 2, len(y)), rng.normal(size=len(y))
    least = least_objective(X, y, weights, offset, 2.0, ratio, limit)
    for solver in ["auto", "lbfgs", "newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram", "saga"]:
        for layout in (np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array):
            model = OrdinalLogisticRegression(
                alpha=2.0, l1_ratio=ratio, solver=solver, lower_bounds=limit and -limit, upper_bounds=limit
            ).fit(layout(X), y, weights, offset)
            coef = model.coef_
            value = ordinal_loss(X, y, weights, offset, coef, model.thresholds_)[0]
            value += 2.0 * (ratio * np.abs(coef).sum() + (1 - ratio) / 2 * coef @ coef)
            assert value <= least * (1 + 1e-8), (solver, layout)
            assert np.abs(coef).max() <= (limit or np.inf)


@pytest.mark.parametrize(
    "labels, categories",
    [
        (WORDS, LEVELS),
        (WORDS.tolist(), ["none", *LEVELS]),
        (pd.Categorical(WORDS, LEVELS, ordered=True), None),
        (pd.Series(pd.Categorical(WORDS, LEVELS, ordered=True)), None),
        (pl.Series(WORDS, dtype=pl.Enum(LEVELS)), None),
        (10 * y - 3, None),
        (2 - y, [2, 1, 0]),
        (y / 2, [0, 0.5, 1]),
        (BINS, None),
        (BINS.to_frame(), None),
        (BINS.tolist(), None),
        (np.asarray(BINS), BINS.cat.categories),
        (pd.cut(y, 7), None),
        (pd.Categorical.from_codes(y, [0, 1, "2+"], ordered=True), None),
        (pd.Categorical.from_codes(y, pd.period_range("2020", periods=3, freq="Y"), ordered=True), None),
        (pd.Categorical.from_codes(y, pd.date_range("2020", periods=3), ordered=True), None),
        ([MIXED[code] for code in y], MIXED),
        (2 - y, [2, 1, 0, "none"]),
    ],
)
def test_every_way_to_give_the_order(labels, categories):
    model = OrdinalLogisticRegression(categories=categories).fit(X, labels)
    plain = OrdinalLogisticRegression().fit(X, y)
    assert_allclose(model.coef_, plain.coef_)
    assert_array_equal(model.predict(X), model.categories_[plain.predict(X)])
    assert model.score(X, labels) == plain.score(X, y)
    assert model.score(X, labels, y + 1) == pytest.approx(plain.score(X, y, y + 1))
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


@pytest.mark.parametrize("labels", [BINS, pd.Series(pd.Categorical.from_codes(y, MIXED, ordered=True))])
def test_odd_levels_stay_the_users_own(labels):
    levels = labels.cat.categories.tolist()
    model = OrdinalLogisticRegression(alpha=0, class_weight={levels[2]: 2}).fit(X, labels)
    plain = OrdinalLogisticRegression(alpha=0, class_weight={2: 2}).fit(X, y)
    assert model.categories_.tolist() == model.classes_.tolist() == levels
    assert_allclose(model.predict_proba(X), plain.predict_proba(X))
    model, plain = (OrdinalLogisticRegression(alpha=0).fit(X, outcome) for outcome in (labels, y))
    assert_allclose(summary(model, X, labels).table["z"], summary(plain, X, y).table["z"])
    scores = [cross_validate(model, X, outcome, cv=KFold(3))["test_score"] for outcome in (labels, y)]
    assert_allclose(*scores)


def test_probabilities_follow_the_formula_and_suit_scikit_learns_metrics():
    plain = OrdinalLogisticRegression().fit(X, y)
    below = expit(plain.thresholds_ - (X @ plain.coef_)[:, None])
    assert_allclose(plain.predict_proba(X).cumsum(axis=1)[:, :-1], below)
    assert np.isfinite(plain.predict_log_proba(1e6 * X)).all()
    worded = OrdinalLogisticRegression(categories=LEVELS).fit(X, WORDS)
    assert_allclose(log_loss(WORDS, worded.predict_proba(X)), log_loss(y, plain.predict_proba(X)))


@pytest.mark.parametrize(
    "model, labels, message",
    [
        (OrdinalLogisticRegression(), WORDS, "categories="),
        (OrdinalLogisticRegression(), pd.Series(WORDS, dtype="category"), "no order"),
        (OrdinalLogisticRegression(categories=LEVELS[:2]), WORDS, "'high'"),
        (OrdinalLogisticRegression(categories=LEVELS * 2), WORDS, "twice"),
        (OrdinalLogisticRegression(), pd.cut(y, [0, 1, 2]), "missing"),
        (OrdinalLogisticRegression(), BINS[1:], "inconsistent numbers"),
        (OrdinalLogisticRegression(), pd.cut(y, 1), "one class"),
        (OrdinalLogisticRegression(categories=[0, 1, "2+"]), y, r"holds \[2\]"),
        (OrdinalLogisticRegression(categories=[[0, 1, 2]]), y, "flat lists"),
        (OrdinalLogisticRegression(categories=MIXED, class_weight={7: 2}), np.array(MIXED, "O")[y], "weight"),
        (OrdinalLogisticRegression(solver="liblinear"), y, "solver"),
        (FractionalLogisticRegression(), y, "outside target_bounds"),
        (FractionalLogisticRegression(target_bounds=(2, 0)), y, "low < high"),
        (FractionalLogisticRegression(), np.where(y, 0.5, np.nan), "NaN"),
    ],
)
def test_bad_input_is_named_and_leaves_no_fit(model, labels, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, labels)
    assert not [name for name in vars(model) if name.endswith("_")]


@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_category_without_weight_is_as_if_absent(absent):
    kept = y != absent
    model = OrdinalLogisticRegression(warm_start=True).fit(X, y, kept).fit(X, y, kept)
    expected = OrdinalLogisticRegression().fit(X[kept], y[kept]).predict_proba(X)
    assert_allclose(model.predict_proba(X), np.insert(expected, absent, 0, axis=1), atol=1e-9)
    assert_allclose(model.fit(X, y).coef_, OrdinalLogisticRegression().fit(X, y).coef_)


@pytest.mark.parametrize("estimator", [OrdinalLogisticRegression, FractionalLogisticRegression])
def test_two_outcomes_give_the_binary_model(estimator):
    labels, offset = (y > 0).astype(int), X[:, 0] ** 2
    model = estimator(C=0.1, l1_ratio=0.5, verbose=1).fit(X, labels, offset=offset)
    binary = LogisticRegression(C=0.1, l1_ratio=0.5).fit(X, labels, offset=offset)
    assert_allclose(model.coef_, binary.coef_[0], atol=1e-8)
    with pytest.raises(ValueError, match="offset"):
        model.predict(X)


def test_weighted_shares_are_binomial_counts():
    counts = FractionalLogisticRegression(target_bounds=(10, 30)).fit(X, 10 + 10 * y, sample_weight=2)
    trials = LogisticRegression().fit(np.vstack([X, X]), np.r_[y > 0, y > 1])
    assert_allclose(counts.predict(X), 10 + 20 * trials.predict_proba(X)[:, 1])


@pytest.mark.skipif("enable_metadata_auto_requests" not in sklearn.get_config(), reason="needs 1.10")
@pytest.mark.parametrize(
    "model", [OrdinalLogisticRegression(), FractionalLogisticRegression(target_bounds=(0, 2))]
)
def test_routed_weights_need_no_request(model):
    weights, train, test = 1 + y * (X[:, 0] > 0), np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_validate(
            make_pipeline(model), X, y, cv=[(train, test)], params={"sample_weight": weights}
        )
    expected = model.fit(X[train], y[train], weights[train]).score(X[test], y[test], weights[test])
    assert_allclose(routed["test_score"], expected)
