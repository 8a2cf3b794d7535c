"""Under the patch, scikit-learn's names give our classes, and both libraries keep working."""

import pickle
import subprocess
import sys

import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from samples import sample
from sklearn import linear_model
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.utils import all_estimators, get_tags
from test_observers import Recorder, needs_callbacks

import fastlogreg
from fastlogreg import patch_sklearn, to_sklearn, unpatch_sklearn
from fastlogreg.__main__ import main

NAMES = ["LogisticRegression", "LogisticRegressionCV"]
THEIRS = {name: getattr(linear_model, name) for name in NAMES}
X, y = sample(3)


@pytest.fixture
def patched():
    patch_sklearn()
    yield
    unpatch_sklearn()


@pytest.mark.parametrize("name", NAMES)
def test_patching_twice_is_undone_at_once(name, patched):
    before = get_tags(getattr(fastlogreg, name)())
    patch_sklearn()
    model = getattr(linear_model, name)(solver="liblinear")
    assert type(model) is type(clone(model)) is getattr(fastlogreg, name)
    assert get_tags(model) == before and before.classifier_tags.multi_class
    saved = pickle.dumps(model.fit(X, y))
    unpatch_sklearn()
    assert getattr(linear_model, name) is THEIRS[name] and not hasattr(linear_model, f"Original{name}")
    assert get_tags(model) == before
    assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))


def test_scikit_learns_own_classes_stay_whole(patched):
    exported = to_sklearn(linear_model.LogisticRegression().fit(X, y))
    assert type(pickle.loads(pickle.dumps(exported))) is type(clone(exported)) is THEIRS[NAMES[0]]
    assert type(exported) in dict(all_estimators()).values()  # skops trusts these


def test_defaults_inside_scikit_learn_follow_the_patch(patched):
    stack = StackingClassifier([("first", linear_model.RidgeClassifier())], cv=2)
    assert type(stack.fit(X, y).final_estimator_) is fastlogreg.LogisticRegression
    unpatch_sklearn()
    assert type(stack.fit(X, y).final_estimator_) is THEIRS[NAMES[0]]


@needs_callbacks
@pytest.mark.filterwarnings("error")
def test_callbacks_fire_under_any_solver(patched):
    callback = Recorder()
    linear_model.LogisticRegression(solver="newton-cg").set_callbacks(callback).fit(X, y)
    assert len(callback.events) > 4


def test_joblib_workers_follow_the_patch(patched):
    def library_in_worker():
        return __import__("sklearn.linear_model").linear_model.LogisticRegression.__module__.split(".")[0]

    assert Parallel(2)([delayed(library_in_worker)()]) == ["fastlogreg"]
    unpatch_sklearn()
    assert Parallel(2)([delayed(library_in_worker)()]) == ["sklearn"]


def test_a_script_runs_as_python_would_run_it(tmp_path):
    (tmp_path / "beside.py").write_text("from sklearn.linear_model import LogisticRegression")
    (tmp_path / "train.py").write_text(
        "import sys, beside\nprint(__name__, beside.LogisticRegression.__module__, *sys.argv[1:])\n"
        "sys.exit(3)"
    )
    command = [sys.executable, "-m", "fastlogreg", tmp_path / "train.py", "-m", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (3, "__main__ fastlogreg.estimators.logistic -m --help\n")


def test_a_module_runs_and_a_missing_program_is_named(tmp_path, monkeypatch, capsys, request):
    request.addfinalizer(unpatch_sklearn)
    (tmp_path / "training.py").write_text("from sklearn.linear_model import *\nprint(LogisticRegression)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["fastlogreg", "-m", "training"])
    main()
    assert "fastlogreg" in capsys.readouterr().out
    for arguments, message in [
        ([], "name a script"),
        (["no.py"], "no such file"),
        (["-m", "no"], "no module"),
    ]:
        monkeypatch.setattr(sys, "argv", ["fastlogreg", *arguments])
        with pytest.raises(SystemExit):
            main()
        assert message in capsys.readouterr().err
