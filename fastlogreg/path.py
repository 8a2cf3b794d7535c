"""Fits of one objective: at one penalty strength, or along a warm-started sequence of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastlogreg.forecast import Model, forecast
from fastlogreg.objective import Objective, Penalty
from fastlogreg.solvers import Reduction, Solution, merged, pruned, solve

Monitor = Callable[[Solution], bool]


@dataclass(slots=True)
class Options:
    """What stays the same from one strength to the next, named as in `Penalty` and `solve`."""

    solver: str
    tol: float
    max_iter: int
    seed: int = 0
    intercept_scaling: float | None = None
    single_precision: bool = False
    factor: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None


def with_fewer_columns(
    objective: Objective, options: Options, alpha: float, l1_ratio: float
) -> Reduction | None:
    """An equivalent problem on a copy of a sparse X with far fewer columns, or None."""
    per_feature = options.factor, options.lower, options.upper
    is_ridge = alpha and not l1_ratio and all(values is None for values in per_feature)
    # Spreading a merged coefficient would round a float32 result again, after its proof.
    smaller = merged(objective) if is_ridge and not options.single_precision else None
    return smaller or pruned(objective, alpha * l1_ratio, *per_feature)


def fit_point(
    objective: Objective,
    options: Options,
    alpha: float,
    l1_ratio: float,
    start: Model | None = None,
    monitor: Monitor | None = None,
) -> Solution:
    """Minimise the objective plus the penalty of one strength."""
    smaller = with_fewer_columns(objective, options, alpha, l1_ratio)
    if smaller is None or not options.max_iter:
        return _solve(objective, options, alpha, l1_ratio, start, monitor)
    factor, lower, upper = (
        None if values is None else values[smaller.features]
        for values in (options.factor, options.lower, options.upper)
    )
    return _solve(
        smaller.objective,
        replace(options, factor=factor, lower=lower, upper=upper),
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
    penalty = Penalty(
        objective, alpha, l1_ratio, options.factor, options.lower, options.upper, options.intercept_scaling
    )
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
    models via coordinate descent", section 2.5).
    """
    ones = np.ones(objective.n_features)
    factor = ones if options.factor is None else options.factor
    lower = -np.inf * ones if options.lower is None else options.lower
    upper = np.inf * ones if options.upper is None else options.upper
    penalised, nearest_zero = factor > 0, np.clip(0.0, lower, upper)
    lowest, highest = (np.where(penalised, nearest_zero, bound) for bound in (lower, upper))
    solution = solve(objective, Penalty(objective, 1.0, 1.0, factor, lowest, highest), tol=0.0)

    gradient = objective.loss_and_gradient(solution.coef, solution.intercept)[1]
    pull = np.maximum(-gradient * (upper > 0), gradient * (lower < 0)).max(axis=0)
    alpha = (pull[penalised] / factor[penalised]).max(initial=0.0)
    # The margin keeps rounding error from letting the first feature in.
    return (solution.coef, solution.intercept), float(alpha) * (1 + 1e-9)
