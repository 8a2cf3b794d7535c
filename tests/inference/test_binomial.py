"""`summary` of successes out of trials."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from summaries import DESIGN, X, assert_agrees, binary, may_separate, summarised

from fastlogreg import FractionalLogisticRegression

# Menarche by age in Warsaw (Milicer and Szczotka 1966), as in R's MASS package.
AGE = np.r_[9.21, 10.21, np.arange(10.58, 16, 0.25), 17.58][:, None]
GIRLS, REACHED = np.array(
    [
        [376, 200, 93, 120, 90, 88, 105, 111, 100, 93, 100, 108, 99, 106, 105, 117, 98, 97, 120, 102, 122,
         111, 94, 114, 1049],
        [0, 0, 0, 2, 2, 5, 10, 17, 16, 29, 39, 51, 47, 67, 81, 88, 79, 90, 113, 95, 117, 107, 92, 112, 1049],
    ]
)  # fmt: skip
DOSE, TRIALS, SUCCESSES = (
    np.arange(5.0)[:, None],
    np.array([49, 50, 51, 70, 30]),
    np.array([23, 25, 25, 37, 17]),
)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("weights", [None, "frequency"])
@pytest.mark.parametrize("high", [1, 100])
def test_the_figures_of_glm_in_r(high, weights, dtype):
    model = FractionalLogisticRegression(alpha=0, target_bounds=(0, high))
    result = summarised(model, AGE, (high * REACHED / GIRLS).astype(dtype), GIRLS, weights=weights)
    assert_allclose(result.table["std_err"], [0.770685884, 0.0589531746], rtol=1e-6)
    assert_allclose(
        [
            result.deviance,
            result.pearson_chi2,
            result.df_residual,
            result.lr_statistic,
            result.aic,
            result.bic,
        ],
        [26.7034516, 21.8698537, 23, 3667.18012, 114.755254, 117.193006],
        rtol=1e-6,
    )
    assert (result.weights, result.robust, result.notes) == ("trials", False, [])
    assert "Binomial counts" in str(result) and "chi-squared(23) = 21.87" in str(result)


def test_robust_errors_are_by_row_as_in_r():
    result = summarised(FractionalLogisticRegression(alpha=0), AGE, REACHED / GIRLS, GIRLS, robust=True)
    assert_allclose(result.table["std_err"], [0.696631543, 0.0533627678], rtol=1e-6)


def test_many_small_groups_support_robust_errors_beside_a_large_one():
    trials = np.r_[100, np.full(40, 10)]
    shares = np.random.default_rng(0).binomial(trials, 0.5) / trials
    model = FractionalLogisticRegression(alpha=0, fit_intercept=False)
    assert np.isfinite(summarised(model, np.ones((41, 1)), shares, trials, robust=True).table["std_err"])


def test_five_doses_an_offset_and_a_row_without_trials():
    offset = np.sin(np.arange(6))
    rows = np.r_[DOSE, [[1e6]]], np.r_[SUCCESSES / TRIALS, 0.3], np.r_[TRIALS, 0], offset
    ours = summarised(FractionalLogisticRegression(alpha=0), *rows)
    outcome = np.c_[SUCCESSES, TRIALS - SUCCESSES]
    theirs = sm.GLM(outcome, sm.add_constant(DOSE), sm.families.Binomial(), offset[:5]).fit(tol=1e-12)
    assert_agrees(ours, theirs)
    assert_allclose(
        [ours.deviance, ours.pearson_chi2, ours.df_residual, ours.log_likelihood, ours.bic],
        [theirs.deviance, theirs.pearson_chi2, theirs.df_resid, theirs.llf, theirs.bic_llf],
    )
    assert "vary more than binomial counts" in ours.notes[0]  # the offset does not belong in the model
    assert np.isnan(summarised(FractionalLogisticRegression(alpha=0), *rows, robust=True).table["z"]).all()


def test_single_trials_give_the_binary_model():
    ours, theirs = (
        summarised(FractionalLogisticRegression(alpha=0), X, binary),
        sm.Logit(binary, DESIGN).fit(disp=0),
    )
    assert_agrees(ours, theirs)
    assert_allclose([ours.aic, ours.lr_statistic], [theirs.aic, theirs.llr])


def test_rounded_or_tiny_shares_are_not_counts():
    model, rounded = FractionalLogisticRegression(alpha=0), (SUCCESSES / TRIALS).round(2)
    with pytest.raises(ValueError, match="not binomial trials"):
        summarised(model, DOSE, rounded, TRIALS)
    assert np.isnan(summarised(model, DOSE, rounded, TRIALS, weights="frequency").table["std_err"]).all()
    assert summarised(model, X, 1e-7 * (1 + binary)).robust


@may_separate
def test_a_group_without_successes_keeps_the_statistics():
    design, trials = np.c_[np.r_[DOSE[:, 0], 2], np.arange(6) == 5], np.r_[TRIALS, 20]
    result = summarised(FractionalLogisticRegression(alpha=0), design, np.r_[SUCCESSES, 0] / trials, trials)
    rest = summarised(FractionalLogisticRegression(alpha=0), DOSE, SUCCESSES / TRIALS, TRIALS)
    assert result.separating == ["x1"]
    assert_allclose([result.aic, result.pearson_chi2], [rest.aic + 2, rest.pearson_chi2], rtol=1e-5)
