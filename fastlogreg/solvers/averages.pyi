import numpy as np

from fastlogreg.objective import Objective, Penalty

class Averages:
    def __init__(
        self, objective: Objective, penalty: Penalty, centres: np.ndarray, scales: np.ndarray
    ) -> None: ...
    def run(
        self, point: np.ndarray, order: np.ndarray, step: float, boosts: np.ndarray | None
    ) -> np.ndarray: ...
