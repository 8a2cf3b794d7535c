"""LogisticRegressionCV scores the exact fit of every fold, and reports it in the promised shapes."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, both_class_counts, counts, sample, sample_offset, search
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, get_scorer, log_loss
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold
from sklearn.utils.fixes import parse_version

from fastlogreg import LogisticRegression, LogisticRegressionCV
from fastlogreg.estimators.cv import scoring
from fastlogreg.estimators.cv.selection import choose

OPTIONS = [
    {},
    {"fit_intercept": False},
    {"multi_class": "multinomial"},
    {"penalty_factor": [0.1, 1, 2, 1], "lower_bounds": -0.3},
]


@both_class_counts
@pytest.mark.parametrize("options", OPTIONS)
def test_every_fold_is_the_exact_fit(n_classes, options):
    (X, y), weights, offset = sample(n_classes), counts(), sample_offset(n_classes)
    model = search(alphas=[0.5, 8], l1_ratios=[0, 0.7], **options).fit(X, y, weights, offset)
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        for ratio, strength in np.ndindex(2, 2):
            plain = LogisticRegression(
                alpha=model.alphas_[strength], l1_ratio=model.l1_ratios_[ratio], **options
            )
            plain.fit(X[train], y[train], weights[train], offset[train])
            loss = log_loss(y[test], plain.predict_proba(X[test], offset[test]), sample_weight=weights[test])
            assert model.scores_[fold, ratio, strength] == pytest.approx(-loss, abs=1e-6)
            assert_allclose(model.coefs_paths_[fold, ratio, strength, :, :4], plain.coef_, atol=1e-5)


@both_class_counts
@pytest.mark.parametrize("options", [*OPTIONS, {"solver": "liblinear", "intercept_scaling": 9}])
def test_the_refit_is_the_plain_fit(n_classes, options):
    X, y = sample(n_classes, bias=-1)
    shared = {"class_weight": "balanced", **options}
    assert_same_model(search(alphas=[5], **shared).fit(X, y), LogisticRegression(alpha=5, **shared).fit(X, y))


@both_class_counts
@pytest.mark.parametrize("name", ["neg_log_loss", "accuracy"])
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
def test_direct_scores_equal_a_scorers(n_classes, name, multi_class, monkeypatch):
    monkeypatch.setattr(scoring, "_MOST_MARGINS", 240)  # so that the models are scored in several batches
    X, y = sample(n_classes)
    shared = {"multi_class": multi_class, "class_weight": {0: 2}, "use_legacy_attributes": True}
    direct, by_scorer = (
        search(scoring=way, **shared).fit(sparse.csc_array(X), y, counts(), sample_offset(n_classes))
        for way in (name, get_scorer(name))
    )
    assert_allclose(direct.scores_[1], by_scorer.scores_[1])


def test_weights_and_repeated_indices_equal_repeated_rows():
    (X, y), repeats = sample(), counts()
    group, rows = np.arange(120) % 3, np.arange(120).repeat(repeats)
    weighted = search(cv=[(group != k, group == k) for k in range(3)]).fit(X, y, repeats)
    indexed = search(cv=[(rows[group[rows] != k], rows[group[rows] == k] - 120) for k in range(3)]).fit(X, y)
    copied = search(cv=[(group[rows] != k, group[rows] == k) for k in range(3)]).fit(X[rows], y[rows])
    assert_allclose(weighted.scores_, copied.scores_, atol=1e-7)
    assert_allclose(indexed.scores_, copied.scores_, atol=1e-7)


@pytest.mark.parametrize("way", ["warn", get_scorer("neg_log_loss"), "f1_macro"])
def test_a_class_may_be_missing_from_a_fold(way):
    X, y = sample(3)
    y[0] = 3
    model = search(cv=KFold(3), scoring=way).fit(X, y)
    assert np.isfinite(model.scores_).all() and model.predict_proba(X).shape == (120, 4)


def test_the_default_selects_by_log_loss_and_scores_by_accuracy():
    X, y = sample(n_rows=1500, bias=-4.5)
    model = LogisticRegressionCV().fit(X, y)
    assert np.linalg.norm(model.coef_) > np.linalg.norm(LogisticRegression().fit(X, y).coef_) / 2
    assert model.score(X, y) == accuracy_score(y, model.predict(X))
    assert search(scoring=None).fit(X, y).scores_.min() > 0.9


def test_score_follows_an_explicit_scoring():
    X, y = sample()
    model = search(scoring="neg_log_loss").fit(X, y)
    loss = log_loss(y, model.predict_proba(X), sample_weight=counts())
    assert model.score(X, y, counts()) == pytest.approx(-loss)


def test_class_weights_are_not_forced_on_a_scorer_without_weights():
    model = search(class_weight="balanced", scoring=lambda model, X, y: -abs(model.alpha - 1)).fit(*sample())
    assert model.alpha_ == 1


def test_ties_go_to_the_earliest_strength_and_then_ratio():
    scores = np.array([[[0, 1, 1], [1, 1, 0], [1, 0, 0]]], float)
    assert_array_equal(choose(scores, np.ones(3), "best", per_fold=False), [[0], [1], [0]])


def test_missing_scores_are_never_chosen():
    scores = np.array([[[np.nan] * 3], [[np.nan, 1, 2]], [[9, 3, 1]]])
    assert_array_equal(choose(scores, np.ones(3), "best", per_fold=False), [[1, 2], [0, 0], [1, 1]])
    with pytest.raises(ValueError, match="Every cross-validation score is NaN"):
        choose(scores[:1], np.ones(3), "best", per_fold=False)


@pytest.mark.parametrize("refit", [True, False])
def test_one_standard_error_rule(refit):
    X, y = sample()
    best, cautious = (
        search(alphas=np.logspace(-2, 3, 30), selection=rule, refit=refit).fit(X, y)
        for rule in ("best", "1se")
    )
    means = best.scores_[:, 0].mean(axis=0)
    error = best.scores_[:, 0, means.argmax()].std(ddof=1) / np.sqrt(3)
    assert cautious.alpha_ == best.alphas_[means >= means.max() - error].max() > best.alphas_[means.argmax()]


@both_class_counts
def test_without_a_refit_each_folds_best_is_averaged(n_classes):
    model = search(alphas=np.logspace(-1, 1, 9), l1_ratios=[0.2, 0.8], refit=False).fit(*sample(n_classes))
    ratios, strengths = np.unravel_index(model.scores_.reshape(3, -1).argmax(axis=1), (2, 9))
    best = model.coefs_paths_[np.arange(3), ratios, strengths].mean(axis=0)
    assert_allclose(np.c_[model.coef_, model.intercept_], best)
    expected = [model.alphas_[strengths].mean(), model.Cs_[strengths].mean(), model.l1_ratios_[ratios].mean()]
    assert_allclose([model.alpha_, model.C_, model.l1_ratio_], expected)


@both_class_counts
def test_the_older_shapes_hold_the_same_numbers(n_classes):
    X, y = sample(n_classes)
    y, rows = np.array(["a", "b", "c"])[y], 1 if n_classes == 2 else 3
    new, old = (search(cv=4, l1_ratios=[0, 1], use_legacy_attributes=use).fit(X, y) for use in (False, True))
    assert new.coefs_paths_.shape == (4, 2, 3, rows, 5)
    assert list(old.scores_) == list(old.coefs_paths_) == (["b"] if n_classes == 2 else ["a", "b", "c"])
    for row, label in enumerate(old.scores_):
        assert_array_equal(old.scores_[label], new.scores_.swapaxes(1, 2), strict=True)
        assert_array_equal(old.coefs_paths_[label], new.coefs_paths_[..., row, :].swapaxes(1, 2), strict=True)
    assert_array_equal(old.n_iter_, new.n_iter_.swapaxes(1, 2)[None], strict=True)
    for name in ("alpha_", "C_", "l1_ratio_"):
        assert_array_equal(getattr(old, name), np.full(rows, getattr(new, name)), strict=True)


def test_the_default_shapes_are_those_of_the_installed_scikit_learn():
    model = LogisticRegressionCV()
    assert not hasattr(model, "C_")
    older = parse_version(sklearn.__version__).release < (1, 10)
    assert model.fit(*sample()).n_iter_.shape == ((1, 5, 10) if older else (5, 1, 10))
    assert model.set_params(l1_ratios=None, use_legacy_attributes=True).fit(*sample()).scores_[1].shape == (
        5,
        10,
    )
    assert model.set_params(l1_ratios=(0,)).fit(*sample()).scores_[1].shape == (5, 10, 1)


def test_one_vs_rest_selects_per_class():
    X, y = sample(3)
    folds = list(KFold(3).split(X))
    model = search(multi_class="ovr", cv=folds, l1_ratios=[0]).fit(X, y)
    assert model.n_iter_.shape == (3, 3, 3, 1)
    for k in range(3):
        binary = search(cv=folds).fit(X, y == k)
        assert model.alpha_[k] == binary.alpha_
        assert_allclose(model.scores_[k][..., 0], binary.scores_[:, 0])
        assert_allclose(model.coef_[k], binary.coef_[0])


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_folds_in_threads_give_the_same_result(multi_class):
    X, y = sample(3, n_rows=4000, n_features=15)
    serial, threaded = (search(n_jobs=n_jobs, multi_class=multi_class).fit(X, y) for n_jobs in (1, 2))
    assert_same_model(threaded, serial, atol=1e-4)


def test_an_error_in_a_thread_reaches_the_caller():
    X, y = sample(n_rows=4000, n_features=15)
    X[0, 3] = np.nan
    with pytest.raises(ValueError, match=r"NaN.*column 3"):
        search(n_jobs=2).fit(X, y)


def test_unconverged_folds_give_one_warning():
    with pytest.warns(ConvergenceWarning, match=r"in \d+ of 10 fits") as caught:
        search(max_iter=1).fit(*sample())
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("cv", "message"),
    [([], "no splits"), ([([0, 1], [])], "empty"), ([([0, 500], [1])], "does not index the 120 rows")],
)
def test_bad_splits(cv, message):
    with pytest.raises(ValueError, match=message):
        search(cv=cv).fit(*sample())


def test_groups_and_weights_are_routed():
    (X, y), groups = sample(), np.arange(120) % 6
    expected = search(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y, counts())
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        search(cv=GroupKFold(3)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        requesting = get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        for way in (requesting, "warn"):
            routed = search(cv=GroupKFold(3), scoring=way).fit(X, y, counts(), groups=groups)
            assert_allclose(routed.scores_, expected.scores_)
        assert routed.score(X, y, counts()) == accuracy_score(y, routed.predict(X), sample_weight=counts())
