"""Clusters, profiles and the summary's methods, against statsmodels and against refitting."""

import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from summaries import COUNTS, DESIGN, X, binary, every_model, may_separate, summarised, y

from fastlogreg import LogisticRegression, OrdinalLogisticRegression, compare, plot, summary

CLUSTERS = np.arange(len(y)) * 7 % 60
RARE = np.isin(np.arange(len(y)), np.flatnonzero(y == 0)[:3])
QUESTIONS = {
    "term_tests": (),
    "marginal_effects": (),
    "influence": (),
    "vif": (),
    "predict": (X[:3],),
    "contrast": ({"x0": 1, "x1": -2},),
}
classifiers = pytest.mark.parametrize(
    "estimator, y",
    [(LogisticRegression, binary), (LogisticRegression, y), (OrdinalLogisticRegression, y)],
    ids=["binary", "multinomial", "ordinal"],
)


def fitted(X=X, y=binary, *by_row, **options):
    return summarised(LogisticRegression(alpha=0), X, y, *by_row, **options)


def answers(result, rows=X[:3]):
    asked = QUESTIONS | {"predict": (rows,)}
    frames = [getattr(result, name)(*arguments) for name, arguments in asked.items()]
    return np.concatenate([frame.select_dtypes("number").to_numpy().ravel() for frame in frames])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("fastlogreg.likelihood.rows._FEWEST_ENTRIES", 50)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("reference, y", [(sm.Logit, binary), (sm.MNLogit, y)])
def test_clustered_errors(reference, y, layout, small_blocks):
    ours = fitted(layout(X), y, cluster=[f"ward {label}" for label in CLUSTERS], robust="HC1")
    theirs = reference(y, DESIGN).fit(disp=0)
    scores, bread = theirs.model.score_obs(theirs.params.ravel("F")), np.asarray(theirs.cov_params())
    sums = pd.DataFrame(scores).groupby(CLUSTERS).sum().to_numpy() @ bread
    assert_allclose(ours.covariance, sums.T @ sums * 60 / 59 * 399 / (400 - len(bread)), rtol=1e-4, atol=1e-9)
    assert ours.aic is ours.lr_p_value is None and "in 60 clusters" in str(ours)


@every_model
@pytest.mark.parametrize("options", [{"robust": "HC1"}, {"cluster": CLUSTERS}])
def test_frequencies_are_repeated_rows(estimator, y, options):
    copies = np.arange(len(y)).repeat(COUNTS)
    weighted = summarised(estimator(alpha=0), X, y, COUNTS, weights="frequency", **options)
    options = {"cluster": CLUSTERS[copies]} if "cluster" in options else options
    repeated = summarised(estimator(alpha=0), X[copies], y[copies], **options)
    assert_allclose(weighted.covariance, repeated.covariance, rtol=1e-4, atol=1e-9)
    assert_allclose(
        weighted.marginal_effects().iloc[:, :2], repeated.marginal_effects().iloc[:, :2], rtol=1e-4
    )


