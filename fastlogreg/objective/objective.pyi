from typing import Any

import numpy as np

from fastlogreg.objective.design import Design
from fastlogreg.objective.losses import Loss

class Objective:
    design: Design
    loss: Loss
    offset: np.ndarray | None
    fit_intercept: bool
    remote: bool
    n_features: int
    n_outputs: int
    n_intercepts: int
    n_coefs: int
    size: int
    point: np.ndarray
    gradient: np.ndarray
    value: float
    lean: float
    cache: dict[str, Any]
    def __init__(
        self, design: Design, loss: Loss, offset: np.ndarray | None = None, fit_intercept: bool = True
    ) -> None: ...
    def flatten(self, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray: ...
    def unflatten(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
    def loss_and_gradient(
        self, coef: np.ndarray, intercept: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]: ...
    def evaluate(self, parameters: np.ndarray, lean: float = 0) -> float: ...
    def hessian_product(self, direction: np.ndarray) -> np.ndarray: ...
    def hessian(self, indices: np.ndarray, rows: float, shift: np.ndarray | None) -> np.ndarray: ...
    def output_gram(
        self, output: int, features: np.ndarray, rows: float, shift: np.ndarray | None
    ) -> np.ndarray: ...
    def moments(self, shift: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def shift(self) -> np.ndarray: ...
    def with_barrier(self, strength: float) -> Objective: ...
    def trusted(self, budget: float, least: float, step: int) -> Objective: ...
