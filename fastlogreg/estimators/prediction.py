"""Prediction from whatever `coef_`, `intercept_` and `classes_` hold at the time."""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax
from sklearn.metrics import accuracy_score

from fastlogreg.inputs import backend
from fastlogreg.inputs.containers import FLOAT32, is_dask, plain_labels
from fastlogreg.inputs.expansion import fitted_coef_names
from fastlogreg.inputs.missing import refuse_missing_labels
from fastlogreg.inputs.parameters import MIRRORED, ONE_VS_REST, read_scheme
from fastlogreg.inputs.validation import (
    in_memory,
    non_finite_error,
    read_fitted_model,
    read_new_features,
    read_offset,
    read_optional_weights,
)
from fastlogreg.matrix import as_design
from fastlogreg.objective import predict, predict_in_float32

_FLOAT32_MAX = float(np.finfo(FLOAT32).max)


def _through_margins(
    design: Any, coef: Any, intercept: Any, offset: Any, link: str, scheme: str
) -> np.ndarray:
    """The probabilities, or their logs, of the two schemes that the kernels do not know."""
    margins = predict(design, coef, intercept, offset, "margin")
    if scheme == MIRRORED:
        logs = log_expit(np.multiply.outer(margins, [-2.0, 2.0]))
    else:  # each sigmoid over their sum, in logs so that a row of tiny ones does not become 0/0
        logs = log_softmax(log_expit(margins), axis=1)
    return np.exp(logs, out=logs) if link == "probability" else logs


def _plain_truth(y: Any, predicted: np.ndarray, classes: ArrayLike) -> np.ndarray | None:
    """y as an array that compares with the predictions, or None if scikit-learn must judge it."""
    if type(y) is not np.ndarray or y.dtype.kind != predicted.dtype.kind or y.dtype.kind not in "biuU":
        encoded = plain_labels(y)
        if encoded is None or not set(encoded[0].tolist()) <= set(np.asarray(classes).tolist()):
            return None
        y = encoded[0].astype(predicted.dtype).take(encoded[1])
    return y if y.shape == predicted.shape else None


class OffsetMixin:
    """A model that was fitted with an offset needs one to predict."""

    _needs_offset = False
    _bound_offset: ArrayLike | None = None

    def _with_offset(self, offset: ArrayLike | None) -> Self:
        """A stand-in that supplies the offset itself, for scorers, which cannot pass one on."""
        if offset is None:
            return self
        bound = copy(self)
        bound._needs_offset, bound._bound_offset = True, offset
        return bound

    def _offset_for(self, offset: ArrayLike | None, n_rows: int, n_outputs: int) -> np.ndarray:
        offset = self._bound_offset if offset is None else offset
        if offset is None:
            raise ValueError(
                f"This {type(self).__name__} was fitted with an offset, so it needs offset= to predict. "
                "Pass zeros to leave the offset out."
            )
        return read_offset(offset, n_rows, n_outputs)


class PredictionMixin(OffsetMixin):
    """The prediction methods of a linear model with a sigmoid or softmax link."""

    classes_: np.ndarray
    n_jobs: int | None
    _scheme: str | None = None  # as fitted; an estimator assembled by hand follows its parameters

    def _current_scheme(self, n_outputs: int) -> str:
        return self._scheme or read_scheme(self, max(n_outputs, 2))

    def _predict(self, X: Any, offset: ArrayLike | None, link: str, keep_float64: bool = False) -> np.ndarray:
        if is_dask(X):
            return backend.dask().predict_lazily(partial(self._predict, link=link), X, offset)
        coef, intercept = read_fitted_model(self)
        n_outputs, n_features = coef.shape
        if offset is not None:
            X, _, _, offset = in_memory(X, None, None, offset)
        X = read_new_features(X, self, n_features)
        if offset is not None or self._needs_offset:
            offset = self._offset_for(offset, X.shape[0], n_outputs)
        design, scheme = as_design(X, self.n_jobs), self._scheme or self._current_scheme(n_outputs)
        own_link = scheme in (MIRRORED, ONE_VS_REST) and link != "margin"
        single = coef.itemsize == X.dtype.itemsize == 4
        if single and offset is None and not own_link:
            result = predict_in_float32(design, coef, intercept, link)
            if result is not None:
                return result
        try:
            if own_link:
                result = _through_margins(design, coef, intercept, offset, link, scheme)
            else:
                result = predict(design, coef, intercept, offset, link)
        except FloatingPointError:
            raise non_finite_error(X, fitted_coef_names(self), (coef, intercept)) from None
        if keep_float64 or not single:
            return result
        if link != "probability":
            result.clip(-_FLOAT32_MAX, _FLOAT32_MAX, out=result)
        return result.astype(FLOAT32)

    def decision_function(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return the scores ``X @ coef_.T + intercept_ + offset``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to score.
        offset : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
            Added to the scores. Required if the model was fitted with one.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score per row; a positive one favours ``classes_[1]``.
        """
        return self._predict(X, offset, "margin")

    def predict(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return each row's most probable class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.
        offset : array-like, default=None
            As in `decision_function`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Entries of ``classes_``. A tie goes to the earlier class.
        """
        if is_dask(X):
            return backend.dask().predict_lazily(self.predict, X, offset)
        scores = self._predict(X, offset, "margin", keep_float64=True)
        return np.asarray(self.classes_).take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_proba(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.
        offset : array-like, default=None
            As in `decision_function`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``.
        """
        return self._predict(X, offset, "probability")

    def predict_log_proba(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return the log of each class's probability, finite however confident the model is.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.
        offset : array-like, default=None
            As in `decision_function`.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``.
        """
        return self._predict(X, offset, "log_probability")

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> float:
        """Return the accuracy on the given data.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.
        y : array-like of shape (n_samples,)
            Their true classes.
        sample_weight : array-like of shape (n_samples,), default=None
            Weight of each row.
        offset : array-like, default=None
            As in `decision_function`.

        Returns
        -------
        accuracy : float
            The weighted share of rows that are classified correctly.
        """
        if is_dask(X):
            return backend.dask().accuracy(self.predict, X, y, sample_weight, offset)
        X, y, sample_weight, offset = in_memory(X, y, sample_weight, offset)
        predicted = self._with_offset(offset).predict(X)
        if sample_weight is None and (truth := _plain_truth(y, predicted, self.classes_)) is not None:
            return int(np.count_nonzero(truth == predicted)) / len(truth)
        refuse_missing_labels(y)
        return accuracy_score(
            y, predicted, sample_weight=read_optional_weights(sample_weight, len(predicted))
        )
