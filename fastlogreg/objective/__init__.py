"""The function that solvers minimise: losses and the penalty, summed over blocks of rows."""

from fastlogreg.objective._objective import (
    BinaryLoss,
    ChunkedObjective,
    GroupPenalty,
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
    "GroupPenalty",
    "Objective",
    "OrdinalLoss",
    "Penalty",
    "SoftmaxLoss",
    "predict",
    "predict_in_float32",
]
