"""Logistic regression that reaches the true optimum quickly: a drop-in for scikit-learn's."""

from functools import partial
from importlib import import_module

from fastlogreg._version import __version__
from fastlogreg.about import show_versions
from fastlogreg.estimators.cross_validation import LogisticRegressionCV
from fastlogreg.estimators.firth import FirthLogisticRegression
from fastlogreg.estimators.fractional import FractionalLogisticRegression
from fastlogreg.estimators.functions import logistic_path, loss_and_gradient
from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.estimators.ordinal import OrdinalLogisticRegression
from fastlogreg.export.scikit_learn import to_sklearn
from fastlogreg.inference import compare, hosmer_lemeshow, logit, summary
from fastlogreg.inputs import backend
from fastlogreg.patch import patch_sklearn, unpatch_sklearn

backend.dask = partial(import_module, "fastlogreg.dask")

__all__ = [
    "FirthLogisticRegression",
    "FractionalLogisticRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "OrdinalLogisticRegression",
    "__version__",
    "compare",
    "hosmer_lemeshow",
    "logistic_path",
    "logit",
    "loss_and_gradient",
    "patch_sklearn",
    "show_versions",
    "summary",
    "to_sklearn",
    "unpatch_sklearn",
]
