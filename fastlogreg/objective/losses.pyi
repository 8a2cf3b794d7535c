import numpy as np

class Loss:
    targets: np.ndarray
    weights: np.ndarray | None
    n_rows: int
    n_outputs: int
    n_intercepts: int
    coupled: bool
    def class_totals(self) -> np.ndarray: ...
    def lightest_weight(self) -> float: ...

class BinaryLoss(Loss):
    def __init__(self, targets: np.ndarray, weights: np.ndarray | None = None) -> None: ...

class SoftmaxLoss(Loss):
    def __init__(self, labels: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> None: ...

class OrdinalLoss(Loss):
    def __init__(self, labels: np.ndarray, n_categories: int, weights: np.ndarray | None = None) -> None: ...
