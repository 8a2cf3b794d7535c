from collections.abc import Callable

import numpy as np

from fastlogreg.objective import Objective, Penalty

class Solution:
    coef: np.ndarray
    intercept: np.ndarray
    n_iter: int
    solver: str
    status: str
    gap: float
    estimate: float
    blamed: np.ndarray
    def widened(self, features: np.ndarray, n_features: int) -> Solution: ...

def solve(
    objective: Objective,
    penalty: Penalty,
    solver: str = "auto",
    tol: float = 1e-4,
    max_iter: int = 100,
    start: tuple[np.ndarray, np.ndarray] | None = None,
    seed: int = 0,
    monitor: Callable[[Solution], bool] | None = None,
    single_precision: bool = False,
) -> Solution: ...
