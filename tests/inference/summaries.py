"""The data and checks that the tests of `summary` share."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from outcomes import ordered_sample

from fastlogreg import FractionalLogisticRegression, LogisticRegression, OrdinalLogisticRegression, summary

X, y = ordered_sample(4)
X, binary = X * [1, 10, 0.1] + [0, 50, 1], (y > 1).astype(int)
DESIGN, COUNTS = sm.add_constant(X), np.random.default_rng(1).integers(0, 4, len(y))
every_model = pytest.mark.parametrize(
    "estimator, y",
    [
        (LogisticRegression, binary),
        (LogisticRegression, y),
        (OrdinalLogisticRegression, y),
        (FractionalLogisticRegression, y / 3),
    ],
    ids=["binary", "multinomial", "ordinal", "fractional"],
)
may_separate = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def summarised(model, X, y, sample_weight=None, offset=None, **options):
    return summary(model.fit(X, y, sample_weight, offset), X, y, sample_weight, offset=offset, **options)


def assert_agrees(ours, theirs):
    for column, values in [("coef", theirs.params), ("std_err", theirs.bse), ("p_value", theirs.pvalues)]:
        assert_allclose(ours.table[column], values.ravel("F"), rtol=1e-5, atol=1e-7)
