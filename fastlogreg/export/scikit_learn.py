"""Fitted models as pure scikit-learn objects, which load and predict without this package."""

from copy import copy, deepcopy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model._logistic import LogisticRegression as ScikitLogisticRegression
from sklearn.model_selection._search import BaseSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.validation import check_is_fitted

from fastlogreg.estimators.cross_validation import LogisticRegressionCV
from fastlogreg.estimators.firth import FirthLogisticRegression
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.stamp import VersionStampMixin
from fastlogreg.export.encoder import column_encoder
from fastlogreg.inputs.expansion import fitted_expansion
from fastlogreg.inputs.parameters import MIRRORED, ONE_VS_REST, read_strength, reciprocal
from fastlogreg.inputs.validation import read_fitted_model

_SHARED_PARAMETERS = ("fit_intercept", "class_weight", "tol", "max_iter", "random_state")


def to_sklearn(model: Any) -> Any:
    """Return a copy of a fitted model that is made of scikit-learn's own classes, and predicts the same.

    Parameters
    ----------
    model : estimator
        A fitted classifier of this package, or a Pipeline, search or other scikit-learn estimator that
        holds some. An offset, and the ordinal and fractional models, have no counterpart and are refused.

    Returns
    -------
    model : estimator
        scikit-learn's LogisticRegression, or for one-vs-rest its OneVsRestClassifier. A search becomes its
        best estimator, and a cross-validated model the plain one at the chosen penalty. Two-class
        "multinomial" becomes the binary model, whose coefficients and scores are twice as large. A model
        with categorical or filled columns becomes a Pipeline with an encoder, which takes pandas to build.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlogreg import LogisticRegression, to_sklearn
    >>> exported = to_sklearn(LogisticRegression(multi_class="ovr").fit(*load_iris(return_X_y=True)))
    >>> type(exported).__name__
    'OneVsRestClassifier'
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"Expected a fitted estimator, Pipeline or search, got {type(model)}.")
    check_is_fitted(model)
    return _converted(model, None, {})


def _converted(value: Any, reader: Any, done: dict[int, Any]) -> Any:
    """A deep copy with our estimators replaced. `done` maps the id of each estimator met to its copy.

    `reader` is the estimator that holds the value and may use its scores or coefficients, if there is one.
    """
    if isinstance(value, dict):
        result = copy(value)
        result.update({key: _converted(item, reader, done) for key, item in value.items()})
        return result
    if type(value) in (list, tuple):
        return type(value)(_converted(item, reader, done) for item in value)
    is_part = type(value).__module__ == "sklearn.calibration"  # its fitted pairs are not estimators
    if not (isinstance(value, BaseEstimator) or is_part):
        return deepcopy(value)
    if id(value) not in done:
        done[id(value)] = _converted_estimator(value, reader, done)
    return done[id(value)]


def _converted_estimator(estimator: Any, reader: Any, done: dict[int, Any]) -> Any:
    if isinstance(estimator, VersionStampMixin):
        return _counterpart(estimator, reader)
    if isinstance(estimator, BaseSearchCV) and hasattr(estimator, "cv_results_"):
        if not hasattr(estimator, "best_estimator_"):
            raise ValueError("A search with refit=False holds no fitted model to export.")
        return _converted(estimator.best_estimator_, reader, done)
    result = object.__new__(type(estimator))
    done[id(estimator)] = result  # a part may refer back to its holder
    only_passes_on = isinstance(estimator, Pipeline)
    vars(result).update(_converted(vars(estimator), reader if only_passes_on else estimator, done))
    return result


def _counterpart(model: Any, reader: Any) -> Any:
    name = type(model).__name__
    if not isinstance(model, LogisticRegression | FirthLogisticRegression):
        raise ValueError(f"scikit-learn has no model like {name}. Export it with fastlogreg.onnx.to_onnx.")
    if not hasattr(model, "coef_"):  # the template that a meta-estimator clones
        return _unfitted(model)
    if model._needs_offset:
        raise ValueError(f"This {name} was fitted with an offset, which scikit-learn's models do not take.")
    coef, intercept = (np.array(values, np.float64) for values in read_fitted_model(model))
    scheme, classes = model._current_scheme(len(coef)), np.array(model.classes_)
    if scheme == MIRRORED:
        if reader is not None:
            raise _unreadable(reader, "two-class multi_class='multinomial' model", "scores")
        coef, intercept = 2 * coef, 2 * intercept
    if expansion := fitted_expansion(model):
        if isinstance(reader, SelectorMixin):
            raise _unreadable(reader, "model of categorical or filled columns", "coef_")
        encoder, columns = column_encoder(expansion)
        coef = np.pad(coef, [(0, 0), (0, 1)])[:, columns]
    if scheme != ONE_VS_REST:
        result = _filled(_unfitted(model), coef, intercept, classes)
    elif isinstance(reader, SelectorMixin):
        raise _unreadable(reader, "one-vs-rest model", "coef_")
    else:
        result = _one_vs_rest(model, coef, intercept, classes)
    if expansion:
        return Pipeline([("columns", encoder), ("model", result)])
    if hasattr(model, "feature_names_in_"):
        for estimator in (result, *getattr(result, "estimators_", ())):
            estimator.feature_names_in_ = np.array(model.feature_names_in_, object)
    return result


def _unreadable(reader: Any, kind: str, attribute: str) -> ValueError:
    return ValueError(
        f"scikit-learn cannot express a {kind} with the same {attribute}, "
        f"which the {type(reader).__name__} that holds it may use."
    )


def _one_vs_rest(model: Any, coef: np.ndarray, intercept: np.ndarray, classes: np.ndarray) -> Any:
    """Its parts have no class weights, whose keys would be the user's labels rather than 0 and 1."""
    parts = [_unfitted(model, row).set_params(class_weight=None) for row in range(len(coef))]
    result = OneVsRestClassifier(clone(parts[0]))
    result.estimators_ = [
        _filled(part, coef[[row]], intercept[[row]], np.arange(2)) for row, part in enumerate(parts)
    ]
    result.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(classes)
    result.classes_, result.n_features_in_ = classes, coef.shape[1]
    return result


def _filled(estimator: Any, coef: np.ndarray, intercept: np.ndarray, classes: np.ndarray) -> Any:
    estimator.coef_, estimator.intercept_, estimator.classes_ = coef, intercept, classes
    estimator.n_features_in_ = coef.shape[1]
    return estimator


def _unfitted(model: Any, row: int = 0) -> Any:
    """scikit-learn's estimator with the parameters that it shares, as the installed release spells them."""
    if isinstance(model, FirthLogisticRegression):
        model = model._unpenalised()
    result = ScikitLogisticRegression(**{name: deepcopy(getattr(model, name)) for name in _SHARED_PARAMETERS})
    if not isinstance(model, LogisticRegressionCV):
        alpha, l1_ratio = read_strength(model)
    elif hasattr(model, "alpha_"):
        alpha, l1_ratio = (float(np.ravel(chosen)[row]) for chosen in (model.alpha_, model.l1_ratio_))
    else:
        return result
    if hasattr(result, "alpha"):
        return result.set_params(alpha=alpha, l1_ratio=l1_ratio)
    result.set_params(C=float(reciprocal(np.array(alpha))))
    if l1_ratio:
        result.set_params(l1_ratio=l1_ratio, solver="saga")
    return result.set_params(penalty="elasticnet") if l1_ratio and result.penalty == "l2" else result
