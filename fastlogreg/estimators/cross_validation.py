"""LogisticRegressionCV."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config, linear_model
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import _raise_for_params, process_routing
from sklearn.utils.validation import _num_samples, check_is_fitted

from fastlogreg.estimators.columns import TABLE_PARAMETERS
from fastlogreg.estimators.cv.folds import Fold, FoldPaths
from fastlogreg.estimators.cv.patience import search_with_patience
from fastlogreg.estimators.cv.scorers import informed, scorer_for
from fastlogreg.estimators.cv.scoring import FoldScores
from fastlogreg.estimators.cv.selection import choose
from fastlogreg.estimators.diagnostics import Outcome, warn_unless_converged
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.problem import Problem
from fastlogreg.estimators.progress import Progress, progress_bar
from fastlogreg.inputs import backend
from fastlogreg.inputs.containers import is_dask
from fastlogreg.inputs.parameters import (
    CV_CONSTRAINTS,
    read_grid,
    read_ratios,
    read_scoring,
    reports_by_class,
    reports_ratio_axis,
)
from fastlogreg.inputs.validation import in_memory, read_fold, read_optional_weights
from fastlogreg.path import Model


class _PlainAttribute:
    """Masks an inherited read-only property, so that the name is an ordinary instance attribute again."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")


class LogisticRegressionCV(LogisticRegression, linear_model.LogisticRegressionCV):
    """`LogisticRegression` with its penalty chosen by cross-validation: a drop-in for scikit-learn's class.

    Each fold follows a warm-started path over the strengths, and copies at most a quarter of X to do so.

    Parameters
    ----------
    alphas : int or array-like, default=10
        The strengths to try, or how many to space logarithmically from 1e4 down to 1e-4.
    Cs : int or array-like, default=10
        Another name for ``1 / alphas``, or for the count. Whichever of the two is not 10 decides.
    l1_ratios : array-like, default=(0.0,)
        The L1 ratios to try.
    cv : int, splitter or iterable of (train, test), default=None
        The folds. By default there are five, stratified and unshuffled.
    scoring : str, callable or None, default="warn"
        What to select by. Left unset it is the log loss, while `score` gives the accuracy. None means
        accuracy for both. Labels mean what they do in y. A scorer given by name, or any of scikit-learn's
        metrics without a `pos_label`, takes ``classes_[1]`` as positive. The names "neg_log_loss",
        "accuracy", "neg_brier_score", "roc_auc", "roc_auc_ovr" and "roc_auc_ovr_weighted" are the quickest.
    selection : {"best", "1se"}, default="best"
        "1se" takes the strongest penalty that scores within one standard error of the best, at the best
        L1 ratio.
    patience : int, default=None
        End a path, which runs from the strongest penalty down, once the mean held-out score has worsened
        this many times running. Each L1 ratio has its own path, as does each one-vs-rest class that is scored
        apart. Where each fold takes its own best (``refit=False``), the path also waits for any fold that
        still improves. Strengths not reached have NaN in `scores_` and `coefs_paths_`, and 0 in `n_iter_`.
        None fits every strength.
    refit : bool, default=True
        Whether to fit all the data at the chosen penalty. Otherwise the folds' chosen models are averaged.
    n_jobs : int, default=None
        Most threads to use, over all folds. None and -1 mean all the cores that the process may use.
    use_legacy_attributes : bool, default="deprecated"
        Whether the attributes take the shapes that scikit-learn used before 1.10. Left unset, they follow
        the installed scikit-learn. A one-vs-rest model of three or more classes always has the older shapes.
    penalty : {"l1", "l2", "elasticnet"}, default="deprecated"
        Unset by default. "l1" and "l2" override `l1_ratios`.
    fit_intercept, dual, solver, tol, max_iter, class_weight, verbose, intercept_scaling, multi_class
        As in `LogisticRegression`.
    random_state, penalty_factor, lower_bounds, upper_bounds, categorical_features, missing
        As in `LogisticRegression`.
    standardize, groups
        As in `LogisticRegression`.

    Attributes
    ----------
    alpha_, C_, l1_ratio_ : float
        The chosen penalty. In the older shapes, arrays with an entry per row of `coef_`.
    alphas_, Cs_ : ndarray of shape (n_alphas,)
        The strengths tried, under both names.
    l1_ratios_ : ndarray of shape (n_l1_ratios,)
        The L1 ratios tried.
    scores_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
        The held-out scores. In the older shapes, a dict by class of (n_folds, n_alphas, n_l1_ratios).
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas, len(coef_), n_coefs + fit_intercept)
        The folds' models, intercept last. In the older shapes, a dict like `scores_`.
    n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_alphas)
        Their iterations. In the older shapes, (1 or n_classes, n_folds, n_alphas, n_l1_ratios).
    gap_ : float
        As in `LogisticRegression`, for the refit. The average that ``refit=False`` gives has no proof.
    classes_, coef_, intercept_, solver_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.
    coef_names_, coef_columns_, levels_ and the other attributes of tables
        As in `LogisticRegression`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlogreg import LogisticRegressionCV
    >>> X, y = load_iris(return_X_y=True)
    >>> LogisticRegressionCV().fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    _parameter_constraints = CV_CONSTRAINTS
    _added_parameters = (("patience", None), *TABLE_PARAMETERS)
    C_: Any = _PlainAttribute()
    Cs_: Any = _PlainAttribute()
    alpha_: Any
    l1_ratio_: Any
    scores_: Any
    coefs_paths_: Any

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = 10,
        Cs: int | ArrayLike = 10,
        l1_ratios: ArrayLike | None = (0.0,),
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: dict | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1,
        multi_class: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        use_legacy_attributes: bool | str = "deprecated",
        selection: str = "best",
        patience: int | None = None,
        penalty_factor: ArrayLike | dict | None = None,
        lower_bounds: ArrayLike | dict | None = None,
        upper_bounds: ArrayLike | dict | None = None,
        categorical_features: ArrayLike | str | None = "from_dtype",
        missing: str = "error",
        standardize: bool = False,
        groups: ArrayLike | dict | str | None = None,
    ) -> None:
        self.alphas = alphas
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.multi_class = multi_class
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes
        self.selection = selection
        self.patience = patience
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
        """Choose the penalty and fit the model.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `LogisticRegression.fit`. Weights and offsets also apply to the fold scores.
        **params : dict
            Metadata for the splitter and the scorer, such as `groups`, if metadata routing is enabled.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        _raise_for_params(params, self, "fit")
        self._validate_params()
        (alphas, Cs), l1_ratios = read_grid(self), read_ratios(self)
        if is_dask(X) and (dask := backend.dask()).runs_in_chunks(self, params):
            problem = dask.ChunkedProblem(self, X, y, sample_weight, offset, bool(alphas.any()))
            for_splitter, for_scorer = self._route_fit(sample_weight, params)
            paths, score_type = (
                dask.ChunkedPaths(problem, X, for_splitter, alphas, l1_ratios),
                dask.ChunkedScores,
            )
        else:
            problem, score_type = Problem(self, X, y, sample_weight, offset, bool(alphas.any())), FoldScores
            for_splitter, for_scorer = self._route_fit(problem.sample_weight, params)
            paths = FoldPaths(problem, self._split(problem, for_splitter), alphas, l1_ratios)
        fold_scores = score_type(paths, read_scoring(self, "neg_log_loss"), for_scorer)
        n_fits = paths.n_iter.size + problem.n_parts * bool(self.refit)
        with progress_bar(self.verbose, type(self).__name__, "fit", n_fits) as progress:
            try:
                scores = self._search(paths, fold_scores, progress)
            except FloatingPointError:
                raise problem.non_finite_error() from None
            finals = [
                self._finish(paths, part, scores[part], Cs, progress) for part in range(problem.n_parts)
            ]
        models, penalties = zip(*finals, strict=True)
        problem.store(self, models)
        self.alphas_, self.Cs_, self.l1_ratios_, self.solver_ = (
            alphas,
            Cs,
            l1_ratios,
            paths.outcomes[-1].solver,
        )
        self.gap_ = max(final.gap for final in paths.outcomes[-problem.n_parts :]) if self.refit else np.inf
        self._store_search(paths, scores, np.array(penalties))
        warn_unless_converged(paths.outcomes, problem.options, problem.features.coef_names)
        return self

    def _route_fit(self, sample_weight: Any, params: dict[str, Any]) -> tuple[dict, dict]:
        if not get_config()["enable_metadata_routing"]:
            return {}, {}
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        routed = process_routing(self, "fit", **weights, **params)
        return routed.splitter.split, routed.scorer.score

    def _split(self, problem: Problem, metadata: dict[str, Any]) -> list[Fold]:
        labels = problem.labels
        splits = check_cv(self.cv, labels, classifier=True).split(problem.X, labels, **metadata)
        folds = [(read_fold(train, len(labels)), read_fold(test, len(labels))) for train, test in splits]
        if not folds:
            raise ValueError("cv gave no splits. A generator of splits can be used only once.")
        return folds

    def _search(self, paths: FoldPaths, scores: FoldScores, progress: Progress) -> np.ndarray:
        """Fit the folds, and return their scores as (parts, folds, ratios, strengths)."""
        paths.check_finite()
        if self.patience is None:
            paths.fit(progress)
            scores.add_all()
        else:
            per_fold = not self.refit and self.selection == "best"
            search_with_patience(paths, scores, self.patience, per_fold, progress)
        paths.coefs = paths.coefs.astype(paths.dtype, copy=False)
        return scores.values

    def _finish(
        self, paths: FoldPaths, part: int, scores: np.ndarray, Cs: np.ndarray, progress: Progress
    ) -> tuple[Model, tuple[float, float, float]]:
        """One part's final model, and its alpha, C and L1 ratio."""
        folds, ratios, strengths = choose(scores, paths.alphas, self.selection, per_fold=not self.refit)
        alpha, C, l1_ratio = (
            _mean(paths.alphas[strengths]),
            _mean(Cs[strengths]),
            _mean(paths.l1_ratios[ratios]),
        )
        model = paths.model(paths.coefs[part, folds, ratios, strengths].mean(axis=0))
        if self.refit:
            solution = paths.problem.solve(part, alpha, l1_ratio, model, progress.monitor)
            progress.show(solution, steps=1)
            paths.outcomes.append(Outcome.of(solution))
            model = solution.coef, solution.intercept
        return model, (alpha, C, l1_ratio)

    def _store_search(self, paths: FoldPaths, scores: np.ndarray, penalties: np.ndarray) -> None:
        problem, coefs = paths.problem, paths.coefs
        if problem.scale != 1:
            coefs /= problem.scale
        if problem.n_parts == 1 and not reports_by_class(self):
            self.alpha_, self.C_, self.l1_ratio_ = penalties[0].tolist()
            self.scores_, self.coefs_paths_, self.n_iter_ = scores[0], coefs[0], paths.n_iter[0]
            return

        def older_shape(array: np.ndarray) -> np.ndarray:  # from (any, folds, ratios, strengths, ...)
            return array.swapaxes(2, 3) if reports_ratio_axis(self) else array[:, :, 0]

        classes, rows = problem.classes[-problem.n_outputs :], coefs.shape[-2]
        by_class = np.moveaxis(coefs[0], -2, 0) if problem.n_parts == 1 else coefs[..., 0, :]
        self.alpha_, self.C_, self.l1_ratio_ = penalties.T.repeat(rows, axis=1)
        self.scores_ = dict(zip(classes, older_shape(scores.repeat(rows, axis=0)), strict=True))
        self.coefs_paths_ = dict(zip(classes, older_shape(by_class), strict=True))
        self.n_iter_ = older_shape(paths.n_iter)

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        **score_params: Any,
    ) -> float:
        """Return the score under `scoring`, or the accuracy if that was left unset.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `LogisticRegression.score`.
        **score_params : dict
            Metadata for the scorer, if metadata routing is enabled.

        Returns
        -------
        score : float
            Higher is better.
        """
        _raise_for_params(score_params, self, "score")
        if sample_weight is not None:
            score_params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            score_params = process_routing(self, "score", **score_params).scorer.score
        if read_scoring(self, "accuracy") == "accuracy":
            return super().score(X, y, score_params.get("sample_weight"), offset)
        check_is_fitted(self, "classes_")
        if is_dask(X) and backend.dask().reads_only_predictions(self.scoring):
            model, X, y, weights = backend.dask().on_margins(
                self, X, y, score_params.get("sample_weight"), offset
            )
        else:
            X, y, weights, offset = in_memory(X, y, score_params.get("sample_weight"), offset)
            model = self._with_offset(offset)
        if weights is not None:
            score_params = {**score_params, "sample_weight": read_optional_weights(weights, _num_samples(X))}
        scorer = informed(self._get_scorer(), np.asarray(self.classes_), score_params, in_fold=False)
        return scorer(model, X, y, **score_params)

    def _get_scorer(self) -> Any:
        return scorer_for(read_scoring(self, "accuracy"))


def _mean(values: np.ndarray) -> float:
    """The mean, and exactly the common value if there is one."""
    return float(values[0] if (values == values[0]).all() else values.mean())
