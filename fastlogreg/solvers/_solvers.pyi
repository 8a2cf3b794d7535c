from collections.abc import Callable

import numpy as np

from fastlogreg.objective import Objective, Penalty

ROUTES: list[tuple[str, Callable, Callable]]

class Reduction:
    objective: Objective
    features: np.ndarray  # of chosen or merged columns
    def down(self, model: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]: ...
    def up(self, model: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]: ...

class Solution:
    coef: np.ndarray
    intercept: np.ndarray
    n_iter: int
    solver: str
    status: str
    gap: float
    estimate: float
    blamed: np.ndarray
    routes: tuple[str, ...]
    def widen(self, columns: Reduction) -> Solution: ...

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
def conjugate_basis(
    objective: Objective, curvature: Objective, indices: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray]: ...
def sampling_gap(sample: Objective) -> float: ...

class Averages:
    def __init__(
        self, objective: Objective, penalty: Penalty, centres: np.ndarray, scales: np.ndarray
    ) -> None: ...
    def run(
        self, point: np.ndarray, order: np.ndarray, step: float, boosts: np.ndarray | None
    ) -> np.ndarray: ...

def pruned(
    objective: Objective,
    threshold: float,
    factor: np.ndarray | None = None,
    lower: np.ndarray | None = None,
    upper: np.ndarray | None = None,
) -> Reduction | None: ...
def merged(objective: Objective) -> Reduction | None: ...
