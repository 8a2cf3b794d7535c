"""Data as people hold it gives the same result as a clean array, and is neither changed nor copied."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, both_estimators, counts, sample, search
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from fastlogreg import LogisticRegression
from fastlogreg.inputs.containers import plain_labels

X, y = sample(3)
X = np.c_[np.round(3 * X[:, :3]), X[:, 3] > 0]
NAMES = ["a", "b", "c", "d"]
FRAME = pd.DataFrame(X, columns=NAMES)
TEXT = np.array(["ant", "bee", "élan"])[y]


def scrambled_csr(X, dtype=float):
    """Every entry stored twice, in falling column order."""
    data = np.hstack([X[:, ::-1] - 1, np.ones_like(X)]).ravel().astype(dtype)
    indices = np.tile([3, 2, 1, 0], 2 * len(X))
    return sparse.csr_array((data, indices, 8 * np.arange(len(X) + 1)), shape=X.shape)


def unaligned(X):
    shifted = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    shifted[:] = X
    return shifted


FEATURES = {
    "list": X.tolist(),
    "integer": X.astype(np.int8),
    "float16": X.astype(np.float16),
    "object": X.astype(object),
    "big-endian": X.astype(">f8"),
    "unaligned": unaligned(X),
    "fortran": np.asfortranarray(X),
    "strided": X.repeat(2, axis=1)[:, ::2],
    "reversed": X[::-1].copy()[::-1],
    "masked": np.ma.array(X),
    "pandas": FRAME,
    "pandas unnamed": pd.DataFrame(X),
    "pandas mixed": FRAME.astype({"a": int, "b": np.float32, "d": bool}),
    "pandas nullable": FRAME.astype({"a": "Int64", "b": "Float64", "d": "boolean"}),
    "pandas sparse": FRAME.astype(pd.SparseDtype(float, 0)),
    "scrambled csr": scrambled_csr(X),
    "integer csc": sparse.csc_matrix(X.astype(int)),
    **{name: sparse.coo_array(X).asformat(name) for name in ("csr", "csc", "coo", "lil", "dok", "bsr")},
}
LABELS = {
    "list": y.tolist(),
    "tuple": tuple(y),
    "float": y - 1.0,
    "far apart": y * 10**15,
    "strided": y.repeat(2)[::2],
    "big-endian": y.astype(">i4"),
    "text": TEXT,
    "text list": TEXT.tolist(),
    "text objects": TEXT.astype(object),
    "pandas": pd.Series(y, index=np.arange(len(y))[::-1]),
    "pandas nullable": pd.Series(y, dtype="Int64"),
    "pandas text": pd.Series(TEXT, dtype="string"),
    "pandas objects": pd.Series(TEXT, dtype=object),
    "pandas categories": pd.Series(pd.Categorical(TEXT, ["élan", "unused", "bee", "ant"])),
    "pandas number categories": pd.Series(y, dtype="category"),
    "bare categorical": pd.Categorical(TEXT),
}


@pytest.fixture(scope="module")
def clean():
    return LogisticRegression().fit(X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FEATURES)
def test_features(name, clean):
    model = LogisticRegression().fit(FEATURES[name], y)
    assert_same_model(model, clean)
    assert_allclose(model.predict_proba(FEATURES[name]), clean.predict_proba(X), atol=1e-6)
    named = name.startswith("pandas") and "unnamed" not in name
    assert list(getattr(model, "feature_names_in_", [])) == (NAMES if named else [])


@pytest.mark.parametrize("name", LABELS)
def test_labels(name, clean):
    model = LogisticRegression().fit(X, LABELS[name])
    assert_same_model(model, clean)
    assert model.classes_[y].tolist() == list(LABELS[name])
    assert_array_equal(model.predict(X), model.classes_[clean.predict(X)])


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, "U1"])
def test_classes_keep_the_labels_type(dtype):
    labels = (y > 0).astype(dtype)
    assert LogisticRegression().fit(X, labels).classes_.dtype == labels.dtype


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.text("ab\0é", max_size=3), min_size=1), st.sampled_from([str, object]))
def test_hashing_encodes_text_as_sorting_does(labels, dtype):
    labels = np.array(labels, dtype)
    for hashed, by_sorting in zip(plain_labels(labels), np.unique(labels, return_inverse=True), strict=True):
        assert_array_equal(hashed, by_sorting, strict=True)


@pytest.mark.parametrize("column", [y[:, None], pd.DataFrame({"label": TEXT})])
def test_a_column_of_labels_warns(column, clean):
    with pytest.warns(DataConversionWarning):
        assert_same_model(LogisticRegression().fit(X, column), clean)


@pytest.mark.parametrize("container", [list, pd.Series, np.float32, lambda w: unaligned(w * 1.0)])
def test_weights(container):
    expected = LogisticRegression().fit(X, y, counts() * 1.0)
    assert_same_model(LogisticRegression().fit(X, y, container(counts())), expected)


@both_estimators
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_float32_stays_float32_except_under_liblinear(estimator, container):
    single = container(X.astype(np.float32))
    model = estimator().fit(single, y)
    assert model.coef_.dtype == model.intercept_.dtype == model.predict_proba(single).dtype == np.float32
    assert estimator(solver="liblinear").fit(single, y).coef_.dtype == np.float64


@pytest.mark.parametrize("dtype", [float, int, np.longdouble])
@pytest.mark.parametrize("solver", ["auto", "saga", "liblinear"])
def test_read_only_inputs_are_left_alone(dtype, solver):
    matrix, labels, weights = scrambled_csr(X, dtype), y.copy(), counts() * 1.0
    arrays = (matrix.data, matrix.indices, matrix.indptr, labels, weights)
    before = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    model = search(solver=solver, class_weight="balanced", random_state=0).fit(matrix, labels, weights)
    assert_same_model(model, search(**model.get_params()).fit(X, y, weights), atol=1e-5)
    for array, original in zip(arrays, before, strict=True):
        assert_array_equal(array, original)


def test_memory_maps(tmp_path, clean):
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    mapped = [np.load(tmp_path / name, mmap_mode="r") for name in ("X.npy", "y.npy")]
    assert_same_model(LogisticRegression().fit(*mapped), clean)


@pytest.mark.parametrize("model", [LogisticRegression(), search(alphas=[100], cv=2, n_jobs=1)])
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_X_is_not_copied(model, container):
    large, labels = sample(n_rows=100_000, n_features=60)
    large = container(large)
    tracemalloc.start()
    model.fit(large, labels).predict_proba(large)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.asarray(large).nbytes / 2
