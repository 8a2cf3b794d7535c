"""Tables and narrow arrays give the sums and the fits of their float64 copies."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastlogreg import LogisticRegression, LogisticRegressionCV, OrdinalLogisticRegression, summary
from fastlogreg.matrix import Table, as_design, code_type
from fastlogreg.objective import BinaryLoss, Objective, Penalty, SoftmaxLoss, predict
from fastlogreg.solvers import solve

NARROW = [bool, np.int8, np.uint8, np.int16, np.float16]


def random_table(widths, n_rows, seed=0):
    """A width of 0 is a numeric column. Some rows have no level in a field."""
    rng, widths = np.random.default_rng(seed), np.array(widths)
    sizes = np.maximum(widths, 1)
    starts, counts = sizes.cumsum() - sizes, widths[widths > 0]
    codes = rng.integers(0, counts[:, None] + 1, (len(counts), n_rows)).astype(code_type(counts.max()))
    numbers = rng.normal(3, 1, (len(widths) - len(counts), n_rows))
    return Table(numbers, codes, starts[widths == 0], starts[widths > 0], counts, int(sizes.sum()))


def objective_of(X, n_classes, seed=1):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(0, n_classes, X.shape[0]), rng.integers(0, 3, X.shape[0]) * 1.0
    loss = BinaryLoss(labels * 1.0, weights) if n_classes == 2 else SoftmaxLoss(labels, n_classes, weights)
    return Objective(as_design(X, 3), loss)


def assert_same_sums(X, dense, n_classes, shift):
    ours, theirs, rng = objective_of(X, n_classes), objective_of(dense, n_classes), np.random.default_rng(2)
    coef = rng.normal(size=(ours.n_outputs, X.shape[1])) / (np.abs(dense).max() * X.shape[1] ** 0.5)
    model, features = (coef, np.zeros(len(coef))), np.flatnonzero(rng.random(X.shape[1]) < 0.7)

    def sums(objective):
        yield predict(objective.design, *model)
        yield predict(objective.design.take_rows(slice(3, 4)), *model)
        yield predict(objective.design.take_rows(slice(1, None, 3)), *model)
        yield from objective.loss_and_gradient(*model)
        yield from objective.moments(shift)
        for chosen in features, np.arange(X.shape[1]):
            yield np.triu(objective.output_gram(0, chosen, np.inf, shift))

    for found, expected in zip(sums(ours), sums(theirs), strict=True):
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize("n_classes", [2, 3, 9])
@pytest.mark.parametrize(
    "widths", [[3], [0, 2, 0, 0, 1], [90, 0, 0, 40, 0, 70], [30, 50, 9, 2, 60, 11, 80], [0, *[12] * 19]]
)
def test_table_sums(widths, n_classes):
    table = random_table(widths, 1100)
    shift = np.zeros(table.shape[1])
    shift[table.places], shift[table.firsts[-1]] = 3, 0.5
    assert_same_sums(table, table.tocsr().toarray(), n_classes, shift)


def test_table_sums_on_several_threads():
    table = random_table([60, 0, 40, 9, 0, 30], 30_000)
    assert_same_sums(table, table.tocsr().toarray(), 2, np.zeros(table.shape[1]))


def test_codes_beyond_16_bits():
    table = random_table([70_000, 0, 5], 3000)
    assert table.codes.dtype == np.uint32
    expected = LogisticRegression(tol=1e-6).fit(table.tocsr(), table.codes[1] > 2)
    objective = Objective(as_design(table), BinaryLoss((table.codes[1] > 2) * 1.0))
    assert_allclose(solve(objective, Penalty(objective, 1.0, 0.0), tol=1e-6).coef, expected.coef_, atol=1e-3)


def test_chosen_columns_of_a_table():
    table = random_table([0, 5, 0, 3, 4], 50)
    dense = table.tocsr().toarray()
    for columns in np.array([0, 2, 4, 12]), np.array([1, 7]):
        assert_array_equal(table.take_columns(columns).tocsr().toarray(), dense[:, columns])
    assert_array_equal(table.take_columns(np.array([0, 6])), dense[:, [0, 6]])
    assert_array_equal(np.transpose([table[:, column] for column in range(14)]), dense)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_many_levels_take_the_route_of_fields(l1_ratio):
    table = random_table([300, 0, 200, 7], 4000)
    ours, theirs = objective_of(table, 2), objective_of(table.tocsr(), 2)
    found, expected = (solve(each, Penalty(each, 2.0, l1_ratio), tol=1e-6) for each in (ours, theirs))
    assert "fields" in found.routes and found.status == "converged"
    assert_allclose(found.coef, expected.coef, atol=1e-3)


def narrow_array(dtype, shape, order):
    rng = np.random.default_rng(0)
    if dtype in (bool, np.float16):
        return np.asarray(
            rng.normal(size=shape) if dtype is np.float16 else rng.random(shape) < 0.3, dtype, order
        )
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape), dtype, order)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "n_classes"), [((1300, 7), 2), ((150, 530), 2), ((600, 270), 4), ((200, 70), 33)]
)
def test_narrow_sums(dtype, order, shape, n_classes):
    X = narrow_array(dtype, shape, order)
    assert_same_sums(X, X.astype(float), n_classes, X[0].astype(float))


def test_every_float16_is_widened_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = halves[np.isfinite(halves)]
    for X in finite[:, None], finite.reshape(-1, 4)[:, :3]:  # whole vectors, and runs too short for one
        assert_array_equal(
            predict(as_design(X), np.eye(X.shape[1]), np.zeros(X.shape[1])).reshape(X.shape), X
        )
    for entry, word in (np.nan, "NaN"), (-np.inf, "infinity"):
        with pytest.raises(ValueError, match=f"contains {word}.*column 1"):
            LogisticRegression().fit(np.float16([[0, 1], [1, entry]]), [0, 1])


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16])
@pytest.mark.parametrize(
    ("model", "shape", "n_classes"),
    [
        (LogisticRegression(tol=1e-6), (60, 300), 2),
        (LogisticRegression(tol=1e-6), (1500, 140), 9),
        (LogisticRegression(tol=1e-6, l1_ratio=1, solver="newton-cd"), (300, 20), 3),
        (LogisticRegression(solver="saga", random_state=0), (300, 5), 2),
        (LogisticRegressionCV(alphas=[1, 100], cv=3, use_legacy_attributes=False), (300, 5), 2),
        (OrdinalLogisticRegression(), (300, 5), 3),
    ],
)
def test_narrow_fits(dtype, model, shape, n_classes):
    X, y = narrow_array(dtype, shape, "C"), np.arange(shape[0]) % n_classes
    expected = model.fit(X.astype(float), y).predict_proba(X.astype(float))
    found = model.fit(X, y).predict_proba(X)
    assert found.dtype == model.coef_.dtype == np.float64
    assert_allclose(found, expected, atol=1e-4)


def test_a_summary_of_narrow_columns():
    X, y = narrow_array(bool, (200, 3), "C"), np.arange(200) % 2
    found, expected = (summary(LogisticRegression(alpha=0).fit(each, y), each, y) for each in (X, X * 1.0))
    assert_allclose(found.table["std_err"], expected.table["std_err"])


@pytest.mark.parametrize("order", "CF")
def test_narrow_X_is_not_copied(order):
    X = np.asarray(np.random.default_rng(0).integers(0, 3, (60_000, 300), np.int8), order=order)
    y = X[:, 0] + np.arange(len(X)) % 5 > 2
    tracemalloc.start()
    LogisticRegression().fit(X, y).predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
