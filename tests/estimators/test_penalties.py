"""`standardize` and `groups`, as users reach them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, make_data
from sklearn.model_selection import KFold

from fastlogreg import (
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    OrdinalLogisticRegression,
    logistic_path,
    summary,
)


def spreads(X, weights=None):
    return np.sqrt(np.average((X - np.average(X, 0, weights)) ** 2, 0, weights))


def make_table(n_rows=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({
        "income": rng.normal(5e4, 1e4, n_rows), "job": rng.choice(list("abcd"), n_rows),
        "noise": rng.normal(size=n_rows), "colour": rng.choice(list("xyz"), n_rows),
    })  # fmt: skip
    margins = (table["income"] - 5e4) / 1e4 + 2 * (table["job"] == "a") - (table["job"] == "b")
    return table, (margins + rng.logistic(size=n_rows) > 0).to_numpy(int)


@pytest.mark.parametrize("layout", ["c", "fortran", "csr", "csc-messy"])
@pytest.mark.parametrize(("quirk", "l1_ratio"), [("units", 0), ("times", 1), ("counts", 0.5)])
@pytest.mark.parametrize(
    ("kind", "n_classes"),
    [
        (LogisticRegression, 2),
        (LogisticRegression, 3),
        (OrdinalLogisticRegression, 4),
        (FractionalLogisticRegression, 2),
    ],
)
def test_standardizing_equals_scaling_the_columns(kind, n_classes, quirk, l1_ratio, layout):
    X, y = make_data(300, 8, n_classes, quirk)
    weights = np.arange(300) % 3 / 2
    options = {"alpha": 6, "l1_ratio": l1_ratio, "tol": 1e-6, "penalty_factor": np.linspace(0, 2, 8)}
    found = kind(standardize=True, **options).fit(LAYOUTS[layout](X), y, weights)
    expected = kind(**options).fit((X - X.mean(axis=0)) / spreads(X, weights), y, weights)
    assert_allclose(found.coef_ * spreads(X, weights), expected.coef_, atol=2e-5)


@pytest.mark.parametrize("layout", ["c", "csr"])
def test_constant_columns_stay_at_zero(layout):
    X, y = make_data(300, 8, 2, "redundant")
    X[:, 7] = 0.1
    model = LogisticRegression(standardize=True).fit(LAYOUTS[layout](X), y)
    assert_allclose(model.coef_[0, [2, 3, 7]], 0, atol=1e-7)


def test_levels_and_flags_keep_their_scale():
    table, y = make_table()
    table.loc[::9, "noise"] = np.nan
    options = {"alpha": 5, "missing": "indicator", "tol": 1e-7}
    units = table[["income", "noise"]].fillna(table["noise"].mean()).std(ddof=0)
    scaled = table.assign(**{name: table[name] / unit for name, unit in units.items()})
    found = LogisticRegression(standardize=True, **options).fit(table, y).predict_proba(table)
    assert_allclose(found, LogisticRegression(**options).fit(scaled, y).predict_proba(scaled), atol=1e-6)


@pytest.mark.parametrize("groups", [None, np.arange(8) // 2])
def test_each_fold_is_standardized_by_its_own_rows(groups):
    X, y = make_data(300, 8, 2, "heavy")
    options = {"standardize": True, "groups": groups, "tol": 1e-7}
    search = LogisticRegressionCV(
        alphas=[9.0, 3.0], l1_ratios=[1], cv=KFold(3), use_legacy_attributes=False, **options
    )
    paths = search.fit(X, y).coefs_paths_
    for fold, (rows, _) in enumerate(KFold(3).split(X)):
        expected = LogisticRegression(alpha=3, l1_ratio=1, **options).fit(X[rows], y[rows]).coef_
        assert_allclose(paths[fold, 0, 1, :, :-1], expected, atol=1e-5)


@pytest.mark.parametrize(
    "kind", [LogisticRegression, OrdinalLogisticRegression, FractionalLogisticRegression]
)
def test_columns_keeps_each_categorical_whole(kind):
    table, y = make_table()
    model = kind(alpha=15, l1_ratio=1, groups="columns", standardize=True).fit(table, y)
    assert_array_equal(np.ravel(model.coef_) != 0, model.coef_columns_ < 2)
    assert model.gap_ <= 1e-8


def test_the_ordinal_group_lasso_meets_its_conditions():
    X, y = make_data(400, 12, 4)
    model = OrdinalLogisticRegression(alpha=8, l1_ratio=1, groups=np.arange(12) // 3, tol=1e-7).fit(X, y)
    cuts = np.r_[-np.inf, model.thresholds_, np.inf][[y, y + 1]]
    gradient = (X.T @ (1 - (1 / (1 + np.exp(X @ model.coef_ - cuts))).sum(axis=0))).reshape(4, 3)
    norms = np.linalg.norm(model.coef_.reshape(4, 3), axis=1)
    assert np.count_nonzero(norms) > 0 and model.gap_ <= 1e-14
    assert (np.linalg.norm(gradient, axis=1) <= 8 * 3**0.5 * (1 + 1e-6)).all()
    assert_allclose(gradient * norms[:, None], -8 * 3**0.5 * model.coef_.reshape(4, 3), atol=1e-5)


def test_every_spelling_of_groups_gives_one_model():
    table, y = make_table()
    spellings = [["a", None, "a", 7], np.array([0, 1, 0, 2]), {"income": "money", "noise": "money"}]
    coefs = [
        LogisticRegression(alpha=9, l1_ratio=1, groups=groups, standardize=True).fit(table, y).coef_
        for groups in spellings
    ]
    assert coefs[0][0, 5] != 0  # the noise comes in with the income
    assert_allclose(coefs[1:], [coefs[0]] * 2, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_group_path_starts_empty_and_matches_single_fits(n_classes):
    X, y = make_data(300, 12, n_classes, "units")
    options = {"l1_ratio": 1, "groups": np.arange(12) // 4, "standardize": True, "tol": 1e-6}
    alphas, coefs, _ = logistic_path(X, y, alphas=12, **options)
    assert not coefs[0].any() and coefs[1].any() and coefs[-1].all()
    expected = LogisticRegression(alpha=alphas[4], **options).fit(X, y).coef_
    assert_allclose(coefs[4] * spreads(X), expected * spreads(X), atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_summary_knows_these_penalties():
    table, y = make_table()
    model = LogisticRegression(alpha=15, l1_ratio=0.9, groups="columns", standardize=True).fit(table, y)
    assert_allclose(summary(model, table, y).table["coef"][1:], model.coef_[0])
    with pytest.warns(UserWarning, match="not fitted on them"):
        summary(model, table, np.roll(y, 1))


def test_chunks_give_the_same_model():
    da = pytest.importorskip("dask.array")
    X, y = make_data(400, 8, 3, "times")
    model = LogisticRegression(alpha=9, l1_ratio=1, groups=np.arange(8) // 2, standardize=True, tol=1e-6)
    expected = model.fit(X, y).coef_
    found = model.fit(da.from_array(X, chunks=(150, -1)), y).coef_
    assert_allclose(found * spreads(X), expected * spreads(X), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [0, 1]}, "one label for each of the 4 columns"),
        ({"groups": {"wage": 0}}, "groups lists 'wage'"),
        ({"groups": [{}, {}, {}, {}]}, "numbers or text"),
        ({"groups": "rows"}, "'groups' parameter"),
        ({"standardize": "yes"}, "'standardize' parameter"),
        ({"groups": "columns", "lower_bounds": 0}, "bounds"),
        ({"groups": "columns", "solver": "liblinear"}, "liblinear"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(l1_ratio=1, **options).fit(*make_table())


@pytest.mark.parametrize("kind", [LogisticRegression, LogisticRegressionCV])
def test_groups_under_a_ridge_warn(kind):
    with pytest.warns(UserWarning, match="no effect on a ridge"):
        kind(groups="columns").fit(*make_data(60, 3))


def test_standardizing_names_missing_values():
    X, y = make_data(60, 3)
    X[5, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        LogisticRegression(standardize=True).fit(X, y)
