"""Categorical columns, text and gaps on Dask give the model that they give in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import make_data
from sklearn.base import clone
from test_dask import Rounds, chunked, dask, dd

from fastlogreg import LogisticRegression, LogisticRegressionCV, OrdinalLogisticRegression, logistic_path
from fastlogreg.dask import ChunkedProblem

pytestmark = pytest.mark.filterwarnings("error:.*gathered")
X, y = make_data(600, 3, 3)
RANDOM, ROW = np.random.default_rng(0), np.arange(600)
TABLE = pd.DataFrame(
    {
        "job": np.where(
            ROW < 400, RANDOM.choice(["m", "z"], 600), RANDOM.choice(np.array(["a", "m", None]), 600)
        ),
        "age": np.where((ROW > 300) & (X[:, 1] > 1), np.nan, 1e4 + X[:, 0]),
        "size": pd.Categorical(RANDOM.choice([3, 1, 2], 600), [3, 9, 1, 2]),
        # All missing in the first chunk, and like numbers in the second.
        "code": np.select(
            [ROW < 200, ROW < 400], [None, RANDOM.choice(["1", "2"], 600)], RANDOM.choice(["1", "x"], 600)
        ),
        "height": X[:, 2],
    }
)
NAMES = list(TABLE)
TABLE = TABLE.assign(y=y, w=RANDOM.integers(3, size=600) * (TABLE.job != "a"))


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(penalty_factor={"job": 0, "size": 0}),
        LogisticRegression(l1_ratio=0.5, categorical_features=["job", "size", "code"], multi_class="ovr"),
        LogisticRegressionCV(alphas=[10, 1], cv=2, standardize=True),
        LogisticRegression(alpha=5, l1_ratio=1, groups="columns", standardize=True),
        OrdinalLogisticRegression(alpha=0),
    ],
)
def test_tables_equal_those_in_memory(model):
    model, lazy = clone(model).set_params(missing="indicator", tol=1e-8), dd.from_pandas(TABLE, 3)
    fitted, expected = (clone(model).fit(rows[NAMES], rows.y, rows.w) for rows in (lazy, TABLE))
    assert_array_equal(fitted.coef_names_, expected.coef_names_)
    assert fitted.reference_levels_ == expected.reference_levels_
    assert fitted.fill_values_ == pytest.approx(expected.fill_values_, rel=1e-12)
    weighed = TABLE.w > 0
    found = fitted.predict_proba(lazy[NAMES]).compute()
    assert_allclose(found[weighed], expected.predict_proba(TABLE[NAMES])[weighed], atol=1e-6)
    assert fitted.score(lazy[NAMES], lazy.y, lazy.w) == pytest.approx(
        expected.score(TABLE[NAMES], y, TABLE.w)
    )


def test_levels_are_found_in_the_survey_round():
    lazy = dd.from_pandas(TABLE, 3)
    with dask.config.set(scheduler=(rounds := Rounds())):
        problem = ChunkedProblem(LogisticRegression(), lazy[["job", "size", "height"]], lazy.y)
    assert problem.features.expansion.levels["job"].tolist() == ["a", "m", "z", None]
    assert rounds.count == 2  # the second reads nothing, and hands the levels to the workers


def test_categorical_columns_of_an_array():
    rows = TABLE[["size", "height"]].to_numpy(float)
    found, expected = (
        logistic_path(data, y, alphas=[1], categorical_features=[0]) for data in (chunked(rows), rows)
    )
    assert_allclose(found.coefs, expected.coefs, atol=1e-6)
    model = LogisticRegression(alpha=0, categorical_features=[0]).fit(chunked(rows), y)
    assert_array_equal(model.predict(chunked(rows)).compute(), model.predict(rows))


def test_bad_tables_name_their_cause():
    lazy = dd.from_pandas(TABLE.assign(day=pd.Timestamp(0)), 3)
    for options, names, message in [
        ({}, NAMES, "NaN.*'age'"),
        ({}, ["job", "day"], "dates.*'day'"),
        ({"categorical_features": None}, ["job"], "read as numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            LogisticRegression(**options).fit(lazy[names], lazy.y)
    with pytest.raises(ValueError, match="feature names"):
        LogisticRegression().fit(lazy[["job", "height"]], lazy.y).predict(lazy[["height", "job"]])
