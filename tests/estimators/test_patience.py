"""`patience` ends a path past its peak, and chooses what the full search chooses."""

import re
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, both_class_counts, counts, sample, sample_offset, search
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

from fastlogreg.estimators.cv import folds

ALPHAS = np.logspace(3, -3, 13)


def own_scorer(model, X, y):
    return -log_loss(y, model.predict_proba(X))


def scripted(scores, **settings):
    """A search over strengths 1, 1/2, 1/3, ... whose scores are given, and how many it reached."""
    settings["scoring"] = lambda model, X, y: scores[round(1 / model.alpha) - 1]
    model = search(alphas=1 / np.arange(1, len(scores) + 1), **settings).fit(*sample())
    return np.isfinite(model.coefs_paths_[0, 0, :, 0, 0]).sum()


@both_class_counts
@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize(
    "settings",
    [{}, {"selection": "1se"}, {"refit": False}, {"refit": False, "selection": "1se"}, {"l1_ratios": [0, 1]},
     {"scoring": own_scorer}, {"scoring": "neg_brier_score"}, {"multi_class": "multinomial"},
     {"alphas": np.random.default_rng(0).permutation(ALPHAS)}],
    ids=lambda settings: "-".join(settings),
)  # fmt: skip
def test_it_chooses_the_model_of_the_full_search(n_classes, settings, keep, monkeypatch):
    if not keep:
        monkeypatch.setattr(folds, "_MOST_BYTES", 1)
    X, y = sample(n_classes, n_features=25)
    full, short = (search(**{"alphas": ALPHAS} | settings, patience=wait).fit(X, y) for wait in (None, 2))
    assert (short.alpha_, short.l1_ratio_) == (full.alpha_, full.l1_ratio_)
    assert_same_model(short, full, atol=1e-5)
    reached = ~np.isnan(short.scores_)
    assert reached.shape == full.scores_.shape and not reached[..., short.alphas_ < 0.01].any()
    assert_allclose(short.scores_[reached], full.scores_[reached], atol=1e-6)
    assert_allclose(short.coefs_paths_[reached], full.coefs_paths_[reached], atol=1e-4)
    assert np.isnan(short.coefs_paths_[~reached]).all() and not short.n_iter_[~reached].any()


@pytest.mark.parametrize(
    ("scores", "patience", "reached"),
    [
        ([1, 2, 1, 0, -1], 1, 3),
        ([1, 2, 1, 0, -1], 2, 4),
        ([3, 2, 4, 3, 2, 1], 2, 5),
        ([3, 2, 2, 1, 0, -1], 2, 5),
        ([1, 1 - 1e-13, 1 - 2e-13, 2, 1, 0], 1, 5),
        ([np.nan, -np.inf, 1, 2, 1, 0], 1, 5),
        ([3, 2, 1], 9, 3),
    ],
)
def test_only_falls_in_a_row_count(scores, patience, reached):
    assert scripted(scores, patience=patience) == reached


def test_without_a_refit_it_waits_for_every_folds_peak():
    X, y = sample()

    def peaked(model, rows, _):
        first_fold = (rows[0] == X[0]).all()
        return -abs(np.log10(model.alpha) + 1) if first_fold else -abs(np.log10(model.alpha) - 2)

    model = search(alphas=ALPHAS, cv=KFold(3), scoring=peaked, refit=False, patience=1).fit(X, y)
    assert model.alpha_ == pytest.approx((0.1 + 100 + 100) / 3) and np.isnan(model.scores_[..., 10:]).all()


@pytest.mark.parametrize("scoring", ["warn", own_scorer])
def test_one_vs_rest_classes_end_apart_if_scored_apart(scoring):
    X, y = sample(3, n_features=25)
    X[:, 0] += 6 * (y == 0)
    shared = {"alphas": ALPHAS, "multi_class": "ovr", "scoring": scoring}
    full, short = (search(**shared, patience=patience).fit(X, y) for patience in (None, 1))
    assert_array_equal(short.alpha_, full.alpha_)
    missing = {np.isnan(scores).sum() for scores in short.scores_.values()}
    assert max(missing) > 0 and (len(missing) == 1) == (scoring is own_scorer)


def test_weights_offsets_and_a_test_set_without_weight():
    (X, y), weights = sample(n_features=25), counts() * (np.arange(120) >= 30)
    full, short = (
        search(alphas=ALPHAS, cv=KFold(4), patience=patience).fit(X, y, weights, sample_offset(2))
        for patience in (None, 2)
    )
    assert short.alpha_ == full.alpha_ and np.isnan(short.scores_[..., -1]).all()


def test_folds_in_step_run_side_by_side_from_warm_starts(monkeypatch):
    X, y = sample(3, n_rows=600, n_features=100)
    serial, seen, run = search(alphas=ALPHAS, n_jobs=1).fit(X, y), set(), folds.run_side_by_side
    monkeypatch.setattr(folds, "run_side_by_side", lambda *given: seen.add(given[1]) or run(*given))
    assert_same_model(search(alphas=ALPHAS, patience=2, n_jobs=2).fit(X, y), serial, atol=1e-3)
    assert seen == {2}
    monkeypatch.setattr(folds, "_MOST_BYTES", 1)
    seen.clear()
    repeated = search(alphas=[1, 1], patience=2, n_jobs=2).fit(X, y)
    assert seen == {1} and repeated.n_iter_[..., 1].max() < repeated.n_iter_[..., 0].min()


def test_folds_of_a_large_matrix_hold_one_working_set_at_a_time(monkeypatch):
    X, y = sample(n_rows=8000, n_features=100)
    monkeypatch.setattr(folds, "_MOST_BYTES", X.nbytes / 2)
    cv = [(np.arange(first, 8000, 5), np.arange(50)) for first in range(5)] * 3
    tracemalloc.start()
    try:
        search(cv=cv, patience=2, refit=False).fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes
    finally:
        tracemalloc.stop()


def test_the_progress_bar_ends_full(capsys):
    model = search(alphas=ALPHAS, patience=1, verbose=1).fit(*sample(n_features=25))
    fits = np.isfinite(model.scores_).sum() + 1
    assert fits < 40 and re.findall(r"\d+/\d+", capsys.readouterr().err)[-1] == f"{fits}/{fits}"


@pytest.mark.parametrize("patience", [0, -1, 1.5, "2"])
def test_patience_is_a_positive_count(patience):
    with pytest.raises(ValueError, match="'patience' parameter"):
        search(patience=patience).fit(*sample())
