"""Every estimator and function treats the columns of a Dask join as it treats those of pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import counts, sample, search
from sklearn.base import clone

from fastlogreg import FractionalLogisticRegression, OrdinalLogisticRegression, loss_and_gradient

dd = pytest.importorskip("dask.dataframe")

X, y = sample(3, 600, 3)
LEVELS = ["low", "medium", "high"]
ROWS = pd.DataFrame({"id": np.random.default_rng(0).permutation(600), "a": X[:, 0], "unused": 1.0}).assign(
    y=y, share=y / 2, weight=counts(600), known=X[:, 2], word=pd.Categorical.from_codes(y, LEVELS, True)
)
OTHERS = pd.DataFrame({"id": ROWS.id, "b": X[:, 1]}).sort_values("id", ignore_index=True)


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    """Dask may order the rows of this join differently for each set of columns that is computed apart."""
    folder = tmp_path_factory.mktemp("tables")
    for name, rows in (("left", ROWS), ("right", OTHERS)):
        dd.from_pandas(rows, 4).to_parquet(folder / name)
    return dd.read_parquet(folder / "left").merge(
        dd.read_parquet(folder / "right"), on="id", shuffle_method="tasks"
    )


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (search(alphas=[1]), "y"),
        (search(alphas=[1], scoring="neg_log_loss"), "y"),
        (search(alphas=[1], scoring="f1_macro"), "word"),
        (OrdinalLogisticRegression(), "y"),
        (OrdinalLogisticRegression(), "word"),
        (FractionalLogisticRegression(), "share"),
    ],
)
def test_fit_and_score_keep_rows_paired(joined, model, target):
    results = []
    for table in (joined, ROWS.merge(OTHERS, on="id")):
        offset = None if hasattr(model, "cv") else table.known
        data = table[["a", "b"]], table[target], table.weight, offset
        fitted = clone(model).fit(*data)
        results.append([*fitted.coef_.ravel(), fitted.score(*data)])
    assert_allclose(*results, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The Dask input")
def test_the_loss_keeps_rows_paired(joined):
    loss = loss_and_gradient(joined[["a", "b"]], joined.share, [1.0, -1.0], 0.0, joined.weight)[0]
    assert loss == pytest.approx(loss_and_gradient(X[:, :2], y / 2, [1.0, -1.0], 0.0, counts(600))[0])
