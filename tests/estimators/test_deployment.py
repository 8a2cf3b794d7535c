"""The code of the deployment page runs, on local files and with telemetry off."""

import re
from importlib.util import find_spec

import pytest
from test_documentation import DOCS

BLOCKS = re.findall(r"```python\n(.*?)```", (DOCS / "deployment.md").read_text(encoding="utf-8"), re.DOTALL)
OPTIONAL = ("skops", "mlflow", "onnxruntime")


@pytest.mark.parametrize("library", [None, *OPTIONAL])
def test_code_blocks(library, tmp_path, monkeypatch):
    """Each library's blocks run after those that need none."""
    if library and not find_spec(library):
        pytest.skip(f"needs {library}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    needs = [next((name for name in OPTIONAL if f"import {name}" in block), None) for block in BLOCKS]
    assert library in needs
    chosen = [block for block, need in zip(BLOCKS, needs, strict=True) if need in (None, library)]
    exec(compile("\n".join(chosen), "deployment.md", "exec"), {})
