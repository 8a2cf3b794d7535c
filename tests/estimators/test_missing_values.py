"""Times in X, and missing labels and weights, are refused, whatever holds them."""

import numpy as np
import pandas as pd
import pytest
from samples import assert_same_model, both_estimators, sample

from fastlogreg import (
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    OrdinalLogisticRegression,
)

X, y = sample()
TIMES = (1e9 + 1e6 * X[:, :2]).astype("datetime64[s]").astype("datetime64[us]")
DAYS = np.array(["2020", "2021", "NaT"], "datetime64[us]")
GAPPED = np.r_[y[:-1], 2]  # positions in a list of two labels and a missing one


def frame(times):
    return pd.DataFrame(times, columns=["a", "b"])


def polars_frame(times):
    return pytest.importorskip("polars").DataFrame({"a": X[:, 0], "b": times[:, 1]})


TABLES = {
    "dates": np.asarray,
    "durations": lambda times: times - TIMES[0, 0],
    "lists": lambda times: [[1.0, time] for time in times[:, 1]],
    "pandas": frame,
    "categories": lambda times: frame(times).astype("category"),
    "polars": polars_frame,
    "arrow": lambda times: pytest.importorskip("pyarrow").table(frame(times)),
}
LABELS = {
    "dates": np.asarray,
    "durations": lambda days: days - DAYS[0],
    "list": list,
    "pandas": pd.Series,
    "zoned": lambda days: pd.Series(days).dt.tz_localize("UTC"),
    "categories": pd.Categorical,
    "polars": lambda days: pytest.importorskip("polars").Series(days),
}


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("entry", ["NaT", "2020"])
def test_times_get_one_error_that_names_a_column(table, entry):
    times = TIMES.copy()
    times[7, 1] = entry
    fitted = LogisticRegression().fit(X[:, :2], y)
    for use in (LogisticRegression().fit, OrdinalLogisticRegression().fit, lambda X, _: fitted.predict(X)):
        with pytest.raises(ValueError, match=r"X holds dates, times or durations, in column [01].*Convert"):
            use(TABLES[table](times), y)


@pytest.mark.parametrize("name", ["sample_weight", "offset"])
def test_a_missing_duration_as_a_weight_or_an_offset(name):
    with pytest.raises(ValueError, match=f"{name} contains NaT"):
        LogisticRegression().fit(X, y, **{name: DAYS[GAPPED] - DAYS[0]})


@pytest.mark.parametrize("container", LABELS)
def test_a_missing_time_is_not_a_class(container):
    for use in LogisticRegression().fit, LogisticRegression().fit(X, DAYS[y]).score:
        with pytest.raises(ValueError, match=r"y contains.*missing"):
            use(X, LABELS[container](DAYS[GAPPED]))


@pytest.mark.parametrize("variable_width", [False, True])
@pytest.mark.parametrize("gap", [np.nan, np.float32("nan"), None, pd.NA, pd.NaT], ids=repr)
def test_missing_text_is_not_a_class(gap, variable_width):
    if variable_width:
        pytest.importorskip("numpy", minversion="2.0")
    labels = np.array(["no", "yes", gap], np.dtypes.StringDType(na_object=gap) if variable_width else object)
    model = LogisticRegression().fit(X, labels[y])
    assert model.classes_.tolist() == ["no", "yes"]
    for use in model.fit, model.score:
        with pytest.raises(ValueError, match=r"y contains.*missing"):
            use(X, labels[GAPPED])


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LogisticRegressionCV(alphas=[1], scoring="f1"),
        OrdinalLogisticRegression(),
        FractionalLogisticRegression(),
    ],
)
def test_a_missing_weight_in_a_score(model):
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        model.fit(X, y).score(X, y, np.array([pd.NA, *y[1:] + 1], object))


@both_estimators
def test_boolean_arrow_weights(estimator):
    arrow, kept = pytest.importorskip("pyarrow"), X[:, 3] > -1
    for weights in arrow.array(kept), arrow.chunked_array([kept]), pd.Series(kept, dtype="bool[pyarrow]"):
        assert_same_model(estimator().fit(X, y, weights), estimator().fit(X, y, kept))
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        estimator().fit(X, y, arrow.array([None, *kept[1:].tolist()]))
