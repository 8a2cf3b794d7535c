"""Logistic regression that reaches the true optimum quickly: a drop-in for scikit-learn's."""

from fastlogreg._version import __version__
from fastlogreg.about import show_versions
from fastlogreg.estimators.cross_validation import LogisticRegressionCV
from fastlogreg.estimators.functions import logistic_path, loss_and_gradient
from fastlogreg.estimators.logistic import LogisticRegression

__all__ = [
    "LogisticRegression",
    "LogisticRegressionCV",
    "__version__",
    "logistic_path",
    "loss_and_gradient",
    "show_versions",
]
