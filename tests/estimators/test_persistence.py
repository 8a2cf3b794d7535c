"""Saved models keep working.

Each file in pickles/ was written by the release in its name, and must never be rewritten. It holds a
list of (fitted estimator, X, offset or None, predicted probabilities or a regressor's predictions).
"""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import both_estimators, sample
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning

import fastlogreg

STORED = Path(__file__).parent / "pickles"
X, y = sample(3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle")), ids=lambda path: path.stem)
def test_stored_pickles_predict_and_refit(path):
    for model, rows, offset, probabilities in pickle.loads(path.read_bytes()):
        assert_allclose(getattr(model, "predict_proba", model.predict)(rows, offset), probabilities)
        assert model.gap_ == np.inf  # no proof was stored
        assert vars(model).keys() >= type(model)().get_params().keys()
        if isinstance(model, fastlogreg.LogisticRegression):
            assert clone(model).fit(X, y).score(X, y) > 0.5
        else:
            outcomes = model.predict(rows, offset)
            assert clone(model).fit(rows, outcomes, offset=offset).score(rows, outcomes, offset=offset) > 0.5


def test_every_estimator_has_a_stored_pickle():
    stored = {type(entry[0]) for path in STORED.glob("*.pickle") for entry in pickle.loads(path.read_bytes())}
    assert stored >= {value for value in vars(fastlogreg).values() if hasattr(value, "fit")}


@both_estimators
def test_joblib_round_trip_with_memory_mapping(estimator, tmp_path):
    model = estimator().fit(X, y)
    joblib.dump(model, tmp_path / "model.joblib")
    loaded = joblib.load(tmp_path / "model.joblib", mmap_mode="r")
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@both_estimators
def test_a_fitted_estimator_holds_plain_values_only(estimator):
    for value in vars(estimator().fit(X, y)).values():
        assert value is None or type(value) in (bool, int, float, str, tuple, dict, np.ndarray)


@both_estimators
def test_only_a_pickle_from_a_later_release_warns(estimator, recwarn):
    state = estimator().__getstate__()
    assert state["_fastlogreg_version"] == fastlogreg.__version__
    estimator().__setstate__(state | {"_fastlogreg_version": "0.0.1"})
    assert not recwarn
    with pytest.warns(InconsistentVersionWarning, match="from version 999"):
        estimator().__setstate__(state | {"_fastlogreg_version": "999.0"})


def test_a_search_pickled_without_patience_opens_with_the_default():
    stored = pickle.loads((STORED / "0.1.0.pickle").read_bytes())
    searches = [model for model, *_ in stored if isinstance(model, fastlogreg.LogisticRegressionCV)]
    assert searches and all(model.patience is None and "patience" not in repr(model) for model in searches)
    assert pickle.loads(pickle.dumps(fastlogreg.LogisticRegressionCV(patience=3))).patience == 3
