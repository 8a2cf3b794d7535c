"""Exported models are scikit-learn's own, and predict what ours do."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import both_class_counts, both_estimators, sample
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlogreg import (
    FirthLogisticRegression,
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    OrdinalLogisticRegression,
    to_sklearn,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TEXT = np.array(["ant", "bee", "élan"])


def assert_exported(model, X):
    before = pickle.dumps(model)
    exported = to_sklearn(model)
    assert pickle.dumps(model) == before
    assert b"fastlogreg" not in pickle.dumps(exported)
    assert_array_equal(exported.classes_, model.classes_)
    assert_array_equal(exported.predict(X), model.predict(X))
    assert_allclose(exported.predict_proba(X), model.predict_proba(X), rtol=0, atol=1e-10)
    return exported


@both_class_counts
@both_estimators
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"solver": "liblinear"},
        {"multi_class": "multinomial"},
        {"lower_bounds": 0, "fit_intercept": False},
    ],
)
def test_every_scheme(estimator, n_classes, settings):
    X, y = sample(n_classes)
    frame = pd.DataFrame(X).add_prefix("x")
    exported = assert_exported(estimator(**settings).fit(frame, TEXT[y]), 3 * frame)
    with pytest.raises(ValueError, match="feature names"):
        exported.predict(frame.iloc[:, ::-1])
    assert_exported(estimator(**settings).fit(X, 2 * y - 1).sparsify(), sparse.csr_array(X))


def test_firths_model():
    X, y = sample()
    table = pd.DataFrame(X).add_prefix("x").assign(kind=TEXT[np.arange(len(y)) % 3])
    for rows in X, table:
        assert_exported(FirthLogisticRegression().fit(rows, TEXT[y]), rows)


def test_the_copy_has_the_penalty_and_shares_no_array():
    X, y = sample()
    model = LogisticRegressionCV(alphas=[3.0, 1e4], tol=1e-8).fit(X, y)
    exported = to_sklearn(model)
    assert not np.shares_memory(exported.coef_, model.coef_)
    assert_allclose(clone(exported).fit(X, y).coef_, model.coef_, atol=1e-4)


@pytest.mark.parametrize(
    "holder",
    [
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(make_pipeline(model), {"logisticregression__C": [0.1, 1]}, cv=2),
        lambda model: make_pipeline(SelectFromModel(LogisticRegression()), GridSearchCV(model, {}, cv=2)),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: StackingClassifier([("first", model)], LogisticRegressionCV(alphas=2), cv=2),
    ],
)
def test_holders(holder):
    X, y = sample(3)
    assert_exported(holder(LogisticRegression(multi_class="ovr")).fit(X, TEXT[y]), X)


def test_what_scikit_learn_cannot_express_is_named():
    (X, y), three = sample(), sample(3)
    mirrored = LogisticRegression(multi_class="multinomial").fit(X, y)
    for model, message in [
        (LogisticRegression().fit(X, y, offset=X[:, 0]), "offset"),
        (make_pipeline(OrdinalLogisticRegression()).fit(X, y), "OrdinalLogisticRegression"),
        (FractionalLogisticRegression().fit(X, y), "FractionalLogisticRegression"),
        (GridSearchCV(LogisticRegression(), {}, cv=2, refit=False).fit(X, y), "refit=False"),
        (CalibratedClassifierCV(FrozenEstimator(mirrored)).fit(X, y), "multinomial"),
        (SelectFromModel(LogisticRegression(multi_class="ovr")).fit(*three), "one-vs-rest"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_sklearn(model)
    with pytest.raises(NotFittedError):
        to_sklearn(LogisticRegression())
    with pytest.raises(TypeError, match="Expected a fitted estimator"):
        to_sklearn(LogisticRegression)


def test_a_process_without_fastlogreg_predicts_the_same():
    X, y = sample(3)
    model = make_pipeline(StandardScaler(), LogisticRegressionCV(alphas=2, multi_class="ovr")).fit(X, TEXT[y])
    server = (
        "import pickle, sys; sys.modules['fastlogreg'] = None; model, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump(model.predict_proba(X), sys.stdout.buffer)"
    )
    request = pickle.dumps((to_sklearn(model), X))
    reply = subprocess.run([sys.executable, "-c", server], input=request, capture_output=True, check=True)
    assert_allclose(pickle.loads(reply.stdout), model.predict_proba(X), rtol=0, atol=1e-10)
