"""Validation of data. Plainly valid input is admitted at once; scikit-learn judges the rest.

Nothing here changes an estimator or the caller's arrays. X is never scanned for NaN or infinity in
advance: the kernels notice them for free, and `non_finite_error` then finds the column.
"""

import sys
from copy import copy
from math import inf
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from fastlogreg.inputs import backend
from fastlogreg.inputs.containers import FLOAT32, FLOAT64, Encoded, is_dask, plain_labels, plain_matrix
from fastlogreg.inputs.expansion import Expansion, carried_over, fitted_expansion, fitted_labels
from fastlogreg.inputs.frames import as_frame, place_of
from fastlogreg.inputs.missing import entry_error, refuse_missing_labels, unmasked, unmasked_numbers
from fastlogreg.inputs.tables import encode_table
from fastlogreg.matrix import Table, check_compressed
from fastlogreg.path import Model

_ARRAY_RULES = {"accept_sparse": ("csr", "csc"), "dtype": (FLOAT64, FLOAT32), "ensure_all_finite": False}


def in_memory(X: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Any, ...]:
    """The same four, with any Dask collections loaded in such a way that their rows stay paired."""
    given = X, y, sample_weight, offset
    if "dask" in sys.modules and any(map(is_dask, given)):
        return backend.dask().load_together(*given)
    return given


def read_features(X: Any, estimator: Any = None) -> tuple[Any, list[str] | None]:
    """X with every column read as numbers, in a form that `as_design` reads, and its column names."""
    if plain := plain_matrix(X):
        return plain
    if (frame := as_frame(X, False)) is not None:
        return encode_table(frame, Expansion(range(frame.n_columns))), frame.names
    if estimator is None:
        return _aligned(check_array(_safe_to_convert(X), input_name="X", **_ARRAY_RULES)), None
    probe = copy(estimator)  # takes the attributes that validate_data sets
    matrix = _aligned(validate_data(probe, _safe_to_convert(X), **_ARRAY_RULES))
    return matrix, probe.feature_names_in_.tolist() if hasattr(probe, "feature_names_in_") else None


def read_new_features(X: Any, estimator: Any, n_features: int) -> Any:
    """Data to predict from, which must have the columns that the estimator was fitted on."""
    fitted = getattr(estimator, "feature_names_in_", None)
    expansion = fitted_expansion(estimator)
    if not (expansion and (expansion.levels or expansion.flagged_columns)) and (plain := plain_matrix(X)):
        matrix, names = plain
        is_same = matrix.shape[1] == n_features and names == (None if fitted is None else list(fitted))
        if is_same and not (expansion and (sparse.issparse(matrix) or np.isnan(matrix.min()))):
            return matrix
    if (frame := as_frame(X, expansion is not None)) is not None:
        expansion = expansion or Expansion(fitted_labels(estimator, n_features))
        if frame.n_columns != len(expansion.labels) or frame.names != (
            None if fitted is None else list(fitted)
        ):
            validate_data(estimator, X, reset=False, skip_check_array=True)
            _check_names(frame.names, fitted)
            if frame.n_columns != len(expansion.labels):
                raise ValueError(
                    f"X has {frame.n_columns} features, but the model has {len(expansion.labels)}."
                )
        return encode_table(frame, expansion)
    matrix = _aligned(validate_data(estimator, _safe_to_convert(X), reset=False, **_ARRAY_RULES))
    if expansion:
        raise not_a_table_error(X)
    return matrix


def _check_names(names: list[str] | None, fitted: np.ndarray | None) -> None:
    if names and fitted is not None and names != list(fitted):  # scikit-learn 1.6 misses polars 2's names
        raise ValueError("The feature names must be those passed during fit, in the same order.")


def not_a_table_error(X: Any) -> ValueError:
    return ValueError(
        'Categorical columns and missing="indicator" need a data frame or a dense array, '
        f"but X is a {type(X).__name__}. Sparse columns of a pandas frame are accepted."
    )


def _safe_to_convert(X: Any) -> Any:
    """SciPy's conversions trust the indices that they are given, and NumPy's drop a mask."""
    if not sparse.issparse(X):
        return unmasked(X, "X")
    if X.ndim == 2 and X.format in ("csr", "csc"):
        check_compressed(X)
        return X if X.dtype in (FLOAT64, FLOAT32) else X.copy()  # astype may sort indices in place
    if X.ndim == 2 and X.format == "coo":
        return sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape)
    if X.format == "bsr":
        copy(X).check_format(full_check=True)
    return X


