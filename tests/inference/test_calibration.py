"""The Hosmer-Lemeshow test."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from summaries import COUNTS, X, binary, y

from fastlogreg import LogisticRegression, hosmer_lemeshow


def test_hosmer_lemeshow_follows_its_definition():
    proba = LogisticRegression(alpha=0).fit(X, binary).predict_proba(X)
    groups = pd.DataFrame({"y": binary, "p": proba[:, 1]}).groupby(pd.qcut(proba[:, 1], 10, labels=False))
    positives, rows = groups.sum().to_numpy(), groups.size().to_numpy()[:, None]
    expected = stats.chisquare(*np.vstack([positives, rows - positives]).T, ddof=11)
    result = hosmer_lemeshow(np.array(["no", "yes"])[binary], proba)
    assert_allclose([result.statistic, result.p_value], expected)
    assert (result.df, hosmer_lemeshow(binary, proba, held_out=True).df) == (8, 10)


def test_hosmer_lemeshow_keeps_ties_together():
    proba = np.array([0.2, 0.4, 0.6, 0.8])[COUNTS]
    assert hosmer_lemeshow(binary, proba).to_frame()["rows"].tolist() == np.bincount(COUNTS).tolist()
    with pytest.raises(ValueError, match="tied"):
        hosmer_lemeshow(binary, np.full(len(y), 0.5))
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        hosmer_lemeshow(binary, X[:, 0])


@pytest.mark.parametrize(
    "labels, observed",
    [
        *(([label] * 20, 0) for label in (0, 0.0, -1, False)),
        *(([label] * 20, 10) for label in (1, 1.0, True)),
        (pd.Categorical(["no"] * 20, ["yes", "no"]), 0),
        (pd.Categorical(["yes"] * 20, ["yes", "no"]), 10),
        (pd.Categorical([1] * 20, [1, 2]), 0),
    ],
)
def test_held_out_rows_of_one_outcome(labels, observed):
    result = hosmer_lemeshow(labels, [0.1] * 10 + [0.4] * 10, held_out=True)
    assert_allclose(result.statistic, (observed - 1) ** 2 / 0.9 + (observed - 4) ** 2 / 2.4)


@pytest.mark.parametrize(
    "labels, held_out, message",
    [
        (["yes"] * 4, True, "positive class"),
        ([2] * 4, True, "positive class"),
        ([0] * 4, False, "held_out=True"),
        ([0, 1, 2, 2], True, "two classes"),
        ([0] * 3, True, "inconsistent"),
    ],
)
def test_labels_that_cannot_be_read_are_refused(labels, held_out, message):
    with pytest.raises(ValueError, match=message):
        hosmer_lemeshow(labels, [0.1, 0.2, 0.3, 0.4], held_out=held_out)
