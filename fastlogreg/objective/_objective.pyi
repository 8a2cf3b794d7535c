from collections.abc import Callable
from typing import Any

import numpy as np

from fastlogreg.matrix import Design

class Loss:
    targets: np.ndarray
    weights: np.ndarray | None
    n_rows: int
    n_outputs: int
    n_intercepts: int
    coupled: bool
    def class_totals(self) -> np.ndarray: ...
    def lightest_weight(self) -> float: ...
    def with_rows(self, targets: np.ndarray, weights: np.ndarray | None) -> Loss: ...

class BinaryLoss(Loss):
    def __init__(self, targets: np.ndarray, weights: np.ndarray | None = None) -> None: ...

class SoftmaxLoss(Loss):
    def __init__(self, labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> None: ...

class OrdinalLoss(Loss):
    def __init__(self, labels: np.ndarray, n_categories: int, weights: np.ndarray | None = None) -> None: ...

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
    blend: float
    cache: dict[str, Any]
    def __init__(
        self, design: Design, loss: Loss, offset: np.ndarray | None = None, fit_intercept: bool = True
    ) -> None: ...
    def flatten(self, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray: ...
    def unflatten(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
    def loss_and_gradient(
        self, coef: np.ndarray, intercept: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]: ...
    def evaluate(self, parameters: np.ndarray, blend: float = 0) -> float: ...
    def hessian_product(self, direction: np.ndarray) -> np.ndarray: ...
    def hessian(self, indices: np.ndarray, rows: float, shift: np.ndarray | None) -> np.ndarray: ...
    def output_gram(
        self, output: int, features: np.ndarray, rows: float, shift: np.ndarray | None
    ) -> np.ndarray: ...
    def weighted_moments(self, shift: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def moments(self, shift: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def shift(self) -> np.ndarray: ...
    def take_rows(self, rows: slice | np.ndarray) -> Objective: ...
    def with_barrier(self, strength: float) -> Objective: ...
    def trusted(self, budget: float, least: float, step: int) -> Objective: ...

class ChunkedObjective(Objective):
    fused: bool
    def __init__(
        self,
        total: Callable[[Callable, Callable], Any],
        design: Design,
        summary: Loss,
        fit_intercept: bool = True,
    ) -> None: ...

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
        l1_factor: np.ndarray | None = None,
    ) -> None: ...
    def at(self, parameters: np.ndarray) -> float: ...

class GroupPenalty(Penalty):
    def __init__(
        self,
        objective: Objective,
        alpha: float,
        l1_ratio: float,
        factor: np.ndarray | None,
        l1_factor: np.ndarray | None,
        groups: np.ndarray,
    ) -> None: ...

def predict(
    design: Design,
    coef: np.ndarray,
    intercept: np.ndarray,
    offset: np.ndarray | None = None,
    link: str = "margin",
) -> np.ndarray: ...
def predict_in_float32(
    design: Design, coef: np.ndarray, intercept: np.ndarray, link: str
) -> np.ndarray | None: ...
