"""`summary` and `hosmer_lemeshow`, with statsmodels as the reference."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from outcomes import ordered_sample
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from statsmodels.miscmodels.ordinal_model import OrderedModel

from fastlogreg import (
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    OrdinalLogisticRegression,
    hosmer_lemeshow,
    summary,
)

X, y = ordered_sample(4)
X, binary = X * [1, 10, 0.1] + [0, 50, 1], (y > 1).astype(int)
DESIGN, COUNTS = sm.add_constant(X), np.random.default_rng(1).integers(0, 4, len(y))
every_model = pytest.mark.parametrize(
    "estimator, y",
    [
        (LogisticRegression, binary),
        (LogisticRegression, y),
        (OrdinalLogisticRegression, y),
        (FractionalLogisticRegression, y / 3),
    ],
    ids=["binary", "multinomial", "ordinal", "fractional"],
)
both_errors = pytest.mark.parametrize("robust, kind", [(False, "nonrobust"), (True, "HC0")])


def summarised(model, X, y, weights=None, offset=None, **options):
    return summary(model.fit(X, y, weights, offset), X, y, weights, offset=offset, **options)


def assert_agrees(ours, theirs):
    for column, values in [("coef", theirs.params), ("std_err", theirs.bse), ("p_value", theirs.pvalues)]:
        assert_allclose(ours.table[column], values.ravel("F"), rtol=1e-5, atol=1e-7)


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


@pytest.mark.parametrize(
    "model, y, weights, total",
    [
        (FractionalLogisticRegression(alpha=0), y / 3, None, None),
        (FractionalLogisticRegression(alpha=0), y / 3, COUNTS + 1, COUNTS + 1),
        (LogisticRegression(alpha=0), binary, COUNTS + 0.5, COUNTS + 0.5),
        (LogisticRegression(alpha=0, class_weight={1: 3}), binary, None, 1 + 2 * binary),
    ],
)
def test_shares_and_weights_get_the_robust_errors_of_a_glm(model, y, weights, total):
    ours = summarised(model, X, y, weights)
    theirs = sm.GLM(y, DESIGN, sm.families.Binomial(), var_weights=total).fit(cov_type="HC0", tol=1e-12)
    assert_agrees(ours, theirs)
    assert_allclose(ours.deviance, theirs.deviance)
    assert ours.robust and ours.aic is ours.lr_p_value is None


@pytest.mark.parametrize("intercept", [True, False])
def test_offsets(intercept):
    offset = np.sin(np.arange(len(y)))
    ours = summarised(LogisticRegression(alpha=0, fit_intercept=intercept), X, binary, offset=offset)
    theirs = sm.GLM(binary, DESIGN if intercept else X, sm.families.Binomial(), offset=offset).fit(tol=1e-12)
    assert_agrees(ours, theirs)
    if intercept:
        assert_allclose(ours.null_log_likelihood, theirs.llnull)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("estimator", [LogisticRegression, OrdinalLogisticRegression])
def test_whole_weights_are_repeated_rows(estimator, robust):
    weighted = summarised(estimator(alpha=0), X, y, COUNTS, robust=robust)
    repeated = summarised(estimator(alpha=0), X.repeat(COUNTS, 0), y.repeat(COUNTS), robust=robust)
    assert_allclose(weighted.to_frame(), repeated.to_frame(), rtol=1e-5)
    assert_allclose(weighted.bic, repeated.bic)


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
        (LogisticRegression(alpha=0, lower_bounds=0), "lower_bounds"),
    ],
)
@pytest.mark.parametrize("y", [binary, y], ids=["two", "four"])
def test_no_tests_for_penalised_or_bounded_models(model, advice, y):
    result = summarised(model, X, y)
    assert list(result.to_frame()) == ["coef", "odds_ratio"] and result.aic is result.lr_p_value is None
    assert len(result.notes) == 1 and advice in str(result)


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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@every_model
def test_separating_columns_are_named(estimator, y):
    rare = np.isin(np.arange(len(y)), np.flatnonzero(y == 0)[:3])
    result = summarised(estimator(alpha=0), np.c_[X, rare], y)
    assert (result.collinear, result.separating, result.lr_p_value) == ([], ["x3"], None)
    rest = summarised(estimator(alpha=0), X[~rare], y[~rare])
    assert_allclose(result.table["std_err"][result.columns != 3], rest.table["std_err"], rtol=1e-5)
    assert np.isnan(result.table["p_value"][result.columns == 3]).all()
    hidden = summarised(estimator(alpha=0), np.c_[X, X[:, 0] + rare], y)
    assert hidden.separating == ["x0", "x3"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [LogisticRegression, OrdinalLogisticRegression])
@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_complete_separation_leaves_no_test(estimator, cuts):
    result = summarised(estimator(alpha=0), X, np.digitize(X[:, 0], cuts))
    assert result.separating == ["x0"] and np.isnan(result.table["p_value"]).all()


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


def test_hosmer_lemeshow_follows_its_definition():
    proba = LogisticRegression(alpha=0).fit(X, binary).predict_proba(X)
    groups = pd.DataFrame({"y": binary, "p": proba[:, 1]}).groupby(pd.qcut(proba[:, 1], 10, labels=False))
    positives, rows = groups.sum().to_numpy(), groups.size().to_numpy()[:, None]
    expected = stats.chisquare(*np.vstack([positives, rows - positives]).T, ddof=11)
    result = hosmer_lemeshow(np.array(["no", "yes"])[binary], proba)
    assert_allclose([result.statistic, result.p_value], expected)
    assert (result.df, hosmer_lemeshow(binary, proba, held_out=True).df) == (8, 10)


def test_hosmer_lemeshow_keeps_ties_together():
    proba = np.array([0.2, 0.4, 0.6, 0.8])[COUNTS]
    assert hosmer_lemeshow(binary, proba).to_frame()["rows"].tolist() == np.bincount(COUNTS).tolist()
    with pytest.raises(ValueError, match="tied"):
        hosmer_lemeshow(binary, np.full(len(y), 0.5))
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        hosmer_lemeshow(binary, X[:, 0])
