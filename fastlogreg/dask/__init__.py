"""Fitting and prediction on Dask arrays and data frames, whose chunks stay wherever Dask keeps them.

The estimators reach this package through `estimators.backend` when they meet such input.
"""

from fastlogreg.dask.loading import load_together
from fastlogreg.dask.prediction import accuracy, predict_lazily
from fastlogreg.dask.problem import ChunkedProblem

__all__ = ["ChunkedProblem", "accuracy", "load_together", "predict_lazily"]
