"""A table gives the model that one-hot encoding would, in every library and for every estimator."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import SOLVERS, assert_same_model, counts, search
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder

from fastlogreg import (
    FractionalLogisticRegression,
    LogisticRegression,
    OrdinalLogisticRegression,
    logistic_path,
    summary,
)
from fastlogreg.inputs.validation import read_new_features

RNG, N = np.random.default_rng(0), 240
FRAME = pd.DataFrame(
    {
        "age": RNG.normal(40, 10, N),
        "job": RNG.choice(["cook", "admin", "nurse"], N),
        "owner": RNG.random(N) < 0.4,
        "zone": pd.Categorical(RNG.choice([30, 10, 20], N)),
    }
)
SCORES = FRAME["age"] / 10 + (FRAME["job"] == "cook") - (FRAME["zone"] == 20) + RNG.logistic(size=N)
y, GRADES = np.asarray(SCORES > 4), np.digitize(SCORES, [3, 5])
NAMES = ["age", "job[admin]", "job[cook]", "job[nurse]", "owner", "zone[10]", "zone[20]", "zone[30]"]
CATEGORICAL = ["job", "zone"]


def one_hot(frame, drop=None):
    encoder = OneHotEncoder(drop=drop, handle_unknown="ignore", sparse_output=False)
    return np.column_stack(
        [
            encoder.fit(FRAME[[name]]).transform(frame[[name]]) if name in CATEGORICAL else frame[name]
            for name in frame
        ]
    )


def held_by(library, frame):
    if library == "pandas":
        return frame
    table = pytest.importorskip("pyarrow").table(frame)
    if library == "arrow":
        return pytest.importorskip("pyarrow").concat_tables([table[:5], table[5:]])
    if library == "pandas on arrow":
        return table.to_pandas(types_mapper=pd.ArrowDtype)
    polars = pytest.importorskip("polars")
    return polars.from_arrow(table)


libraries = pytest.mark.parametrize("library", ["pandas", "polars", "arrow", "pandas on arrow"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        *((LogisticRegression(solver=solver, random_state=0), y) for solver in [*SOLVERS, "liblinear"]),
        (LogisticRegression(l1_ratio=0.5, solver="newton-cd"), GRADES),
        (LogisticRegression(l1_ratio=0.5, class_weight="balanced"), y),
        (LogisticRegression(multi_class="ovr", fit_intercept=False), GRADES),
        (LogisticRegression(alpha=0), GRADES),
        (search(), GRADES),
        (search(scoring="f1"), y),
        (OrdinalLogisticRegression(), GRADES),
        (OrdinalLogisticRegression(alpha=0), GRADES),
        (FractionalLogisticRegression(), GRADES / 2),
    ],
)
def test_the_model_of_one_hot_encoding(model, outcome):
    encoded = one_hot(FRAME, "first" if getattr(model, "alpha", 1) == 0 else None)
    expected = clone(model).fit(encoded, outcome, counts(N))
    model = pickle.loads(pickle.dumps(model.fit(FRAME, outcome, counts(N))))
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)
    assert_allclose(model.predict(FRAME), expected.predict(encoded), atol=1e-5)
    assert_allclose(getattr(model, "scores_", 0), getattr(expected, "scores_", 0), atol=1e-5)
    assert model.n_features_in_ == 4 and len(model.coef_names_) == encoded.shape[1]


def test_the_attributes_describe_the_expansion():
    model = LogisticRegression().fit(FRAME, y)
    assert model.coef_names_.tolist() == NAMES
    assert model.coef_columns_.tolist() == [0, 1, 1, 1, 2, 3, 3, 3]
    assert {name: levels.tolist() for name, levels in model.levels_.items()} == {
        "job": ["admin", "cook", "nurse"],
        "zone": [10, 20, 30],
    }
    model.fit(one_hot(FRAME)[:, :2], y)
    assert model.levels_ == {} and model.coef_names_.tolist() == ["x0", "x1"]
    assert not hasattr(LogisticRegression(), "coef_names_")


@libraries
@pytest.mark.parametrize("job_type", ["category", "string"])
def test_levels_match_by_value_in_every_library(library, job_type):
    frame = FRAME.assign(job=FRAME["job"].mask(np.arange(N) % 9 == 0).astype(job_type))
    model = LogisticRegression(categorical_features=CATEGORICAL).fit(frame, y)
    other = clone(model).fit(held_by(library, frame), y)
    assert other.coef_names_.tolist() == [*NAMES[:4], "job[missing]", *NAMES[4:]]
    assert_same_model(other, model)
    new = frame[:12].assign(
        job=pd.Categorical(["pilot", "nurse", None, "admin"] * 3, ["nurse", "x", "pilot", "admin"]),
        zone=[20.0, 10.0, 99.0] * 4,
    )
    encoded = np.insert(one_hot(new.assign(job=new["job"].fillna("x"))), 4, new["job"].isna(), axis=1)
    expected, new = encoded @ model.coef_[0] + model.intercept_, held_by(library, new)
    assert_allclose(model.decision_function(new), expected)
    assert_allclose([model.decision_function(new[row : row + 1])[0] for row in range(12)], expected)


@libraries
def test_types_decide_by_default(library):
    frame = FRAME.assign(age=FRAME["age"].astype(str), zone=FRAME["zone"].astype(str).astype("category"))
    model = LogisticRegression().fit(held_by(library, frame), y)
    assert model.coef_names_.tolist() == NAMES
    assert_same_model(model, LogisticRegression().fit(FRAME, y))


@pytest.mark.parametrize("chosen", [CATEGORICAL, [3, 1], np.array([False, True, False, True])])
def test_columns_are_chosen_by_name_position_or_mask(chosen):
    model = LogisticRegression(categorical_features=chosen).fit(FRAME.astype({"zone": int}), y)
    assert_same_model(model, LogisticRegression().fit(FRAME, y))


@pytest.mark.parametrize("container", [pd.DataFrame.to_numpy, lambda frame: frame.to_numpy().tolist()])
@pytest.mark.parametrize("has_pandas", [True, False])
def test_arrays_and_lists(container, has_pandas, monkeypatch):
    X = container(FRAME.assign(job=FRAME["job"].replace("nurse", np.nan)))
    expected = LogisticRegression().fit(FRAME, y)
    if not has_pandas:
        monkeypatch.setattr("fastlogreg.inputs.series.sys", type("sys", (), {"modules": {}}))
    model = LogisticRegression(categorical_features=[1, 3]).fit(X, y)
    assert model.coef_names_[:4].tolist() == ["x0", "x1[admin]", "x1[cook]", "x1[missing]"]
    assert_same_model(model, expected)
    assert_allclose(model.predict_proba(X[:1]), model.predict_proba(X)[:1])
    codes = np.asarray(FRAME[["zone"]], float)
    assert LogisticRegression(categorical_features=[0]).fit(codes, y).coef_names_[0] == "x0[10]"


def test_arrow_views_and_lazy_frames():
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table({"job": arrow.array(FRAME["job"].tolist(), arrow.string_view())})
    assert_same_model(LogisticRegression().fit(table, y), LogisticRegression().fit(FRAME[["job"]], y))
    with pytest.raises(TypeError, match="Collect it first"):
        LogisticRegression().fit(held_by("polars", FRAME).lazy(), y)


def test_none_reads_integer_categories_as_numbers():
    frame = FRAME[["age", "zone"]]
    model = LogisticRegression(categorical_features=None).fit(frame, y)
    assert_same_model(model, LogisticRegression().fit(frame.astype(float), y))
    assert_allclose(model.predict_proba(frame), model.predict_proba(frame.astype(float)))


def test_an_unpenalised_column_drops_its_first_declared_level():
    frame = FRAME.assign(job=pd.Categorical(FRAME["job"], ["unused", "nurse", "cook", "admin"]))
    model = LogisticRegression(penalty_factor={"job": 0}).fit(frame, y)
    assert model.coef_names_.tolist() == ["age", "job[cook]", "job[admin]", *NAMES[4:]]
    assert model.reference_levels_ == {"job": "nurse"}
    assert len(model.predict(FRAME.assign(zone=77))) == N
    for rows in FRAME, FRAME[:1]:
        with pytest.raises(ValueError, match=r"'pilot' in column 1 \('job'\).*not penalised"):
            model.predict(rows.assign(job="pilot"))
    assert model.fit(frame, y, FRAME["job"] != "nurse").reference_levels_ == {"job": "cook"}


def test_without_an_intercept_the_first_unpenalised_column_keeps_every_level():
    model = LogisticRegression(alpha=0, fit_intercept=False).fit(FRAME, y)
    assert model.reference_levels_ == {"zone": 10}
    assert_allclose(
        model.predict_proba(FRAME), LogisticRegression(alpha=0).fit(FRAME, y).predict_proba(FRAME)
    )


def test_a_single_level_without_a_penalty_has_no_coefficient():
    frame = FRAME.assign(job="cook")
    model = LogisticRegression(alpha=0).fit(frame, y)
    assert model.coef_names_.tolist() == ["age", "owner", "zone[20]", "zone[30]"]
    assert_allclose(model.predict_proba(frame[:1]), model.predict_proba(frame)[:1])
    with pytest.raises(ValueError, match="nothing to fit"):
        model.fit(frame[["job"]], y)


def test_options_are_per_input_column():
    expected = LogisticRegression(
        penalty_factor=[1, 9, 9, 9, 1, 1, 1, 1], lower_bounds=[-np.inf] * 5 + [0] * 3
    ).fit(one_hot(FRAME), y)
    for factor, lower in ({"job": 9}, {"zone": 0}), ([1, 9, 1, 1], {3: 0}):
        assert_same_model(
            LogisticRegression(penalty_factor=factor, lower_bounds=lower).fit(FRAME, y), expected
        )
    assert LogisticRegression(upper_bounds={"age": 0}).fit(FRAME[["owner", "age"]], y).coef_[0, 1] == 0


@libraries
def test_gaps_are_filled_and_flagged(library):
    gaps, weights = np.arange(N) % 7 == 0, counts(N)
    frame = FRAME.assign(age=FRAME["age"].mask(gaps), owner=FRAME["owner"] * 1.0)
    with pytest.raises(ValueError, match=r"NaN.*column 0 \('age'\).*missing=\"indicator\""):
        LogisticRegression().fit(held_by(library, frame), y)
    mean = np.average(FRAME["age"][~gaps], weights=weights[~gaps])
    encoded = np.insert(one_hot(frame.fillna({"age": mean})), 1, gaps, axis=1)
    expected = LogisticRegression().fit(encoded, y, weights)
    model = LogisticRegression(missing="indicator", categorical_features=CATEGORICAL).fit(
        held_by(library, frame), y, weights
    )
    assert_same_model(model, expected)
    assert model.coef_names_.tolist() == ["age", "age[missing]", *NAMES[1:]]
    encoded[:, 5] = np.average(FRAME["owner"], weights=weights)  # a new gap is filled, and has no flag
    for rows in slice(1), slice(None):
        found = model.predict_proba(held_by(library, frame.assign(owner=np.nan)[rows]))
        assert_allclose(found, expected.predict_proba(encoded[rows]), atol=1e-6)


def test_gaps_in_an_array():
    X = np.array(FRAME[["age", "owner"]], float)
    model = LogisticRegression(missing="indicator").fit(X, y)
    assert_allclose(model.predict_proba([[np.nan, 1.0]]), model.predict_proba([[X[:, 0].mean(), 1.0]]))
    X[::5, 1] = np.nan
    assert model.fit(X, y).coef_names_.tolist() == ["x0", "x1", "x1[missing]"]
    assert summary(model.set_params(alpha=0).fit(X, y), X, y).names[-1] == "x1[missing]"


def test_sparse_columns_stay_sparse():
    frame = FRAME.astype({"owner": pd.SparseDtype(bool, False)})
    model = LogisticRegression().fit(frame, y)
    assert_same_model(model, LogisticRegression().fit(FRAME, y))
    matrix = read_new_features(frame, model, 8)
    assert sparse.issparse(matrix)
    assert_array_equal(matrix.toarray(), one_hot(FRAME))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_a_raw_time_keeps_its_precision(l1_ratio):
    model, seconds = LogisticRegression(l1_ratio=l1_ratio), FRAME["age"].round()
    expected = clone(model).fit(FRAME.assign(age=seconds), y)
    assert_allclose(model.fit(FRAME.assign(age=seconds + 1.7e9), y).coef_, expected.coef_, atol=1e-3)


def test_a_warm_start_follows_the_levels():
    model = LogisticRegression(warm_start=True).fit(FRAME, y)
    rows, before = np.asarray(FRAME["job"] != "admin"), model.coef_
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_iter=0).fit(FRAME[rows], y[rows])
    assert_array_equal(model.coef_, np.delete(before, 1, axis=1))


def test_paths_summaries_and_warnings_name_the_levels():
    path = logistic_path(FRAME, y, alphas=5, l1_ratio=0.5)
    assert pickle.loads(pickle.dumps(path)).coef_names == NAMES and list(path.levels) == CATEGORICAL
    assert_allclose(path.coefs, logistic_path(one_hot(FRAME), y, alphas=5, l1_ratio=0.5).coefs, atol=1e-5)
    for model in LogisticRegression(alpha=0), OrdinalLogisticRegression(alpha=0):
        found, expected = (
            summary(model.fit(X, GRADES, counts(N)), X, GRADES, counts(N), weights="frequency")
            for X in (FRAME, one_hot(FRAME, "first"))
        )
        assert "job[nurse]" in found.names
        assert_allclose(found.table["std_err"], expected.table["std_err"], rtol=1e-6)
    with pytest.warns(ConvergenceWarning, match=r"job\[cook\]"):
        LogisticRegression(alpha=0).fit(FRAME, y | (FRAME["job"] == "cook"))


def test_plots_show_a_level_as_text():
    pytest.importorskip("matplotlib").use("agg")
    plot = pytest.importorskip("fastlogreg.plot")
    frame = FRAME[["job"]].replace("cook", "$cook_$")
    legend = plot.coefficient_path(logistic_path(frame, y, alphas=5)).get_legend().get_texts()
    ticks = plot.odds_ratios(summary(LogisticRegression().fit(frame, y), frame, y)).get_yticklabels()
    for texts in legend, ticks:
        assert ("job[$cook_$]", False) in [(text.get_text(), text.get_parse_math()) for text in texts]
    plot.pyplot.close("all")


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"categorical_features": ["zone"]}, FRAME, r"in column 1 \('job'\), which is read as numbers"),
        ({"categorical_features": ["jbo"]}, FRAME, "categorical_features lists 'jbo'"),
        ({"categorical_features": [4]}, FRAME, "categorical_features lists 4"),
        ({"categorical_features": [True]}, FRAME, "mask of 1 entries"),
        ({"categorical_features": "job"}, FRAME, "categorical_features"),
        ({"categorical_features": [0]}, sparse.csr_array(one_hot(FRAME)), "data frame or a dense array"),
        ({"missing": "drop"}, FRAME, "missing"),
        ({"penalty_factor": {"wage": 0}}, FRAME, "penalty_factor lists 'wage'"),
        ({"penalty_factor": np.ones(8)}, FRAME, r"expected \(4,\)"),
        ({}, FRAME.assign(owner=np.inf), r"infinity.*column 2 \('owner'\)"),
        ({}, FRAME.set_axis(list("abca"), axis=1), "'a' more than once"),
    ],
)
def test_bad_tables(options, X, message):
    model = LogisticRegression().fit(FRAME, y).set_params(**options)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("rows", [slice(1), slice(None)])
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME.iloc[:, ::-1], "same order"),
        (FRAME.astype({"zone": str}), r"column 3 \('zone'\), whose levels are not text"),
        (FRAME.assign(job=3), r"column 1 \('job'\), whose levels are text"),
        (FRAME.assign(owner=np.nan), r"NaN.*column 2 \('owner'\)"),
        (FRAME.assign(age="old"), r"'old' in column 0 \('age'\)"),
        (FRAME.assign(zone=pd.Timestamp("2020")), r"dates.*column 3"),
        (one_hot(FRAME), "8 features"),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_bad_new_rows(X, message, rows):
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(FRAME, y).predict(X[rows])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["a", "b", "missing", "", "é", 1, 2.5, None]), min_size=4, max_size=12))
def test_each_distinct_value_has_a_column_and_a_name_of_its_own(values):
    frame = pd.DataFrame({"v": pd.Series(values, dtype=object)})
    model = LogisticRegression(categorical_features=["v"]).fit(frame, np.arange(len(values)) % 2)
    levels = model.levels_["v"].tolist()
    assert len(set(model.coef_names_)) == len(levels) == len(set(values))
    expected = model.coef_[0, [levels.index(value) for value in values]] + model.intercept_
    assert_allclose(model.decision_function(frame), expected, atol=1e-12)


def test_there_is_no_one_hot_copy():
    codes = np.random.default_rng(0).integers(0, 50, (50_000, 20))
    frame = pd.DataFrame(codes).astype("category")
    tracemalloc.start()
    LogisticRegression().fit(frame, codes[:, 0] + np.arange(len(codes)) % 97 > 70)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * codes.size  # the size of CSR


@pytest.mark.parametrize(("fitted", "given"), [("float64", "float32"), ("float32", "float64")])
def test_levels_of_another_precision_are_not_taken_as_unseen(fitted, given):
    doses = pd.DataFrame({"dose": np.resize([0.1, 0.2, 0.3], N)})
    model = LogisticRegression(categorical_features=["dose"]).fit(doses.astype(fitted), y)
    for rows in doses, doses[:1]:
        with pytest.raises(ValueError, match=r"'dose'.*another precision"):
            model.predict(rows.astype(given))
    assert_allclose(model.decision_function((doses + 0.05).astype(given)), model.intercept_[0])


def test_numbers_are_not_unseen_intervals():
    model = LogisticRegression().fit(FRAME.assign(age=pd.cut(FRAME["age"], 3)), y)
    with pytest.raises(ValueError, match=r"'age'.*of type Interval"):
        model.predict(FRAME)


def test_codes_with_underscores_are_text():
    bands = pd.DataFrame({"age": np.resize(["18_24", "25_34"], N)})
    assert list(LogisticRegression().fit(bands, y).coef_names_) == ["age[18_24]", "age[25_34]"]


@pytest.mark.parametrize("option", ["penalty_factor", "upper_bounds"])
def test_a_series_of_options_goes_by_name(option):
    by_name = {"zone": 50.0, "owner": 1.0, "job": 0.2, "age": 3.0}
    models = [LogisticRegression(**{option: given}).fit(FRAME, y) for given in (by_name, pd.Series(by_name))]
    assert_array_equal(models[0].coef_, models[1].coef_)


@pytest.mark.parametrize("gap", [np.nan, pd.NA])
def test_missing_labels_form_no_group(gap):
    models = [
        LogisticRegression(alpha=5, l1_ratio=1, groups=[label, 1, label, 1]).fit(FRAME, y)
        for label in (None, gap)
    ]
    assert_array_equal(models[0].coef_, models[1].coef_)


def test_units_refuse_a_name_that_two_features_share():
    frame = FRAME.rename(columns={"age": "job[cook]"})
    with pytest.raises(ValueError, match="several features"):
        summary(LogisticRegression(alpha=0).fit(frame, y), frame, y, units={"job[cook]": 10})


def test_an_ordered_arrow_outcome_keeps_its_order():
    arrow = pytest.importorskip("pyarrow")
    column = arrow.array(pd.Categorical.from_codes(GRADES, [3, 1, 2], ordered=True))
    expected = OrdinalLogisticRegression().fit(FRAME, GRADES).coef_
    for labels in column, arrow.chunked_array([column]), pd.Series(pd.arrays.ArrowExtensionArray(column)):
        assert_allclose(OrdinalLogisticRegression().fit(FRAME, labels).coef_, expected)
        assert "against 3" in summary(LogisticRegression().fit(FRAME, labels), FRAME, labels).title
