"""How `summary` brings its data into memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from summaries import X, binary, every_model

from fastlogreg import LogisticRegression, summary


@every_model
@pytest.mark.filterwarnings("error::UserWarning", "ignore:The Dask input")
def test_dask_rows_stay_paired_after_a_join(estimator, y, tmp_path):
    dask_frames = pytest.importorskip("dask.dataframe")
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y, id=rng.permutation(len(y)))
    rows = rows.assign(weight=rng.uniform(0.5, 2, len(y)))
    sides = {"left": rows.drop(columns="b"), "right": rows[["id", "b"]].sort_values("id")}
    for name, side in sides.items():
        dask_frames.from_pandas(side.reset_index(drop=True), 4).to_parquet(tmp_path / name)
    left, right = (dask_frames.read_parquet(tmp_path / name) for name in sides)
    multinomial = y.max() > 1 and estimator is LogisticRegression

    def arguments(table):
        offset = None if multinomial else table.c
        return {"X": table[["a", "b"]], "y": table.y, "sample_weight": table.weight, "offset": offset}

    model = estimator(alpha=0).fit(**arguments(rows))
    result = summary(model, **arguments(left.merge(right, on="id")))
    joined = left.merge(right, on="id")
    clustered = summary(model, **arguments(joined), cluster=joined.id % 40)
    assert_allclose(
        clustered.covariance, summary(model, **arguments(rows), cluster=rows.id % 40).covariance, rtol=1e-4
    )
    assert result.names[-2:] == ["a", "b"]
    assert_allclose(result.to_frame(), summary(model, **arguments(rows)).to_frame(), rtol=1e-5)


def test_tests_that_exceed_the_memory_limit_are_refused(monkeypatch):
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 1500))], format="csr")
    model = LogisticRegression(alpha=0).fit(wide, binary)
    monkeypatch.setattr("fastlogreg.runtime.memory.available_memory", lambda: 1e8)
    with pytest.raises(MemoryError, match="1,504 coefficients"):
        summary(model, wide, binary)
