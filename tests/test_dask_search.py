"""Cross-validation and paths on Dask collections equal those in memory, and leave X where it lies."""

import threading

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import make_data
from sklearn.base import clone
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold
from test_dask import Rounds, chunked, da, dask, dd, unknown

from fastlogreg import LogisticRegression, LogisticRegressionCV, logistic_path
from fastlogreg.dask import ChunkedProblem
from fastlogreg.dask.folds import TEST, draw_folds
from fastlogreg.runtime import memory

pytestmark = pytest.mark.filterwarnings("error:.*gathered")
ROWS = (0, 250, 1, 349)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def search(**options):
    return LogisticRegressionCV(
        **{"alphas": [100, 1], "cv": 3, "tol": 1e-7, "use_legacy_attributes": True} | options
    )


def assert_same_search(model, collections, arrays, **metadata):
    fitted, expected = clone(model).fit(*collections, **metadata), model.fit(*arrays, **metadata)
    for label, scores in expected.scores_.items():
        assert_allclose(fitted.scores_[label], scores, atol=1e-6)
        assert_allclose(fitted.coefs_paths_[label], expected.coefs_paths_[label], atol=1e-5)
    assert_array_equal(fitted.alpha_, expected.alpha_)
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-5)
    assert fitted.score(*collections) == pytest.approx(expected.score(*arrays), abs=1e-6)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 2), max_size=40), st.integers(2, 4), st.integers(3, 20), st.booleans())
def test_folds_are_scikit_learns(start, n_folds, chunk, stratified):
    y = np.array(start + [0, 1, 2] * 4)
    X, splitter = np.ones((len(y), 1)), (StratifiedKFold if stratified else KFold)(n_folds)
    problem = ChunkedProblem(search(cv=splitter), lazy := chunked(X, chunk), y)
    membership = np.concatenate(problem.source.graph.compute(draw_folds(problem, lazy, {}))[0])
    for fold, (_, test) in enumerate(splitter.split(X, y)):
        assert_array_equal(np.flatnonzero(membership[:, TEST, fold]), test)


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"l1_ratios": [0, 1], "selection": "1se"}),
        (2, {"scoring": "roc_auc", "multi_class": "multinomial", "cv": ShuffleSplit(2, random_state=0)}),
        (2, {"scoring": "average_precision", "class_weight": "balanced", "refit": False}),
        (2, {"alphas": [1, 0.1, 1e3, 1e-2], "patience": 1, "cv": [([*range(300)] * 2, [*range(400, 600)])]}),
        (3, {"scoring": "neg_brier_score", "class_weight": {"b": 3}}),
        (3, {"scoring": "accuracy", "multi_class": "ovr"}),
        (3, {"scoring": make_scorer(f1_score, labels=["b"], average="macro"), "multi_class": "ovr"}),
    ],
)
def test_searches_equal_those_in_memory(n_classes, options):
    X, y = make_data(600, 4, n_classes)
    random, y = np.random.default_rng(0), np.array(["a", "b", "c"])[y]
    weights, offset = random.integers(3, size=600), random.normal(size=600 if n_classes == 2 else (600, 3))
    collections = unknown(chunked(X, ROWS)), chunked(y, 400), chunked(weights, 400), offset
    assert_same_search(search(**options), collections, (X, y, weights, offset))


def test_groups_reach_the_splitter():
    X, y = make_data(600, 4)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_same_search(search(cv=GroupKFold(2)), (chunked(X, 300), y), (X, y), groups=np.arange(600) % 7)


def test_one_read_serves_all_folds():
    X, y = make_data(20_000, 10)
    counts = []
    for model in LogisticRegression(), LogisticRegressionCV(cv=2), LogisticRegressionCV(cv=5):
        with dask.config.set(scheduler=(rounds := Rounds())):
            model.fit(chunked(X, 10_000), chunked(y, 10_000))
        counts.append(rounds.count)
    assert counts[2] <= min(counts[1] + 5, 8 * counts[0])


def test_folds_stay_the_same_when_a_shuffle_reorders_the_rows():
    X, y = make_data(300, 2)
    table = dd.from_pandas(pd.DataFrame(X, columns=["a", "b"]).assign(y=y), 2).shuffle("a")
    table = table.map_partitions(lambda rows: rows.sample(frac=1))
    first, second = (search().fit(table[["a", "b"]], table.y) for _ in range(2))
    assert_allclose(first.coefs_paths_[1], second.coefs_paths_[1], atol=1e-6)
    with pytest.raises(ValueError, match="keep their positions"):
        search(cv=[([0, 1], [2])]).fit(table[["a", "b"]], table.y)


def test_bad_input_names_its_cause_and_leaves_no_thread():
    X, y = make_data(600, 4)
    spoiled, before = np.where(X[300, 2] == X, np.nan, X), set(threading.enumerate())
    for model, data, message in [
        (search(), (chunked(spoiled), y), "X contains NaN. See column 2"),
        (search(cv=KFold(2)), (chunked(X), y, np.arange(600) < 300), "weight of zero"),
        (search(cv=700), (chunked(X), y), "n_splits=700"),
        (search(cv=[]), (chunked(X), y), "no splits"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*data)
        assert not hasattr(model, "coef_")
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


@pytest.mark.parametrize("options", [{"solver": "saga"}, {"scoring": lambda model, X, y: -np.std(X[:, 0])}])
def test_what_must_gather_says_so_and_refuses_what_cannot_fit(options, monkeypatch):
    X, y = make_data(600, 4)
    with pytest.warns(UserWarning, match="gathered into memory"):
        assert_same_search(search(random_state=0, **options), (chunked(X, 300), y), (X, y))
    monkeypatch.setattr(memory, "ALWAYS_GRANTED", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: X.nbytes)
    with pytest.raises(MemoryError, match="must be gathered"):
        search(**options).fit(da.from_array(X, 300), y)


@pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 1), (3, 0)])
def test_a_path_equals_that_in_memory(n_classes, l1_ratio):
    X, y = make_data(600, 4, n_classes)
    found, expected = (logistic_path(rows, y, alphas=4, l1_ratio=l1_ratio) for rows in (chunked(X, 300), X))
    assert_allclose(found.alphas, expected.alphas, rtol=1e-3)
    assert_allclose(found.coefs, expected.coefs, atol=1e-4)
