"""The public functions: a regularisation path, and the loss with its gradient."""

from collections.abc import Mapping
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints

from fastlogreg.estimators.diagnostics import Outcome, warn_unless_converged
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Problem
from fastlogreg.estimators.progress import progress_bar
from fastlogreg.grid import default_grid
from fastlogreg.inputs import backend, parameters, validation
from fastlogreg.inputs.containers import is_dask
from fastlogreg.inputs.expansion import Label
from fastlogreg.matrix import as_design
from fastlogreg.objective import BinaryLoss, Objective, SoftmaxLoss
from fastlogreg.path import Model, fit_path

_PATH_CONSTRAINTS = parameters.CONSTRAINTS | {
    "alphas": parameters.CV_CONSTRAINTS["alphas"],
    "eps": [Interval(Real, 0, 1, closed="right"), None],
    "l1_ratio": [Interval(Real, 0, 1, closed="both")],
    "solver": [StrOptions(parameters.ALGORITHMS)],
}


class _PathArrays(NamedTuple):
    alphas: np.ndarray  # (N,)
    coefs: np.ndarray  # (N, R, n_coefs)
    intercepts: np.ndarray  # (N, R)


class LogisticPath(_PathArrays):
    """What `logistic_path` returns: N strengths, and R rows of coefficients for each.

    It unpacks to those three arrays. `coef_names` names the last axis of `coefs`, unless X was plain numbers
    without names. `levels` is as an estimator's `levels_`.
    """

    coef_names: list[str] | None = None
    levels: Mapping[Label, np.ndarray] = MappingProxyType({})


