"""Fit two real data sets, with their columns as they come, and compare with scikit-learn's default fit."""

import time
import warnings

import numpy as np
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

import fastlogreg


def fit(model, X, y):
    """The best time of three fits, and whether the solver reported convergence."""
    times = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        for _ in range(3):
            start = time.perf_counter()
            model.fit(X, y)
            times.append(time.perf_counter() - start)
    return min(times), not any(warning.category is ConvergenceWarning for warning in caught)


def objective(model, X, y):
    """What both libraries minimise by default: the summed log loss plus half the squared coefficients."""
    return log_loss(y, model.predict_proba(X), normalize=False) + np.sum(model.coef_**2) / 2


threadpool_limits(1, "blas")  # scikit-learn is at its fastest this way on data so small

for title, load in {"Breast cancer": datasets.load_breast_cancer, "Digits": datasets.load_digits}.items():
    X, y = load(return_X_y=True)
    print(f"\n{title}: {X.shape[0]} rows, {X.shape[1]} columns, {len(set(y))} classes")
    print(f"  {'':12} {'time':>11} {'objective':>12}  converged")
    for name, model in {
        "fastlogreg": fastlogreg.LogisticRegression(),
        "scikit-learn": linear_model.LogisticRegression(),
    }.items():
        seconds, converged = fit(model, X, y)
        print(f"  {name:12} {seconds * 1e3:8.2f} ms {objective(model, X, y):12.6f}  {converged}")
