"""The null model has an intercept whenever the model has the constant, in whatever form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from summaries import COUNTS, X, binary, summarised, y

from fastlogreg import FractionalLogisticRegression, LogisticRegression

DUMMIES, ONES = np.eye(3)[np.arange(len(y)) % 3], np.ones(len(y))
SHARES = softmax(np.random.default_rng(5).normal(size=(len(y), 3)), axis=1)
# Columns that hold the constant, and columns that need an intercept to give the same model.
FORMS = {
    "ones": (np.c_[ONES, X], X),
    "another constant": (np.c_[X, -0.1 * ONES], X),
    "dummies": (np.c_[X, DUMMIES], np.c_[X, DUMMIES[:, 1:]]),
    "scaled dummies": (np.c_[DUMMIES * [1, -3, 100], X], np.c_[X, DUMMIES[:, 1:]]),
    "dummies, ones and zeros": (np.c_[X, DUMMIES, ONES, 0 * ONES], np.c_[X, DUMMIES[:, 1:]]),
    "shares": (np.c_[X, SHARES], np.c_[X, SHARES[:, 1:]]),
    "float32 shares": (np.c_[X, SHARES].astype(np.float32), np.c_[X, SHARES[:, 1:]]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("extras", [False, True], ids=["plain", "weights and offset"])
@pytest.mark.parametrize(
    "estimator, y",
    [(LogisticRegression, y > 0), (LogisticRegression, y), (FractionalLogisticRegression, y / 3)],
)
def test_x_holds_the_constant(estimator, y, extras, layout, form):
    (whole, reduced), options = FORMS[form], {}
    if extras:
        offset = np.random.default_rng(0).normal(size=(len(y), 4) if y.max() > 1 else len(y))
        options = {"sample_weight": 3 * COUNTS, "offset": offset, "weights": "frequency"}
        whole = whole * (COUNTS > 0)[:, None]  # rows without weight need not hold it
    ours = summarised(estimator(alpha=0, fit_intercept=False), layout(whole), y, **options)
    expected = summarised(estimator(alpha=0), reduced, y, **options)
    for name in ("null_log_likelihood", "mcfadden_r2", "lr_statistic", "lr_df", "aic"):
        value = getattr(expected, name)
        assert getattr(ours, name) == (value and pytest.approx(value, rel=1e-5))


@pytest.mark.parametrize("columns", [DUMMIES[:, 1:], np.arange(len(y)) > 0, 1 + 1e-4 * SHARES[:, 0], X[:, 0]])
def test_without_the_constant_the_null_model_has_no_parameter(columns):
    design = np.c_[X, columns]
    result = summarised(LogisticRegression(alpha=0, fit_intercept=False), design, y > 0)
    assert_allclose(result.null_log_likelihood, -len(y) * np.log(2))
    assert result.lr_df == np.linalg.matrix_rank(design)


def test_the_constant_alone_has_nothing_to_test():
    result = summarised(LogisticRegression(alpha=0, fit_intercept=False), ONES[:, None], binary)
    assert result.lr_p_value is None and result.aic is not None


def test_a_time_column_does_not_hide_the_constant():
    result = summarised(LogisticRegression(fit_intercept=False), np.c_[1.7e9 + 1e4 * X[:, 0], DUMMIES], y > 0)
    assert_allclose(
        result.null_log_likelihood, summarised(LogisticRegression(), X, y > 0).null_log_likelihood
    )


@pytest.mark.parametrize("n_levels", [5, 100_000])
@pytest.mark.parametrize("dropped", [0, 1])
def test_penalised_models_of_any_width(n_levels, dropped):
    rng, rows = np.random.default_rng(0), np.arange(max(3 * n_levels, 1000))
    dummies = sparse.csr_array((np.ones(len(rows)), (rows, rows % n_levels)))[:, dropped:]
    design, labels = sparse.hstack([dummies, rng.normal(size=(len(rows), 2))]), rows % 10 == 0
    result = summarised(LogisticRegression(fit_intercept=False), design, labels)
    per_row = np.log(0.5) if dropped else 0.1 * np.log(0.1) + 0.9 * np.log(0.9)
    assert_allclose(result.null_log_likelihood, len(rows) * per_row)
