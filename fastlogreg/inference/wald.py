"""Tests and limits from an estimate and its standard error."""

import numpy as np
from scipy.special import ndtr, ndtri


def critical_value(confidence: float) -> float:
    return float(ndtri((1 + confidence) / 2))


def wald_limits(estimate: np.ndarray, std_err: np.ndarray, confidence: float) -> np.ndarray:
    """(estimates, 2)"""
    return estimate[:, None] + np.outer(std_err, [-1, 1]) * critical_value(confidence)


def z_test(z: np.ndarray) -> dict[str, np.ndarray]:
    return {"z": z, "p_value": 2 * ndtr(-np.abs(z))}


def odds_ratios(
    coef: np.ndarray, limits: np.ndarray | None = None, units: np.ndarray | float = 1.0
) -> dict[str, np.ndarray]:
    """For a rise of `units` in each feature."""
    logs = {"odds_ratio": coef}
    if limits is not None:
        logs |= {"odds_ratio_lower": limits[:, 0], "odds_ratio_upper": limits[:, 1]}
    with np.errstate(over="ignore"):
        return {name: np.exp(units * values) for name, values in logs.items()}


def joint_statistic(estimates: np.ndarray, factor: np.ndarray) -> float:
    """e' (F F')^-1 e, or NaN if F F' is singular, as it is with fewer clusters than estimates."""
    scale = np.linalg.norm(factor, axis=1)
    shortest, _, rank, _ = np.linalg.lstsq(factor / scale[:, None], estimates / scale, rcond=1e-7)
    return float(shortest @ shortest) if rank == len(estimates) else np.nan
