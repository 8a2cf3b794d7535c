"""Every scikit-learn release's spelling is accepted, silently, and means what it meant."""

import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_model, both_estimators, sample, search
from sklearn import linear_model

from fastlogreg import LogisticRegression, LogisticRegressionCV
from fastlogreg.inputs import parameters

pytestmark = pytest.mark.filterwarnings("error")
X, y = sample()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"C": 0.25}, {"alpha": 4}),
        ({"C": 0.25, "alpha": 4}, {"alpha": 4}),
        ({"C": np.float32(0.25)}, {"alpha": 4}),
        ({"C": "deprecated", "alpha": 4, "dual": "deprecated", "multi_class": "deprecated"}, {"alpha": 4}),
        ({"C": np.inf}, {"alpha": 0}),
        ({"C": np.inf, "alpha": 0, "l1_ratio": 1}, {"alpha": 0}),
        ({"penalty": None}, {"alpha": 0}),
        ({"penalty": "l2", "l1_ratio": None}, {}),
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "l1", "l1_ratio": 1}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"dual": True, "intercept_scaling": 5, "n_jobs": 2, "max_iter": 10**30}, {}),
        ({"solver": "liblinear", "intercept_scaling": "deprecated"}, {"solver": "liblinear"}),
    ],
)
def test_spellings_give_one_model_and_stay_as_given(old, new):
    model = LogisticRegression(**old).fit(X, y)
    assert_same_model(model, LogisticRegression(**new).fit(X, y))
    assert {name: getattr(model, name) for name in old} == old


def test_penalty_may_be_positional():
    assert LogisticRegression("l1").penalty == "l1"


@both_estimators
def test_scikit_learns_own_parameters_are_accepted(estimator):
    theirs = getattr(linear_model, estimator.__name__)().get_params()
    assert estimator(**theirs).fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(alpha=2, C=2), "disagree"),
        (LogisticRegression(C=5e-324), "too small"),
        (LogisticRegression("elasticnet", l1_ratio=None), "l1_ratio must be specified"),
        (LogisticRegression(solver="liblinear", multi_class="multinomial"), "does not support"),
        (LogisticRegressionCV(alphas=3, Cs=4), "disagree"),
        (LogisticRegressionCV(alphas=[1, 2], Cs=[1, 2]), "disagree"),
        (LogisticRegressionCV(penalty="elasticnet", l1_ratios=None), "l1_ratios must be specified"),
    ],
)
def test_contradictions_are_errors(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("settings", "meaning"),
    [
        ({"penalty": None, "C": 0.1}, {"alpha": 0}),
        ({"penalty": "l2", "l1_ratio": 0.5}, {}),
        ({"penalty": "l1", "l1_ratio": 0.5}, {"l1_ratio": 1}),
    ],
)
def test_an_overruled_setting_warns_at_the_callers_line(settings, meaning):
    with pytest.warns(UserWarning, match="penalty") as caught:
        model = LogisticRegression(**settings).fit(X, y)
    assert caught[0].filename == __file__
    assert_same_model(model, LogisticRegression(**meaning).fit(X, y))


BAD_VALUES = {
    LogisticRegression: {
        "alpha": np.inf,
        "C": 0,
        "l1_ratio": 2,
        "tol": np.nan,
        "solver": ["sag"],
        "penalty": "l3",
    },
    LogisticRegressionCV: {"alphas": [-1], "Cs": [0], "l1_ratios": [], "selection": "2se", "max_iter": 1.5},
}


@pytest.mark.parametrize(
    ("estimator", "name"), [(kind, name) for kind in BAD_VALUES for name in BAD_VALUES[kind]]
)
def test_a_bad_parameter_is_both_a_value_and_a_type_error(estimator, name):
    with pytest.raises(ValueError, match=name) as raised:
        estimator(**{name: BAD_VALUES[estimator][name]}).fit(X, y)
    assert isinstance(raised.value, TypeError)


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow], max_examples=500)
@given(
    st.sampled_from(sorted(parameters.CONSTRAINTS)),
    st.sampled_from(
        [None, True, -1, 0, 2, 2**32, 0.5, np.inf, np.nan, "l1", "ovr", "auto", "x", {}, np.ones(2)]
    ),
)
def test_the_quick_check_admits_only_what_scikit_learn_would(name, value):
    model = LogisticRegression(**{name: value})
    if parameters._plainly_valid(model):
        model._validate_params()


def test_default_parameters_take_the_quick_check():
    assert parameters._plainly_valid(LogisticRegression())


@pytest.mark.parametrize("grid", [{"alphas": 3}, {"alphas": 10, "Cs": 3}, {"alphas": 3, "Cs": 3}])
def test_a_count_is_one_grid_under_either_name(grid):
    model = search(**grid).fit(X, y)
    assert_allclose(model.alphas_, [1e4, 1, 1e-4])
    assert_allclose(model.Cs_, [1e-4, 1, 1e4])
    assert model.alpha_ * model.C_ == pytest.approx(1)


def test_a_list_keeps_its_order_and_values():
    model = search(alphas=10, Cs=[0.3, np.inf, 0.007]).fit(X, y)
    assert_array_equal(model.Cs_, [0.3, np.inf, 0.007])
    assert_array_equal(model.alphas_, [1 / 0.3, 0, 1 / 0.007])
    assert_allclose(model.scores_[..., ::-1], search(alphas=model.alphas_[::-1]).fit(X, y).scores_)


def test_cross_validation_stores_numbers_for_the_ratio():
    with warnings.catch_warnings(action="error"):
        model = search(penalty="l1", l1_ratios=None).fit(X, y)
    assert model.l1_ratio_ == 1
    assert_array_equal(model.l1_ratios_, [1])
