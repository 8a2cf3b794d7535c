"""Constructor parameters: their ranges, and the translation of every scikit-learn release's spelling.

Nothing outside this module knows that `C`, `penalty`, `multi_class` or "liblinear" exist.
"""

from math import inf, isclose
from numbers import Integral, Real
from typing import Any

import numpy as np
import sklearn
from sklearn.metrics import get_scorer_names
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Hidden, Interval, InvalidParameterError, StrOptions

from fastlogreg.inputs.caller import warn
from fastlogreg.path import Options

# The ways in which rows of coefficients make a model.
BINARY = "binary"  # one row, sigmoid(score)
MIRRORED = "mirrored"  # one row w standing for a softmax over (-w, w), which is sigmoid(2 * score)
SOFTMAX = "softmax"  # a row per class
ONE_VS_REST = "one-vs-rest"  # a binary model per class

ALGORITHMS = {"auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky", "sag", "saga"}

_PLACEHOLDERS = {"deprecated", "warn"}
_SOLVERS = ALGORITHMS | {"liblinear"}
_PENALTIES = {"l1", "l2", "elasticnet"}
_MULTI_CLASS = {"auto", "ovr", "multinomial"}
_NUMBER = (float, int)
_MOST_ITERATIONS = 2**31 - 1
_LEGACY_SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10)

_UNSET = Hidden(StrOptions(_PLACEHOLDERS))
_COUNT = Interval(Integral, 1, None, closed="left")
_SHARED_CONSTRAINTS: dict[str, list] = {
    "dual": ["boolean", _UNSET],
    "tol": [Interval(Real, 0, None, closed="left")],
    "fit_intercept": ["boolean"],
    "intercept_scaling": [Interval(Real, 0, None, closed="neither"), _UNSET],
    "class_weight": [dict, StrOptions({"balanced"}), None],
    "random_state": ["random_state"],
    "solver": [StrOptions(_SOLVERS)],
    "max_iter": [Interval(Integral, 0, None, closed="left")],
    "multi_class": [StrOptions(_MULTI_CLASS), _UNSET],
    "verbose": ["verbose"],
    "n_jobs": [None, _COUNT, Interval(Integral, None, -1, closed="right")],
    "penalty_factor": ["array-like", dict, None],
    "lower_bounds": [Real, "array-like", dict, None],
    "upper_bounds": [Real, "array-like", dict, None],
    "categorical_features": ["array-like", StrOptions({"from_dtype"}), None],
    "missing": [StrOptions({"error", "indicator"})],
    "standardize": ["boolean"],
    "groups": ["array-like", dict, StrOptions({"columns"}), None],
}
CONSTRAINTS = _SHARED_CONSTRAINTS | {
    "penalty": [StrOptions(_PENALTIES), None, _UNSET],
    "alpha": [Interval(Real, 0, None, closed="left")],
    "C": [Interval(Real, 0, None, closed="right"), _UNSET],
    "l1_ratio": [Interval(Real, 0, 1, closed="both"), None, _UNSET],
    "warm_start": ["boolean"],
}
CV_CONSTRAINTS = _SHARED_CONSTRAINTS | {
    "penalty": [StrOptions(_PENALTIES), _UNSET],
    "alphas": [_COUNT, "array-like"],
    "Cs": [_COUNT, "array-like", _UNSET],
    "l1_ratios": ["array-like", None, _UNSET],
    "cv": ["cv_object"],
    "scoring": [StrOptions(set(get_scorer_names())), callable, None, _UNSET],
    "patience": [_COUNT, None],
    "refit": ["boolean"],
    "selection": [StrOptions({"best", "1se"})],
    "use_legacy_attributes": ["boolean", _UNSET],
}
SINGLE_SCORE_CONSTRAINTS = CONSTRAINTS | {
    "solver": [StrOptions(ALGORITHMS)],
    "categories": ["array-like", None],
    "target_bounds": ["array-like"],
}