def test_an_error_that_one_cluster_decides_is_withheld():
    result = fitted(np.c_[X, CLUSTERS == 0], cluster=CLUSTERS)
    assert np.isnan(result.table["std_err"]).tolist() == [False] * 4 + [True]
    with pytest.warns(UserWarning, match="too few rows or clusters"):
        errors = result.predict(np.c_[X[:2], [1, 0]])["std_err"]
    assert errors.isna().tolist() == [True, False]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"cluster": CLUSTERS[1:]}, "one label per row"),
        ({"cluster": np.ones(len(y))}, "at least 2 clusters"),
        ({"cluster": np.where(CLUSTERS, CLUSTERS, np.nan)}, "missing value"),
        ({"cluster": [None, *CLUSTERS[1:]]}, "missing value"),
        ({"cluster": CLUSTERS, "robust": "HC3"}, "not .HC3"),
        ({"robust": "HC2"}, "robust must be"),
        ({"intervals": "exact"}, "intervals must be"),
        ({"units": {"intercept": 2}}, "not one of the features"),
        ({"units": {"x0": 0}}, "positive"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(**options)


@classifiers
def test_term_tests_are_those_of_refits(estimator, y):
    offset = np.sin(np.arange(len(y))) if y.max() == 1 or estimator is not LogisticRegression else None
    whole = summarised(estimator(alpha=0), X, y, offset=offset)
    for column, test in enumerate(whole.term_tests().itertuples()):
        part = summarised(estimator(alpha=0), np.delete(X, column, 1), y, offset=offset)
        assert_allclose(test.lr_statistic, part.deviance - whole.deviance, rtol=1e-6, atol=1e-7)
        assert_allclose(test[1:], compare(whole, part).to_frame().iloc[0], rtol=1e-5)


@pytest.mark.parametrize("estimator, y", [(LogisticRegression, binary), (OrdinalLogisticRegression, y)])
@pytest.mark.parametrize("n_rows, confidence", [(400, 0.95), (25, 0.999)])
def test_a_fit_at_a_profile_limit_loses_the_critical_value(estimator, y, n_rows, confidence):
    rows, y = X[:n_rows], y[:n_rows]
    result = summarised(estimator(alpha=0), rows, y, intervals="profile", confidence=confidence)
    assert np.isfinite(result.limits).all() and "profile confidence limits" in str(result)
    for limit in result.limits[-3]:
        held = summarised(estimator(alpha=0), rows[:, 1:], y, offset=limit * rows[:, 0])
        assert_allclose(held.deviance - result.deviance, 3.841459 if n_rows == 400 else 10.827566, rtol=1e-5)


@classifiers
def test_predictions_and_effects_follow_the_delta_method(estimator, y):
    result = summarised(estimator(alpha=0), X, y)

    def probabilities(coef, rows):
        if estimator is OrdinalLogisticRegression:
            return np.diff(1 / (1 + np.exp((rows @ coef[3:])[:, None] - coef[:3])), prepend=0, append=1)
        odds = np.exp(np.c_[np.zeros(len(rows)), np.c_[np.ones(len(rows)), rows] @ coef.reshape(-1, 4).T])
        return (odds / odds.sum(axis=1, keepdims=True))[:, int(y.max() == 1) :]

    def slopes(coef):
        moved = [probabilities(coef, X + step) - probabilities(coef, X - step) for step in 1e-4 * np.eye(3)]
        return np.mean(moved, axis=1).T.ravel() / 2e-4

    coef = result.table["coef"]
    for frame, function in [
        (result.marginal_effects(), slopes),
        (result.predict(X[:4]), lambda coef: probabilities(coef, X[:4]).ravel()),
    ]:
        jacobian = (
            np.array([function(coef + step) - function(coef - step) for step in 1e-5 * np.eye(len(coef))])
            / 2e-5
        )
        assert_allclose(frame.iloc[:, 0], function(coef), rtol=1e-5)
        assert_allclose(frame["std_err"] ** 2, np.diag(jacobian.T @ result.covariance @ jacobian), rtol=1e-3)


def test_the_reference_class_is_followed_everywhere():
    offset = np.sin(np.arange(len(y)))
    flipped = summarised(
        LogisticRegression(alpha=0, multi_class="multinomial"), X, 1 - binary, None, -offset / 2, reference=1
    )
    plain = fitted(X, binary, None, offset)
    assert_allclose(flipped.predict(X, -offset / 2), plain.predict(X, offset), rtol=1e-5)
    assert_allclose(flipped.influence(), plain.influence(), rtol=1e-5)
    assert_allclose(flipped.marginal_effects()["effect"], plain.marginal_effects()["effect"], rtol=1e-5)
    offsets = np.outer(offset, [1, 0, -1, 2])
    result = fitted(X, y, None, offsets, reference=2)
    assert_allclose(
        result.predict(X, offsets)["probability"].unstack()[[0, 1, 2, 3]],
        result.model.predict_proba(X, offsets),
        atol=1e-4,
    )


def test_contrasts():
    result, weights = fitted(), [0, 1, -2, 0]
    theirs = sm.Logit(binary, DESIGN).fit(disp=0).t_test(weights)
    for combination in weights, {"x0": 1, "x1": -2}, pd.Series({"x1": -2, "x0": 1}):
        ours = result.contrast(combination).iloc[0]
        assert_allclose(
            ours[["estimate", "std_err", "p_value"]],
            [theirs.effect[0], theirs.sd.item(), theirs.pvalue],
            rtol=1e-5,
        )
    assert result.contrast([weights, [1, 0, 0, 0]]).index.tolist() == ["x0 - 2 x1", "intercept"]
    between = fitted(X, y).contrast({(2, "x0"): 1, (1, "x0"): -1})
    assert_allclose(
        between["std_err"], fitted(X, y, reference=1).to_frame().loc[(2, "x0"), "std_err"], rtol=1e-5
    )
    for wrong in {"x9": 1}, [1, 2], [0, 0, 0, 0], "x0 - x1", [0, np.nan, 0, 0]:
        with pytest.raises(ValueError, match=r"coefficient|ombination"):
            result.contrast(wrong)


def test_inflation_factors_are_those_of_weighted_regressions():
    rows = np.c_[X, X[:, 0] + X[:, 1] / 10 + np.sin(np.arange(len(y)))]
    result = fitted(rows)
    weights = result.model.predict_proba(rows).prod(axis=1)
    fits = [sm.WLS(rows[:, j], sm.add_constant(np.delete(rows, j, 1)), weights).fit() for j in range(4)]
    assert_allclose(result.vif()["vif"], [1 / (1 - fit.rsquared) for fit in fits], rtol=1e-3)


def test_sparse_rows_in_blocks_and_distant_columns_change_no_answer(request):
    expected, late = answers(fitted()), X + np.array([0, 1.7e9, 0])
    assert_allclose(answers(fitted(late), late[:3]), expected, rtol=2e-3, atol=1e-6)
    request.getfixturevalue("small_blocks")
    rows = sparse.csr_array(X)
    assert_allclose(answers(fitted(rows), rows[:3]), expected, rtol=1e-4, atol=1e-8)


def test_influence_keeps_the_rows_labels_and_the_weightless_rows():
    rows = pd.DataFrame(X, index=np.arange(len(y))[::-1])
    influence = fitted(rows, binary, COUNTS, weights="frequency").influence()
    assert influence.index.equals(rows.index) and ((influence["leverage"] == 0) == (COUNTS == 0)).all()
    assert_allclose(influence["leverage"].sum(), 4)


def test_proportional_odds_on_one_factor_is_tested_against_the_saturated_model():
    groups = np.eye(3)[np.digitize(X[:, 0], [-0.5, 0.5])][:, 1:]
    ordinal = summarised(OrdinalLogisticRegression(alpha=0), groups, y)
    test = ordinal.proportional_odds_test().loc["all terms"]
    assert_allclose(
        [test["df"], test["lr_statistic"]], [4, ordinal.deviance - fitted(groups, y).deviance], rtol=1e-6
    )
    ends = (y % 3 == 0) & (np.arange(len(y)) % 4 == 0)  # no row of this group is in a middle category
    with pytest.warns(UserWarning, match="No test for x1, all terms"):
        summarised(OrdinalLogisticRegression(alpha=0), np.c_[X[:, 0], ends], y).proportional_odds_test()
    with pytest.raises(ValueError, match="needs an ordinal model"):
        fitted().proportional_odds_test()


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_penalised_model_answers_nothing(question):
    with pytest.raises(ValueError, match="penalised"):
        getattr(summarised(LogisticRegression(), X, binary), question)(*QUESTIONS[question])


def test_sampling_weights_and_clusters_leave_no_likelihood():
    sampled = fitted(X, binary, COUNTS + 0.5, intervals="profile")
    assert sampled.intervals == "wald" and "These are Wald limits" in str(sampled)
    for question in sampled.term_tests, sampled.influence, lambda: compare(sampled, sampled):
        with pytest.raises(ValueError, match="sampling weights"):
            question()
    assert_allclose(sampled.term_tests("wald")["p_value"], sampled.table["p_value"][1:])
    with pytest.raises(ValueError, match="clustered"):
        fitted(cluster=CLUSTERS).term_tests()


@may_separate
def test_separation_leaves_only_what_the_other_rows_determine():
    rows = np.c_[X, RARE]
    result, rest = fitted(rows, intervals="profile"), fitted(X[~RARE], binary[~RARE], intervals="profile")
    assert_allclose(result.limits, [*rest.limits, [np.nan] * 2], rtol=1e-5)
    statistics = [*rest.term_tests()["lr_statistic"], fitted().deviance - rest.deviance]
    assert_allclose(result.term_tests()["lr_statistic"], statistics, rtol=1e-5)
    with pytest.warns(UserWarning, match="3 of the probabilities are NaN"):
        assert_allclose(result.predict(rows)[~RARE], rest.predict(X[~RARE]), rtol=1e-5)
    for question in result.marginal_effects, result.influence, result.vif:
        with pytest.raises(ValueError, match=r"separated by x3\. Firth"):
            question()
    assert "\nx3\n" in str(result)


@classifiers
def test_collinear_columns_leave_what_is_estimable(estimator, y):
    rows = np.c_[X, 2 * X[:, 0]]
    result, plain = summarised(estimator(alpha=0), rows, y), summarised(estimator(alpha=0), X, y)
    assert_allclose(result.predict(rows[:5]), plain.predict(X[:5]), rtol=1e-5)
    with pytest.warns(UserWarning, match="No test for x0, x3"):
        tests = result.term_tests()
    assert_allclose(tests[1:3], plain.term_tests()[1:], rtol=1e-4)
    with pytest.warns(UserWarning, match="arbitrary"):
        assert result.predict(np.c_[X[:1], 9]).isna().all(axis=None)
        effects = result.marginal_effects()["effect"].dropna()
    assert_allclose(effects, plain.marginal_effects()["effect"][effects.index], rtol=1e-5)
    with pytest.raises(ValueError, match="collinear: x0, x3"):
        result.vif()


def test_nesting_is_judged_on_the_data():
    whole = fitted()
    assert compare(fitted(X[:, :1] + X[:, 1:2]), whole).df == 2
    assert compare(fitted(X[:, 1:], binary, None, X[:, 0]), whole).df == 1
    for other, message in [
        (fitted(X[:, :1] ** 2), "not nested"),
        (fitted(X[:, 1:], binary, None, X[:, 0] ** 2), "not nested"),
        (whole, "not nested"),
        (fitted(X[1:, :1], binary[1:]), "different rows"),
        (fitted(X[:, :1], binary[::-1]), "same outcomes"),
        (fitted(X, y), "one kind"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare(other, whole)


def test_a_summary_outlives_a_refit_but_not_a_change_to_its_data():
    rows, pipeline = X.copy(), make_pipeline(StandardScaler(), LogisticRegression(alpha=0))
    piped, result = summary(pipeline.fit(X, binary), X, binary), fitted(rows)
    pipeline.fit(X[:50] * 3, binary[:50])
    assert_allclose(piped.predict(X[:5]), result.predict(X[:5]), rtol=1e-5)
    assert deepcopy(result).vif().equals(result.vif())
    rows[7] += 1
    with pytest.raises(ValueError, match="changed in place"):
        result.term_tests()


def test_a_pickle_holds_no_rows():
    result = fitted()
    stored = pickle.dumps(result)
    opened = pickle.loads(stored)
    assert (
        len(stored) < X.nbytes / 2
        and opened.predict(X).equals(result.predict(X))
        and str(opened) == str(result)
    )
    with pytest.raises(ValueError, match="pickled"):
        opened.influence()


def test_the_printed_table_and_units(pyplot):
    result, plain = fitted(y=np.where(binary, "ill", "fit"), units={"x1": 10}), fitted()
    assert (
        "Event: ill, in 200 of 400." in str(result)
        and " <0.001 " in str(result)
        and "p < 0.001" in str(result)
    )
    assert_allclose(result.table["coef"], plain.table["coef"])
    assert_allclose(result.table["odds_ratio_upper"], plain.table["odds_ratio_upper"] ** [1, 1, 10, 1])
    for ax in plot.odds_ratios(result), plot.odds_ratios(plain, units={"x1": 10}):
        assert ax.get_yticklabels()[1].get_text() == "x1 (per 10)"
        assert_allclose(ax.lines[0].get_xdata(), result.table["odds_ratio"][1:])
    assert "penalised" in plot.odds_ratios(summarised(LogisticRegression(), X, binary)).get_xlabel()
