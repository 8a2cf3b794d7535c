"""The kernels, through the objective, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import LAYOUTS, Problem, make_data, make_objective, row_losses
from scipy.special import expit, log_softmax

from fastlogreg.inputs.labels import encode_labels
from fastlogreg.matrix import as_design
from fastlogreg.objective import BinaryLoss, Objective, OrdinalLoss, predict

CASES = st.tuples(
    st.sampled_from([(30, 1), (31, 2), (33, 7), (47, 8), (64, 17), (70, 33), (29, 70), (2100, 37)]),
    st.sampled_from([2, 2, 3, 4, 5, 7, 9, 19, 27]),
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from([np.float32, np.float64]),
    st.booleans(),
)


class Case:
    def __init__(self, shape, n_classes, layout, dtype, weighted):
        rng = np.random.default_rng(0)
        X, self.y = make_data(*shape, n_classes)
        X = (X * (rng.random(shape) < 0.7)).astype(dtype)
        self.X, self.stored = X.astype(float), LAYOUTS[layout](X)
        self.outputs = n_classes if n_classes > 2 else 1
        self.weights = rng.integers(4, size=shape[0]) / 2 if weighted else np.ones(shape[0])
        self.offset = rng.standard_normal((shape[0], self.outputs)) if weighted else None
        problem = Problem(self.stored, self.y, weights=self.weights if weighted else None, offset=self.offset)
        self.objective = make_objective(problem)
        self.parameters = rng.standard_normal((shape[1] + 1, self.outputs)) / np.sqrt(shape[1])
        self.A = np.c_[self.X, np.ones(shape[0])]
        self.margins = self.A @ self.parameters + (self.offset if weighted else 0)
        self.value = self.objective.evaluate(self.parameters.ravel())
        self.losses, self.residuals, curvature = row_losses(self.margins, self.y)
        self.curvature = curvature * self.weights[:, None, None]


@given(CASES)
@settings(max_examples=200)
def test_value_gradient_and_hessian_product(case):
    case = Case(*case)
    assert_allclose(case.value, case.weights @ case.losses, rtol=1e-13)
    gradient = case.A.T @ (case.weights[:, None] * case.residuals)
    assert_allclose(case.objective.gradient, gradient.ravel(), atol=1e-10)
    direction = np.cos(case.parameters)
    product = case.A.T @ np.einsum("ikm,im->ik", case.curvature, case.A @ direction)
    assert_allclose(case.objective.hessian_product(direction.ravel()), product.ravel(), atol=1e-9)


@given(CASES)
@settings(max_examples=100)
def test_hessian_of_chosen_parameters_and_its_diagonal(case):
    case = Case(*case)
    chosen = np.sort(np.random.default_rng(1).permutation(case.objective.size)[:40])
    features, outputs = np.divmod(chosen, case.outputs)
    shift = case.objective.shift()
    A = case.A - np.append(shift, 0)
    curvature = case.curvature[:, outputs[:, None], outputs]
    expected = np.einsum("ia,iab,ib->ab", A[:, features], curvature, A[:, features])
    assert_allclose(np.triu(case.objective.hessian(chosen, np.inf, shift)), np.triu(expected), atol=1e-10)
    diagonal = np.einsum("ikk->ik", case.curvature)
    firsts, squares, totals = case.objective.moments(shift)
    assert_allclose(np.r_[firsts, totals], (A.T @ diagonal).ravel(), atol=1e-10)
    assert_allclose(np.r_[squares, totals], (A.T**2 @ diagonal).ravel(), atol=1e-10)


@given(CASES)
def test_prediction(case):
    case = Case(*case)
    arguments = as_design(case.stored), case.parameters[:-1].T, case.parameters[-1], case.offset
    assert_allclose(predict(*arguments), case.margins.squeeze(), atol=1e-12)
    logs = log_softmax(np.c_[0 * case.margins, case.margins] if case.outputs == 1 else case.margins, axis=1)
    assert_allclose(predict(*arguments, "log_probability"), logs, atol=1e-12)
    assert_allclose(predict(*arguments, "probability"), np.exp(logs), atol=1e-13)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("margin", [-1e300, -800.0, -40.0, 0.0, 40.0, 250.0])
def test_any_margin_keeps_its_precision(n_classes, margin):
    y = np.full(300, n_classes - 1)
    objective = make_objective(Problem(np.ones((300, 1)), y))
    coef = np.eye(objective.n_outputs)[:, -1:] * margin
    value, _, gradient = objective.loss_and_gradient(coef, np.zeros(len(coef)))
    losses, residuals, _ = row_losses(np.tile(coef.T, (300, 1)), y)
    assert_allclose(value, losses.sum(), rtol=1e-12)
    assert_allclose(gradient, residuals.sum(axis=0), rtol=1e-12)


@pytest.mark.parametrize("layout", ["c", "fortran", "csr", "csc"])
def test_sampled_hessian_covers_rare_columns_and_outliers(layout):
    X, y = make_data(40_000, 20, quirk="rare")
    X[:, 0] = np.random.default_rng(0).standard_cauchy(len(X))
    objective = make_objective(Problem(LAYOUTS[layout](X), y))
    objective.evaluate(np.zeros(21))
    exact, sampled = (objective.hessian(np.arange(21), rows, None) for rows in (np.inf, 2000))
    whiten = np.linalg.inv(np.linalg.cholesky(exact.T))
    ratios = np.linalg.eigvalsh(whiten @ (np.triu(sampled) + np.triu(sampled, 1).T) @ whiten.T)
    assert 0.5 < ratios.min() < 0.99 < 1.01 < ratios.max() < 2


def test_ordinal_loss_and_its_derivatives():
    X, y = make_data(301, 5, 4)
    weights = 1.0 + np.arange(301) % 3
    objective = Objective(as_design(X), OrdinalLoss(y, 4, weights))

    def value(w):
        above = expit((X @ w[:5])[:, None] + np.r_[np.inf, w[5:], -np.inf])
        return -weights @ np.log(-np.diff(above)[np.arange(301), y])

    def gradient(w):
        objective.evaluate(w)
        return objective.gradient

    w, steps = np.array([0.3, -0.2, 0.1, 0.5, 0, 1, 0.2, -1.5]), 1e-6 * np.eye(8)
    hessian = np.array([gradient(w + step) - gradient(w - step) for step in steps]) / 2e-6
    assert_allclose(objective.evaluate(w), value(w))
    assert_allclose(gradient(w), [(value(w + step) - value(w - step)) / 2e-6 for step in steps], atol=1e-5)
    assert_allclose(np.triu(objective.hessian(np.arange(8), np.inf, None)), np.triu(hessian), atol=1e-5)
    assert_allclose(objective.hessian_product(w), hessian @ w, atol=1e-5)


@given(
    st.sampled_from(["csr", "csc", "csr-wide", "csc-wide"]),
    st.sampled_from(["indices", "indptr"]),
    st.integers(0, 1000),
    st.integers(-3, 40) | st.sampled_from([-(2**31), 2**31 - 1]),
)
@settings(max_examples=300)
def test_damaged_sparse_structure_is_refused_or_valid(layout, name, position, value):
    X = LAYOUTS[layout](np.ones((6, 5)))
    getattr(X, name)[position % len(getattr(X, name))] = value
    length = X.shape[X.format == "csr"]
    valid = X.indptr[0] == 0 and np.all(X.indptr[1:] >= X.indptr[:-1]) and X.indptr[-1] <= 30
    if valid and np.all((X.indices >= 0) & (X.indices < length)):
        assert_allclose(predict(as_design(X), np.ones((1, 5)), np.zeros(1)), X @ np.ones(5))
    else:
        with pytest.raises(ValueError, match="malformed"):
            as_design(X)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_entries_show_even_with_no_weight(layout, value):
    X = np.ones((20, 3))
    X[7, 1] = value
    objective = Objective(as_design(LAYOUTS[layout](X)), BinaryLoss(np.arange(20) % 2, np.arange(20) != 7))
    with pytest.raises(FloatingPointError):
        objective.loss_and_gradient(np.zeros((1, 3)), np.zeros(1))


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "i8", "f4", "f8"])
def test_labels_are_numbered_as_by_sorting(dtype):
    y = np.array([5, 0, 5, 100, 0, 3, 7, 0]).astype(dtype)[::-1]
    for ours, theirs in zip(encode_labels(y), np.unique(y, return_inverse=True), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("y", [[0.5, 1], [np.nan, 1], [0, 10**6], ["a", "b"], [[0], [1]]])
def test_other_labels_are_declined(y):
    assert encode_labels(np.array(y)) is None