def logistic_path(
    X: Any,
    y: ArrayLike,
    *,
    l1_ratio: float = 1.0,
    alphas: int | ArrayLike = 100,
    eps: float | None = None,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    class_weight: dict | str | None = None,
    fit_intercept: bool = True,
    penalty_factor: ArrayLike | dict | None = None,
    lower_bounds: ArrayLike | dict | None = None,
    upper_bounds: ArrayLike | dict | None = None,
    categorical_features: ArrayLike | str | None = "from_dtype",
    missing: str = "error",
    standardize: bool = False,
    groups: ArrayLike | dict | str | None = None,
    solver: str = "auto",
    tol: float = 1e-4,
    max_iter: int = 100,
    random_state: int | np.random.RandomState | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> LogisticPath:
    """Fit a sequence of penalty strengths, each starting from the one before.

    Every point is the model that `LogisticRegression` gives at that `alpha`.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Training data.
    y : array-like of shape (n_samples,)
        Class labels.
    l1_ratio : float, default=1.0
        1 is lasso, 0 is ridge, and anything between is an elastic net.
    alphas : int or array-like, default=100
        The strengths, or how many to space logarithmically, from the least at which every penalised
        coefficient is zero. Below ``l1_ratio=0.001`` the grid starts where that of 0.001 does.
    eps : float, default=None
        The last strength of that grid over the first. By default the grid ends where every column, whatever
        its units, has had its chance and the fit no longer improves, or where 99% of the loss is gone.
    sample_weight, offset : array-like, default=None
        As in `LogisticRegression.fit`.
    class_weight, fit_intercept, penalty_factor, lower_bounds, upper_bounds, categorical_features, missing
        As in `LogisticRegression`.
    standardize, groups
        As in `LogisticRegression`.
    solver, tol, max_iter, random_state, n_jobs, verbose
        As in `LogisticRegression`, without "liblinear". `tol` and `max_iter` apply to each point.

    Returns
    -------
    alphas : ndarray of shape (n_alphas,)
        The strengths; a list keeps its order.
    coefs : ndarray of shape (n_alphas, 1, n_coefs) or (n_alphas, n_classes, n_coefs)
        Each strength's ``coef_``. Classes are in sorted order. For a table, the result's attributes
        ``coef_names`` and ``levels`` describe the last axis.
    intercepts : ndarray of shape (n_alphas, 1) or (n_alphas, n_classes)
        Each strength's ``intercept_``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastlogreg import logistic_path
    >>> alphas, coefs, intercepts = logistic_path(*load_breast_cancer(return_X_y=True), alphas=20)
    >>> coefs.shape, bool(coefs[0].any())
    ((20, 1, 30), False)
    """
    settings: dict[str, Any] = dict(
        l1_ratio=l1_ratio, class_weight=class_weight, fit_intercept=fit_intercept,
        penalty_factor=penalty_factor, lower_bounds=lower_bounds, upper_bounds=upper_bounds, solver=solver,
        tol=tol, max_iter=max_iter, random_state=random_state, n_jobs=n_jobs, verbose=verbose,
        categorical_features=categorical_features, missing=missing, standardize=standardize, groups=groups,
    )  # fmt: skip
    validate_parameter_constraints(
        _PATH_CONSTRAINTS, settings | {"alphas": alphas, "eps": eps}, "logistic_path"
    )
    estimator = LogisticRegression(**settings)
    in_chunks = is_dask(X) and backend.dask().runs_in_chunks(estimator)
    penalised = isinstance(alphas, Integral) or bool(parameters.read_alphas(alphas).any())
    problem = (backend.dask().ChunkedProblem if in_chunks else Problem)(
        estimator, X, y, sample_weight, offset, penalised
    )
    try:
        objective = problem.objective(0)
        if not isinstance(alphas, Integral):
            return _trace(problem, objective, parameters.read_alphas(alphas), float(l1_ratio), None)
        grid, start = default_grid(objective, problem.options, float(l1_ratio), int(alphas), eps)
        return _trace(problem, objective, grid, float(l1_ratio), start)
    except FloatingPointError:
        raise problem.non_finite_error() from None


def _trace(
    problem: Problem, objective: Objective, alphas: np.ndarray, l1_ratio: float, start: Model | None
) -> LogisticPath:
    coefs = np.empty((len(alphas), problem.n_outputs, problem.X.shape[1]))
    intercepts = np.empty(coefs.shape[:2])
    outcomes, dtypes = [], set()
    with progress_bar(problem.estimator.verbose, "logistic_path", "fit", len(alphas)) as progress:
        for position, solution in fit_path(
            objective, problem.options, alphas, l1_ratio, start, progress.monitor
        ):
            coefs[position], intercepts[position] = solution.coef, solution.intercept
            outcomes.append(Outcome.of(solution))
            dtypes.add(solution.coef.dtype)
            progress.show(solution, steps=1)
    names, expansion = problem.features.coef_names, problem.features.expansion
    warn_unless_converged(outcomes, problem.options, names)
    dtype = np.result_type(*dtypes)
    path = LogisticPath(alphas, coefs.astype(dtype, copy=False), intercepts.astype(dtype, copy=False))
    path.coef_names, path.levels = (
        None if names is None else list(names),
        expansion.levels if expansion else {},
    )
    return path


def loss_and_gradient(
    X: Any, y: ArrayLike, coef: ArrayLike, intercept: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[float, np.ndarray, Any]:
    """Return the summed, unpenalised log loss and its gradient, from one pass over X.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Data. Float arrays and CSR or CSC matrices are read where they lie.
    y : array-like of shape (n_samples,)
        For one row of coefficients, 0 or 1, or a proportion between them. For K rows, the class as a whole
        number from 0 to K - 1. A batch need not hold every class.
    coef : array-like of shape (n_features,), (1, n_features) or (K, n_features)
        One row gives the sigmoid loss, and more give the softmax loss.
    intercept : float or array-like of shape (1,) or (K,)
        One per row of coefficients, or one for all.
    sample_weight : float or array-like of shape (n_samples,), default=None
        Weight of each row.

    Returns
    -------
    loss : float
        The weighted sum of the rows' losses.
    coef_gradient : ndarray
        Its gradient for `coef`, in the same shape, as float64.
    intercept_gradient : float or ndarray
        Its gradient for `intercept`, in the same shape.

    Examples
    --------
    >>> from fastlogreg import loss_and_gradient
    >>> loss, coef_gradient, intercept_gradient = loss_and_gradient([[1.0], [3.0]], [0, 1], [0.0], 0.0)
    >>> round(loss, 4), coef_gradient, intercept_gradient
    (1.3863, array([-1.]), 0.0)
    """
    X, y, sample_weight, _ = validation.in_memory(X, y, sample_weight, None)
    X, names = validation.read_features(X)
    model = validation.read_model(coef, intercept)
    n_outputs, n_features = model[0].shape
    if n_features != X.shape[1]:
        raise ValueError(f"X has {X.shape[1]} features, but coef has {n_features}.")
    targets = validation.read_encoded_targets(y, X, n_outputs)
    weights = None if sample_weight is None else validation.read_weights(sample_weight, X)
    loss = BinaryLoss(targets, weights) if n_outputs == 1 else SoftmaxLoss(targets, n_outputs, weights)
    try:
        value, coef_gradient, intercept_gradient = Objective(as_design(X), loss).loss_and_gradient(*model)
    except FloatingPointError:
        raise validation.non_finite_error(X, names, model) from None
    if np.size(intercept) == 1:
        intercept_gradient = intercept_gradient.sum(keepdims=True)
    shaped = intercept_gradient.reshape(np.shape(intercept))
    return value, coef_gradient.reshape(np.shape(coef)), shaped if shaped.ndim else float(shaped)
