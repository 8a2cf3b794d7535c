"""The ordinal and fractional models run chunk by chunk, and unused Parquet columns stay unread."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import make_data
from sklearn.base import clone
from test_dask import chunked, dask, dd, unknown

from fastlogreg import FractionalLogisticRegression, LogisticRegression, OrdinalLogisticRegression

pytestmark = pytest.mark.filterwarnings("error:.*gathered")
X, y = make_data(600, 3, 4)
X, y = X[y.argsort()], np.sort(y)  # so that chunks lack categories
RANDOM = np.random.default_rng(0)
WEIGHTS, OFFSET = RANDOM.integers(3, size=600), RANDOM.normal(size=600)
WORDS = ["low", "middle", "high", "top"]


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def assert_same(model, collections, arrays):
    fitted, expected = clone(model).fit(*collections), model.fit(*arrays)
    assert fitted.gap_ <= 1e-8
    for name in "coef_", "thresholds_" if hasattr(model, "categories") else "intercept_":
        assert_allclose(getattr(fitted, name), getattr(expected, name), atol=1e-6)
    assert fitted.score(*collections) == pytest.approx(expected.score(*arrays))
    return fitted


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (OrdinalLogisticRegression(alpha=0), y),
        (
            OrdinalLogisticRegression(l1_ratio=1, class_weight="balanced", categories=WORDS),
            np.array(WORDS)[y],
        ),
        (
            OrdinalLogisticRegression(class_weight={1: 0}, categories=[0, 1, 2, "3+"]),
            [[0, 1, 2, "3+"][k] for k in y],
        ),
        (FractionalLogisticRegression(target_bounds=(1, 4), alpha=0), y + 1),
        (FractionalLogisticRegression(fit_intercept=False, l1_ratio=0.5), y > 1),
    ],
)
def test_fits_equal_those_in_memory(model, target):
    lazy = target if isinstance(target, list) else chunked(target, 170)
    fitted = assert_same(
        model, (unknown(chunked(X)), lazy, WEIGHTS, chunked(OFFSET)), (X, target, WEIGHTS, OFFSET)
    )
    for method in {"predict", "predict_proba", "predict_log_proba"} & set(dir(fitted)):
        found, expected = (getattr(fitted, method)(rows, OFFSET) for rows in (chunked(X), X))
        assert found.compute().ravel().tolist() == pytest.approx(expected.ravel().tolist())


@pytest.mark.parametrize("target", [pd.Categorical.from_codes(y, WORDS, True), pd.cut(y, 4)])
def test_a_frame_declares_the_order(target):
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=target)
    lazy = dd.from_pandas(frame, 3)
    fitted = assert_same(
        OrdinalLogisticRegression(), (lazy[list("abc")], lazy.y), (frame[list("abc")], frame.y)
    )
    assert_array_equal(fitted.categories_, target.categories)


def test_bad_input_names_its_cause():
    for model, data, message in [
        (OrdinalLogisticRegression(), (chunked(X), chunked(np.array(WORDS)[y])), "text, which has no order"),
        (OrdinalLogisticRegression(), (chunked(X), chunked(np.where(y, y, np.nan))), "NaN"),
        (FractionalLogisticRegression(), (chunked(X), chunked(y)), "outside target_bounds"),
        (FractionalLogisticRegression(), (chunked(np.where(X > 2, np.nan, X)), y / 3), "X contains NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*data)


@pytest.mark.parametrize("joined", [False, True])
def test_only_the_parquet_columns_in_use_are_read(joined, tmp_path, monkeypatch):
    from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine

    frame = pd.DataFrame(X, columns=["a", "b", "unused"]).assign(y=y, w=WEIGHTS, id=range(600))
    dd.from_pandas(frame, 3).to_parquet(tmp_path)
    reads, original = [], ArrowDatasetEngine.read_partition

    def read_partition(*arguments, **options):
        rows = original(*arguments, **options)
        reads.append(set(rows.columns))
        return rows

    monkeypatch.setattr(ArrowDatasetEngine, "read_partition", read_partition)
    table = dd.read_parquet(tmp_path)
    if joined:
        table = table.merge(dd.from_pandas(frame[["id"]], 2), on="id", broadcast=False)
    data = table[["a", "b"]], table.y, table.w
    model = LogisticRegression().fit(*data)
    assert_allclose(model.coef_, LogisticRegression().fit(X[:, :2], y, WEIGHTS).coef_, atol=1e-6)
    model.score(*data)
    assert reads and all(columns - {"id"} == {"a", "b", "y", "w"} for columns in reads)
    reads.clear()
    model.predict(data[0]).compute()
    assert reads and all(columns - {"id"} == {"a", "b"} for columns in reads)
