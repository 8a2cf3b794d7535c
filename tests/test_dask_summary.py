"""A summary of Dask collections equals that in memory, and leaves X where it lies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import make_data
from sklearn.pipeline import make_pipeline
from test_dask import dask, dd

from fastlogreg import FractionalLogisticRegression, LogisticRegression, OrdinalLogisticRegression, summary

pytestmark = pytest.mark.filterwarnings("error:.*gathered", "ignore::sklearn.exceptions.ConvergenceWarning")
X, y = make_data(600, 3, 3)
RANDOM, ROW = np.random.default_rng(0), np.arange(600)
TRIALS = RANDOM.integers(1, 12, 600)
TABLE = pd.DataFrame(X, columns=list("abc")).assign(
    job=RANDOM.choice(["x", "y", "z"], 600),
    three=pd.Categorical.from_codes(y, ["low", "middle", "high"], True),
    two=y > 0,
    trials=TRIALS,
    share=RANDOM.binomial(TRIALS, (y + 1) / 4) / TRIALS,
    counts=RANDOM.integers(3, size=600) * (ROW >= 200),  # so that a chunk has no weight
    survey=RANDOM.uniform(0.5, 2, 600),
    site=(ROW % 40).astype(str),
    rare=np.isin(ROW, [np.flatnonzero(y == 0)[0], np.flatnonzero(y > 0)[-1]]),
    telling=(y == 0) & (ROW % 9 == 0),
    sum=X[:, 0] + X[:, 1],
    a32=X[:, 0].astype("f4"),
    third32=(X[:, 0] / 3).astype("f4"),
)
LAZY, PLAIN = dd.from_pandas(TABLE, 3), LogisticRegression(alpha=0)
FIELDS = [
    "n_rows",
    "log_likelihood",
    "null_log_likelihood",
    "deviance",
    "bic",
    "lr_statistic",
    "pearson_chi2",
    "n_clusters",
]


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def both(model, names, target, columns, **options):
    """The summaries on Dask and in memory. `columns` names the column of each option that goes by row."""
    given = [{option: table[name] for option, name in columns.items()} for table in (LAZY, TABLE)]
    model.fit(TABLE[names], TABLE[target], given[1].get("sample_weight"), given[1].get("offset"))
    return [
        summary(model, table[names], table[target], **by_row, **options)
        for table, by_row in zip((LAZY, TABLE), given, strict=True)
    ]


@pytest.mark.parametrize(
    ("model", "names", "target", "columns", "options"),
    [
        (PLAIN, ["a", "job"], "three", {"sample_weight": "counts"}, {"weights": "frequency"}),
        (PLAIN, ["a", "rare"], "two", {"sample_weight": "survey", "offset": "c"}, {"robust": "HC3"}),
        (PLAIN, ["a", "rare"], "two", {"cluster": "site"}, {"robust": "HC1"}),
        (PLAIN, ["a"], "three", {"cluster": "site", "sample_weight": "counts"}, {}),
        (PLAIN, ["a", "b", "sum", "telling"], "two", {}, {}),
        (PLAIN, ["a", "telling"], "two", {}, {"intervals": "profile"}),
        (PLAIN, ["a32", "third32", "b"], "two", {}, {}),
        (LogisticRegression(alpha=0, fit_intercept=False), ["a", "job"], "two", {}, {}),
        (LogisticRegression(solver="saga"), ["a", "b"], "two", {}, {}),
        (LogisticRegression(multi_class="ovr"), ["a", "b"], "three", {}, {}),
        (OrdinalLogisticRegression(alpha=0), ["a", "job"], "three", {"offset": "c"}, {"robust": True}),
        (FractionalLogisticRegression(alpha=0), ["a", "b"], "share", {"sample_weight": "trials"}, {}),
        (FractionalLogisticRegression(alpha=0), ["a", "rare"], "share", {}, {}),
    ],
)
def test_summaries_equal_those_in_memory(model, names, target, columns, options):
    found, expected = both(model, names, target, columns, **options)
    for name in "title", "names", "outcomes", "notes", "counts", "collinear", "separating":
        assert getattr(found, name) == getattr(expected, name)
    for name in FIELDS:
        assert getattr(found, name) == pytest.approx(getattr(expected, name))
    assert found.table.keys() == expected.table.keys()
    for name in {"coef", "std_err", "odds_ratio_lower"} & found.table.keys():
        assert_allclose(*(one.table[name][~expected.undetermined] for one in (found, expected)), rtol=1e-4)


def test_further_questions_leave_the_rows_where_they_lie():
    found, expected = both(PLAIN, ["a", "job"], "two", {}, intervals="profile")
    assert_allclose(found.limits, expected.limits, rtol=1e-4)
    for question in "term_tests", "marginal_effects", "vif":
        pd.testing.assert_frame_equal(getattr(found, question)(), getattr(expected, question)(), rtol=1e-4)
    with pytest.warns(UserWarning, match="gathered"):
        assert_allclose(found.influence(), expected.influence(), rtol=1e-4)


def test_what_is_wrong_or_must_gather_is_named():
    model = LogisticRegression(alpha=0).fit(TABLE[["a"]], TABLE.two)
    with pytest.warns(UserWarning, match="not fitted on them"):
        summary(model, LAZY[["a"]], ~LAZY.two)
    with pytest.warns(UserWarning, match="gathered"):
        summary(make_pipeline(model), LAZY[["a"]], LAZY.two)
    for data, options, message in [
        ((LAZY[["b"]], LAZY.two), {}, "feature names"),
        ((LAZY[["a"]].where(LAZY.two), LAZY.two), {}, "NaN"),
        ((LAZY[["a"]], LAZY.two, -LAZY.survey), {}, "negative weights"),
        ((LAZY[["a"]], LAZY.two), {"cluster": 0 * LAZY.trials}, "at least 2 clusters"),
        ((LAZY[["a"]], LAZY.two), {"cluster": LAZY.site.where(LAZY.two)}, "missing value"),
        ((LAZY[["a"]], LAZY.two), {"cluster": "site"}, "one label per row"),
    ]:
        with pytest.raises(ValueError, match=message):
            summary(model, *data, **options)
