"""AUC and Brier scores from the margins equal those of scikit-learn's scorers."""

import warnings

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from samples import both_class_counts, counts, sample, sample_offset, search
from sklearn.metrics import get_scorer
from sklearn.utils.fixes import parse_version

from fastlogreg.estimators.cv import scoring

every_name = pytest.mark.parametrize(
    "name", ["roc_auc", "roc_auc_ovr", "roc_auc_ovr_weighted", "neg_brier_score"]
)


def outcome(way, *data, **settings):
    """The scores or the error, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = search(scoring=way, use_legacy_attributes=True, **settings).fit(*data).scores_[1]
        except ValueError as error:
            result = str(error)
    return result, {warning.category for warning in caught}


def skip_if_the_scorer_needs_two_classes(name, n_classes):
    if name == "neg_brier_score" and n_classes > 2 and parse_version(sklearn.__version__).release < (1, 7):
        pytest.skip("scikit-learn's Brier score is binary before 1.7")


@every_name
@pytest.mark.parametrize(
    ("n_classes", "multi_class"), [(2, "auto"), (2, "multinomial"), (3, "auto"), (3, "ovr")]
)
@pytest.mark.parametrize("kind", ["plain", "float32", "tied", "tied and weighted", "offset", "saturated"])
def test_values(name, n_classes, multi_class, kind, monkeypatch):
    if (name, n_classes, multi_class) == ("roc_auc", 3, "auto"):
        pytest.skip("an error, which test_degenerate_folds covers")
    skip_if_the_scorer_needs_two_classes(name, n_classes)
    X, y = sample(n_classes)
    X = np.sign(X) if "tied" in kind else X.astype(np.float32) if kind == "float32" else X
    weights = counts() / 3 if kind in ("tied and weighted", "offset") else None
    offset = {"offset": sample_offset(n_classes), "saturated": 50 * np.sign(sample_offset(n_classes))}.get(
        kind
    )
    settings = {"multi_class": multi_class, "l1_ratios": [0, 1], "alphas": [1000, 10, 1]}
    expected, _ = outcome(get_scorer(name), X, y, weights, offset, **settings)
    monkeypatch.setattr(scoring, "_MOST_MARGINS", 500)
    monkeypatch.setattr(scoring, "_score_by_scorer", None)
    found, _ = outcome(name, X, y, weights, offset, **settings)
    assert_allclose(found, expected, atol=1e-6 if kind == "float32" else 1e-12)


@every_name
@both_class_counts
@pytest.mark.parametrize("fault", ["none", "absent class", "one row", "weightless class", "negative weight"])
def test_degenerate_folds(name, n_classes, fault):
    skip_if_the_scorer_needs_two_classes(name, n_classes)
    (X, y), weights, rows = sample(n_classes), np.ones(120), np.arange(120)
    test = {"absent class": rows[:40][y[:40] != 1], "one row": rows[:1]}.get(fault, rows[:40])
    if fault == "weightless class":
        weights[:40] = y[:40] != 1
    if fault == "negative weight":
        weights[3] = -0.5
    cv = [(rows[40:], test), (rows[40:80], rows[80:])]
    (found, warned), (expected, due) = (
        outcome(way, X, y, weights, cv=cv) for way in (name, get_scorer(name))
    )
    assert warned == due
    if isinstance(expected, str):
        assert found == expected
    else:
        assert_allclose(found, expected, atol=1e-12)
