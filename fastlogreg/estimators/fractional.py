"""FractionalLogisticRegression."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length

from fastlogreg.estimators.single_score import SingleScoreModel, lazy_on_dask
from fastlogreg.inputs import backend, parameters, validation
from fastlogreg.inputs.containers import is_dask
from fastlogreg.objective import BinaryLoss


class FractionalLogisticRegression(RegressorMixin, SingleScoreModel):
    """Regression of a share, or any target between two bounds, fitted to its optimum.

    It minimises the objective of `LogisticRegression` with y rescaled to [0, 1] (Papke and Wooldridge 1996,
    "Econometric methods for fractional response variables"), so that::

        E[y] = low + (high - low) * sigmoid(X @ coef_ + intercept_)

    For binomial counts, pass ``y = successes / trials`` and ``sample_weight=trials``.

    Parameters
    ----------
    target_bounds : (low, high), default=(0.0, 1.0)
        The least and greatest values that y can take. It may reach both.
    penalty, alpha, C, l1_ratio, tol, fit_intercept, random_state, solver, max_iter, verbose, warm_start
        As in `LogisticRegression`, without "liblinear".
    n_jobs, penalty_factor, lower_bounds, upper_bounds, categorical_features, missing
        As in `LogisticRegression`. These bounds limit the coefficients.
    standardize, groups
        As in `LogisticRegression`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_coefs,)
        The coefficients.
    intercept_ : float
        The intercept.
    target_bounds_ : tuple of two floats
        The bounds that the fit used.
    n_iter_ : int
        Iterations used.
    gap_, solver_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.
    coef_names_, coef_columns_, levels_ and the other attributes of tables
        As in `LogisticRegression`.

    Examples
    --------
    >>> from fastlogreg import FractionalLogisticRegression
    >>> model = FractionalLogisticRegression(target_bounds=(0, 100), alpha=0).fit([[0], [1]], [20, 50])
    >>> model.predict([[2]]).round()
    array([80.])
    """

    intercept_: float

    def __init__(
        self,
        *,
        target_bounds: tuple[float, float] = (0.0, 1.0),
        penalty: str | None = "deprecated",
        alpha: float = 1.0,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        random_state: int | np.random.RandomState | None = None,
        solver: str = "auto",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        penalty_factor: ArrayLike | dict | None = None,
        lower_bounds: ArrayLike | dict | None = None,
        upper_bounds: ArrayLike | dict | None = None,
        categorical_features: ArrayLike | str | None = "from_dtype",
        missing: str = "error",
        standardize: bool = False,
        groups: ArrayLike | dict | str | None = None,
    ) -> None:
        self.target_bounds = target_bounds
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.penalty_factor = penalty_factor
        self.lower_bounds = lower_bounds
        self.upper_bounds = upper_bounds
        self.categorical_features = categorical_features
        self.missing = missing
        self.standardize = standardize
        self.groups = groups

    def _read_loss(
        self, y: Any, X: Any, weights: np.ndarray | None
    ) -> tuple[BinaryLoss, tuple[float, float]]:
        bounds = parameters.read_list(self.target_bounds, "target_bounds", -1e300, 1e300, "finite numbers")
        if len(bounds) != 2 or bounds[0] >= bounds[1]:
            raise ValueError(
                f"target_bounds must be (low, high) with low < high; got {self.target_bounds!r}."
            )
        low, high = bounds.tolist()
        y = validation.read_numeric_targets(y, self)
        check_consistent_length(X, y)
        if y.min() < y.dtype.type(low) or y.max() > y.dtype.type(high):
            raise ValueError(
                f"y runs from {y.min()} to {y.max()}, outside target_bounds=({low:g}, {high:g}). "
                "Set target_bounds to the range that y can take, or divide counts by their trials."
            )
        shares = (y.astype(np.float64) - low) / (high - low)
        return BinaryLoss(shares.clip(0, 1, out=shares), weights), (low, high)

    def _intercepts(self, outcome: tuple[float, float]) -> np.ndarray:
        return np.array(self.intercept_, np.float64, ndmin=1)

    def _store_intercepts(self, intercepts: np.ndarray, outcome: tuple[float, float]) -> None:
        self.intercept_, self.target_bounds_ = float(intercepts[0]), outcome

    @lazy_on_dask
    def predict(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return the expected value of y for each row, which lies within the bounds."""
        scores, dtype = self._scores(X, offset)
        low, high = self.target_bounds_
        return (
            (low + (high - low) * expit(scores + self.intercept_)).clip(low, high).astype(dtype, copy=False)
        )

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> float:
        """Return the R squared of the predictions."""
        if is_dask(X):
            return backend.dask().r_squared(self.predict, X, y, sample_weight, offset)
        X, y, sample_weight, offset = validation.in_memory(X, y, sample_weight, offset)
        predicted = self.predict(X, offset)
        return r2_score(
            y, predicted, sample_weight=validation.read_optional_weights(sample_weight, len(predicted))
        )
