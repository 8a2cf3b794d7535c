import numpy as np

from fastlogreg.objective.objective import Objective

class Penalty:
    l2: np.ndarray
    l1: np.ndarray | None
    lower: np.ndarray | None
    upper: np.ndarray | None
    smooth: bool
    free_intercept: bool
    absent: bool
    uniform: bool
    def __init__(
        self,
        objective: Objective,
        alpha: float,
        l1_ratio: float = 0.0,
        factor: np.ndarray | None = None,
        lower: np.ndarray | None = None,
        upper: np.ndarray | None = None,
        intercept_scaling: float | None = None,
    ) -> None: ...
