"""The estimators inside scikit-learn's own tools."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from samples import both_estimators, counts, sample, sample_offset, search
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr, get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlogreg import LogisticRegression, LogisticRegressionCV

X, y = sample(3, n_features=6)


@parametrize_with_checks(
    [
        LogisticRegression(),
        LogisticRegression(l1_ratio=0.5),
        LogisticRegression(solver="liblinear"),
        LogisticRegressionCV(alphas=[10, 1], cv=3),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@both_estimators
def test_identity_tags_and_documentation_link(estimator):
    model, tags = estimator(), get_tags(estimator(solver="liblinear"))
    assert isinstance(model, getattr(linear_model, estimator.__name__))
    assert tags.input_tags.sparse and tags.classifier_tags.multi_class
    assert not tags.input_tags.allow_nan and not get_tags(model).array_api_support
    assert f"sklearn.linear_model.{estimator.__name__}.html" in estimator_html_repr(model.fit(X, y))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(model, {"C": [0.01, 1, 10]}, scoring="neg_log_loss"),
        lambda model: RFE(model, n_features_to_select=3),
        lambda model: make_pipeline(SelectFromModel(model), model),
        CalibratedClassifierCV,
        OneVsRestClassifier,
    ],
)
def test_meta_estimators_give_what_they_give_with_scikit_learns_class(wrap):
    theirs = wrap(linear_model.LogisticRegression(solver="newton-cg", tol=1e-10)).fit(X, y)
    assert_allclose(wrap(LogisticRegression()).fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_a_grid_search_over_alpha_in_processes():
    alphas = [100, 3, 0.01]
    grid = GridSearchCV(LogisticRegression(), {"alpha": alphas}, cv=3, scoring="neg_log_loss", n_jobs=2).fit(
        X, y
    )
    assert_allclose(
        grid.cv_results_["mean_test_score"], search(alphas=alphas).fit(X, y).scores_.mean(axis=0)[0]
    )


@pytest.mark.parametrize("model", [LogisticRegression("l1", alpha=5), search(penalty="l1", alphas=[5])])
def test_selection_keeps_the_support_of_an_l1_model(model):
    selector = SelectFromModel(model).fit(X, y)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_.any(axis=0))


def test_decision_boundary_display():
    frame = pd.DataFrame(X[:, :2], columns=["u", "v"])
    model = LogisticRegression().fit(frame, y == 0)
    display = DecisionBoundaryDisplay.from_estimator(
        model, frame, response_method="decision_function", grid_resolution=5, ax=Figure().subplots()
    )
    expected = model.coef_[0, 0] * display.xx0 + model.coef_[0, 1] * display.xx1 + model.intercept_
    assert_allclose(display.response, expected)


def test_weights_and_offsets_are_routed_to_fit_and_score():
    data, split = {"sample_weight": counts(), "offset": sample_offset(3)}, (np.arange(80), np.arange(80, 120))
    train, test = ({"X": X[rows], "y": y[rows]} | {name: data[name][rows] for name in data} for rows in split)
    with sklearn.config_context(enable_metadata_routing=True):
        requests = dict.fromkeys(data, True)
        model = LogisticRegression().set_fit_request(**requests).set_score_request(**requests)
        routed = cross_validate(model, X, y, cv=[split], params=data)["test_score"]
    assert_array_equal(routed, [LogisticRegression().fit(**train).score(**test)])


@pytest.mark.parametrize("solver", ["auto", "saga", "liblinear"])
def test_seeded_fits_in_threads_give_the_same_bits(solver):
    def run(_):
        return LogisticRegression(solver=solver, l1_ratio=0.5, random_state=0).fit(X, y).coef_

    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(run, range(6))), [run(0)] * 6)
