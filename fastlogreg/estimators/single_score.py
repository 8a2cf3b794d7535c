"""What the ordinal and fractional models share: one score per row, X @ coef_ + offset."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastlogreg.estimators.columns import TABLE_PARAMETERS, TableMixin
from fastlogreg.estimators.diagnostics import warn_unless_converged
from fastlogreg.estimators.prediction import OffsetMixin
from fastlogreg.estimators.problem import read_feature_options
from fastlogreg.estimators.progress import progress_bar
from fastlogreg.estimators.stamp import VersionStampMixin
from fastlogreg.inputs import backend, parameters, validation
from fastlogreg.inputs.containers import FLOAT32, FLOAT64, is_dask
from fastlogreg.inputs.expansion import Expansion, carried_over, fitted_coef_names, store_columns
from fastlogreg.inputs.features import Features, read_training_features
from fastlogreg.matrix import as_design
from fastlogreg.objective import Objective, predict
from fastlogreg.path import Model, Options, fit_point


class Training(NamedTuple):
    """Validated training data, as the solvers take it."""

    objective: Objective
    options: Options
    outcome: Any  # what the estimator learnt about y


def lazy_on_dask[Method: Callable](method: Method) -> Method:
    """Make a prediction method return a lazy result for a Dask X."""

    @wraps(method)
    def dispatch(self: Any, X: Any, offset: ArrayLike | None = None) -> Any:
        if is_dask(X):
            return backend.dask().predict_lazily(getattr(self, method.__name__), X, offset)
        return method(self, X, offset)

    return cast(Method, dispatch)


class SingleScoreModel(OffsetMixin, TableMixin, VersionStampMixin, BaseEstimator):
    """A subclass supplies the loss, and converts between its attributes and the solvers' intercepts."""

    _parameter_constraints = parameters.SINGLE_SCORE_CONSTRAINTS
    _added_parameters = TABLE_PARAMETERS
    _auto_request_sample_weight = True  # under metadata routing, as scikit-learn's own estimators do
    coef_: np.ndarray
    fit_intercept: bool
    n_jobs: int | None
    verbose: int

    def _read_loss(self, y: Any, X: Any, weights: np.ndarray | None) -> tuple[Any, Any]:
        """The loss, and the `outcome` that the next two methods get."""
        raise NotImplementedError

    def _intercepts(self, outcome: Any) -> np.ndarray:
        raise NotImplementedError

    def _store_intercepts(self, intercepts: np.ndarray, outcome: Any) -> None:
        raise NotImplementedError

    def _read_training(self, features: Features, y: Any, sample_weight: Any, offset: Any) -> Training:
        X = features.matrix
        design = as_design(X, self.n_jobs)
        weights = None if sample_weight is None else validation.read_weights(sample_weight, X)
        offset = None if offset is None else validation.read_offset(offset, X.shape[0], 1)
        loss, outcome = self._read_loss(y, X, weights)
        options = parameters.read_options(self, X.dtype == FLOAT32)
        read_feature_options(self, options, features)
        return Training(Objective(design, loss, offset, bool(self.fit_intercept)), options, outcome)

    def _current_model(self, training: Training, expansion: Expansion | None = None) -> Model:
        coef, intercepts = np.array(self.coef_, np.float64, ndmin=2), self._intercepts(training.outcome)
        coef = carried_over(self, expansion, coef)
        if coef.shape != (1, training.objective.n_features):
            raise ValueError(
                f"warm_start needs the previous fit's {coef.size} features, "
                f"but X has {training.objective.n_features}."
            )
        if not (np.isfinite(coef).all() and np.isfinite(intercepts).all()):
            raise ValueError("The fitted model contains NaN or infinity.")
        return coef, intercepts

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data, as in `LogisticRegression.fit`.
        y : array-like of shape (n_samples,)
            The outcomes.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Weight of each row. A weight of 2 gives the same fit as listing the row twice.
        offset : array-like of shape (n_samples,), default=None
            A known term added to ``X @ coef_``. Prediction then needs one too.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        alpha, l1_ratio = parameters.read_strength(self)
        if is_dask(X) and backend.dask().runs_in_chunks(self):
            chunked = backend.dask().ChunkedTraining(self, X, y, sample_weight, offset, alpha > 0)
            training, features = chunked.training, chunked.features
        else:
            X, y, sample_weight, offset = validation.in_memory(X, y, sample_weight, offset)
            chunked, features = None, read_training_features(X, self, sample_weight, alpha > 0)
            training = self._read_training(features, y, sample_weight, offset)
        objective, options, outcome = training
        start = self._current_model(training, features.expansion) if parameters.starts_warm(self) else None
        with progress_bar(self.verbose, type(self).__name__, "it") as progress:
            monitor = (lambda solution: bool(progress.show(solution, steps=1))) if self.verbose else None
            try:
                start = start or (chunked and chunked.own_start(alpha, l1_ratio))
                solution = fit_point(objective, options, alpha, l1_ratio, start, monitor)
            except FloatingPointError:
                if chunked:
                    raise chunked.source.non_finite_error() from None
                raise validation.non_finite_error(features.matrix, features.coef_names) from None
        self._store_intercepts(solution.intercept, outcome)
        self.coef_, self.n_iter_, self.solver_ = solution.coef[0], solution.n_iter, solution.solver
        self.gap_, self._needs_offset = solution.gap, offset is not None
        store_columns(self, features.names, len(self.coef_), features.expansion)
        warn_unless_converged([solution], options, features.coef_names)
        return self

    def _scores(self, X: Any, offset: ArrayLike | None) -> tuple[np.ndarray, np.dtype]:
        """X @ coef_ + offset in float64, and the dtype that predictions should have."""
        check_is_fitted(self, "coef_")
        model = validation.read_model(self.coef_, 0.0)
        if offset is not None:
            X, _, _, offset = validation.in_memory(X, None, None, offset)
        X = validation.read_new_features(X, self, model[0].shape[1])
        if offset is not None or self._needs_offset:
            offset = self._offset_for(offset, X.shape[0], 1)
        try:
            scores = predict(as_design(X, self.n_jobs), *model, offset, "margin")
        except FloatingPointError:
            raise validation.non_finite_error(X, fitted_coef_names(self), model) from None
        return scores, model[0].dtype if X.dtype == FLOAT32 else FLOAT64

    def __sklearn_tags__(self) -> Tags:
        return self._tag_inputs(super().__sklearn_tags__())
