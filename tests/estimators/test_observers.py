"""Progress bars and callbacks watch a fit without changing it."""

import importlib
import re

import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from samples import SOLVERS, counts, sample, search
from sklearn.utils.fixes import parse_version

from fastlogreg import LogisticRegression, logistic_path

HAS_CALLBACKS = parse_version(sklearn.__version__).release >= (1, 10)
needs_callbacks = pytest.mark.skipif(not HAS_CALLBACKS, reason="these hooks are those of scikit-learn 1.10")
FitCallback = importlib.import_module("sklearn.callback").FitCallback if HAS_CALLBACKS else object
X, y = sample(3)


@pytest.mark.parametrize(
    ("run", "count"),
    [
        (lambda verbose: LogisticRegression(verbose=verbose).fit(X, y).coef_, r"\d+it"),
        (lambda verbose: search(verbose=verbose).fit(X, y).coef_, "10/10"),
        (lambda verbose: logistic_path(X, y, alphas=7, verbose=verbose).coefs, "7/7"),
    ],
)
def test_verbose_shows_the_distance_from_the_optimum(run, count, capsys):
    quiet = run(0)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(run(1), quiet)
    assert re.search(f"{count}.*from optimum", capsys.readouterr().err)


class Recorder(FitCallback):
    def __init__(self, stop=False):
        self.stop, self.events, self.weights, self.models = stop, [], [], []

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context, *, sample_weight=None):
        self.events.append("begin")
        self.weights.append(sample_weight)

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None, sample_weight=None):
        self.events.append("end")
        self.weights.append(sample_weight)
        self.models.append(fitted_estimator)
        return self.stop

    def _accept_sample_weight(self, hook_name):
        return True


@needs_callbacks
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", [*SOLVERS, "liblinear"])
def test_callbacks_fire_around_every_iteration(solver):
    recorder = Recorder()
    model = LogisticRegression(solver=solver, random_state=0).set_callbacks(recorder).fit(X, y, counts())
    assert recorder.events == ["setup", "begin", *["begin", "end"] * model.n_iter_.sum(), "end", "teardown"]
    assert all((weights == counts()).all() for weights in recorder.weights)
    assert_allclose(recorder.models[-2].predict_proba(X), model.predict_proba(X), atol=1e-4)


@needs_callbacks
@pytest.mark.parametrize("multi_class", ["auto", "ovr"])
def test_a_callback_stops_the_fit_without_a_warning(multi_class):
    model = LogisticRegression(multi_class=multi_class).set_callbacks(Recorder(stop=True)).fit(X, y)
    assert set(model.n_iter_) == {1}


@needs_callbacks
def test_callbacks_are_torn_down_after_an_error():
    recorder = Recorder()
    with pytest.raises(ValueError, match="NaN"):
        LogisticRegression().set_callbacks(recorder).fit(X * float("nan"), y)
    assert recorder.events[-1] == "teardown"


@needs_callbacks
def test_every_hook_gets_its_routed_metadata():
    with sklearn.config_context(enable_metadata_routing=True):
        recorder = Recorder().set_on_fit_task_begin_request(sample_weight="alias")
        recorder.set_on_fit_task_end_request(sample_weight="alias")
        LogisticRegression().set_callbacks(recorder).fit(X, y, alias="value")
    assert len(recorder.weights) > 2 and set(recorder.weights) == {"value"}


def test_metadata_that_nothing_takes_is_refused():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        LogisticRegression().fit(X, y, spam=1)
    with sklearn.config_context(enable_metadata_routing=True), pytest.raises(TypeError, match="spam"):
        LogisticRegression().fit(X, y, spam=1)


@pytest.mark.skipif(parse_version(sklearn.__version__).release[:2] != (1, 9), reason="the hooks of 1.9")
@pytest.mark.parametrize("routing", [False, True])
def test_the_first_callbacks_get_their_weights_with_or_without_routing(routing):
    seen = []

    class Listener:
        def setup(self, estimator, context):
            pass

        teardown = setup

        def on_fit_task_begin(self, estimator, context, *, metadata=None):
            seen.append(metadata["sample_weight"])

        on_fit_task_end = on_fit_task_begin

    with sklearn.config_context(enable_metadata_routing=routing):
        model = LogisticRegression().set_callbacks(Listener()).fit(X, y, counts())
        assert_array_equal(seen, [counts()] * (2 + 2 * model.n_iter_[0]))
        with pytest.raises((TypeError, ValueError), match="spam"):
            model.fit(X, y, spam=1)
