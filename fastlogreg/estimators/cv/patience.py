"""A search that ends each path once the held-out score keeps getting worse."""

import numpy as np

from fastlogreg.estimators.cv.folds import FoldPaths
from fastlogreg.estimators.cv.scoring import FoldScores
from fastlogreg.estimators.progress import Progress

_ROUNDING = 1e-12  # relative to a score


def search_with_patience(
    paths: FoldPaths, scores: FoldScores, patience: int, per_fold: bool, progress: Progress
) -> None:
    """Fit and score each L1 ratio, and each group of parts, until the mean falls `patience` times running.

    If `per_fold`, each fold will take its own best strength, so a path also waits for any that still gains.
    """
    noise = max(paths.problem.options.tol**2, _ROUNDING)
    for parts in scores.groups:
        for ratio in range(len(paths.l1_ratios)):
            previous, falls = np.full(len(paths.folds), np.nan), 0
            for done, strength in enumerate(paths.fit_in_step(parts, ratio, progress), 1):
                scores.add(parts, [(ratio, strength)])
                current = scores.values[parts[0], :, ratio, strength]
                gains, ties = _gains(previous, current, noise)
                previous, falls = current, falls + 1 if gains.sum() < -ties.sum() else 0
                if falls >= patience and not (per_fold and (gains > ties).any()):
                    progress.skip((len(paths.alphas) - done) * len(parts) * len(paths.folds))
                    break


def _gains(previous: np.ndarray, current: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """For the folds with a score at both strengths: its change, and the largest change that is a tie.

    Without ties, rounding error among the empty models that start an L1 path could end that path.
    """
    scored = np.isfinite(previous) & np.isfinite(current)
    return current[scored] - previous[scored], noise * np.abs(previous[scored])
