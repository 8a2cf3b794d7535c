"""Exported models read categorical columns and gaps as ours do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import sample
from sklearn.feature_selection import SelectFromModel
from test_to_sklearn import assert_exported

from fastlogreg import LogisticRegression, LogisticRegressionCV, OrdinalLogisticRegression, to_sklearn

X, y = sample(3, 300, 3)
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "job": RANDOM.choice(np.array(["clerk", "élan", None]), 300),
        "age": np.where(X[:, 1] > 1, np.nan, X[:, 0]),
        "code": pd.Categorical(RANDOM.choice([2**40 + 1, 2**40, 7], 300), [2**40 + 1, 7, 2**40]),
        "step_3": X[:, 2],
        "grade": pd.Categorical(RANDOM.choice([2.5, 0.5, np.nan], 300)),
        "member": X[:, 1] > 0,
    }
)
UNSEEN = TABLE.assign(job=TABLE.job.replace("clerk", "new"), step_3=TABLE.step_3.where(TABLE.member))
MODELS = [
    LogisticRegression(missing="indicator"),
    LogisticRegression(missing="indicator", penalty_factor={"code": 0, "grade": 0}, multi_class="ovr"),
    LogisticRegressionCV(alphas=2, missing="indicator", penalty_factor={"code": 0}, fit_intercept=False),
]


@pytest.mark.parametrize("model", MODELS)
def test_to_sklearn(model):
    exported = assert_exported(model.fit(TABLE, y), UNSEEN)
    with_none = UNSEEN.assign(job=UNSEEN.job.astype(object).where(UNSEEN.job.notna(), None))
    assert_allclose(exported.predict_proba(with_none), model.predict_proba(UNSEEN), atol=1e-10)
    if model.penalty_factor:
        with pytest.raises(ValueError, match="unknown categories"):
            exported.predict(TABLE.assign(code=8))


def test_to_sklearn_without_gaps_or_names():
    assert_exported(
        LogisticRegression(alpha=0).fit(TABLE.dropna(), y[TABLE.notna().all(axis=1)]), TABLE.dropna()
    )
    numbers = TABLE[["age", "grade", "step_3"]].to_numpy(float)
    assert_exported(
        LogisticRegression(categorical_features=[1], missing="indicator").fit(numbers, y), numbers
    )
    with pytest.raises(ValueError, match="categorical or filled"):
        to_sklearn(SelectFromModel(MODELS[0].fit(TABLE, y), prefit=True).fit(TABLE, y))


def test_skops_trusts_the_encoder():
    skops = pytest.importorskip("skops.io")
    model = MODELS[1].fit(TABLE, y)
    assert_array_equal(skops.loads(skops.dumps(to_sklearn(model))).predict(UNSEEN), model.predict(UNSEEN))


def run_onnx(model, rows):
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    from fastlogreg.onnx import to_onnx

    onnx.checker.check_model(graph := to_onnx(model, np.float64), full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    if not model.levels_:
        return session.run(None, {"X": rows})
    types, rows = {"job": object, "code": np.int64}, rows.fillna({"job": ""})
    return session.run(None, {name: rows[[name]].to_numpy(types.get(name, float)) for name in rows})


@pytest.mark.parametrize("model", [*MODELS, OrdinalLogisticRegression(missing="indicator")])
def test_to_onnx(model):
    labels, probabilities = run_onnx(model.fit(TABLE, y), UNSEEN)
    assert_array_equal(labels, model.predict(UNSEEN))
    assert_allclose(probabilities, model.predict_proba(UNSEEN), atol=1e-10)
    if model.penalty_factor:
        with pytest.raises(Exception, match="out of data bounds"):
            run_onnx(model, TABLE.assign(code=8))


def test_to_onnx_with_one_kind_of_column():
    numbers = TABLE[["age", "step_3"]].to_numpy()
    for rows in numbers, TABLE[["job"]]:
        model = LogisticRegression(missing="indicator").fit(rows, y > 0)
        assert_allclose(run_onnx(model, rows)[1], model.predict_proba(rows), atol=1e-10)


def test_names_and_levels_that_onnx_cannot_hold():
    export = pytest.importorskip("fastlogreg.onnx")
    for table, message in [
        ({"label": ["a", "b"]}, "called 'label'"),
        ({"job": ["", None, "a"]}, "'job' apart"),
    ]:
        with pytest.raises(ValueError, match=message):
            export.to_onnx(LogisticRegression().fit(rows := pd.DataFrame(table), rows.index > 0))
