"""Seeded problems, small enough that a default fit is polished to rounding error, and shared assertions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastlogreg import LogisticRegression, LogisticRegressionCV

both_class_counts = pytest.mark.parametrize("n_classes", [2, 3])
both_estimators = pytest.mark.parametrize("estimator", [LogisticRegression, LogisticRegressionCV])
SOLVERS = ["auto", "lbfgs", "newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram", "sag", "saga"]


def sample(n_classes=2, n_rows=120, n_features=4, seed=0, bias=0.0):
    """Overlapping classes; `bias` shifts the last one's log-odds."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features))
    scores = X[:, :n_classes] + rng.gumbel(size=(n_rows, n_classes))
    scores[:, -1] += bias
    return X, scores.argmax(axis=1)


def sample_offset(n_classes, n_rows=120):
    return np.random.default_rng(1).standard_normal(n_rows if n_classes == 2 else (n_rows, n_classes))


def counts(n_rows=120):
    return np.random.default_rng(2).integers(0, 4, n_rows)


def search(**settings):
    """A small cross-validation with the same attribute shapes under every scikit-learn."""
    return LogisticRegressionCV(
        **{"alphas": [10, 1, 0.1], "cv": 3, "use_legacy_attributes": False} | settings
    )


def assert_same_model(actual, expected, atol=1e-6):
    assert_allclose(actual.coef_, expected.coef_, atol=atol, rtol=0)
    assert_allclose(actual.intercept_, expected.intercept_, atol=atol, rtol=0)
