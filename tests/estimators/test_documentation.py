"""The examples in the manual and in the docstrings run, and their assertions hold."""

import doctest
import re
from pathlib import Path

import pytest

import fastlogreg

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["guide.md", "api.md", "tables.md", "moving-from-scikit-learn.md"])
def test_code_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})


@pytest.mark.parametrize(
    "name", ["LogisticRegression", "LogisticRegressionCV", "logistic_path", "loss_and_gradient"]
)
def test_docstring_examples(name):
    example = doctest.DocTestParser().get_doctest(getattr(fastlogreg, name).__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_reference_names_everything_public():
    reference = (DOCS / "api.md").read_text(encoding="utf-8")
    estimators = (fastlogreg.LogisticRegression(), fastlogreg.LogisticRegressionCV())
    for name in [*fastlogreg.__all__, *(name for estimator in estimators for name in estimator.get_params())]:
        assert re.search(rf"`(fastlogreg\.)?{name}\b", reference), name
