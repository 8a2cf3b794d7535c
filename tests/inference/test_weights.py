"""How `summary` reads weights, and which robust errors it gives."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from summaries import COUNTS, DESIGN, X, assert_agrees, binary, every_model, summarised, y

from fastlogreg import FractionalLogisticRegression, LogisticRegression, OrdinalLogisticRegression

SURVEY = np.random.default_rng(2).integers(500, 3000, len(y))
SHARES = np.random.default_rng(3).beta(10, 10, len(y))


@pytest.mark.parametrize(
    "model, y, sample_weight, options, total",
    [
        (FractionalLogisticRegression(alpha=0), y / 3, None, {}, None),
        (FractionalLogisticRegression(alpha=0), y / 3, COUNTS + 1, {"weights": "sampling"}, COUNTS + 1),
        (FractionalLogisticRegression(alpha=0), binary, SURVEY, {"robust": True}, SURVEY),
        (LogisticRegression(alpha=0), binary, COUNTS + 0.5, {}, COUNTS + 0.5),
        (LogisticRegression(alpha=0), binary, SURVEY, {"robust": True}, SURVEY),
        (LogisticRegression(alpha=0), binary, SURVEY, {"weights": "sampling"}, SURVEY),
        (LogisticRegression(alpha=0, class_weight={1: 3}), binary, None, {}, 1 + 2 * binary),
    ],
)
def test_shares_and_weights_get_the_robust_errors_of_a_glm(model, y, sample_weight, options, total):
    ours = summarised(model, X, y, sample_weight, **options)
    theirs = sm.GLM(y, DESIGN, sm.families.Binomial(), var_weights=total).fit(cov_type="HC0", tol=1e-12)
    assert_agrees(ours, theirs)
    assert_allclose(ours.deviance, theirs.deviance)
    assert ours.robust and ours.aic is ours.lr_p_value is None
    assert ("Sampling weights" in str(ours)) == (sample_weight is not None)


@every_model
def test_the_scale_of_sampling_weights_does_not_matter(estimator, y):
    whole = summarised(estimator(alpha=0), X, y, SURVEY, weights="sampling")
    assert_allclose(
        whole.to_frame(), summarised(estimator(alpha=0), X, y, SURVEY / 1e4).to_frame(), rtol=1e-4
    )


@every_model
@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("counts, weights", [(COUNTS, "frequency"), (COUNTS > 0, None)])
def test_frequencies_are_repeated_rows(estimator, y, counts, weights, robust):
    weighted = summarised(estimator(alpha=0), X, y, counts, weights=weights, robust=robust)
    repeated = summarised(estimator(alpha=0), X.repeat(counts, 0), y.repeat(counts), robust=robust)
    assert_allclose(weighted.to_frame(), repeated.to_frame(), rtol=1e-4)
    assert weighted.bic == pytest.approx(repeated.bic)
    assert weighted.weights == "frequency" and "Frequency weights" in str(weighted)


@every_model
@pytest.mark.parametrize("sample_weight", [SURVEY, COUNTS, 2])
def test_whole_weights_need_a_meaning_if_there_are_tests(estimator, y, sample_weight):
    with pytest.raises(ValueError, match=r'weights="frequency".*weights="sampling"'):
        summarised(estimator(alpha=0), X, y, sample_weight)
    assert summarised(estimator(alpha=1), X, y, sample_weight).weights is None


@pytest.mark.parametrize("weights", ["survey", COUNTS])
def test_an_unknown_meaning_is_refused(weights):
    with pytest.raises(ValueError, match="go in sample_weight"):
        summarised(LogisticRegression(alpha=0), X, binary, weights=weights)


@pytest.mark.parametrize("n_rows, given", [(2, False), (3, False), (5, False), (12, False), (13, True)])
def test_a_trend_in_a_few_shares_has_no_robust_error(n_rows, given):
    result = summarised(FractionalLogisticRegression(alpha=0), np.arange(n_rows)[:, None], SHARES[:n_rows])
    assert np.isfinite(result.table["p_value"][1]) == given
    assert given or "Too few rows" in str(result)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_rare, given", [(1, False), (5, False), (9, True)])
def test_only_a_rare_dummy_loses_its_robust_error(n_rare, given, intercept, layout):
    design = np.c_[DESIGN, np.arange(len(y)) < n_rare]
    model = FractionalLogisticRegression(alpha=0, fit_intercept=intercept)
    result = summarised(model, layout(design[:, int(intercept) :]), SHARES)
    expected = sm.GLM(SHARES, design, sm.families.Binomial()).fit(cov_type="HC0", tol=1e-12).bse
    assert_allclose(
        result.table["std_err"], np.r_[expected[:-1], expected[-1] if given else np.nan], rtol=1e-5
    )
    assert not result.undetermined.any()


def test_many_columns_for_the_rows_leave_no_robust_error():
    wide = np.random.default_rng(4).normal(size=(200, 70))
    result = summarised(FractionalLogisticRegression(alpha=0), wide, SHARES[:200])
    assert np.isnan(result.table["std_err"]).all()


@pytest.mark.parametrize(
    "estimator, y", [(LogisticRegression, binary), (LogisticRegression, y), (OrdinalLogisticRegression, y)]
)
def test_one_huge_weight_in_a_group_withholds_that_groups_error(estimator, y):
    group, weights = np.arange(len(y)) < 60, np.ones(len(y))
    weights[np.flatnonzero(y == 0)[0]] = 300
    result = summarised(estimator(alpha=0), group[:, None], y, weights, weights="sampling")
    assert_array_equal(np.isnan(result.table["std_err"]), result.columns == 0)


def test_a_rare_dummy_keeps_a_robust_error_that_is_as_large_as_the_models():
    rare = np.isin(np.arange(len(y)), [np.flatnonzero(binary == label)[:2] for label in (0, 1)])
    result = summarised(LogisticRegression(alpha=0), rare[:, None], binary, robust=True)
    assert_agrees(result, sm.Logit(binary, sm.add_constant(1.0 * rare)).fit(disp=0, cov_type="HC0"))
