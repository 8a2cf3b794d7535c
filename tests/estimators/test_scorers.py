"""What a scorer of LogisticRegressionCV takes the labels to mean, in the folds and in `score`."""

from functools import partial

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from samples import counts, sample, search
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer, recall_score
from sklearn.model_selection import StratifiedKFold

from fastlogreg import LogisticRegression

two_labels = pytest.mark.parametrize("labels", [[1, 2], [-1, 1], [2.0, 5.0], ["churn", "stay"]], ids=str)


def assert_scores_of_plain_fits(scorer, X, y, weights=None, **options):
    """The scorer gives what it gives for a model fitted on each training set."""
    model = search(alphas=[30, 1], scoring=scorer, **options).fit(X, y, weights)
    tables = model.scores_.values() if isinstance(model.scores_, dict) else [model.scores_]
    for fold, (train, test) in enumerate(StratifiedKFold(3).split(X, y)):
        known, held_out = (
            {} if weights is None else {"sample_weight": weights[rows]} for rows in (train, test)
        )
        fits = [
            LogisticRegression(alpha=alpha, **options).fit(X[train], y[train], **known) for alpha in (30, 1)
        ]
        expected = [scorer(fit, X[test], y[test], **held_out) for fit in fits]
        for table in tables:
            assert_allclose(table[fold].ravel(), expected, atol=1e-6)
    assert model.score(X, y) == pytest.approx(scorer(model, X, y))


@two_labels
@pytest.mark.parametrize(
    "naming",
    [
        lambda label: make_scorer(recall_score, pos_label=label),
        lambda label: make_scorer(recall_score, labels=[label], average="macro", pos_label=None),
        lambda label: make_scorer(metrics.brier_score_loss, response_method="predict_proba", pos_label=label),
        lambda label: make_scorer(partial(recall_score, pos_label=label)),
        lambda label: make_scorer(partial(recall_score, labels=[label], average="macro", pos_label=None)),
        lambda label: make_scorer(lambda truth, predicted: np.mean(predicted[truth == label] == label)),
        lambda label: lambda model, X, y: np.mean(model.predict(X)[y == label] == label),
    ],
)
def test_a_named_label_is_the_users(labels, naming):
    X, y = sample(bias=1)
    assert_scores_of_plain_fits(naming(labels[0]), X, np.array(labels)[y])


@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(recall_score, labels=[1, 2], average="macro"),
        make_scorer(metrics.log_loss, response_method="predict_proba", labels=[1, 2, 7]),
        lambda model, X, y, sample_weight=None: np.average(abs(model.predict(X) - y), weights=sample_weight),
    ],
)
def test_three_classes_keep_their_labels(scorer, multi_class):
    X, y = sample(3)
    assert_scores_of_plain_fits(scorer, X, np.array([1, 2, 7])[y], counts(), multi_class=multi_class)


@two_labels
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "way",
    ["f1", "f1_macro", "average_precision", "roc_auc", "neg_brier_score", get_scorer("recall"),
     make_scorer(metrics.fbeta_score, beta=2, average="macro")],
    ids=str,
)  # fmt: skip
def test_without_a_named_label_the_second_class_is_positive(labels, way):
    X, y = sample(bias=1)
    named = np.array(labels)[y]
    model, plain = (search(scoring=way).fit(X, outcome) for outcome in (named, y))
    assert_allclose(model.scores_, plain.scores_)
    assert model.score(X, named) == pytest.approx(get_scorer(way)(plain, X, y))


def test_a_routed_label_is_the_users():
    X, y = sample(bias=1)
    named = np.array(["a", "b"])[y]
    expected = search(scoring="recall").fit(X, 1 - y).scores_
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(recall_score, pos_label="b").set_score_request(labels=True, average=True)
        with pytest.warns(UserWarning, match="pos_label"):
            routed = search(scoring=scorer).fit(X, named, labels=["a"], average="macro")
    assert_allclose(routed.scores_, expected)


def test_rows_to_score_may_lack_a_class():
    X, y = sample(3)
    model, kept = search(scoring="neg_log_loss").fit(X, y), y != 1
    expected = np.log(model.predict_proba(X)[np.arange(120), y][kept]).mean()
    assert model.score(X[kept], y[kept]) == pytest.approx(expected)
    macro = metrics.f1_score(y[:1], model.predict(X[:1]), average="macro")
    assert model.set_params(scoring="f1_macro").score(X[:1], y[:1]) == macro
