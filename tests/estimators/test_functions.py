"""logistic_path, loss_and_gradient and show_versions."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import both_class_counts, counts, sample, sample_offset
from scipy import optimize, sparse
from sklearn.metrics import log_loss

import fastlogreg
from fastlogreg import LogisticRegression, logistic_path, loss_and_gradient
from fastlogreg.kernels import INSTRUCTION_SET

OPTIONS = [
    {"l1_ratio": 1.0},
    {"l1_ratio": 0.3, "class_weight": "balanced"},
    {"l1_ratio": 1.0, "fit_intercept": False},
    {"l1_ratio": 1.0, "penalty_factor": [0, 2, 1, 0.5]},
    {"l1_ratio": 1.0, "lower_bounds": 0},
    {"l1_ratio": 1.0, "upper_bounds": 0},
]


@both_class_counts
@pytest.mark.parametrize("options", OPTIONS)
def test_the_path_starts_exactly_where_the_model_is_empty(n_classes, options):
    X, y = sample(n_classes, bias=-1)
    data = {"sample_weight": counts(), "offset": sample_offset(n_classes)}
    coefs = logistic_path(X, y, alphas=2, eps=0.99, **data, **options).coefs
    penalised = np.array(options.get("penalty_factor", [1] * 4)) > 0
    assert not coefs[0][:, penalised].any() and coefs[1][:, penalised].any()


@both_class_counts
@pytest.mark.parametrize("options", [*OPTIONS, {"l1_ratio": 0.0}])
def test_every_point_is_the_plain_fit(n_classes, options):
    X, y = sample(n_classes)
    for alpha, coef, intercept in zip(
        *logistic_path(sparse.csr_array(X), y, alphas=4, **options), strict=True
    ):
        plain = LogisticRegression(alpha=alpha, **options).fit(X, y)
        gap = np.c_[coef - plain.coef_, intercept - plain.intercept_]
        # A softmax leaves an unpenalised feature's mean over the classes undetermined.
        assert_allclose(gap if n_classes == 2 else gap - gap.mean(axis=0), 0, atol=1e-5)


def test_a_grid_of_a_given_depth_and_a_listed_one():
    X, y = sample()
    path = logistic_path(X.astype(np.float32), y, eps=1e-3)
    assert path.coefs.shape == (100, 1, 4) and path.coefs.dtype == np.float32
    assert_allclose(path.alphas / path.alphas[0], np.logspace(0, -3, 100))
    listed = logistic_path(X, y, alphas=[1, 1e4, 0])
    assert_array_equal(listed.alphas, [1, 1e4, 0])
    assert_array_equal(listed.coefs.any(axis=(1, 2)), [True, False, True])


def test_a_path_that_no_feature_can_enter():
    path = logistic_path(np.zeros((4, 2)), [0, 1, 1, 1], alphas=3)
    assert (path.alphas > 0).all() and not path.coefs.any()
    assert_allclose(path.intercepts, np.log(3))


@pytest.mark.parametrize("bad", [{"alphas": 0}, {"alphas": [np.nan]}, {"eps": 0}, {"solver": "liblinear"}])
def test_bad_path_parameters(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        logistic_path(*sample(), **bad)


@both_class_counts
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array, np.ndarray.tolist])
def test_loss_and_gradient(n_classes, container):
    X, y = sample(n_classes)
    model = LogisticRegression(alpha=30).fit(X, y)

    def evaluate(packed):
        packed = packed.reshape(-1, 5)
        return loss_and_gradient(container(X), y, packed[:, :4], packed[:, 4], counts())

    point = np.c_[model.coef_, model.intercept_].ravel()
    loss, coef_gradient, intercept_gradient = evaluate(point)
    assert loss == pytest.approx(log_loss(y, model.predict_proba(X), normalize=False, sample_weight=counts()))
    slopes = optimize.approx_fprime(point, lambda packed: evaluate(packed)[0], 1e-7)
    assert_allclose(np.c_[coef_gradient, intercept_gradient].ravel(), slopes, atol=1e-4)


def test_gradients_take_the_shapes_given_and_a_batch_may_lack_a_class():
    loss, coef_gradient, intercept_gradient = loss_and_gradient([[2.0, 0.0]], [1], np.zeros(2), 0.0)
    assert (loss, coef_gradient.tolist(), intercept_gradient) == (pytest.approx(np.log(2)), [-1, 0], -0.5)


@pytest.mark.parametrize(
    ("y", "coef", "intercept", "message"),
    [
        ([-1, 1], np.ones(1), 0, "numbers from 0 to 1"),
        (["a", "b"], np.ones(1), 0, "numbers from 0 to 1"),
        ([0, np.nan], np.ones(1), 0, "numbers from 0 to 1"),
        ([0, 3], np.ones((3, 1)), 0, "whole numbers from 0 to 2"),
        ([0, 0.5], np.ones((3, 1)), 0, "whole numbers from 0 to 2"),
        ([0], np.ones(1), 0, "y has shape"),
        ([0, 1], np.ones(2), 0, "X has 1 features, but coef has 2"),
        ([0, 1], np.ones((3, 1)), [0, 0], "2 intercepts"),
        ([0, 1], np.ones(1), np.nan, "intercept contain NaN"),
    ],
)
def test_bad_loss_arguments(y, coef, intercept, message):
    with pytest.raises(ValueError, match=message):
        loss_and_gradient(np.ones((2, 1)), y, coef, intercept)


def test_show_versions_names_the_kernels(capsys):
    fastlogreg.show_versions()
    assert f"kernels: {INSTRUCTION_SET}" in capsys.readouterr().out


def test_importing_loads_no_other_library():
    script = (
        "import sys, sklearn.linear_model; before = set(sys.modules); import fastlogreg;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"tqdm", "pandas", "polars", "skl2onnx", "matplotlib", "dask"} & set(loaded.split())
