"""A fold reads its own rows, copies few, and gives the fit of exactly the rows that it lists."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import both_class_counts, counts, sample, sample_offset, search
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, TimeSeriesSplit

from fastlogreg import LogisticRegression
from fastlogreg.estimators.cv import folds, scoring

ROWS = np.arange(400)
# Training rows, test rows, and how many rows each side reads when X is dense, CSR and CSC.
SPLITS = {
    "window": (ROWS[100:180], ROWS[180:200], [(80, 20), (80, 20), (80, 20)]),
    "long range": (ROWS[:250], ROWS[250:], [(250, 150), (250, 150), (400, 400)]),
    "few scattered": (ROWS[::5], ROWS[1::10], [(80, 40), (80, 40), (80, 40)]),
    "many scattered": (ROWS[100::2], ROWS[101::2], [(299, 299), (150, 150), (400, 400)]),
    "repeated": (np.r_[ROWS[90:10:-1], 20:40], np.r_[300, 7, 300, 200:230], [(80, 32), (80, 32), (80, 32)]),
}
LAYOUTS = [(np.asarray, 0), (np.asfortranarray, 0), (sparse.csr_array, 1), (sparse.csc_array, 2)]


@both_class_counts
@pytest.mark.parametrize(("layout", "column"), LAYOUTS)
@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_fold_reads_its_own_rows(n_classes, layout, column, split, weighted, monkeypatch):
    (X, y), (train, test, expected) = sample(n_classes, n_rows=400), SPLITS[split]
    weights, offset = counts(400) if weighted else np.ones(400), sample_offset(n_classes, 400)
    fitted, scored, fit_path, predict = set(), set(), folds.fit_path, scoring.predict
    monkeypatch.setattr(
        folds, "fit_path", lambda *given: fitted.add(given[0].design.n_rows) or fit_path(*given)
    )
    monkeypatch.setattr(scoring, "predict", lambda *given: scored.add(given[0].n_rows) or predict(*given))
    model = search(cv=[(train, test)], alphas=[2], l1_ratios=[0, 1])
    model.fit(layout(X), y, weights if weighted else None, offset)
    assert (*fitted, *scored) == expected[column]
    for ratio in (0, 1):
        plain = LogisticRegression(alpha=2, l1_ratio=ratio).fit(
            X[train], y[train], weights[train], offset[train]
        )
        assert_allclose(model.coefs_paths_[0, ratio, 0, :, :4], plain.coef_, atol=1e-5)
        loss = log_loss(y[test], plain.predict_proba(X[test], offset[test]), sample_weight=weights[test])
        assert model.scores_[0, ratio, 0] == pytest.approx(-loss, abs=1e-6)


@pytest.mark.parametrize("layout", [layout for layout, _ in LAYOUTS])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_row_that_no_fold_reads_must_still_be_finite(layout, value):
    X, y = sample()
    X[119, 2] = value
    with pytest.raises(ValueError, match="column 2"):
        search(cv=[(ROWS[:25], ROWS[25:50])], refit=False).fit(layout(X), y)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), KFold(2, shuffle=True, random_state=0)], ids=str)
def test_large_shares_of_rows_are_not_copied(cv):
    X, y = sample(n_rows=20_000, n_features=150)
    tracemalloc.start()
    try:
        search(cv=cv, alphas=[1], n_jobs=1, refit=False).fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 3
    finally:
        tracemalloc.stop()


def test_copies_limit_the_folds_that_run_at_once(monkeypatch):
    (X, y), seen, run = sample(n_rows=4000, n_features=15), [], folds.run_side_by_side
    monkeypatch.setattr(folds, "_MOST_BYTES", X.nbytes)
    monkeypatch.setattr(folds, "run_side_by_side", lambda *given: seen.append(given[1]) or run(*given))
    for step in (1, 4):
        search(cv=[(np.arange(1000) * step, ROWS)] * 4, n_jobs=4).fit(X, y)
    assert seen == [4, 2]


def test_scoring_a_few_late_rows_of_a_wide_matrix_needs_little_memory():
    rng, n_rows, width = np.random.default_rng(0), 2000, 20_000
    columns = np.sort(rng.integers(0, width, (n_rows, 200)), axis=1).ravel()
    X = sparse.csr_array((np.ones(len(columns)), columns, 200 * np.arange(n_rows + 1)), (n_rows, width))
    model = search(cv=[(np.arange(50), np.arange(1990, 2000))], alphas=10, refit=False)
    tracemalloc.start()
    try:
        model.fit(X, np.arange(n_rows) % 2)
        assert tracemalloc.get_traced_memory()[1] < 15e6
    finally:
        tracemalloc.stop()
