"""The choice of a strength and an L1 ratio from fold scores."""

import numpy as np


def choose(scores: np.ndarray, alphas: np.ndarray, rule: str, per_fold: bool) -> tuple[np.ndarray, ...]:
    """From scores (folds, ratios, strengths), the folds that count and a ratio and a strength for each.

    All are positions. Every fold gets the same choice, unless `per_fold` lets each take its own best.
    A fold without any score does not count, and elsewhere a missing score is the worst.
    """
    folds = np.flatnonzero(~np.isnan(scores).all(axis=(1, 2)))
    if not len(folds):
        raise ValueError("Every cross-validation score is NaN. Check that scoring suits these test sets.")
    scores = np.where(np.isnan(scores[folds]), -np.inf, scores[folds])
    if per_fold and rule == "best":
        return folds, *np.transpose([_best(fold) for fold in scores])
    ratio, strength = _best(scores.sum(axis=0))
    if rule == "1se":
        strength = _one_standard_error(scores[:, ratio], strength, alphas)
    return folds, np.full(len(folds), ratio), np.full(len(folds), strength)


def _best(scores: np.ndarray) -> tuple[int, int]:
    """A tie goes to the earliest strength, and then to the earliest ratio."""
    strength, ratio = divmod(int(scores.T.argmax()), len(scores))
    return ratio, strength


def _one_standard_error(scores: np.ndarray, best: int, alphas: np.ndarray) -> int:
    """The strongest penalty whose mean score is within one standard error of the best mean.

    Breiman, Friedman, Olshen and Stone 1984, "Classification and Regression Trees".
    """
    means = scores.mean(axis=0)
    if len(scores) < 2 or not np.isfinite(means[best]):
        return best
    error = scores[:, best].std(ddof=1) / np.sqrt(len(scores))
    return int(np.where(means >= means[best] - error, alphas, -1).argmax())
