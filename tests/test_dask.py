"""Fits on Dask collections reach the in-memory optimum, on threads and on a real cluster."""

import os
import subprocess
import sys
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from cluster import local_client
from numpy.testing import assert_allclose, assert_array_equal
from problems import Problem, make_data
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from fastlogreg import LogisticRegression, LogisticRegressionCV, summary

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

UNEVEN = (0, 250, 1, 0, 149, 200, 0)


def chunked(values, rows=UNEVEN):
    return da.from_array(values, chunks=(rows, *values.shape[1:]))


def unknown(values):
    return values[da.ones(len(values), dtype=bool, chunks=values.chunks[:1])]


def assert_same_fit(collections, arrays, **settings):
    model = LogisticRegression(tol=1e-8, **settings)
    fitted, expected = clone(model).fit(*collections), model.fit(*arrays)
    assert_array_equal(fitted.classes_, expected.classes_)
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-8, rtol=0)
    assert_allclose(fitted.intercept_, expected.intercept_, atol=1e-8, rtol=0)
    return fitted


class Rounds:
    """A scheduler that counts its calls."""

    count = 0

    def __call__(self, *arguments, **options):
        self.count += 1
        return dask.get(*arguments, **options)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sorted_uneven_chunks_of_unknown_length(n_classes, l1_ratio):
    X, y = make_data(600, 8, n_classes)
    X, y = X[y.argsort()], np.sort(y)
    weights = np.random.default_rng(0).lognormal(size=600)
    weights[250] = 0  # a whole chunk
    collections = unknown(chunked(X)), unknown(chunked(y, 170)), unknown(chunked(weights, 77))
    assert_same_fit(collections, (X, y, weights), l1_ratio=l1_ratio)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "lbfgs", "fit_intercept": False},
        {"solver": "newton-cg", "class_weight": "balanced"},
        {"solver": "newton-cholesky", "class_weight": {0: 3}, "multi_class": "multinomial"},
        {"solver": "newton-cd-gram", "lower_bounds": 0},
        {"solver": "liblinear", "class_weight": {1: 2}},
        {"multi_class": "ovr", "class_weight": "balanced"},
    ],
)
def test_options_with_an_offset(settings, n_classes):
    X, y = make_data(600, 5, n_classes)
    offset = np.random.default_rng(0).normal(size=600 if n_classes == 2 else (600, 3))
    collections = da.from_array(X, chunks=(250, 2)), y.tolist(), 2.0, chunked(offset, 400)
    model = assert_same_fit(collections, (X, y, 2.0, offset), **settings)
    assert_allclose(model.predict_proba(chunked(X), offset).compute(), model.predict_proba(X, offset))


