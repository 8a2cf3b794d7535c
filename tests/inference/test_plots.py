"""The plots draw the model's numbers, and keep names as text."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from outcomes import ordered_sample

from fastlogreg import (
    FractionalLogisticRegression,
    LogisticRegression,
    LogisticRegressionCV,
    logistic_path,
    plot,
    summary,
)

NAMES = ["_hidden", r"$\broken$", "plain"]
X, y = ordered_sample(2)
X = pd.DataFrame(X, columns=NAMES)


def test_importing_the_package_loads_no_optional_library():
    code = "import sys, fastlogreg; assert not {'formulaic', 'matplotlib', 'statsmodels'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("alpha", [0, 1])
def test_odds_ratios(pyplot, alpha):
    model, ax = LogisticRegression(alpha=alpha).fit(X, y), pyplot.gca()
    assert plot.odds_ratios(summary(model, X, y), ax) is ax
    pyplot.show()
    assert [label.get_text() for label in ax.get_yticklabels()] == NAMES
    assert_allclose(ax.lines[0].get_xdata(), np.exp(model.coef_[0]))
    assert len(ax.collections) == (alpha == 0)


def test_undetermined_odds_ratios_are_marked(pyplot):
    doubled = X.assign(copy=X["plain"])
    ax = plot.odds_ratios(summary(LogisticRegression(alpha=0).fit(doubled, y), doubled, y))
    pyplot.show()
    assert [text.get_position()[1] for text in ax.texts] == [2, 3]


def test_an_odds_ratio_whose_error_is_withheld_is_still_drawn(pyplot):
    doses, shares = [[0], [1], [2]], [0.2, 0.6, 0.7]
    model = FractionalLogisticRegression(alpha=0).fit(doses, shares)
    ax = plot.odds_ratios(summary(model, doses, shares))
    pyplot.show()
    assert_allclose(ax.lines[0].get_xdata(), np.exp(model.coef_))


@pytest.mark.parametrize("alphas", [20, [100, 30, 1, 0]])
def test_coefficient_path(pyplot, alphas):
    path = logistic_path(X, y, alphas=alphas)
    ax = plot.coefficient_path(path, feature_names=X.columns)
    pyplot.show()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == NAMES
    assert_allclose(ax.lines[0].get_ydata(), path.coefs[:, 0, 0])


@pytest.mark.parametrize("ratios", [None, (0.0, 1.0)])
def test_cross_validation_curve_reads_both_shapes(pyplot, ratios):
    for legacy in (True, False):
        search = LogisticRegressionCV(alphas=[0.1, 1, 10], l1_ratios=ratios, use_legacy_attributes=legacy)
        plot.cross_validation_curve(search.fit(X, y))
    for number in pyplot.get_fignums():
        curves = [bars.lines[0].get_ydata() for bars in pyplot.figure(number).gca().containers]
        assert_allclose(np.array(curves, float), search.scores_.mean(axis=0))
