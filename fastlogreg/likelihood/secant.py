"""L-BFGS for a function whose Hessian is near the identity.

Such a function is minus a log-likelihood in units of standard errors, so the first step is Newton's and a few
more suffice. Nocedal and Wright 2006, "Numerical optimization", algorithm 7.4. The function need not be
convex, and may be infinite where it is not defined.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Function = Callable[[np.ndarray], tuple[float, np.ndarray]]  # gives the value and the gradient

_MEMORY = 30  # pairs of steps and changes in the gradient
_MOST_SHORTENINGS = 30


class Point(NamedTuple):
    position: np.ndarray
    value: float
    gradient: np.ndarray


class Minimum(NamedTuple):
    point: Point
    n_iter: int
    converged: bool


def point_at(function: Function, position: np.ndarray) -> Point:
    return Point(position, *function(position))


def minimise(
    function: Function, point: Point, tol: float, max_iter: int = 300, fixed: np.ndarray | None = None
) -> Minimum:
    """Descend until the gradient, and the step that it suggests, are shorter than `tol`.

    The position does not move along the orthonormal columns of `fixed`.
    """

    def free(vector: np.ndarray) -> np.ndarray:
        return vector if fixed is None else vector - fixed @ (fixed.T @ vector)

    pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    n_iter = 0
    while np.isfinite(point.value):
        gradient = free(point.gradient)
        step = free(_step(gradient, pairs))
        if max(gradient @ gradient, -gradient @ step) <= tol**2:
            return Minimum(point, n_iter, True)
        if n_iter == max_iter or (moved := _search(function, point, step)) is None:
            break
        shift, change = moved.position - point.position, free(moved.gradient) - gradient
        if shift @ change > 0:
            pairs.append((shift, change))
        point, n_iter = moved, n_iter + 1
    return Minimum(point, n_iter, False)


def _step(gradient: np.ndarray, pairs: deque[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    step, shares = -gradient, []
    for shift, change in reversed(pairs):
        shares.append(shift @ step / (shift @ change))
        step = step - shares[-1] * change
    if pairs:
        shift, change = pairs[-1]
        step = step * (shift @ change / (change @ change))
    for (shift, change), share in zip(pairs, reversed(shares), strict=True):
        step = step + (share - change @ step / (shift @ change)) * shift
    return step


def _search(function: Function, point: Point, step: np.ndarray) -> Point | None:
    """Shorten the step until the value falls. Where rounding error hides the fall, the slope judges."""
    slope, rounding = point.gradient @ step, 1e-9 * (abs(point.value) + 1)
    for _ in range(_MOST_SHORTENINGS):
        moved = point_at(function, point.position + step)
        rise = moved.value - point.value
        if rise <= 1e-4 * slope or (rise <= rounding and abs(moved.gradient @ step) <= -0.8 * slope):
            return moved
        share = np.clip(slope / (2 * (slope - rise)), 0.1, 0.5)  # the lowest point of a parabola
        step, slope = share * step, share * slope
    return None
