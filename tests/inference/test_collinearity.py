"""Collinearity by the precision of the data. The reference is the same model in well-conditioned columns."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from outcomes import ordered_sample
from scipy import sparse
from scipy.special import softmax
from summaries import may_separate, summarised

from fastlogreg import FractionalLogisticRegression, LogisticRegression, OrdinalLogisticRegression, summary

pytestmark = may_separate
X, GRADES = ordered_sample(4, n_rows=1500, n_features=6)
YEARS = np.clip(np.round(2015 + 4 * X[:, 0]), 2005, 2024)
MODELS = {
    "binary": (LogisticRegression, 1 * (GRADES > 1)),
    "multinomial": (LogisticRegression, GRADES),
    "ordinal": (OrdinalLogisticRegression, GRADES),
    "fractional": (FractionalLogisticRegression, GRADES / 3),
}


@pytest.fixture(params=[*MODELS, "binary with ones", "multinomial with ones", "fractional with ones"])
def model(request):
    return request.param


@pytest.fixture(params=[np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def summarise(request, model):
    """Summarises some columns. A model "with ones" has them as a last column, in place of an intercept."""
    estimator, y = MODELS[model.split()[0]]

    def run(columns, weights=None, rows=slice(None), **options):
        ones = model.endswith("ones")
        columns = np.c_[columns, np.ones((len(y), int(ones)), columns.dtype)][rows]
        unfitted = estimator(alpha=0, **({"fit_intercept": False} if ones else {}))
        return summarised(unfitted, request.param(columns), y[rows], weights, **options)

    return run


def assert_same_tests(result, expected, columns, tolerance=1e-4):
    ours, theirs = np.isin(result.columns, columns), np.isin(expected.columns, columns)
    assert_allclose(
        result.table["std_err"][ours], expected.table["std_err"][theirs], tolerance, equal_nan=False
    )
    assert_allclose(result.table["z"][ours], expected.table["z"][theirs], atol=10 * tolerance)
    assert result.lr_df == expected.lr_df
    assert_allclose(result.log_likelihood, expected.log_likelihood, atol=10 * tolerance)


def powers(values, degree):
    return values[:, None] ** np.arange(1, degree + 1)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("degree, first", [(3, 0), (3, 0.5), (4, 0)])
def test_powers_of_the_year(summarise, degree, first, robust):
    raw, centred = (np.c_[X[:, 1], powers(years + first, degree)] for years in (YEARS, YEARS - 2015))
    result = summarise(raw, robust=robust)
    assert not result.collinear
    assert_same_tests(result, summarise(centred, robust=robust), [0, degree], 1e-3)


@pytest.mark.parametrize("robust", [False, True])
def test_start_and_end_times(summarise, robust):
    start, duration = np.round(1.7e9 + 3e7 * X[:, 0]), np.round(20 + 3 * X[:, 1])
    result = summarise(np.c_[X[:, 2], start, start + duration], robust=robust)
    assert not result.collinear
    assert_same_tests(result, summarise(np.c_[X[:, 2], X[:, 0], duration], robust=robust), [0, 2])


def test_a_copied_column_beside_a_cubic_is_the_only_one_named(summarise):
    result = summarise(np.c_[powers(YEARS, 3), X[:, 1], 3 * X[:, 1]])
    assert result.collinear == ["x3", "x4"]
    assert_same_tests(result, summarise(np.c_[powers(YEARS - 2015, 3), X[:, 1]]), [2], 1e-3)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("made, stored", [("f8", "f8"), ("f4", "f4"), ("f4", "f8")])
def test_shares_that_sum_to_one(summarise, made, stored, robust):
    columns = np.c_[X[:, :2].astype(stored), softmax(X[:, 2:].astype(made), axis=1)]
    result = summarise(columns, robust=robust)
    assert result.collinear[:4] == ["x2", "x3", "x4", "x5"] and not result.separating
    assert result.undetermined[~np.isin(result.columns, [0, 1])].all()
    assert_same_tests(result, summarise(columns[:, :-1].astype(float), robust=robust), [0, 1])


def test_whole_numbers_in_float32_are_exact(summarise):
    years = YEARS.clip(2014, 2016)
    result = summarise(np.c_[X[:, 1], powers(years, 2)].astype(np.float32))
    assert not result.collinear
    assert_same_tests(result, summarise(np.c_[X[:, 1], powers(years - 2015, 2)]), [0, 2])


def test_a_separating_dummy_beside_a_cubic_and_float32_shares(summarise):
    rare = np.isin(np.arange(len(X)), np.flatnonzero(GRADES == 0)[:3])
    shares = softmax(X[:, 3:].astype(np.float32), axis=1)
    result = summarise(np.c_[powers(YEARS, 3), rare, shares])
    assert result.separating == ["x3"] and result.collinear[:3] == ["x4", "x5", "x6"]
    assert_same_tests(result, summarise(np.c_[powers(YEARS - 2015, 3), rare, shares[:, 1:]]), [2], 1e-3)


@pytest.mark.parametrize("filler", [0, -1e30, 1e140])
def test_rows_without_weight_may_hold_anything(summarise, filler):
    kept, columns = np.arange(len(X)) % 3 == 1, np.c_[X[:, 1], powers(YEARS, 3)]
    result = summarise(np.where(kept[:, None], columns, filler), 1.0 * kept, robust=True)
    assert_same_tests(result, summarise(columns, rows=kept, robust=True), [0, 3], 1e-3)


def test_groups_of_classes_that_a_column_separates():
    y = 2 * (X[:, 3] > 0) + (GRADES > 1)
    columns = np.c_[X[:, :2], X[:, 3] + np.sign(X[:, 3])]
    result = summarised(LogisticRegression(alpha=0), columns, y)
    pair = summarised(LogisticRegression(alpha=0), columns[y < 2], y[y < 2])
    assert result.separating and not result.collinear
    assert_allclose(result.table["std_err"][:4], pair.table["std_err"], rtol=1e-4)
    assert np.isnan(result.table["std_err"][4:]).all()


def test_a_data_frame_keeps_the_precision_of_each_column():
    frame = pd.DataFrame(softmax(X[:, 3:], axis=1).astype(np.float32), columns=["a", "b", "c"])
    frame = frame.assign(year=YEARS, square=YEARS**2, cube=YEARS**3)
    assert summarised(LogisticRegression(alpha=0), frame, GRADES > 1).collinear == ["a", "b", "c"]


@pytest.mark.parametrize("n_rows, seed", [(300, 0), (300, 1), (10_000, 0)])
def test_a_quartic_is_tested_at_its_optimum_though_rounding_blurs_the_loss(n_rows, seed):
    X, y = ordered_sample(4, n_rows, seed=seed)
    years = np.clip(np.round(2015 + 4 * X[:, 0]), 2005, 2024)
    raw, centred = (summarised(LogisticRegression(alpha=0), powers(v, 4), y) for v in (years, years - 2015))
    assert_allclose(raw.table["z"][4::5], centred.table["z"][4::5], atol=3e-3)


def test_a_solve_that_stalls_far_from_the_optimum_gives_no_tests(monkeypatch):
    y = GRADES > 1
    model = LogisticRegression(alpha=0).fit(X, y)
    model.coef_ *= 3
    stalled = SimpleNamespace(
        coef=model.coef_, intercept=model.intercept_, status="stalled", gap=0.5, blamed=np.array([1])
    )
    monkeypatch.setattr("fastlogreg.inference.likelihood.polish", lambda fitted: stalled)
    result = summary(model, X, y)
    assert list(result.table) == ["coef", "odds_ratio"] and result.aic is result.lr_p_value is None
    assert "rounding error in x1 " in result.notes[0]
