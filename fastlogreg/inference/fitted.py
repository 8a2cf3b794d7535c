"""Any fitted estimator and its training data, restated as one objective and a point on it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fastlogreg.estimators.cross_validation import LogisticRegressionCV
from fastlogreg.estimators.firth import FirthLogisticRegression
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.ordinal import OrdinalLogisticRegression
from fastlogreg.estimators.problem import Problem
from fastlogreg.estimators.single_score import SingleScoreModel, Training
from fastlogreg.inputs import parameters, validation
from fastlogreg.inputs.expansion import Expansion
from fastlogreg.inputs.features import Features, read_fitted_features
from fastlogreg.matrix import as_design
from fastlogreg.objective import Objective
from fastlogreg.path import Model, Options

BINARY, MULTINOMIAL, ORDINAL, FRACTIONAL = "binary", "multinomial", "ordinal", "fractional"
ONE_VS_REST = parameters.ONE_VS_REST


@dataclass
class Fitted:
    kind: str
    classes: list  # in the order of the loss's labels
    objective: Objective  # of the first class, for one-vs-rest
    options: Options
    model: Model
    strength: tuple[float, float]  # alpha and the L1 ratio
    X: Any
    names: list[str]
    sample_weight: np.ndarray | None
    averaged: bool = False  # over folds, so that it is nobody's optimum
    firth: bool = False
    expansion: Expansion | None = None  # of a table's columns into those of X
    kept: np.ndarray | None = None  # which of the given rows these are, if some had no weight
    chunks: Any = None  # for Dask input, where X is None and only `over_rows` functions may read the rows

    @property
    def weights(self) -> np.ndarray:
        """Sample weight times class weight."""
        assert self.chunks is None  # that loss has stand-in rows
        weights = self.objective.loss.weights
        return np.ones(self.X.shape[0]) if weights is None else weights

    @property
    def penalised(self) -> bool:
        factor, scaling = self.options.factor, self.options.intercept_scaling
        return self.strength[0] > 0 and (factor is None or bool(factor.any()) or scaling is not None)

    @property
    def bounded(self) -> bool:
        limits = self.options.lower, self.options.upper
        return any(limit is not None and np.isfinite(limit).any() for limit in limits)


def _last_step(model: Any, X: Any) -> tuple[Any, Any, Any]:
    """A pipeline's final estimator, the data that reach it, and their names if the steps give any."""
    names = None
    while isinstance(model, Pipeline):
        steps, model = [step for _, step in model.steps[:-1]], model.steps[-1][1]
        for step in steps:
            if hasattr(step, "transform"):  # unlike "passthrough"
                names, X = getattr(step, "feature_names_in_", names), step.transform(X)
                try:
                    names = step.get_feature_names_out(names)
                except AttributeError:
                    names = None
    return model, X, names


def read_rows(model: Any, X: Any) -> tuple[Any, Features, list[str]]:
    """The final estimator, X as it reads it, and the names of its coefficients."""
    model, X, names = _last_step(model, X)
    if not isinstance(model, LogisticRegression | SingleScoreModel | FirthLogisticRegression):
        raise TypeError(
            "summary takes a fastlogreg estimator, or a Pipeline that ends in one; "
            f"got {type(model).__module__}.{type(model).__name__}."
        )
    check_is_fitted(model, "coef_")
    features = read_fitted_features(X, model)
    return model, features, coefficient_names(features, names)


def coefficient_names(features: Features, otherwise: Any = None) -> list[str]:
    if (names := features.coef_names or otherwise) is None:
        return [f"x{column}" for column in range(features.matrix.shape[1])]
    return list(map(str, names))


def read_fitted(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> Fitted:
    model, features, names = read_rows(model, X)
    check_offset(model, offset)
    if firth := isinstance(model, FirthLogisticRegression):
        model = _as_unpenalised(model)
    weights = None if sample_weight is None else validation.read_weights(sample_weight, features.matrix)
    read = partial(Problem, model) if isinstance(model, LogisticRegression) else model._read_training
    fitted = restate(model, read(features, y, weights, offset), features, names)
    fitted.X, fitted.sample_weight, fitted.firth = features.matrix, weights, firth
    return fitted


def check_offset(model: Any, offset: Any) -> None:
    if model._needs_offset and offset is None:
        raise ValueError("The model was fitted with an offset, so summary needs the same offset=.")


def restate(model: Any, data: Problem | Training, features: Features, names: list[str]) -> Fitted:
    """The fit, as yet without its X and its sample weights."""
    parts = _read_classifier(model, data) if isinstance(data, Problem) else _read_single_score(model, data)
    fitted = Fitted(*parts, None, names, None, not getattr(model, "refit", True))  # type: ignore[call-arg]
    if fitted.objective.loss.lightest_weight() < 0:
        raise ValueError("summary cannot interpret negative weights.")
    fitted.options = replace(fitted.options, solver="auto", max_iter=200, single_precision=False)
    fitted.expansion = features.expansion
    return fitted


def _as_unpenalised(firth: FirthLogisticRegression) -> LogisticRegression:
    """An estimator of the plain likelihood that holds the Firth model's coefficients."""
    model = firth._unpenalised()
    model.__dict__.update(firth.__dict__)  # type: ignore[attr-defined]
    return model


def without_weightless_rows(fitted: Fitted) -> Fitted:
    """Such rows may hold anything, even values whose products overflow. Chunks drop their own."""
    if (
        fitted.chunks or (kept := fitted.weights > 0).all() or fitted.kind == ONE_VS_REST
    ):  # which reads no rows
        return fitted
    objective, X, weights = fitted.objective, fitted.X[np.flatnonzero(kept)], fitted.weights[kept]
    loss = objective.loss.with_rows(objective.loss.targets[kept], weights)
    offset, sample_weight = (
        None if values is None else values[kept] for values in (objective.offset, fitted.sample_weight)
    )
    objective = Objective(as_design(X, objective.design.n_jobs), loss, offset, objective.fit_intercept)
    return replace(fitted, objective=objective, X=X, sample_weight=sample_weight, kept=kept)


def _read_classifier(model: Any, problem: Problem) -> tuple:
    classes, fitted_classes = problem.classes.tolist(), np.asarray(model.classes_).tolist()
    if classes != fitted_classes:
        raise ValueError(f"y has the classes {classes}, but the model was fitted on {fitted_classes}.")
    if isinstance(model, LogisticRegressionCV):
        strength = float(np.max(model.alpha_)), float(np.max(model.l1_ratio_))
    else:
        strength = parameters.read_strength(model)
    kind = {parameters.SOFTMAX: MULTINOMIAL, ONE_VS_REST: ONE_VS_REST}.get(problem.scheme, BINARY)
    point = tuple(map(np.concatenate, zip(*problem.current_models(), strict=True)))
    objective = problem.objective(0)
    return kind, classes, objective, problem.options, point, problem.strength(*strength)


def _read_single_score(model: Any, training: Training) -> tuple:
    strength = parameters.read_strength(model)
    objective, options, outcome = training
    ordinal = isinstance(model, OrdinalLogisticRegression)
    kind, classes = (ORDINAL, outcome.ordered[outcome.weighed].tolist()) if ordinal else (FRACTIONAL, [])
    return kind, classes, objective, options, model._current_model(training), strength
