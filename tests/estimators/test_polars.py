"""polars data gives the same result as a clean array, or an error that names the cause."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import assert_same_model, counts, sample

from fastlogreg import LogisticRegression

pl = pytest.importorskip("polars")
X, y = sample(3)
X = np.c_[np.round(3 * X[:, :3]), X[:, 3] > 0]
FRAME = pl.DataFrame(X, ["a", "b", "c", "d"])
TEXT = np.array(["ant", "bee", "élan"])[y]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtypes", [{}, {"a": pl.Int32, "d": pl.Boolean}, {"a": pl.Decimal(9, 2)}])
def test_features_and_weights(dtypes):
    frame, clean = FRAME.cast(dtypes), LogisticRegression().fit(X, y, counts())
    model = LogisticRegression().fit(frame, pl.Series(y), pl.Series(counts()))
    assert_same_model(model, clean)
    assert_allclose(model.predict_proba(frame), clean.predict_proba(X), atol=1e-6)
    assert model.feature_names_in_.tolist() == frame.columns


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["élan", "unused", "bee", "ant"])])
def test_text_labels(dtype):
    model = LogisticRegression().fit(X, pl.Series(TEXT).cast(dtype))
    assert_same_model(model, LogisticRegression().fit(X, y))
    assert model.classes_.tolist() == ["ant", "bee", "élan"]


def test_nulls_are_named():
    with pytest.raises(ValueError, match=r"NaN.*column 2 \('c'\)"):
        LogisticRegression().fit(FRAME.with_columns(pl.col("c").shift()), y)
    for labels in (y, TEXT):
        with pytest.raises(ValueError, match="y contains NaN"):
            LogisticRegression().fit(X, pl.Series(labels).shift())


def test_column_names_are_checked():
    with pytest.raises(ValueError, match="same order"):
        LogisticRegression().fit(FRAME, y).predict_proba(FRAME[:1, ::-1])
