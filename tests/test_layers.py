"""Imports go down the layers of docs/architecture.md, in Python and in Cython."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fastlogreg"
LAYERS = [
    "_version", "kernels", "runtime", "matrix", "objective", "solvers", "options", "forecast", "path", "grid",
    "likelihood", "inputs", "estimators", "inference", "dask", "export", "onnx", "plot", "about",
    "patch", "__main__", "__init__",
]  # fmt: skip


@pytest.mark.skipif(not PACKAGE.exists(), reason="needs the source tree")
def test_imports_go_down():
    upward, seen = [], set()
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd", ".pxi"):
            layer = Path(path.relative_to(PACKAGE).parts[0]).stem
            used = set(
                re.findall(r"(?:from |import |import_module\(.)fastlogreg\.(\w+)", path.read_text("utf-8"))
            )
            upward += [(str(path), name) for name in used if LAYERS.index(name) > LAYERS.index(layer)]
            seen |= used
    assert seen >= {"kernels", "solvers", "inputs", "estimators", "export"}
    assert upward == []
