"""OrdinalLogisticRegression."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastlogreg.estimators.single_score import SingleScoreModel, lazy_on_dask
from fastlogreg.inputs import backend, validation
from fastlogreg.inputs.categories import Categories, matches, read_ordered_labels, weigh_rows
from fastlogreg.inputs.containers import is_dask
from fastlogreg.objective import OrdinalLoss

_OUT_OF_REACH = 1e30  # the threshold of a first or last category that weighs nothing


class OrdinalLogisticRegression(ClassifierMixin, SingleScoreModel):
    """The proportional odds model of an ordered outcome, fitted to its optimum.

    With k counting along `categories_` (McCullagh 1980, "Regression models for ordinal data")::

        P(y <= k) = sigmoid(thresholds_[k] - X @ coef_)

    A positive coefficient moves the outcome upwards. The penalty is that of `LogisticRegression`, and
    leaves the thresholds free.

    Parameters
    ----------
    categories : array-like, default=None
        The labels from lowest to highest. By default the order is that of y, which must then hold numbers
        or be an ordered pandas categorical or a polars Enum. Labels that y lacks are left out of the model.
    penalty, alpha, C, l1_ratio, tol, class_weight, random_state, solver, max_iter, verbose, warm_start
        As in `LogisticRegression`, without "liblinear". "sag" and "saga" give way to another solver.
    n_jobs, penalty_factor, lower_bounds, upper_bounds, categorical_features, missing
        As in `LogisticRegression`.
    standardize, groups
        As in `LogisticRegression`.

    Attributes
    ----------
    categories_ : ndarray of shape (n_classes,)
        The labels from lowest to highest.
    classes_ : ndarray of shape (n_classes,)
        The labels in the order of the columns of `predict_proba`: sorted if they are all numbers or all
        text, and otherwise as in `categories_`.
    coef_ : ndarray of shape (n_coefs,)
        The coefficients.
    thresholds_ : ndarray of shape (n_classes - 1,)
        The rising thresholds between neighbours in `categories_`.
    n_iter_ : int
        Iterations used.
    gap_, solver_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.
    coef_names_, coef_columns_, levels_ and the other attributes of tables
        As in `LogisticRegression`.

    Examples
    --------
    >>> from fastlogreg import OrdinalLogisticRegression
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["low", "low", "medium", "medium", "high", "high"]
    >>> model = OrdinalLogisticRegression(categories=["low", "medium", "high"]).fit(X, y)
    >>> model.predict([[0], [3.5], [7]]).tolist()
    ['low', 'medium', 'high']
    """

    fit_intercept = True
    categories_: np.ndarray
    thresholds_: np.ndarray

    def __init__(
        self,
        *,
        categories: ArrayLike | None = None,
        penalty: str | None = "deprecated",
        alpha: float = 1.0,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        tol: float = 1e-4,
        class_weight: dict | str | None = None,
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
        self.categories = categories
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.class_weight = class_weight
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

    def _read_loss(self, y: Any, X: Any, weights: np.ndarray | None) -> tuple[OrdinalLoss, Categories]:
        """The loss knows only the categories that have weight."""
        classes, labels, ranks = read_ordered_labels(y, X, self)
        if self.class_weight is not None:
            weights = weigh_rows(self.class_weight, (classes, labels), weights)
        order = np.argsort(ranks)
        totals = np.bincount(labels, weights, len(classes))[order]
        if totals.min() < 0:
            raise ValueError("The fit diverges: negative weights give a class a negative total weight.")
        weighed = totals > 0
        if weighed.sum() < 2:
            raise ValueError("An ordinal model needs at least 2 classes, but only one class has any weight.")
        codes = np.maximum(np.cumsum(weighed) - 1, 0)[ranks].take(labels)
        return OrdinalLoss(codes, int(weighed.sum()), weights), Categories(classes, classes[order], weighed)

    def _intercepts(self, outcome: Categories) -> np.ndarray:
        if not np.array_equal(outcome.ordered, self.categories_):
            raise ValueError(
                f"y has the categories {outcome.ordered.tolist()}, "
                f"but the model was fitted on {self.categories_.tolist()}."
            )
        thresholds = np.asarray(self.thresholds_, np.float64)[outcome.cuts]
        if not (np.diff(thresholds, prepend=-_OUT_OF_REACH, append=_OUT_OF_REACH) > 0).all():
            thresholds = np.arange(len(thresholds), dtype=np.float64)  # a category has gained weight
        return -thresholds

    def _store_intercepts(self, intercepts: np.ndarray, outcome: Categories) -> None:
        edges = np.array([-_OUT_OF_REACH, *-intercepts, _OUT_OF_REACH], intercepts.dtype)
        self.thresholds_ = edges[np.cumsum(outcome.weighed)[:-1]]
        self.classes_, self.categories_ = outcome.classes, outcome.ordered

    def _class_limits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of `classes_`, the thresholds a < b around it, and log(1 - exp(a - b))."""
        edges = np.concatenate([[-np.inf], self.thresholds_, [np.inf]])
        ranks = np.array(list(map(self.categories_.tolist().index, self.classes_.tolist())))
        lower, upper = edges[ranks], edges[ranks + 1]
        return lower, upper, np.log(np.maximum(-np.expm1(lower - upper), np.finfo(float).tiny))

    def _log_probabilities(self, X: Any, offset: ArrayLike | None) -> tuple[np.ndarray, np.dtype]:
        """Between thresholds a < b, P = sigmoid(b - z) sigmoid(z - a) (1 - exp(a - b)): nothing cancels."""
        scores, dtype = self._scores(X, offset)
        lower, upper, log_widths = self._class_limits()
        logs = log_expit(upper - scores[:, None])
        logs += log_expit(scores[:, None] - lower)
        logs += log_widths
        return logs, dtype

    @lazy_on_dask
    def predict_log_proba(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return the log of `predict_proba`, finite however confident the model is."""
        logs, dtype = self._log_probabilities(X, offset)
        return logs.clip(np.finfo(dtype).min, out=logs).astype(dtype, copy=False)

    @lazy_on_dask
    def predict_proba(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return the probability of each class, with columns in the order of ``classes_``."""
        logs, dtype = self._log_probabilities(X, offset)
        return np.exp(logs, out=logs).astype(dtype, copy=False)

    @lazy_on_dask
    def predict(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Return each row's most probable class."""
        best = self._log_probabilities(X, offset)[0].argmax(axis=1)
        return self.classes_.take(best)

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> float:
        """Return the weighted share of rows whose class is predicted exactly."""
        check_is_fitted(self, "classes_")
        # accuracy_score refuses labels such as 2.5, intervals, and numbers mixed with text.
        unusual = self.classes_.dtype.kind in "fO" and not all(
            isinstance(name, str) for name in self.classes_
        )
        if is_dask(X):
            return backend.dask().accuracy(
                self.predict, X, y, sample_weight, offset, matches=matches if unusual else None
            )
        X, y, sample_weight, offset = validation.in_memory(X, y, sample_weight, offset)
        predicted = self.predict(X, offset)
        if unusual:
            y, predicted = np.ones(len(predicted), bool), matches(y, predicted)
        weights = validation.read_optional_weights(sample_weight, len(predicted))
        return accuracy_score(y, predicted, sample_weight=weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags
