"""Fits of one objective: at one penalty strength, or along a warm-started sequence of them."""

from collections.abc import Callable, Iterator

import numpy as np

from fastlogreg.forecast import Model, forecast
from fastlogreg.objective import Objective, Penalty
from fastlogreg.options import Options
from fastlogreg.solvers import Reduction, Solution, merged, pruned, solve

Monitor = Callable[[Solution], bool]


def with_fewer_columns(
    objective: Objective, options: Options, alpha: float, l1_ratio: float
) -> Reduction | None:
    """An equivalent problem on a copy of a sparse X with far fewer columns, or None."""
    options = options.resolved(objective)
    per_feature = options.lasso_factor(), options.lower, options.upper
    is_ridge = alpha and not l1_ratio and all(values is None for values in per_feature)
    # Spreading a merged coefficient would round a float32 result again, after its proof.
    smaller = merged(objective) if is_ridge and not options.single_precision else None
    threshold = alpha * l1_ratio if options.groups is None else 0  # a group brings in all of its columns
    return smaller or pruned(objective, threshold, *per_feature)


def fit_point(
    objective: Objective,
    options: Options,
    alpha: float,
    l1_ratio: float,
    start: Model | None = None,
    monitor: Monitor | None = None,
) -> Solution:
    """Minimise the objective plus the penalty of one strength."""
    options = options.resolved(objective)
    smaller = with_fewer_columns(objective, options, alpha, l1_ratio)
    if smaller is None or not options.max_iter:
        return _solve(objective, options, alpha, l1_ratio, start, monitor)
    return _solve(
        smaller.objective,
        options.of_features(smaller.features),
        alpha,
        l1_ratio,
        start and smaller.down(start),
        monitor and (lambda solution: monitor(solution.widen(smaller))),
    ).widen(smaller)


def _solve(
    objective: Objective,
    options: Options,
    alpha: float,
    l1_ratio: float,
    start: Model | None,
    monitor: Monitor | None,
) -> Solution:
    penalty = options.penalty(objective, alpha, l1_ratio)
    settings = options.solver, options.tol, options.max_iter, start, options.seed, monitor
    try:
        return solve(objective, penalty, *settings, options.single_precision)
    except FloatingPointError:
        weights = objective.loss.weights
        if objective.remote or weights is None or weights.all():
            raise
        no_model = np.zeros((objective.n_outputs, objective.n_features)), -np.arange(objective.n_intercepts)
        objective.loss_and_gradient(*no_model)  # raises if X holds NaN or infinity
    # X is finite, so perhaps rows without weight made the sums overflow. This copies the others.
    return solve(objective.take_rows(np.flatnonzero(weights)), penalty, *settings, options.single_precision)


def fit_path(
    objective: Objective,
    options: Options,
    alphas: np.ndarray,
    l1_ratio: float,
    start: Model | None = None,
    monitor: Monitor | None = None,
) -> Iterator[tuple[int, Solution]]:
    """Yield each strength's position and solution, strongest first, each started from the one before."""
    recent: list[tuple[float, Model]] = []
    for position in np.argsort(-alphas, kind="stable").tolist():
        alpha = float(alphas[position])
        guess = forecast(recent, alpha, l1_ratio) or start
        solution = fit_point(objective, options, alpha, l1_ratio, guess, monitor)
        start = solution.coef, solution.intercept
        recent = [*recent[-2:], (alpha, start)]
        yield position, solution


def empty_model(objective: Objective, options: Options) -> tuple[Model, float]:
    """The model that an L1 penalty leaves when it is strong enough, and the least such strength.

    With the penalised coefficients held at zero and the rest fitted, let g be the loss gradient. Zero is
    optimal for coefficient j while alpha * factor_j >= |g_j|, where a bound at zero cancels the pull
    in its direction (Friedman, Hastie and Tibshirani 2010, "Regularization paths for generalized linear
    models via coordinate descent", section 2.5). For a group, the norm of g_j / factor_j counts.
    """
    ones, options = np.ones(objective.n_features), options.resolved(objective)
    factor = options.lasso_factor()
    factor = ones if factor is None else factor
    lower = -np.inf * ones if options.lower is None else options.lower
    upper = np.inf * ones if options.upper is None else options.upper
    penalised, nearest_zero = factor > 0, np.clip(0.0, lower, upper)
    lowest, highest = (np.where(penalised, nearest_zero, bound) for bound in (lower, upper))
    solution = solve(objective, Penalty(objective, 1.0, 1.0, factor, lowest, highest), tol=0.0)

    gradient = objective.loss_and_gradient(solution.coef, solution.intercept)[1]
    pull = np.maximum(-gradient * (upper > 0), gradient * (lower < 0)).max(axis=0)
    strengths = pull[penalised] / factor[penalised]
    if options.groups is not None:
        squares = ((gradient[:, penalised] / factor[penalised]) ** 2).sum(axis=0)
        strengths = np.sqrt(np.bincount(options.groups[penalised], squares))
    alpha = strengths.max(initial=0.0)
    # The margin keeps rounding error from letting the first feature in.
    return (solution.coef, solution.intercept), float(alpha) * (1 + 1e-9)
