"""The function that solvers minimise: losses and the penalty, summed over blocks of rows."""

from fastlogreg.objective._objective import (
    BinaryLoss,
    ChunkedObjective,
    Objective,
    OrdinalLoss,
    Penalty,
    SoftmaxLoss,
    predict,
    predict_in_float32,
)

__all__ = [
    "BinaryLoss",
    "ChunkedObjective",
    "Objective",
    "OrdinalLoss",
    "Penalty",
    "SoftmaxLoss",
    "predict",
    "predict_in_float32",
]
