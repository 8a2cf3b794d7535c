"""`summary`, with statsmodels as the reference."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from outcomes import ordered_sample
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from statsmodels.miscmodels.ordinal_model import OrderedModel
from summaries import DESIGN, X, assert_agrees, binary, every_model, may_separate, summarised, y

from fastlogreg import (
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    OrdinalLogisticRegression,
    summary,
)

both_errors = pytest.mark.parametrize("robust, kind", [(False, "nonrobust"), (True, "HC0")])


@both_errors
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("reference, y", [(sm.Logit, binary), (sm.MNLogit, y)])
def test_logit_and_mnlogit(reference, y, layout, robust, kind):
    ours = summarised(LogisticRegression(alpha=0, tol=1e-2), layout(X), y, robust=robust)
    theirs = reference(y, DESIGN).fit(disp=0, cov_type=kind)
    assert_agrees(ours, theirs)
    assert_allclose(
        [ours.log_likelihood, ours.aic, ours.bic, ours.mcfadden_r2, ours.lr_statistic, ours.lr_df],
        [theirs.llf, theirs.aic, theirs.bic, theirs.prsquared, theirs.llr, theirs.df_model],
        rtol=1e-6,
    )
    assert_allclose(ours.lr_p_value, theirs.llr_pvalue, rtol=1e-4)
    limits = np.exp(theirs.conf_int().reshape(-1, 2))
    assert_allclose(ours.to_frame()[["odds_ratio_lower", "odds_ratio_upper"]], limits, rtol=1e-5)


@both_errors
def test_ordered_model(robust, kind):
    X, y = ordered_sample(4)
    ours = summarised(OrdinalLogisticRegression(alpha=0), X + 1, y, robust=robust)
    theirs = OrderedModel(y, X + 1, distr="logit").fit(method="newton", disp=0, cov_type=kind)
    steps = np.r_[1, np.exp(theirs.params[4:])]  # statsmodels holds the logs of the thresholds' steps
    jacobian = np.block([[np.zeros((3, 3)), np.tri(3) * steps], [np.eye(3), np.zeros((3, 3))]])
    thresholds = theirs.model.transform_threshold_params(theirs.params)[1:-1]
    assert ours.names[:4] == ["0|1", "1|2", "2|3", "x0"]
    assert_allclose(ours.table["coef"], np.r_[thresholds, theirs.params[:3]], atol=1e-5)
    assert_allclose(
        ours.table["std_err"] ** 2, np.diag(jacobian @ theirs.cov_params() @ jacobian.T), rtol=1e-4
    )
    assert_allclose(ours.table["p_value"][3:], theirs.pvalues[:3], atol=1e-5)
    assert_allclose([ours.aic, ours.lr_statistic, ours.lr_df], [theirs.aic, theirs.llr, 3])


@pytest.mark.parametrize("intercept", [True, False])
def test_offsets(intercept):
    offset = np.sin(np.arange(len(y)))
    ours = summarised(LogisticRegression(alpha=0, fit_intercept=intercept), X, binary, offset=offset)
    theirs = sm.GLM(binary, DESIGN if intercept else X, sm.families.Binomial(), offset=offset).fit(tol=1e-12)
    assert_agrees(ours, theirs)
    if intercept:
        assert_allclose(ours.null_log_likelihood, theirs.llnull)


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": 0, "multi_class": "multinomial"}, {"alpha": 1}])
def test_two_classes_take_a_reference(options):
    result = summarised(
        LogisticRegression(**options), X, np.where(binary, "case", "control"), reference="control"
    )
    assert_allclose(
        result.to_frame(), summarised(LogisticRegression(**options), X, binary).to_frame(), rtol=1e-5
    )
    assert result.title.endswith("odds of case against control")


@pytest.mark.parametrize(
    "declare",
    [
        pd.Categorical,
        lambda labels, levels: pd.Series(pd.Categorical(labels, levels, ordered=True)),
        lambda labels, levels: pl.Series(labels, dtype=pl.Enum(levels)),
        lambda labels, levels: pd.DataFrame({"y": pd.Categorical(labels, levels)}),
        lambda labels, levels: pl.DataFrame({"y": pl.Series(labels, dtype=pl.Enum(levels))}),
    ],
)
@pytest.mark.parametrize("y", [binary, y], ids=["two", "four"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_a_declared_order_gives_the_reference_and_the_rows(declare, y):
    levels = ["none", "mild", "severe", "fatal"]
    labels = declare(np.array(levels)[y], ["unused", *levels])
    for reference in (None, 1):
        result = summarised(LogisticRegression(alpha=0), X, labels, reference=reference and levels[reference])
        plain = summarised(LogisticRegression(alpha=0), X, y, reference=reference)
        assert_allclose(result.to_frame(), plain.to_frame(), rtol=1e-4)
        assert result.outcomes == (plain.outcomes and [levels[outcome] for outcome in plain.outcomes])


def test_a_reference_that_cannot_be_used_is_refused():
    with pytest.raises(ValueError, match=r"one of the classes \[0, 1\]"):
        summarised(LogisticRegression(alpha=0), X, binary, reference="0")
    with pytest.raises(ValueError, match="is ordinal"):
        summarised(OrdinalLogisticRegression(alpha=0), X, y, reference=0)


def test_reference_class_mirrored_model_and_unix_times():
    ours = summarised(LogisticRegression(alpha=0), X, y, reference=3)
    assert_agrees(ours, sm.MNLogit((y + 1) % 4, DESIGN).fit(disp=0))
    assert ours.to_frame().index[0] == (0, "intercept")
    theirs = sm.Logit(binary, DESIGN).fit(disp=0)
    assert_agrees(summarised(LogisticRegression(alpha=0, multi_class="multinomial"), X, binary), theirs)
    late = summarised(LogisticRegression(alpha=0), X + np.array([0, 1.7e9, 0]), binary)
    assert_allclose(late.table["std_err"][1:], theirs.bse[1:], rtol=1e-5)


@pytest.mark.parametrize(
    "model, advice",
    [
        (LogisticRegression(), "alpha=0"),
        (LogisticRegression(l1_ratio=1), "alpha=0"),
        (LogisticRegression(solver="liblinear"), "alpha=0"),
        (LogisticRegressionCV(alphas=3), "alpha=0"),
        (LogisticRegressionCV(alphas=3, refit=False), "alpha=0"),
        (OrdinalLogisticRegression(), "alpha=0"),
        (LogisticRegression(alpha=0, lower_bounds=0, upper_bounds=0.2), "lower_bounds"),
    ],
)
@pytest.mark.parametrize("y", [binary, y], ids=["two", "four"])
def test_no_tests_for_penalised_or_bounded_models(model, advice, y):
    result = summarised(model, X, y)
    assert list(result.to_frame()) == ["coef", "odds_ratio"] and result.aic is result.lr_p_value is None
    assert len(result.notes) == 1 and advice in str(result)


@every_model
@pytest.mark.parametrize("bounds", [{"lower_bounds": -50}, {"upper_bounds": [9, 9, np.inf]}])
def test_bounds_that_do_not_bind_keep_the_tests(estimator, y, bounds):
    bounded, free = summarised(estimator(alpha=0, **bounds), X, y), summarised(estimator(alpha=0), X, y)
    assert_allclose(bounded.to_frame(), free.to_frame(), rtol=1e-4)
    assert bounded.aic == pytest.approx(free.aic) and bounded.notes == free.notes


def test_a_bound_that_all_classes_can_move_away_from_does_not_bind():
    result = summarised(LogisticRegression(alpha=0, lower_bounds=0), X, y)
    assert_agrees(result, sm.MNLogit(y, DESIGN).fit(disp=0))


@pytest.mark.parametrize("tol", [1e-4, 0.1])
@pytest.mark.parametrize("gap", [-1e-3, 1e-3])
def test_a_bound_binds_however_slightly(gap, tol):
    limit = sm.Logit(binary, DESIGN).fit(disp=0).params[1] + gap
    result = summarised(LogisticRegression(alpha=0, tol=tol, upper_bounds=[limit, 9, 9]), X, binary)
    assert ("p_value" in result.table) == (gap > 0)


@every_model
@pytest.mark.parametrize("alpha", [0, 1])
def test_other_data_are_noticed(estimator, y, alpha):
    model = estimator(alpha=alpha).fit(X, y)
    with pytest.warns(UserWarning, match="not fitted on them"):
        assert "p_value" not in summary(model, X[:-20], y[:-20]).table


@every_model
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_collinear_columns_are_named_and_the_rest_keep_their_errors(estimator, y, dtype):
    wider = np.c_[X, 2 * X[:, 0], np.zeros(len(y))].astype(dtype)
    result, plain = summarised(estimator(alpha=0), wider, y), summarised(estimator(alpha=0), X, y)
    assert (result.collinear, result.separating) == (["x0", "x3", "x4"], [])
    errors = result.table["std_err"]
    assert_allclose(errors[~np.isnan(errors)], plain.table["std_err"][plain.columns != 0], rtol=1e-4)
    assert result.lr_df == plain.lr_df


@may_separate
@every_model
def test_separating_columns_are_named(estimator, y):
    rare = np.isin(np.arange(len(y)), np.flatnonzero(y == 0)[:3])
    result = summarised(estimator(alpha=0), np.c_[X, rare], y)
    assert (result.collinear, result.separating) == ([], ["x3"])
    rest = summarised(estimator(alpha=0), X[~rare], y[~rare])
    assert_allclose(result.table["std_err"][result.columns != 3], rest.table["std_err"], rtol=1e-5)
    assert np.isnan(result.table["p_value"][result.columns == 3]).all()
    if estimator is not FractionalLogisticRegression:  # at the limit, the separated rows have no loss
        whole = summarised(estimator(alpha=0), X, y)
        extra = (result.columns == 3).sum()
        assert_allclose(result.aic, rest.aic + 2 * extra)
        assert_allclose(result.lr_statistic, 2 * (rest.log_likelihood - whole.null_log_likelihood))
        assert result.lr_df == whole.lr_df + extra
    hidden = summarised(estimator(alpha=0), np.c_[X, X[:, 0] + rare], y)
    assert hidden.separating == ["x0", "x3"]


@may_separate
@pytest.mark.parametrize("estimator", [LogisticRegression, OrdinalLogisticRegression])
@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_complete_separation_leaves_no_test(estimator, cuts):
    result = summarised(estimator(alpha=0), X, np.digitize(X[:, 0], cuts))
    assert result.separating == ["x0"] and np.isnan(result.table["p_value"]).all() and result.aic is None


def test_a_class_without_weight_is_not_blamed_on_the_columns():
    result = summarised(LogisticRegression(alpha=0), X, y, y > 0)
    assert not result.separating and "p_value" not in result.table and "no weight" in str(result)


def test_an_outlier_that_is_predicted_perfectly_is_not_separation():
    result = summarised(LogisticRegression(alpha=0), np.vstack([X, [1e4, 50, 1]]), np.r_[binary, 1])
    assert_agrees(result, sm.Logit(binary, DESIGN).fit(disp=0))
    assert not result.notes


def test_a_pipeline_supplies_names_which_stay_text():
    frame = pd.DataFrame({"<b>size": X[:, 0], "kind": np.where(X[:, 1] > 50, "a", "b")})
    columns = make_column_transformer(
        (OneHotEncoder(drop="first"), ["kind"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(
        columns, "passthrough", make_pipeline(StandardScaler(), LogisticRegression(alpha=0))
    )
    result = summary(pipeline.fit(frame, binary), frame, binary)
    assert result.names == ["intercept", "kind_b", "<b>size"] and "p_value" in str(result)
    assert "&lt;b&gt;size" in result._repr_html_() and "<b>" not in result._repr_html_()
