"""A guess at the next model of a path, from the last few."""

from math import log

import numpy as np

Model = tuple[np.ndarray, np.ndarray]  # coefficients (R, p) and intercepts (R,)


def forecast(recent: list[tuple[float, Model]], alpha: float, l1_ratio: float) -> Model | None:
    """Continue the line through the last two (strength, model). Under L1, coefficients stop at zero."""
    if len(recent) < 2:
        return None
    (older_alpha, older), (last_alpha, last) = recent[-2:]
    if not 0 < alpha < last_alpha < older_alpha:
        return None
    if alpha > 0.6 * older_alpha:  # on a fine grid the path is nearly straight
        reach = min((last_alpha - alpha) / (older_alpha - last_alpha), 2)
    else:
        reach = 0 if l1_ratio else _ridge_reach(recent, alpha)
    if not reach:
        return None
    coef, intercept = (now + reach * (now - before) for now, before in zip(last, older, strict=True))
    return coef * (coef * last[0] > 0) if l1_ratio else coef, intercept


def _ridge_reach(recent: list[tuple[float, Model]], alpha: float) -> float:
    """The next step of a coarse grid, as a multiple of the last.

    Under a strong ridge the coefficients grow as 1 / alpha. Under a weak one they grow as log(1 / alpha) if
    the classes are separable, and otherwise settle. So the steps are taken to shrink as they last did.
    """
    alphas, coefs = [strength for strength, _ in recent], [model[0] for _, model in recent]
    if _size(coefs[-1]) > _size(coefs[-2]) * (alphas[-2] / alphas[-1]) ** 0.9:
        return min((1 / alpha - 1 / alphas[-1]) / (1 / alphas[-1] - 1 / alphas[-2]), 30)
    if len(recent) < 3 or not (earlier := _size(coefs[-2] - coefs[-3])):
        return 0
    shrinkage = min(_size(coefs[-1] - coefs[-2]) / earlier, 1)
    return shrinkage * min(log(alphas[-1] / alpha, alphas[-2] / alphas[-1]), 1)


def _size(coef: np.ndarray) -> float:
    return float(np.abs(coef).sum())
