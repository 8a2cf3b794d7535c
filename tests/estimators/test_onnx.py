"""onnxruntime gives the probabilities that the estimator gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import both_class_counts, both_estimators, sample
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlogreg import (
    FirthLogisticRegression,
    FractionalLogisticRegression,
    LogisticRegression,
    OrdinalLogisticRegression,
)

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
export = pytest.importorskip("fastlogreg.onnx")
TEXT = np.array(["ant", "bee", "élan"])


def run(graph, X):
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {"X": X})


@pytest.fixture
def skl2onnx():
    module = pytest.importorskip("skl2onnx", exc_type=ImportError)
    export.register_converters()
    return module


@both_class_counts
@both_estimators
@pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 1e-6), (np.float64, 1e-10)])
@pytest.mark.parametrize(
    "settings", [{"solver": "newton-cholesky"}, {"solver": "liblinear"}, {"multi_class": "multinomial"}]
)
def test_labels_and_probabilities(estimator, n_classes, dtype, atol, settings):
    X, y = sample(n_classes)
    model = estimator(**settings).fit(X, TEXT[y] if n_classes == 3 else 2 * y - 1).sparsify()
    rows = np.r_[X, 300 * X[:9]].astype(dtype)
    labels, probabilities = run(export.to_onnx(model, dtype), rows)
    assert_array_equal(labels, model.predict(rows))
    assert_allclose(probabilities, model.predict_proba(rows), atol=atol)


@both_class_counts
@pytest.mark.parametrize("levels", [["low", "mid", "high"], [0.5, 1.0, 1.5], [3, 2, 1], [0, 1, "2+"]])
def test_the_ordinal_model(n_classes, levels):
    X, y = sample(n_classes)
    model = OrdinalLogisticRegression(categories=levels).fit(X, [levels[label] for label in y])
    rows = np.r_[X, 3000 * X[:9]]
    labels, probabilities = run(export.to_onnx(model, np.float64), rows)
    assert list(map(str, labels)) == list(map(str, model.predict(rows)))
    assert_allclose(probabilities, model.predict_proba(rows), rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-6), (np.float64, 1e-12)])
def test_the_fractional_model(dtype, rtol):
    X, y = sample(3)
    model = FractionalLogisticRegression(target_bounds=(1, 4)).fit(X, y + 1)
    rows = np.r_[X, 3000 * X[:9]].astype(dtype)
    assert_allclose(run(export.to_onnx(model, dtype), rows)[0][:, 0], model.predict(rows), rtol=rtol)


def test_firths_model():
    X, y = sample()
    model = FirthLogisticRegression().fit(X, TEXT[y])
    labels, probabilities = run(export.to_onnx(model, np.float64), X)
    assert_array_equal(labels, model.predict(X))
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-10)


def dated(n_classes):
    """Dates as yyyymmdd, in the form that float32 can hold."""
    X, y = sample(n_classes)
    X[:, 0] = 20240115 + 8 * X[:, 0]
    return X.astype(np.float32), y


@both_class_counts
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
def test_uncentred_columns_agree_with_the_model(n_classes, multi_class):
    X, y = dated(n_classes)
    model = LogisticRegression(multi_class=multi_class).fit(X.astype(float), y)
    labels, probabilities = run(export.to_onnx(model), X)
    assert probabilities.dtype == np.float32
    assert_array_equal(labels, model.predict(X))
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-6)


def test_uncentred_columns_through_skl2onnx(skl2onnx):
    X, y = dated(2)
    model = LogisticRegression().fit(X.astype(float), y)
    graph = skl2onnx.to_onnx(model, X[:1], options={"zipmap": False})
    assert_allclose(run(graph, X)[1], model.predict_proba(X), atol=1e-6)


def test_what_cannot_be_exported():
    X, y = sample()
    with pytest.raises(ValueError, match="offset"):
        export.to_onnx(LogisticRegression().fit(X, y, offset=X[:, 0]))
    with pytest.raises(ValueError, match="float32 or float64"):
        export.to_onnx(LogisticRegression().fit(X, y), int)
    mismatched = LogisticRegression().fit(X, y)
    mismatched.classes_ = np.arange(3)
    with pytest.raises(ValueError, match="classes_ has 3"):
        export.to_onnx(mismatched)
    with pytest.raises(TypeError, match="register_converters"):
        export.to_onnx(make_pipeline(LogisticRegression()).fit(X, y))


@both_estimators
@pytest.mark.parametrize("solver", ["newton-cholesky", "liblinear"])
def test_a_pipeline_through_skl2onnx(skl2onnx, estimator, solver):
    X, y = sample(3)
    X = X.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), estimator(solver=solver)).fit(X, TEXT[y])
    labels, by_label = run(skl2onnx.to_onnx(pipeline, X[:1]), X)
    assert_array_equal(labels, pipeline.predict(X))
    assert_allclose([row["élan"] for row in by_label], pipeline.predict_proba(X)[:, 2], atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_raw_scores_through_skl2onnx(skl2onnx, dtype):
    X, y = sample()
    model, rows = LogisticRegression().fit(X, y), (3 * X).astype(dtype)
    graph = skl2onnx.to_onnx(model, rows[:1], options={"zipmap": False, "raw_scores": True})
    assert_allclose(run(graph, rows)[1], np.outer(model.decision_function(rows), [-1, 1]), atol=1e-5)


@pytest.mark.parametrize("model", [LogisticRegression(), OrdinalLogisticRegression(categories=TEXT[::-1])])
def test_text_labels_become_positions_under_nocl(skl2onnx, model):
    X, y = sample(3)
    graph = skl2onnx.to_onnx(model.fit(X, TEXT[y]), X[:1], options={"zipmap": False, "nocl": True})
    assert_array_equal(model.classes_[run(graph, X)[0]], model.predict(X))


def test_the_fractional_model_through_skl2onnx(skl2onnx):
    X, y = sample(3)
    pipeline = make_pipeline(StandardScaler(), FractionalLogisticRegression()).fit(X, y / 2)
    assert_allclose(run(skl2onnx.to_onnx(pipeline, X[:1]), X)[0][:, 0], pipeline.predict(X))