@pytest.mark.parametrize("quirk", ["units", "times", "correlated", "redundant", "outlier", "rare"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_default_tolerance_on_awkward_columns(quirk, l1_ratio):
    X, y = make_data(2000, 10, 2, quirk)
    model = LogisticRegression(l1_ratio=l1_ratio).fit(chunked(X, 700), y)
    problem = Problem(X, y)
    problem.alpha, problem.l1_ratio = 1.0, l1_ratio
    assert problem.excess(model.coef_, model.intercept_) <= 1e-8


@pytest.mark.parametrize(("n_features", "n_classes"), [(20, 2), (600, 2), (3000, 2), (900, 3)])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_sparse_chunks_narrow_and_wide(n_features, n_classes, l1_ratio):
    X, y = make_data(600, n_features, n_classes, "counts")
    collection = chunked(X, 250).map_blocks(sparse.csr_array)
    model = LogisticRegression(l1_ratio=l1_ratio, tol=1e-6)
    fitted, expected = clone(model).fit(collection, y), model.fit(sparse.csr_array(X), y)
    assert_allclose(fitted.predict_proba(collection).compute(), expected.predict_proba(X), atol=1e-4)


def test_data_frame_with_text_labels():
    X, y = make_data(600, 3, 3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        d=pd.array(X[:, 0].round().astype(int), "Int64"), e=X[:, 1] > 0, y=np.array(["x", "yy", "z"])[y]
    )
    lazy = dd.from_pandas(frame.assign(row=range(600)), npartitions=4)
    lazy, frame, names = lazy[lazy.row >= 200], frame[200:], list("abcde")
    model = assert_same_fit((lazy[names], lazy.y), (frame[names], frame.y))
    assert model.feature_names_in_.tolist() == names
    assert_array_equal(model.predict(lazy[names]).compute(), model.predict(frame[names]))
    assert model.score(lazy[names], lazy.y) == pytest.approx(model.score(frame[names], frame.y))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[names[::-1]])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba", "decision_function"])
def test_prediction_is_lazy_and_chunked_alike(method, dtype):
    X, y = make_data(600, 4, 3)
    X = X.astype(dtype)
    model, rounds = LogisticRegression().fit(chunked(X), y), Rounds()
    assert model.coef_.dtype == dtype
    with dask.config.set(scheduler=rounds):
        lazy, expected = getattr(model, method)(chunked(X)), getattr(model, method)(X)
    assert (rounds.count, lazy.chunks[0], lazy.dtype) == (0, UNEVEN, expected.dtype)
    model.fit(X, y[::-1])
    assert_allclose(lazy.compute(), expected, rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_few_rounds_and_fewer_from_a_warm_start(l1_ratio):
    X, y = make_data(20_000, 20)
    model = LogisticRegression(l1_ratio=l1_ratio, warm_start=True)
    for most in (7, 3):
        with dask.config.set(scheduler=(rounds := Rounds())):
            model.fit(chunked(X, 5000), chunked(y, 5000))
        assert 0 < rounds.count <= most


@pytest.mark.parametrize("order", ["by class", "by a column"])
def test_a_first_chunk_unlike_the_rest_does_not_mislead(order):
    X, y = make_data(6000, 5, 3)
    rows = np.argsort(y if order == "by class" else X[:, 0])
    assert_same_fit((chunked(X[rows], 1500), y[rows]), (X, y), class_weight="balanced")


def test_bad_input_names_its_cause_and_leaves_no_fit():
    X, y = make_data(600, 4)
    spoiled, model = X.copy(), LogisticRegression()
    spoiled[300, 2] = np.nan
    for arguments, message in [
        ((chunked(spoiled), y), "X contains NaN. See column 2"),
        ((chunked(np.nan_to_num(spoiled, nan=np.inf)), y), "X contains infinity"),
        ((chunked(X), chunked(y + 0 * spoiled[:, 2])), "y contains NaN"),
        ((chunked(X), y, chunked(spoiled[:, 2])), "sample_weight contains NaN"),
        ((chunked(X), y, np.zeros(600)), "non-zero"),
        ((unknown(chunked(X)), y[1:]), "inconsistent numbers of samples"),
        ((chunked(X), 0 * y), "only one class"),
        ((chunked(X), X[:, 0]), "Unknown label type"),
        ((chunked(X), None), "requires y"),
        ((chunked(X)[:0], y[:0]), "0 sample"),
        ((chunked(y), y), "2D"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("solver", ["sag", "saga", "newton-cd"])
def test_solvers_that_need_rows_name_one_that_does_not(solver):
    X, y = make_data(600, 4)
    with pytest.raises(ValueError, match="Use solver='auto'"):
        LogisticRegression(solver=solver).fit(chunked(X), y)


def test_dask_is_not_imported_for_other_input():
    code = "import sys, fastlogreg as f; f.LogisticRegression().fit([[0], [1]], [0, 1]).predict([[2]])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'dask' not in sys.modules"], check=True)


def test_memory_map_is_not_loaded(tmp_path):
    X, y = make_data(50_000, 100)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    model = LogisticRegression().fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_allclose(model.coef_, LogisticRegression().fit(X, y).coef_, atol=1e-8)


class TestCluster:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls):
        with local_client() as client:
            yield client

    @pytest.mark.parametrize(("n_classes", "l1_ratio"), [(2, 0), (3, 0.5)])
    def test_persisted_arrays(self, client, n_classes, l1_ratio):
        X, y = make_data(600, 6, n_classes)
        collection, weights = chunked(X).persist(), np.arange(600.0) / 600
        model = assert_same_fit((collection, y, chunked(weights, 99)), (X, y, weights), l1_ratio=l1_ratio)
        assert_array_equal(model.predict(collection).compute(), model.predict(X))
        assert model.score(collection, y, weights) == pytest.approx(model.score(X, y, weights))

    def test_shuffled_parquet(self, client, tmp_path):
        X, y = make_data(600, 3)
        frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
        dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path)
        lazy = dd.read_parquet(tmp_path).shuffle("a")
        assert_same_fit((lazy[list("abc")], lazy.y), (X, y))

    def test_searches_under_the_joblib_backend(self, client):
        X, y = make_data(300, 4)
        grid = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2, n_jobs=2)
        path = LogisticRegressionCV(Cs=3, cv=2, n_jobs=2)
        with joblib.parallel_config(backend="dask"):
            remote_grid, remote_path = clone(grid).fit(X, y), clone(path).fit(X, y)
        assert_allclose(
            remote_grid.best_estimator_.coef_, grid.set_params(n_jobs=1).fit(X, y).best_estimator_.coef_
        )
        assert_allclose(remote_path.coef_, path.fit(X, y).coef_)

    def test_worker_lost_in_mid_fit(self, client, tmp_path):
        X, y = make_data(600, 6)

        def die_on_fourth_read(block, block_id=None):
            if block_id == (1, 0):
                with open(tmp_path / "reads", "a") as log:
                    print(os.getpid(), file=log)
                if len((tmp_path / "reads").read_text().split()) == 4:
                    os._exit(1)
            return block

        held = chunked(X, 100).persist()
        assert_same_fit((held.map_blocks(die_on_fourth_read, meta=X[:0]), y), (X, y))
        readers = (tmp_path / "reads").read_text().split()
        assert len(readers) > 4
        assert readers[3] not in readers[4:]

    @pytest.mark.filterwarnings("error:.*gathered")
    def test_search_and_summary_of_a_parquet_table_survive_a_lost_worker(self, client, tmp_path):
        X, y = make_data(600, 2)
        frame = pd.DataFrame(X, columns=["a", "b"]).assign(job=np.resize(["x", "y", "z"], 600), y=y)
        dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path / "table")
        names, model = ["a", "b", "job"], LogisticRegression(alpha=0).fit(frame.drop(columns="y"), y)
        search = LogisticRegressionCV(alphas=[10, 1], cv=2, use_legacy_attributes=False)
        tasks = {
            "search": lambda rows: search.fit(rows[names], rows.y).scores_,
            "summary": lambda rows: summary(model, rows[names], rows.y, robust=True).covariance,
        }

        def die_on_fourth_read(rows, log, partition_info=None):
            if partition_info["number"] == 1:
                with open(log, "a") as file:
                    print(os.getpid(), file=file)
                if len(log.read_text().split()) == 4:
                    os._exit(1)
            return rows

        for name, task in tasks.items():
            table = dd.read_parquet(tmp_path / "table")
            failing = table.map_partitions(die_on_fourth_read, tmp_path / name, meta=table._meta)
            assert_allclose(task(failing), task(frame), rtol=1e-5)
            readers = (tmp_path / name).read_text().split()
            assert len(readers) > 4 and readers[3] not in readers[4:]


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", "Float64", object])
@pytest.mark.parametrize("name", ["sample_weight", "offset"])
def test_pandas_na_is_named_as_a_missing_value(name, dtype):
    table = pd.DataFrame({"x": np.arange(8.0), "y": [0, 1] * 4})
    table["gaps"] = pd.Series([True] * 7 + [pd.NA], dtype=dtype)
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(table, 2)
    for method in (LogisticRegression().fit, LogisticRegression().fit(table[["x"]], table.y).score):
        with pytest.raises(ValueError, match=f"Input {name} contains NaN"):
            method(lazy[["x"]], lazy.y, **{name: lazy.gaps})