def _aligned(X: Any) -> Any:
    return X if sparse.issparse(X) else np.require(X, requirements="A")


def non_finite_error(X: Any, names: Any = None, model: Model | None = None) -> ValueError:
    """Name the cause of a FloatingPointError from the kernels."""
    if model is not None and not all(np.isfinite(part).all() for part in model):
        return ValueError("The coefficients or the intercept contain NaN or infinity.")
    column, size = largest_entry(X)
    place = place_of(column, names)
    if not size < inf:
        return entry_error(size, place, X.dtype)
    return ValueError(
        f"The sums overflow. The largest entry of X, {size:.3g} in size, is in {place}; "
        "rescale it, or any weights, offsets or coefficients that are as extreme."
    )


def largest_entry(X: Any) -> tuple[int, float]:
    """Its column and its size. NaN counts as the largest."""
    if type(X) is Table:
        line, size = largest_entry(X.numbers.T) if X.places.size else (0, 0.0)
        return (int(X.firsts[0]), 1.0) if size < 1 else (int(X.places[line]), size)
    if not sparse.issparse(X):
        sizes = np.maximum(X.max(axis=0), -X.min(axis=0).astype(FLOAT64))
        return int(sizes.argmax()), float(sizes.max())
    if not X.nnz:
        return 0, 0.0
    entry = np.abs(X.data[: X.nnz]).argmax()
    column = X.indices[entry] if X.format == "csr" else np.searchsorted(X.indptr, entry, side="right") - 1
    return int(column), abs(float(X.data[entry]))


def read_labels(y: Any, X: Any, estimator: Any) -> Encoded:
    """The sorted classes, at least two, and each row's position among them."""
    classes, labels = encode_classes(y, estimator)
    if len(labels) != X.shape[0]:
        check_consistent_length(X, labels)
    if len(classes) < 2:
        raise ValueError(
            "This solver needs samples of at least 2 classes in the data, "
            f"but the data contains only one class: {classes[0]}"
        )
    if 2 * len(classes) > len(labels) > 20:
        check_classification_targets(labels)  # warns that y looks like a regression target
    return classes, labels


def encode_classes(y: Any, estimator: Any) -> Encoded:
    if encoded := plain_labels(y):
        return encoded
    refuse_missing_labels(y)
    y = validate_data(copy(estimator), y=y)
    if encoded := plain_labels(y):
        return encoded
    if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
        raise ValueError("Unknown label type: y mixes text with other values.")
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def read_encoded_targets(y: Any, X: Any, n_outputs: int) -> np.ndarray:
    """Numbers in [0, 1] for one row of coefficients; otherwise each sample's row, from 0 to K - 1."""
    targets = np.asarray(unmasked(y, "y"))
    if targets.shape != X.shape[:1]:
        raise ValueError(f"y has shape {targets.shape}, expected {X.shape[:1]}: one entry per row of X.")
    if targets.dtype.kind in "biuf" and targets.min() >= 0 and targets.max() <= max(n_outputs - 1, 1):
        converted = np.ascontiguousarray(targets, FLOAT64 if n_outputs == 1 else np.intp)
        if n_outputs == 1 or targets.dtype.kind != "f" or np.array_equal(converted, targets):
            return converted
    expected = "numbers from 0 to 1" if n_outputs == 1 else f"whole numbers from 0 to {n_outputs - 1}"
    raise ValueError(
        f"With {n_outputs} row(s) of coefficients, y must hold {expected}. "
        "Encode other labels with numpy.searchsorted(classes, y)."
    )