def _plainly_valid(model: Any) -> bool:
    """Whether `CONSTRAINTS` surely hold. Checking them properly takes longer than a small fit."""
    penalty, class_weight, seed = model.penalty, model.class_weight, model.random_state
    return (
        isinstance(model.alpha, _NUMBER) and 0 <= model.alpha < inf
        and isinstance(model.C, _NUMBER) and model.C > 0
        and isinstance(model.l1_ratio, _NUMBER) and 0 <= model.l1_ratio <= 1
        and isinstance(model.tol, _NUMBER) and 0 <= model.tol < inf
        and isinstance(model.intercept_scaling, _NUMBER) and 0 < model.intercept_scaling < inf
        and type(model.max_iter) is int and model.max_iter >= 0
        and type(model.verbose) is int and model.verbose >= 0
        and type(model.fit_intercept) is type(model.dual) is type(model.warm_start) is bool
        and type(model.standardize) is bool
        and type(model.solver) is str and model.solver in _SOLVERS
        and type(model.multi_class) is str and model.multi_class in _MULTI_CLASS
        and (penalty is None or (type(penalty) is str and (penalty == "deprecated" or penalty in _PENALTIES)))
        and (class_weight is None or type(class_weight) is dict
             or (type(class_weight) is str and class_weight == "balanced"))
        and (seed is None or (type(seed) is int and 0 <= seed < 2**32))
        and (model.n_jobs is None or (type(model.n_jobs) is int and model.n_jobs != 0))
        and model.penalty_factor is model.lower_bounds is model.upper_bounds is model.groups is None
        and type(model.categorical_features) is type(model.missing) is str
        and model.categorical_features == "from_dtype" and model.missing == "error"
    )  # fmt: skip


def _is_unset(value: Any) -> bool:
    return isinstance(value, str) and value in _PLACEHOLDERS


def read_strength(model: Any) -> tuple[float, float]:
    """Check the parameters of an estimator with one penalty, and return its alpha and L1 ratio."""
    alpha, C, ratio, penalty = model.alpha, model.C, model.l1_ratio, model.penalty
    if model._parameter_constraints is not CONSTRAINTS or not _plainly_valid(model):
        model._validate_params()
        C, ratio = 1 if _is_unset(C) else C, None if _is_unset(ratio) else ratio
    if C != 1:
        alpha = _alpha_from_C(alpha, C)
    if penalty not in _PLACEHOLDERS:
        ratio = _ratios_under_penalty(penalty, None if ratio is None else [ratio], "l1_ratio")[0]
        if penalty is None:
            if alpha not in (0, 1):
                warn("Setting penalty=None will ignore the C and alpha parameters.")
            alpha = 0
    if model.groups is not None and alpha and not ratio:
        warn("groups has no effect on a ridge. Set l1_ratio=1 for the group lasso.")
    return float(alpha), float(ratio) if ratio and alpha else 0.0


def _alpha_from_C(alpha: float, C: float) -> float:
    inverse = 1 / float(C)
    if inverse == inf:
        raise InvalidParameterError(f"C={C!r} is too small: its reciprocal, alpha, overflows.")
    if alpha != 1 and not isclose(alpha, inverse, rel_tol=1e-12):
        raise ValueError(f"alpha={alpha!r} and C={C!r} disagree: alpha is 1/C. Set only one of them.")
    return inverse


def _ratios_under_penalty(penalty: str | None, ratios: list[float] | None, name: str) -> list[float]:
    """An explicit `penalty` wins over the L1 ratios."""
    if penalty == "elasticnet":
        if ratios is None:
            raise ValueError(f"{name} must be specified when penalty is elasticnet.")
        return ratios
    implied = 1.0 if penalty == "l1" else 0.0
    if any(ratio not in (0, implied) for ratio in ratios or ()):
        warn(f"{name} parameter is only used when penalty is 'elasticnet'. Got (penalty={penalty})")
    return [implied]


def read_options(model: Any, single_precision: bool) -> Options:
    """The solver's options, given whether X is float32."""
    solver, tol, max_iter = model.solver, float(model.tol), model.max_iter
    if max_iter > _MOST_ITERATIONS:
        max_iter = _MOST_ITERATIONS
    if solver == "liblinear":
        scaling = 1.0 if _is_unset(model.intercept_scaling) else float(model.intercept_scaling)
        return Options("auto", tol, max_iter, 0, scaling if model.fit_intercept else None)
    seed = int(check_random_state(model.random_state).randint(2**31 - 1)) if solver in ("sag", "saga") else 0
    return Options(solver, tol, max_iter, seed, None, single_precision)


