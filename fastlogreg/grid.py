"""The default strengths of a path: from the empty model to where a weaker penalty would change little."""

from dataclasses import replace

import numpy as np

from fastlogreg.objective import Objective
from fastlogreg.path import Model, Options, empty_model, fit_point

_LEAST_RATIO = 1e-3  # a ridge never empties the model, so its grid starts as that of this L1 ratio does
_STEP = 5.0  # from one trial strength to the next
_SATURATED = 1e-2  # the share of the empty model's loss below which the classes count as separated
_UNGAINED = 1e-3  # the share of the possible fall in the loss that the path may leave
_LASSO_SHIFT, _RIDGE_SHRINKAGE = 3e-3, 5e-2  # see _releasing_strength
# A column, or a blend of columns, that varies by less than this share of its size may be rounding error.
_FINEST_SPREAD, _FINEST_FLOAT32_SPREAD = 1e-6, 3e-5
_LOOSE_TOL, _FINE_TOL = 1e-2, 1e-3
_TRIAL_ITERATIONS, _UNPENALISED_ITERATIONS = 100, 10


def default_grid(
    objective: Objective, options: Options, l1_ratio: float, count: int, eps: float | None
) -> tuple[np.ndarray, Model]:
    """Logarithmically spaced strengths, and the empty model. `eps` is the last over the first, if given."""
    options = options.resolved(objective)
    empty, strongest = empty_model(objective, options)
    first = (strongest or 1.0) / max(l1_ratio, _LEAST_RATIO)
    if eps is None:
        # If nothing can enter the model, every strength gives the same fit.
        searchable = strongest > 0 and count > 1
        eps = _last_strength(objective, options, l1_ratio, empty, first) / first if searchable else 1e-3
    return first * np.geomspace(1, eps, count), empty


def _last_strength(
    objective: Objective, options: Options, l1_ratio: float, model: Model, alpha: float
) -> float:
    """Weaken the penalty in long steps, with loose fits, from the empty `model` at `alpha`.

    Stop if the loss has all but vanished, as it does on separable or wide data. Otherwise go on until the
    penalty has released every column, and then until the loss is close to that of an unpenalised fit. That
    a step gains nothing would not do: the loss rests between columns of different units, and before the
    penalty releases the difference of two similar columns.
    """
    loose = replace(
        options, solver="auto", tol=_LOOSE_TOL, max_iter=_TRIAL_ITERATIONS, single_precision=False
    )
    fine = replace(loose, tol=_FINE_TOL)
    empty_loss = _loss(objective, model)
    curvatures, factors, total = _column_curvatures(objective, options)
    released = min(_releasing_strength(curvatures, factors, total, l1_ratio), alpha / _STEP)
    finest = _FINEST_FLOAT32_SPREAD if options.single_precision else _FINEST_SPREAD
    weakest = _releasing_strength(curvatures * finest**2, factors, total, l1_ratio)
    weakest = max(min(weakest, released / _STEP), np.finfo(float).tiny)
    losses: dict[float, float] = {}  # of the trials at which every column is released
    least_loss = slack = 0.0
    while alpha / _STEP >= weakest:
        alpha /= _STEP
        solution = fit_point(objective, loose if alpha > released else fine, alpha, l1_ratio, model)
        if losses and solution.status in ("max_iter", "stalled"):
            break
        model = solution.coef, solution.intercept
        loss = _loss(objective, model)
        if loss <= _SATURATED * empty_loss:
            return alpha
        if alpha > released:
            continue
        if not losses:
            free = fit_point(objective, replace(fine, max_iter=_UNPENALISED_ITERATIONS), 0.0, 0.0, model)
            least_loss = _loss(objective, (free.coef, free.intercept))
            slack = max(_UNGAINED * (empty_loss - least_loss), _FINE_TOL**2 * loss)
        if loss <= least_loss + slack:
            return alpha
        losses[alpha] = loss
    # The rest of the gain is out of reach, so end where the last of it was made.
    return max((trial for trial in losses if losses[trial] <= min(losses.values()) + slack), default=alpha)


def _loss(objective: Objective, model: Model) -> float:
    return objective.loss_and_gradient(*model)[0]


def _column_curvatures(objective: Objective, options: Options) -> tuple[np.ndarray, np.ndarray, float]:
    """At the last evaluation, h and both f of each penalised column that varies, and T (see below)."""
    shift = objective.shift() if objective.fit_intercept else None
    firsts, seconds, totals = objective.moments(shift)
    firsts, seconds = (sums.reshape(objective.n_features, -1).sum(axis=1) for sums in (firsts, seconds))
    total = float(totals.sum())
    with np.errstate(all="ignore"):
        curvatures = seconds - firsts * (firsts / total) if objective.fit_intercept else seconds
    factor = np.ones(objective.n_features) if options.factor is None else options.factor
    factors = np.stack([factor if options.l1_factor is None else options.l1_factor, factor])
    counted = (factor > 0) & (curvatures > _FINEST_SPREAD**2 * np.abs(seconds))
    return curvatures[counted], factors[:, counted], abs(total)


def _releasing_strength(curvatures: np.ndarray, factors: np.ndarray, total: float, l1_ratio: float) -> float:
    """The strength below which the penalty hardly holds back any one column, whatever its units.

    Let c_i be row i's curvature, T their sum, h_j = sum_i c_i (x_ij - mean_j)^2, f_j the term's factor and
    r the L1 ratio. A coordinate's update (Friedman, Hastie and Tibshirani 2010, "Regularization paths for
    generalized linear models via coordinate descent") moves w_j towards zero by alpha r f_j / h_j, which is
    alpha r f_j / sqrt(h_j T) in log-odds per standard deviation, and shrinks it by a share of about
    alpha (1 - r) f_j / h_j. Here the first is within _LASSO_SHIFT and the second within _RIDGE_SHRINKAGE.
    """
    with np.errstate(all="ignore"):
        lasso = l1_ratio / (_LASSO_SHIFT * np.sqrt(curvatures) * np.sqrt(total))
        ridge = (1 - l1_ratio) / (_RIDGE_SHRINKAGE * curvatures)
        return float(1 / np.nanmax(factors[0] * lasso + factors[1] * ridge, initial=0.0))
