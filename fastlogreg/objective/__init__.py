"""The function that solvers minimise: design matrix, losses and penalty, summed over blocks of rows."""

import threadpoolctl

from fastlogreg.objective.design import Design
from fastlogreg.objective.labels import encode_labels
from fastlogreg.objective.layouts import as_design
from fastlogreg.objective.losses import BinaryLoss, OrdinalLoss, SoftmaxLoss
from fastlogreg.objective.objective import Objective
from fastlogreg.objective.penalty import Penalty
from fastlogreg.objective.prediction import predict
from fastlogreg.objective.pruning import pruned
from fastlogreg.objective.structure import check_compressed
from fastlogreg.objective.thread_limits import ThreadController
from fastlogreg.objective.threads import thread_count

threadpoolctl.register(ThreadController)

__all__ = [
    "BinaryLoss",
    "Design",
    "Objective",
    "OrdinalLoss",
    "Penalty",
    "SoftmaxLoss",
    "as_design",
    "check_compressed",
    "encode_labels",
    "predict",
    "pruned",
    "thread_count",
]
