import numpy as np

from fastlogreg.objective.objective import Objective

def pruned(
    objective: Objective,
    threshold: float,
    factor: np.ndarray | None = None,
    lower: np.ndarray | None = None,
    upper: np.ndarray | None = None,
) -> tuple[np.ndarray, Objective] | None: ...
