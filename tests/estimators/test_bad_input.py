"""Bad input gets an error that names the cause, and leaves an earlier fit as it was."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import both_estimators, sample
from scipy import sparse

from fastlogreg import LogisticRegression, logistic_path, loss_and_gradient

X, y = sample()
NAMES = ["a", "b", "c", "d"]
TEXT = np.array(["no", "yes"], object)[y]


def spoiled(array, value, place=(7, 2)):
    array = np.array(array, object if array.dtype == object else float)
    array[place[: array.ndim]] = value
    return array


def corrupted(layout, attribute, value, dtype=float):
    matrix = sparse.coo_array(X.astype(dtype)).asformat(layout)
    getattr(matrix, attribute)[1] = value
    return matrix


CASES = {
    "masked X": ({"X": np.ma.masked_invalid(spoiled(X, np.nan))}, "NaN.*column 2"),
    "pandas NA": (
        {"X": pd.DataFrame(spoiled(X, np.nan), columns=NAMES).convert_dtypes()},
        r"column 2 \('c'\)",
    ),
    "NaN at weight zero": ({"X": spoiled(X, np.nan), "sample_weight": spoiled(y + 1, 0)}, "NaN.*column 2"),
    "column of lists": ({"X": pd.DataFrame(X, columns=NAMES).assign(c=[[1]] * len(X))}, r"column 2 \('c'\)"),
    "ragged lists": ({"X": [*X[1:].tolist(), [1.0]]}, "inhomogeneous"),
    "None in lists": ({"X": [*X[1:].tolist(), [1.0, 1.0, None, 1.0]]}, "NaN.*column 2"),
    "lists of complex": ({"X": [list(row) for row in X + 1j]}, "Complex data"),
    "flat X": ({"X": X[:, 0]}, "Expected 2D array"),
    "no columns": ({"X": X[:, :0]}, "0 feature"),
    "no rows": ({"X": X[:0], "y": y[:0]}, "0 sample"),
    "complex X": ({"X": X + 1j}, "Complex data"),
    "csr index": ({"X": corrupted("csr", "indices", 10**6)}, "(?i)ind(ex|ices)"),
    "csc indptr": ({"X": corrupted("csc", "indptr", 10**6)}, "(?i)indptr|index pointer"),
    "bool csr index": ({"X": corrupted("csr", "indices", -5, bool)}, "(?i)ind(ex|ices)"),
    "coo index": ({"X": corrupted("coo", "row", 10**6)}, "index"),
    "bsr index": ({"X": corrupted("bsr", "indices", 10**6)}, "index"),
    "no y": ({"y": None}, "requires y"),
    "short y": ({"y": y[1:]}, "inconsistent numbers of samples"),
    "wide y": ({"y": np.c_[y, y]}, "1d array"),
    "one class": ({"y": 0 * y}, "only one class"),
    "continuous y": ({"y": X[:, 0]}, "continuous"),
    "NaN label": ({"y": spoiled(y, np.nan)}, "y contains NaN"),
    "masked label": ({"y": np.ma.masked_equal(spoiled(y, 5), 5)}, "y contains NaN"),
    "None label": ({"y": spoiled(TEXT, None)}, "y contains NaN"),
    "NaN in a list of text": ({"y": spoiled(TEXT, np.nan).tolist()}, "y contains NaN"),
    "NA label": ({"y": pd.Series(spoiled(TEXT, None), dtype="string")}, "y contains NaN"),
    "NA boolean": ({"y": pd.Series(spoiled(y, np.nan)).astype("boolean")}, "y contains NaN"),
    "missing category": ({"y": pd.Series(spoiled(TEXT, None), dtype="category")}, "y contains NaN"),
    "mixed labels": ({"y": spoiled(TEXT, 3)}, "mixes text"),
    "short weights": ({"sample_weight": np.ones(3)}, "sample_weight.shape"),
    "zero weights": ({"sample_weight": 0 * y}, "non-zero"),
    "NaN weight": ({"sample_weight": spoiled(y, np.nan)}, "sample_weight contains NaN"),
    "NaN scalar weight": ({"sample_weight": np.nan}, "sample_weight contains NaN"),
    "short offset": ({"offset": np.ones(3)}, r"offset has shape \(3,\), expected \(120,\)"),
    "infinite offset": ({"offset": spoiled(y, np.inf)}, "offset contains infinity"),
}
BAD_OPTIONS = [
    ({"class_weight": {"spam": 2}}, "not in class_weight"),
    ({"class_weight": {0: np.nan}}, "class_weight must hold finite"),
    ({"class_weight": {0: 0, 1: 0}}, "weight of zero"),
    ({"penalty_factor": [1, 1]}, "penalty_factor has shape"),
    ({"penalty_factor": [1, -1, 1, 1]}, "must not be negative.*feature 1"),
    ({"penalty_factor": [1, np.inf, 1, 1]}, "penalty_factor contains infinity"),
    ({"lower_bounds": [0, 0]}, "lower_bounds has shape"),
    ({"lower_bounds": 1, "upper_bounds": [2, 2, 0, 2]}, "No finite coefficient.*feature 2"),
    ({"lower_bounds": np.inf}, "No finite coefficient"),
    ({"upper_bounds": [1, np.nan, 1, 1]}, "No finite coefficient.*feature 1"),
    ({"n_jobs": 0}, "n_jobs"),
]


@both_estimators
@pytest.mark.parametrize("case", CASES)
def test_bad_data(estimator, case):
    model = estimator().fit(pd.DataFrame(X[:, :2], columns=["u", "v"]), TEXT)
    before = pickle.dumps(model)
    arguments, message = CASES[case]
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": y} | arguments)
    assert pickle.dumps(model) == before


@both_estimators
@pytest.mark.parametrize(("options", "message"), BAD_OPTIONS)
def test_bad_options(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        estimator(**options).fit(X, y)


@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize(
    "use",
    [
        lambda bad: LogisticRegression().fit(bad, y),
        lambda bad: LogisticRegression(max_iter=0).fit(bad, y),
        lambda bad: LogisticRegression(alpha=1e9, l1_ratio=1).fit(bad, y),
        lambda bad: LogisticRegression(solver="saga").fit(bad, y),
        lambda bad: LogisticRegression(alpha=1e9, l1_ratio=1).fit(X, y).predict(bad),
        lambda bad: logistic_path(bad, y),
        lambda bad: loss_and_gradient(bad, y, np.zeros(4), 0),
    ],
)
def test_a_non_finite_entry_is_traced_to_its_column(container, value, word, use):
    with pytest.raises(ValueError, match=f"Input X contains {word}.*column 2"):
        use(container(spoiled(X, value)))


def test_an_overflow_is_traced_to_its_column():
    with pytest.raises(ValueError, match=r"overflow.*column 2"):
        loss_and_gradient(spoiled(X, 1e308), y, np.full(4, 1e10), 0)


def test_a_failed_first_fit_leaves_no_trace():
    model = LogisticRegression()
    with pytest.raises(ValueError, match="NaN"):
        model.fit(spoiled(X, np.nan).tolist(), y)
    assert vars(model) == model.get_params()


def test_labels_that_look_like_a_regression_target_get_scikit_learns_warning():
    pytest.importorskip("sklearn", minversion="1.7")
    with pytest.warns(UserWarning, match="number of unique classes"):
        LogisticRegression().fit(X[:24], np.arange(24))


@given(
    st.sampled_from(["csr", "csc", "coo", "bsr"]),
    st.sampled_from([np.float32, np.float64, np.int8, bool]),
    st.sampled_from(["auto", "saga", "newton-cd"]),
    st.data(),
)
@settings(max_examples=400)
def test_damaged_sparse_input_is_refused_or_fitted_as_it_stands(layout, dtype, solver, data):
    matrix = sparse.coo_array((np.abs(X[:20]) > 0.5).astype(dtype)).asformat(layout)
    name = data.draw(
        st.sampled_from(["data", "row", "col"] if layout == "coo" else ["data", "indices", "indptr"])
    )
    array = getattr(matrix, name).copy()
    if name == "data" or data.draw(st.booleans()):
        array = array[: data.draw(st.integers(0, len(array) - 1))].copy()
    else:
        values = st.integers(-2, 70) | st.sampled_from([-(2**31), 2**31 - 1])
        array[data.draw(st.integers(0, len(array) - 1))] = data.draw(values)
    setattr(matrix, name, array)
    model = LogisticRegression(solver=solver, random_state=0)
    try:
        found = model.fit(matrix, y[:20]).predict_proba(matrix)
    except ValueError as error:
        assert re.search("ind(ex|ices|ptr)|length", str(error))
    else:  # the damage left a valid matrix
        clean = matrix.astype(float).toarray()
        assert_allclose(found, model.fit(clean, y[:20]).predict_proba(clean), atol=1e-4)
