import numpy as np

from fastlogreg.objective import Objective

def conjugate_basis(
    objective: Objective, curvature: Objective, indices: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray]: ...
