"""FirthLogisticRegression."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval

from fastlogreg.estimators.columns import TableMixin
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.prediction import PredictionMixin
from fastlogreg.estimators.problem import Problem
from fastlogreg.estimators.stamp import VersionStampMixin
from fastlogreg.inputs.caller import warn
from fastlogreg.inputs.parameters import CONSTRAINTS
from fastlogreg.likelihood.jeffreys import Estimate, Jeffreys

_TINY, _POLISH = 10_000, 1e-9  # entries of X and the tol they get: scikit-learn compares such fits at 1e-7
_SHARED = ("fit_intercept", "n_jobs", "categorical_features", "missing")  # with LogisticRegression


class FirthLogisticRegression(PredictionMixin, TableMixin, ClassifierMixin, VersionStampMixin, BaseEstimator):
    """Logistic regression for two classes, with Firth's reduction of bias.

    With H the Fisher information, it minimises::

        sum_i s_i * log_loss_i - log(det(H)) / 2

    The estimates are finite even if the classes are separable, and do not depend on the columns' units
    (Heinze and Schemper 2002, "A solution to the problem of separation in logistic regression"). `summary`
    gives them profile limits and penalised likelihood-ratio tests.

    Parameters
    ----------
    tol : float, default=1e-6
        The fit ends where a further Fisher scoring step would move no coefficient by more than `tol` of its
        standard error. Otherwise it gives a ConvergenceWarning. The objective is not convex, so this is a
        promise of a stationary point, reached by descent, and no proof of the lowest one.
    max_iter : int, default=200
        Most iterations.
    fit_intercept, n_jobs, categorical_features, missing
        As in `LogisticRegression` with ``alpha=0``, so a categorical column drops its first level.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_coefs)
        The coefficients of ``classes_[1]``, in float64.
    intercept_ : ndarray of shape (1,)
        The intercept.
    n_iter_ : ndarray of shape (1,)
        Iterations used.
    gap_ : float
        Infinite, since there is no proof.
    classes_, n_features_in_, feature_names_in_, coef_names_, levels_ and the other attributes of tables
        As in `LogisticRegression`.

    Examples
    --------
    >>> from fastlogreg import FirthLogisticRegression
    >>> model = FirthLogisticRegression().fit([[0], [0], [1], [1]], [0, 0, 1, 1])
    >>> model.predict_proba([[1]]).round(3)
    array([[0.167, 0.833]])
    """

    _parameter_constraints: ClassVar[dict] = {name: CONSTRAINTS[name] for name in _SHARED} | {
        "tol": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
    }
    _auto_request_sample_weight = True  # under metadata routing, as scikit-learn's own estimators do
    coef_: np.ndarray
    intercept_: np.ndarray

    def __init__(
        self,
        *,
        tol: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        n_jobs: int | None = None,
        categorical_features: ArrayLike | str | None = "from_dtype",
        missing: str = "error",
    ) -> None:
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.n_jobs = n_jobs
        self.categorical_features = categorical_features
        self.missing = missing

    def _unpenalised(self) -> LogisticRegression:
        """The estimator of the likelihood that is penalised here. It reads the data."""
        return LogisticRegression(alpha=0, **{name: getattr(self, name) for name in _SHARED})

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data, as `LogisticRegression` takes them. Dask input is loaded into memory.
        y : array-like of shape (n_samples,)
            Labels of two classes.
        sample_weight : float or array-like of shape (n_samples,), default=None
            How many times each row counts. The penalty does not grow with them, so their scale matters.
        offset : array-like of shape (n_samples,), default=None
            A known term of each score. Prediction then needs one too.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._validate_params()
        problem = Problem(self._unpenalised(), X, y, sample_weight, offset, penalised=False)
        if len(problem.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. Firth's model has two classes, "
                f"but y has {len(problem.classes)}."
            )
        objective, weights = problem.objective(0), problem.sample_weight
        if weights is not None and weights.min() < 0:
            raise ValueError("Firth's penalty is not defined for negative values in sample_weight.")
        try:
            objective.loss_and_gradient(np.zeros((1, objective.n_features)), np.zeros(1))  # finds any NaN
            if weights is not None and not weights.all():
                objective = objective.take_rows(np.flatnonzero(weights))
            estimate = self._descend(Jeffreys(objective))
        except FloatingPointError:
            raise problem.non_finite_error() from None
        problem.store(self, [objective.unflatten(estimate.parameters)])
        self.n_iter_, self.gap_ = np.array([estimate.n_iter], np.int32), np.inf
        if estimate.distance > self.tol:
            warn(
                f"Firth's fit failed to converge: after {estimate.n_iter} iterations it is about "
                f"{estimate.distance:.1e} standard errors from a stationary point, and tol={self.tol:g}. "
                "Increase max_iter or tol, centre columns that are far from zero, and replace nearly equal "
                "ones by their differences.",
                ConvergenceWarning,
            )
        return self

    def _descend(self, penalised: Jeffreys) -> Estimate:
        tol = min(self.tol, _POLISH) if penalised.objective.design.n_entries < _TINY else self.tol
        estimate = penalised.fit(penalised.start(), tol, self.max_iter)
        if estimate.distance <= self.tol:
            estimate = penalised.lowest(estimate, tol, self.max_iter)
        if not len(penalised.flat):
            return estimate
        again = penalised.fit(penalised.shortest(estimate.parameters), tol, self.max_iter - estimate.n_iter)
        return again._replace(n_iter=estimate.n_iter + again.n_iter)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return self._tag_inputs(tags)
