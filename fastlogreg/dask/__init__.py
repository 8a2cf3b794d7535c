"""Fitting and prediction on Dask arrays and data frames, whose chunks stay wherever Dask keeps them.

The estimators reach this package through `inputs.backend` when they meet such input.
"""

from fastlogreg.dask.fold_scores import ChunkedScores
from fastlogreg.dask.inference import read_chunked, summarises_in_chunks
from fastlogreg.dask.loading import load_together, reads_only_predictions, runs_in_chunks
from fastlogreg.dask.outcomes import ChunkedTraining
from fastlogreg.dask.prediction import predict_lazily
from fastlogreg.dask.problem import ChunkedProblem
from fastlogreg.dask.scores import accuracy, on_margins, r_squared
from fastlogreg.dask.search import ChunkedPaths

__all__ = [
    "ChunkedPaths",
    "ChunkedProblem",
    "ChunkedScores",
    "ChunkedTraining",
    "accuracy",
    "load_together",
    "on_margins",
    "predict_lazily",
    "r_squared",
    "read_chunked",
    "reads_only_predictions",
    "runs_in_chunks",
    "summarises_in_chunks",
]
