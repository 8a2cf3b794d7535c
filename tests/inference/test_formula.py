"""`logit`: tables as people hold them, and new rows that are transformed as the fitted ones were."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from summaries import COUNTS, X, binary, y

from fastlogreg import FirthLogisticRegression, LogisticRegression, compare, logit, summary

GRADES = ["none", "mild", "severe", "fatal"]
TABLE = pd.DataFrame(
    {
        "ill": binary,
        "grade": np.array(GRADES)[y],
        "dose": np.exp(X[:, 0]),
        "age": X[:, 1].round().astype(int),
        "ward": np.array(["b", "a", "c"])[np.arange(len(y)) % 3],
        "smokes": X[:, 2] > 1,
        "n": COUNTS + 1,
    }
)
FORMULA = "ill ~ log(dose) * ward + I(age**2) + smokes + C(n)"


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_dict("list"),
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype(object).set_axis([0] * len(table)),
        lambda table: table.astype({"age": np.int8, "ward": pd.CategoricalDtype(["unused", "a", "b", "c"])}),
        lambda table: pl.DataFrame(table.to_dict("list")).cast({"ward": pl.Categorical}),
        lambda table: pl.DataFrame(table.to_dict("list")).to_arrow(),
    ],
)
def test_any_table_gives_the_same_model(convert):
    result, plain = logit(FORMULA, convert(TABLE)), logit(FORMULA, TABLE)
    assert result.names == plain.names
    assert_allclose(result.to_frame(), plain.to_frame(), rtol=1e-6)
    assert_allclose(plain.predict(convert(TABLE[7:9])), result.predict(TABLE)[7:9], rtol=1e-6)


@pytest.mark.parametrize(
    "outcome, title",
    [
        (TABLE.ill == 1, "Binary logistic regression of y: odds of True against False"),
        (pd.Categorical(np.where(binary, "a", "b"), ["b", "a"], ordered=True), "odds of a against b"),
        (pd.cut(TABLE.age, [0, 50, 99]), "odds of (50, 99] against (0, 50]"),
        (TABLE.grade, "Multinomial logistic regression of y: odds against fatal"),
        (pd.Categorical(TABLE.grade, GRADES), "odds against none"),
        (pd.Categorical(TABLE.grade, GRADES, ordered=True), "Ordinal"),
        (y / 3, "Fractional"),
    ],
)
def test_the_outcome_chooses_the_model_which_may_have_only_intercepts(outcome, title):
    table = TABLE.assign(y=outcome)
    result, empty = logit("y ~ dose", table), logit("y ~ 1", table, intervals="profile")
    assert title in result.title and title in empty.title
    assert (empty.columns == -1).all() and not empty.collinear and "Collinear" not in str(empty)
    assert_allclose(empty.log_likelihood, result.null_log_likelihood)
    assert_allclose(empty.contrast(np.eye(len(empty.names)))["std_err"], empty.table["std_err"])
    shares = table.y.value_counts(normalize=True) if "Fractional" not in title else [table.y.mean()]
    assert np.isclose(empty.predict(table[:1])["probability"].iloc[-1], shares).any()
    assert empty.term_tests("wald").empty and empty.marginal_effects().empty and empty.vif().empty
    if result.lr_statistic:
        assert_allclose(compare(empty, result).lr_statistic, result.lr_statistic)


def test_incomplete_rows_are_dropped_and_counted():
    table = TABLE.assign(grade=None, site=np.arange(len(y)) % 50.0).set_axis(TABLE.index + 100)
    table.loc[[100, 101], "dose"], table.loc[[101, 105], "ward"], table.loc[109, "site"] = (
        np.nan,
        None,
        np.nan,
    )
    rest, formula = table.drop([100, 101, 105, 109]), "ill ~ scale(dose) + ward"
    result = logit(formula, table, cluster="site", offset=table.n / 9)
    assert "Dropped 4 of 400 rows for missing values in: dose (2), ward (2), cluster (1)." in result.notes
    assert_allclose(
        result.to_frame(), logit(formula, rest, cluster=list(rest.site), offset=rest.n / 9).to_frame()
    )
    assert result.influence().index.equals(rest.index)
    assert result.predict(table[:3], offset=0)["probability"].isna().to_dict() == {
        100: True,
        101: True,
        102: False,
    }


def test_new_rows_keep_the_fitted_knots_levels_and_names():
    power = 2
    result = logit(
        "ill ~ bs(age, df=4) + C(ward, contr.treatment('c')) + I(dose**power * math.pi)", TABLE, offset="n"
    )
    expected, power = result.predict(TABLE)[5:6], 3
    assert result.names[5].endswith("[T.a]") and math.isfinite(power)
    for row in TABLE[5:6], TABLE.iloc[5], TABLE.iloc[5].to_dict():
        assert_allclose(pickle.loads(pickle.dumps(result)).predict(row), expected)
    for change, message in [
        ({"ward": "z"}, "'ward' has the level 'z'"),
        ({"dose": "high"}, "'dose' was fitted as"),
    ]:
        with pytest.raises(ValueError, match=message):
            result.predict(TABLE[:1].assign(**change))
    with pytest.raises(ValueError, match="outside of the nominated levels"):
        logit("ill ~ C(n)", TABLE).predict({"n": 9})


def test_a_term_that_depends_on_the_other_rows_predicts_nothing():
    result = logit("ill ~ I(dose - dose.mean())", TABLE)
    for question in result.marginal_effects, lambda: result.predict(TABLE[:2]):
        with pytest.raises(ValueError, match="depends on the other rows"):
            question()


@pytest.mark.parametrize("wide", [False, True])
def test_effects_are_changes_in_the_mean_prediction(wide, monkeypatch):
    if wide:
        monkeypatch.setattr("fastlogreg.inference.formula.encoding._WIDEST_DENSE", 0)
    result = logit("grade ~ log(dose) * C(ward, contr.sum) + poly(age, 2) + smokes + C(n)", TABLE)
    assert sparse.issparse(result._analysis.fitted.X) == wide
    effects = result.marginal_effects()["effect"].unstack()

    def mean(**changes):
        return result.predict(TABLE.assign(**changes))["probability"].unstack().mean()

    expected = {
        "dose": (mean(dose=TABLE.dose + 1e-6) - mean(dose=TABLE.dose - 1e-6)) / 2e-6,
        "age": (mean(age=TABLE.age + 1e-3) - mean(age=TABLE.age - 1e-3)) / 2e-3,
        "ward[T.c]": mean(ward="c") - mean(ward="a"),
        "n[T.3]": mean(n=3) - mean(n=1),
        "smokes": mean(smokes=True) - mean(smokes=False),
    }
    assert_allclose(effects[list(expected)], pd.DataFrame(expected), rtol=1e-5)
    assert result.term_tests()["df"].tolist() == [6, 3, 9, 6]


@pytest.mark.parametrize("term", ["I(age > 50)", "I(age > 50.5)", "C(age > 50)", "np.floor(age / 10)"])
def test_a_step_has_no_slope(term):
    with pytest.warns(UserWarning, match="No slope for age"):
        effects = logit(f"ill ~ age + {term} + dose", TABLE).marginal_effects()
    assert effects["effect"].isna().to_dict() == {"age": True, "dose": False}


def test_a_spline_that_holds_the_constant_keeps_its_term_and_its_slope():
    whole, centred = (
        logit(f"ill ~ dose + cr(age, {basis})", TABLE) for basis in ("df=4", "df=3, constraints='center'")
    )
    assert whole.collinear and not centred.collinear
    assert_allclose(whole.term_tests(), centred.term_tests(), rtol=1e-5)
    assert_allclose(whole.marginal_effects().iloc[:, :2], centred.marginal_effects().iloc[:, :2], rtol=1e-5)


def test_a_factor_is_one_term_in_the_inflation_factors():
    result = logit("ill ~ dose + age + C(np.digitize(age, [45, 55]))", TABLE)
    correlations = pd.DataFrame(result.covariance[1:, 1:] / np.outer(*[result.table["std_err"][1:]] * 2))
    own, others, whole = (
        np.linalg.det(correlations.iloc[part, part]) for part in ([2, 3], [0, 1], slice(None))
    )
    assert_allclose(result.vif().iloc[2], [own * others / whole, 2, (own * others / whole) ** 0.25])


def test_names_and_values_are_never_evaluated(capsys):
    names = {"dose": "print('name')", "age": "C", "smokes": "my {x}"}
    table = (
        TABLE.assign(ward=TABLE.ward.map("print('{}')".format)).rename(columns=names).drop(columns="grade")
    )
    result = logit("ill ~ .", table, offset="n")
    assert result.names == [
        "intercept",
        "print('name')",
        "C",
        "ward[T.print('b')]",
        "ward[T.print('c')]",
        "my {x}",
    ]
    assert len(result.marginal_effects()) == len(result.predict(table[:5])) == 5
    quoted = logit("ill ~ log(`my dose`) + Q('age')", TABLE.rename(columns={"dose": "my dose"}))
    assert quoted.marginal_effects().index.tolist() == ["my dose", "age"]
    assert not capsys.readouterr().out


@pytest.mark.parametrize("firth", [False, True])
def test_trials_are_their_rows(firth):
    counts = TABLE.groupby(["ward", "smokes"]).ill.agg(["sum", "size"]).reset_index()
    grouped = logit("sum ~ ward + smokes", counts, trials="size", firth=firth)
    single = logit("ill ~ ward + smokes", TABLE, firth=firth)
    assert_allclose(grouped.to_frame(), single.to_frame(), rtol=1e-4, atol=1e-5)
    assert_allclose(grouped.marginal_effects()["std_err"], single.marginal_effects()["std_err"], rtol=1e-4)
    assert "Event: success, in 200 of 400." in str(grouped)


def test_without_an_intercept_every_level_has_a_coefficient():
    result = logit("I(dose > 1) ~ 0 + ward", TABLE)
    assert_allclose(1 / (1 + np.exp(-result.table["coef"])), (TABLE.dose > 1).groupby(TABLE.ward).mean())


@pytest.mark.parametrize(
    "formula, options, message",
    [
        ("ill ~ weight", {}, "'weight', which is not one of the columns"),
        ("ill ~ log(COUNTS + 1)", {}, "goes by row"),
        ("ill ~ dose + offset(n)", {}, "Pass it as offset="),
        ("cbind(ill, n) ~ dose", {}, "pass trials="),
        ("dose + age", {}, "one outcome"),
        ("ill ~ (dose", {}, "cannot be applied"),
        ("ill ~ log(age - 50)", {}, r"log\(age - 50\) is NaN or infinite"),
        ("ill ~ C('__' + ward.astype(str))", {}, "leading __"),
        ("ill ~ pd.cut(age, [40, 50, 99])", {}, "gives some rows no level"),
        ("n ~ dose", {"trials": "ill"}, "between 0 and its trials"),
        ("dose ~ age", {"trials": "n"}, "whole numbers"),
        ("ill ~ dose", {"cluster": "site"}, "no column named 'site'"),
        ("ill ~ dose", {"offset": [1, 2]}, "offset has 2 values"),
        ("ill ~ dose", {"offset": TABLE.n[::-1]}, "another index"),
        ("ill ~ dose", {"sample_weight": "n"}, "frequency"),
        ("grade ~ dose", {"firth": True}, "two classes"),
    ],
)
def test_mistakes_are_named(formula, options, message):
    with pytest.raises(ValueError, match=message):
        logit(formula, TABLE, **options)


@pytest.mark.parametrize("firth", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_an_estimator_on_the_table_answers_as_the_formula_does(firth, intercept):
    table = TABLE[["dose", "ward", "grade"]].assign(grade=TABLE.grade.to_numpy()[::-1])
    estimator = FirthLogisticRegression() if firth else LogisticRegression(alpha=0)
    model = estimator.set_params(fit_intercept=intercept).fit(table, binary)
    ours = summary(model, table, binary, intervals="profile")
    theirs = logit(
        f"ill ~ {int(intercept)} + dose + ward + grade",
        table.assign(ill=binary),
        firth=firth,
        intervals="profile",
    )
    assert ours.term_tests().index.tolist() == ours.vif().index.tolist() == list(table)
    assert ours.marginal_effects().index[1:3].tolist() == ["ward[b]", "ward[c]"]
    assert_allclose(ours.limits, theirs.limits, rtol=1e-5)
    for question in "term_tests", "vif", "marginal_effects", "influence":
        if not (firth and question == "influence"):
            frames = (getattr(result, question)().select_dtypes("number") for result in (ours, theirs))
            assert_allclose(*frames, rtol=1e-4, atol=1e-7)
    assert_allclose(
        ours.predict(pl.DataFrame(table[4:6].to_dict("list"))), theirs.predict(table[4:6]), rtol=1e-5
    )


def test_the_flag_of_a_columns_gaps_is_a_term_with_two_levels():
    table = TABLE[["dose", "ward"]].assign(dose=TABLE.dose.where(TABLE.n > 1))
    result = summary(LogisticRegression(alpha=0, missing="indicator").fit(table, binary), table, binary)
    filled = TABLE.assign(dose=table.dose.fillna(table.dose.mean()), gap=table.dose.isna())
    expected = logit("ill ~ dose + gap + ward", filled)
    assert result.term_tests().index.tolist() == ["dose", "dose[missing]", "ward"]
    assert_allclose(result.marginal_effects().iloc[:, :2], expected.marginal_effects().iloc[:, :2], rtol=1e-5)


def test_arrow_dictionaries_are_categorical_and_keep_a_declared_order():
    arrow, rng = pytest.importorskip("pyarrow"), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(rng.integers(0, 3, 200), ["low", "mid", "high"], ordered=True),
            "size": pd.Categorical.from_codes(rng.integers(-1, 2, 200), ["small", "large"], ordered=True),
            "zone": pd.Categorical(rng.choice([10, 20, 30], 200)),
        }
    )
    expected, table = logit("grade ~ size + zone", frame), arrow.table(frame)
    for data in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        result = logit("grade ~ size + zone", data)
        assert result.names == ["low|mid", "mid|high", "size[T.large]", "zone[T.20]", "zone[T.30]"]
        assert_allclose(result.table["coef"], expected.table["coef"])
        assert_allclose(result.predict(data), expected.predict(frame))


@pytest.mark.parametrize(
    "term", ["smokes + (age > 0)", "~smokes + (smokes & (age > 0)) + age", "`smokes` + smokes"]
)
def test_a_sum_of_flags_is_not_taken_as_either(term):
    with pytest.raises(ValueError, match="adds true-or-false"):
        logit(f"ill ~ I({term})", TABLE)


def test_flags_can_be_counted():
    counted = TABLE.assign(risks=TABLE["smokes"].astype(int) + (TABLE["age"] > 0))
    assert_allclose(
        logit("ill ~ I(1 * smokes + (age > 0))", TABLE).table["coef"],
        logit("ill ~ risks", counted).table["coef"],
    )


def test_a_measurement_is_no_outcome():
    with pytest.raises(ValueError, match="must be a share between 0 and 1"):
        logit("dose ~ age", TABLE)


def test_whole_numbers_do_not_overflow_beside_their_own_levels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"k": rng.integers(1, 5, 300) * 10**7, "x": rng.normal(size=300), "y": rng.random(300) < 0.5}
    )
    table["cubes"] = table["k"].astype(float) ** 3 / 1e21 * table["x"]
    found = logit("y ~ C(k) + I(k**3 / 1e21 * x)", table).table["coef"]
    assert_allclose(found, logit("y ~ C(k) + cubes", table).table["coef"], atol=1e-6)