def read_weights(sample_weight: Any, X: Any) -> np.ndarray:
    """Finite float64 weights, one per row and not all zero."""
    weights = sample_weight.to_numpy() if type(sample_weight).__name__ == "Series" else sample_weight
    if type(weights) is np.ndarray and weights.shape == X.shape[:1] and weights.dtype.kind in "biuf":
        weights = np.ascontiguousarray(weights, FLOAT64)
        if weights.flags.aligned and 0 < np.add.reduce(weights) < inf:
            return weights
    weights = np.require(
        _check_sample_weight(unmasked_numbers(sample_weight, "sample_weight"), X, dtype=np.float64),
        FLOAT64,
        ["C", "A"],
    )
    if not np.isfinite(weights.sum()):
        raise ValueError("Input sample_weight contains NaN or infinity, or its sum overflows.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def read_optional_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    return None if sample_weight is None else read_weights(sample_weight, np.empty((n_rows, 0)))


def read_class_weights(class_weight: dict, classes: np.ndarray) -> np.ndarray:
    """A dict of class weights as one weight per class."""
    labels = classes.tolist()
    if not class_weight.keys() <= set(labels):
        compute_class_weight(class_weight, classes=classes, y=classes)  # decides whether a key is a mistake
    weights = np.array([class_weight.get(label, 1.0) for label in labels], FLOAT64)
    if not np.isfinite(weights).all():
        raise ValueError(f"class_weight must hold finite numbers; got {class_weight!r}.")
    return weights


def read_numbers(values: Any, name: str, shape: tuple[int, ...], meaning: str, finite: bool) -> np.ndarray:
    if np.shape(values) != shape:
        raise ValueError(f"{name} has shape {np.shape(values)}, expected {shape}: {meaning}.")
    array = check_array(
        unmasked_numbers(values, name),
        dtype=FLOAT64,
        ensure_2d=False,
        ensure_all_finite=finite,
        input_name=name,
    )
    return np.require(array, FLOAT64, ["C", "A"])


def read_offset(offset: Any, n_rows: int, n_outputs: int) -> np.ndarray:
    """Finite numbers in the shape of `decision_function`."""
    shape = (n_rows,) if n_outputs == 1 else (n_rows, n_outputs)
    meaning = "one number per row" if n_outputs == 1 else "one number per row and class"
    return read_numbers(offset, "offset", shape, meaning, finite=True)


def read_fitted_model(estimator: Any) -> Model:
    """The current `coef_` and `intercept_`, which people overwrite, sparsify or assign without fitting."""
    try:
        coef, intercept = estimator.coef_, estimator.intercept_
    except AttributeError:
        check_is_fitted(estimator, ["coef_", "intercept_"])
        raise
    model = read_model(coef, intercept)
    classes = getattr(estimator, "classes_", None)  # scores and probabilities can do without them
    if classes is not None and (
        len(classes) < 2 or len(model[0]) != (len(classes) if len(classes) > 2 else 1)
    ):
        raise ValueError(
            f"coef_ has {len(model[0])} row(s), but classes_ has {len(classes)} label(s). "
            "Two classes need one row, and more need a row each."
        )
    return model


def read_model(coef: Any, intercept: Any) -> Model:
    """Float arrays of shapes (R, p) and (R,)."""
    if (
        type(coef) is type(intercept) is np.ndarray
        and (coef.dtype is intercept.dtype is FLOAT64 or coef.dtype == intercept.dtype == FLOAT32)
        and coef.ndim == 2
        and intercept.ndim == 1
        and len(coef) == len(intercept)
    ):
        return coef, intercept
    coef = np.atleast_2d(coef.toarray() if sparse.issparse(coef) else np.asarray(coef))
    coef = check_array(coef, dtype=(FLOAT64, FLOAT32), input_name="coef")
    intercept = np.asarray(intercept, FLOAT64).ravel()
    if len(intercept) not in (1, len(coef)):
        raise ValueError(f"There are {len(intercept)} intercepts for {len(coef)} row(s) of coefficients.")
    return coef, np.resize(intercept, len(coef))


def read_start(estimator: Any, shape: tuple[int, int], expansion: Expansion | None = None) -> Model:
    """The estimator's current model as the start of a fit whose coefficients have this shape."""
    intercept = getattr(estimator, "intercept_", 0.0) if estimator.fit_intercept else 0.0
    coef, intercept = read_model(estimator.coef_, intercept)
    coef = carried_over(estimator, expansion, coef)
    if coef.shape != shape:
        raise ValueError(
            f"Initialization coef is of shape {coef.shape}, expected shape {shape}. "
            "warm_start needs the same number of features and classes as the previous fit."
        )
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise ValueError("warm_start cannot begin from a coef_ or intercept_ that contains NaN or infinity.")
    return coef, intercept


def read_fold(rows: Any, n_rows: int) -> np.ndarray:
    """One side of a cross-validation split, given as positions or as a mask, as positions from 0."""
    if not len(rows):
        raise ValueError("cv gave a split with an empty training or test set.")
    try:
        return np.arange(n_rows)[np.asarray(rows)]
    except IndexError as error:
        raise ValueError(f"cv gave a split that does not index the {n_rows} rows of X: {error}") from None


def read_numeric_targets(y: Any, estimator: Any) -> np.ndarray:
    """Finite floats in one dimension."""
    y = validate_data(copy(estimator), y=unmasked(y, "y"))
    return check_array(y, dtype=(FLOAT64, FLOAT32), ensure_2d=False, input_name="y")