def read_scheme(model: Any, n_classes: int) -> str:
    """BINARY, MIRRORED, SOFTMAX or ONE_VS_REST."""
    if model.multi_class == "multinomial":
        if model.solver == "liblinear":
            raise ValueError(
                "Solver liblinear does not support a multinomial backend: its model is one-vs-rest."
            )
        return MIRRORED if n_classes == 2 else SOFTMAX
    if n_classes == 2:
        return BINARY
    return ONE_VS_REST if model.multi_class == "ovr" or model.solver == "liblinear" else SOFTMAX


def weights_positive_side_only(model: Any) -> bool:
    """Whether a one-vs-rest fit applies a class weight to its own class alone."""
    return model.solver == "liblinear"


def starts_warm(model: Any) -> bool:
    return model.warm_start and model.solver != "liblinear" and getattr(model, "coef_", None) is not None


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Alphas from Cs or Cs from alphas; zero pairs with infinity."""
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.abs(values)


def read_list(values: Any, name: str, least: float, most: float, meaning: str) -> np.ndarray:
    """A copy of a non-empty list of numbers in [least, most]."""
    array = np.array(values)
    if (
        array.dtype.kind in "iuf"
        and array.ndim == 1
        and array.size
        and least <= array.min() <= array.max() <= most
    ):
        return array.astype(np.float64)
    raise InvalidParameterError(f"{name} must be a non-empty array-like of {meaning}; got {name}={values!r}")


def read_alphas(alphas: Any) -> np.ndarray:
    return read_list(alphas, "alphas", 0, np.finfo(float).max, "finite numbers that are not negative")


def _grid_from_alphas(alphas: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(alphas, Integral):
        return np.logspace(4, -4, int(alphas)), np.logspace(-4, 4, int(alphas))
    listed = read_alphas(alphas)
    return listed, reciprocal(listed)


def _grid_from_Cs(Cs: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(Cs, Integral):
        return _grid_from_alphas(Cs)
    listed = read_list(Cs, "Cs", np.finfo(float).tiny, inf, "positive numbers")
    return reciprocal(listed), listed


def _is_default_count(value: Any) -> bool:
    return _is_unset(value) or (isinstance(value, Integral) and value == 10)


def read_grid(search: Any) -> tuple[np.ndarray, np.ndarray]:
    """The alphas and the Cs of a LogisticRegressionCV whose parameters have been checked."""
    alphas, Cs = _grid_from_alphas(search.alphas)
    if _is_default_count(search.Cs):
        return alphas, Cs
    implied_alphas, Cs = _grid_from_Cs(search.Cs)
    if _is_default_count(search.alphas):
        return implied_alphas, Cs
    if alphas.shape != Cs.shape or not np.allclose(alphas, implied_alphas, rtol=1e-12, atol=0):
        raise ValueError(
            f"alphas={search.alphas!r} and Cs={search.Cs!r} disagree: alpha is 1/C. Set only one of them."
        )
    return alphas, Cs


def _has_no_ratios(search: Any) -> bool:
    return search.l1_ratios is None or _is_unset(search.l1_ratios)


def read_ratios(search: Any) -> np.ndarray:
    """The L1 ratios of a LogisticRegressionCV."""
    ratios = None
    if not _has_no_ratios(search):
        ratios = read_list(search.l1_ratios, "l1_ratios", 0, 1, "numbers between 0 and 1").tolist()
    if not _is_unset(search.penalty):
        ratios = _ratios_under_penalty(search.penalty, ratios, "l1_ratios")
    if search.groups is not None and not any(ratios or ()):
        warn("groups has no effect on a ridge. Set l1_ratios=[1] for the group lasso.")
    return np.array(ratios or [0.0])


def read_scoring(search: Any, default: str) -> Any:
    """A scorer or its name. Left unset it is `default`, whereas None has always meant accuracy."""
    if _is_unset(search.scoring):
        return default
    return "accuracy" if search.scoring is None else search.scoring


def reports_by_class(search: Any) -> bool:
    """Whether the fitted attributes take the shapes that scikit-learn used before 1.10."""
    return _LEGACY_SKLEARN if _is_unset(search.use_legacy_attributes) else bool(search.use_legacy_attributes)


def reports_ratio_axis(search: Any) -> bool:
    """Whether those shapes have an axis for the L1 ratio."""
    # repr tells the default from the (0,) that scikit-learn 1.8 asks people to write, which has the axis.
    return not (_has_no_ratios(search) or (_LEGACY_SKLEARN and repr(search.l1_ratios) == "(0.0,)"))
