"""scikit-learn's own tests of logistic regression, run on our classes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

import fastlogreg

HERE = Path(__file__).parent


@pytest.mark.skipif(sklearn.__version__ != "1.10.0", reason="the exclusions are those of scikit-learn 1.10.0")
def test_scikit_learns_suite_passes(tmp_path):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, [HERE, Path(fastlogreg.__file__).parents[1]])),
        "LOGREG_MODULE": "fastlogreg",
        "LOGREG_EXCLUSIONS": str(HERE / "exclusions.txt"),
        "LOGREG_MIN_CASES": "347",
    }
    command = [sys.executable, "-m", "pytest", "-q", "-p", "swap_plugin", "--tb=short", "--disable-warnings"]
    command += ["--pyargs", "sklearn.linear_model.tests.test_logistic"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
