"""LogisticRegression."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model._logistic import LogisticRegression as ScikitLogisticRegression
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import _raise_for_params

from fastlogreg.estimators.callbacks import Hooks, fit_hooks, has_callbacks
from fastlogreg.estimators.columns import TABLE_PARAMETERS, TableMixin
from fastlogreg.estimators.diagnostics import warn_unless_converged
from fastlogreg.estimators.prediction import PredictionMixin
from fastlogreg.estimators.problem import Problem
from fastlogreg.estimators.progress import Progress, progress_bar
from fastlogreg.estimators.stamp import VersionStampMixin
from fastlogreg.inputs import backend
from fastlogreg.inputs.containers import is_dask
from fastlogreg.inputs.parameters import CONSTRAINTS, read_strength, starts_warm
from fastlogreg.path import Model, Monitor
from fastlogreg.solvers import Solution


class LogisticRegression(PredictionMixin, TableMixin, VersionStampMixin, ScikitLogisticRegression):
    """Logistic regression, fitted to its optimum: a drop-in for scikit-learn's class.

    With s the sample weight times the class weight, r the L1 ratio and f the penalty factor, it minimises::

        sum_i s_i * log_loss_i + alpha * sum_j f_j * (r * |w_j| + (1 - r) / 2 * w_j**2)

    Two classes share one row of coefficients. Three or more get a row each and a softmax. Columns need
    no scaling for the sake of the solver.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet", None}, default="deprecated"
        Unset by default. If given, it overrides `l1_ratio` ("l1" is 1, "l2" is 0), or with None, `alpha`.
    alpha : float, default=1.0
        Strength of the penalty; 0 removes it.
    C : float, default=1.0
        Another name for ``1 / alpha``. Whichever of the two is not 1 decides.
    l1_ratio : float, default=0.0
        0 is ridge, 1 is lasso, and anything between is an elastic net.
    dual : bool, default=False
        Has no effect.
    tol : float, default=1e-4
        The fit ends with the objective within a relative ``tol**2`` of its minimum, whatever the units
        of the columns, and `gap_` proves it. Otherwise it gives a ConvergenceWarning.
    fit_intercept : bool, default=True
        Whether to fit an intercept. It is not penalised, except under ``solver="liblinear"``.
    intercept_scaling : float, default=1
        Under ``solver="liblinear"``, ``intercept / intercept_scaling`` is penalised like a coefficient.
    class_weight : dict or "balanced", default=None
        A weight per class, 1 for any that a dict leaves out. "balanced" gives all classes the same total.
    random_state : int, RandomState instance or None, default=None
        Seeds "sag" and "saga". The other solvers are deterministic.
    solver : str, default="auto"
        "auto", "lbfgs", "newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram", "sag", "saga" or
        "liblinear". Every name takes every penalty and reaches the same optimum, except that "liblinear"
        names a different model: one-vs-rest, with a penalised intercept.
    max_iter : int, default=100
        Most iterations of the solver.
    multi_class : {"auto", "ovr", "multinomial"}, default="auto"
        "ovr" fits each class against the rest. "multinomial" uses a softmax even for two classes.
    verbose : int, default=0
        If positive, show a progress bar with the distance from the optimum.
    warm_start : bool, default=False
        Start from the current `coef_` and `intercept_`. Ignored under ``solver="liblinear"``.
    n_jobs : int, default=None
        Most threads to use, even beyond the cores. None and -1 mean all the cores that the process may use.
    penalty_factor : array-like of shape (n_features,) or dict, default=None
        Multiplies each input column's penalty; 0 leaves the column unpenalised. A dict gives it by the
        column's name or position, and is 1 for the others.
    lower_bounds, upper_bounds : float, array-like of shape (n_features,) or dict, default=None
        Limits on each input column's coefficients, the same for every class. The intercept has none.
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        The columns that get a coefficient for each level, as names, positions or a mask. "from_dtype" takes
        the categorical columns of a frame, and text unless all of it reads as numbers. A missing value is a
        level. An unpenalised column drops its first level and refuses unseen ones; elsewhere they count as 0.
    missing : {"error", "indicator"}, default="error"
        "indicator" fills each numeric column's gaps with its mean, and adds a 0/1 column that marks them.
    standardize : bool, default=False
        Penalise each numeric column as if it had unit weighted variance. `coef_` keeps the original units.
    groups : array-like of shape (n_features,), dict or "columns", default=None
        A label for each input column, or for some by name. The L1 term becomes the sum over groups of
        sqrt(size) times the group's norm, so a group enters or leaves the model whole. Under "columns" each
        input column is a group. The size counts a group's coefficients in all classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_coefs) or (n_classes, n_coefs)
        The coefficients; with two classes, those of ``classes_[1]``. Each input column expands in place.
    coef_names_ : ndarray of shape (n_coefs,)
        Their names, such as "age", "age[missing]" and "job[admin]". Unnamed columns are "x0", "x1" and so on.
    coef_columns_ : ndarray of shape (n_coefs,)
        The position of the input column that each comes from.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    gap_ : float
        A proven upper bound on ``(F - F*) / F*``, where F is the objective at the stored coefficients and F*
        its minimum. It is the worst class's under one-vs-rest, and infinite where there is no proof.
    n_iter_ : ndarray of shape (1,), or (n_classes,) for one-vs-rest
        Iterations used.
    solver_ : str
        The solver that finished the fit.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they were all strings. The attributes below know a column by its name, or else by its
        position.
    levels_ : dict of ndarray
        The levels of each categorical column, in the order of their coefficients. None stands for missing.
    reference_levels_ : dict
        For each column that drops a level, that level. It is the first in `levels_`.
    unpenalised_columns_ : tuple
        The categorical columns without a penalty, in which an unseen level is an error.
    fill_values_ : dict of float
        Under ``missing="indicator"``, the mean of every numeric column.
    flagged_columns_ : tuple
        Those that had gaps, and so have a second coefficient.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlogreg import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> LogisticRegression().fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    gap_: float
    n_iter_: np.ndarray
    _parameter_constraints = CONSTRAINTS
    _added_parameters = TABLE_PARAMETERS
    _doc_link_module = "fastlogreg"

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        alpha: float = 1.0,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        solver: str = "auto",
        max_iter: int = 100,
        multi_class: str = "auto",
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
        self.penalty = penalty
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.multi_class = multi_class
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

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training data, which may be a table with categorical columns. Arrays of floats, bool, int8, uint8
            or int16 and CSR or CSC matrices are read where they lie, as are the chunks of Dask input.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Weight of each row. A weight of 2 is the same as listing the row twice.
        offset : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
            A known term of each score, in the shape of `decision_function`. Prediction then needs one too.
        **params : dict
            Metadata for callbacks, if metadata routing is enabled.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if params:
            _raise_for_params(params, self, "fit")
            if not has_callbacks(self):
                raise TypeError(f"{type(self).__name__}.fit got unexpected argument(s) {set(params)}.")
        alpha, l1_ratio = read_strength(self)
        problem = _problem_type(X)(self, X, y, sample_weight, offset, alpha > 0)
        starts = problem.current_models() if starts_warm(self) else None
        if not (self.verbose or has_callbacks(self)):
            return self._fit(problem, alpha, l1_ratio, starts)
        with (
            fit_hooks(problem, starts, X, y, params) as hooks,
            progress_bar(self.verbose, type(self).__name__, "it") as progress,
        ):
            monitors = [partial(_observe, hooks, progress, part) for part in range(problem.n_parts)]
            return self._fit(problem, alpha, l1_ratio, starts, monitors)

    def _fit(
        self,
        problem: Problem,
        alpha: float,
        l1_ratio: float,
        starts: list[Model] | None,
        monitors: Sequence[Monitor] | None = None,
    ) -> Self:
        solutions, models, iterations = [], [], []
        for part in range(problem.n_parts):
            start, monitor = starts[part] if starts else None, monitors[part] if monitors else None
            solution = problem.solve(part, alpha, l1_ratio, start, monitor)
            solutions.append(solution)
            models.append((solution.coef, solution.intercept))
            iterations.append(solution.n_iter)
        problem.store(self, models)
        self.n_iter_, self.solver_ = np.array(iterations, np.int32), solution.solver
        self.gap_ = solution.gap if problem.n_parts == 1 else max(part.gap for part in solutions)
        warn_unless_converged(solutions, problem.options, problem.features.coef_names)
        return self

    def set_callbacks(self, *callbacks: Any) -> Self:
        """Set scikit-learn callbacks, which fire under every solver. Needs scikit-learn 1.9 or later.

        Parameters
        ----------
        *callbacks : callback instances
            The callbacks to fire around each fit and each of its iterations.

        Returns
        -------
        self : object
            The estimator.
        """
        return super(ScikitLogisticRegression, self).set_callbacks(*callbacks)

    def __sklearn_tags__(self) -> Tags:
        # Skip the parent class, which claims the array API and denies liblinear more than two classes.
        return self._tag_inputs(super(ScikitLogisticRegression, self).__sklearn_tags__())

    def _doc_link_url_param_generator(self) -> dict[str, str]:
        return {"estimator_module": "sklearn.linear_model", "estimator_name": type(self).__name__}


def _problem_type(X: Any) -> type[Problem]:
    return backend.dask().ChunkedProblem if is_dask(X) else Problem


def _observe(hooks: Hooks | None, progress: Progress, part: int, solution: Solution) -> bool:
    progress.show(solution, steps=1)
    return hooks is not None and hooks.iteration(part, solution)
