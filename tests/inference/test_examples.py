"""The worked examples run on small stand-ins for their data, and so does the code in their manual pages."""

import doctest
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from outcomes import ordered_sample
from scipy import sparse
from sklearn import datasets

import fastlogreg

ROOT = Path(__file__).parents[2]
X, GRADES = ordered_sample(4, n_features=12)
y, TABLE = GRADES // 2, pd.DataFrame(X).add_prefix("x")
KINDS, COUNTS = np.where(X[:, 3] > 0, "female", "male"), sparse.csr_array(np.exp(X).round())
PASSENGERS = pd.DataFrame({"survived": y, "sex": KINDS, "pclass": np.arange(len(y)) % 3 + 1, "age": X[:, 0]})


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.assign(job=KINDS, duration=1, y=np.where(y, "yes", "no")).to_csv("bank.csv", sep=";", index=False)
    TABLE.assign(quality=GRADES).to_csv("wine.csv", sep=";", index=False)
    PASSENGERS.rename(columns=str.capitalize).to_csv("titanic.csv")
    np.savez("faces.npz", X=X, y=GRADES)
    np.savez(
        "text.npz", y=y, **{name: getattr(COUNTS, name) for name in ("data", "indices", "indptr", "shape")}
    )
    fetched = {
        "openml": SimpleNamespace(frame=PASSENGERS),
        "olivetti_faces": (X, GRADES),
        "lfw_people": (X, GRADES),
        "20newsgroups": ([f"the grade{grade} {kind}" for grade, kind in zip(GRADES, KINDS, strict=True)], y),
    }
    for name, result in fetched.items():
        monkeypatch.setattr(datasets, f"fetch_{name}", lambda *_, result=result, **__: result)


@pytest.mark.parametrize(
    "command, printed",
    [
        ("bank_marketing.py bank.csv", "Hosmer-Lemeshow test"),
        ("titanic.py", "p_value"),
        ("titanic.py titanic.csv", "p_value"),
        ("wine_quality.py wine.csv", "2|3"),
        ("faces.py", "LFW"),
        ("faces.py faces.npz", "SVC"),
        ("text_path.py", "0 of 7 words"),
        ("text_path.py text.npz", "0 of 12 words"),
        ("iris.py", "accuracy 9"),
        ("gradient_descent.py", "e-08 above"),
    ],
)
def test_examples(command, printed, stand_ins, pyplot, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", command.split())
    runpy.run_path(str(ROOT / "examples" / command.split()[0]))
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", ["summary.md", "formulas.md", "firth.md", "outcomes.md"])
def test_code_blocks(page, pyplot):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_analysis_prints_what_its_page_shows(pyplot, capsys):
    page = (ROOT / "docs" / "inference.md").read_text(encoding="utf-8")
    code, shown = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("python", "text")
    )
    exec(code, {})
    pyplot.show()
    number = r"-?\d+\.\d+"
    printed = capsys.readouterr().out
    assert re.sub(number, "", printed).split() == re.sub(number, "", shown).split()
    ours, theirs = (list(map(float, re.findall(number, text))) for text in (printed, shown))
    assert ours == pytest.approx(theirs, rel=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "OrdinalLogisticRegression",
        "FractionalLogisticRegression",
        "FirthLogisticRegression",
        "summary",
        "logit",
        "compare",
        "hosmer_lemeshow",
    ],
)
def test_docstring_examples(name):
    example = doctest.DocTestParser().get_doctest(getattr(fastlogreg, name).__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
