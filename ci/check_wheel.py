"""Check what a wheel holds, and that its installed copy is as fast as it should be. Needs an idle machine."""

import re
import subprocess
import sys
import tempfile
import timeit
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

import fastlogreg
from fastlogreg.kernels import INSTRUCTION_SET
from fastlogreg.runtime import thread_count


def check_contents(wheel):
    paths = [PurePosixPath(name) for name in zipfile.ZipFile(wheel).namelist()]
    names = {path.name for path in paths}
    assert names >= {"py.typed", "LICENSE", "xsimd.txt", "gcc-runtime.txt", "mingw-w64.txt"}
    assert any(path.suffix == ".pyi" for path in paths)
    assert not any(path.suffix in (".c", ".cpp") for path in paths)


def check_kernels():
    print(f"Kernels: {INSTRUCTION_SET}")
    assert (INSTRUCTION_SET != "baseline") == (__cpu_features__["AVX2"] and __cpu_features__["FMA3"])


def import_seconds(statement, package, folder=None):
    """The least time that `package` takes within this statement. The first run writes the bytecode."""
    command = [sys.executable, "-X", "importtime", "-c", statement]
    options = {"cwd": folder, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    reports = "".join(subprocess.run(command, check=True, **options).stderr for _ in range(3))
    return min(map(int, re.findall(rf"(\d+) \| {package}$", reports, re.MULTILINE))) / 1e6


def empty_import_seconds():
    """The time to import a package with as many modules as fastlogreg, all of them empty."""
    names = [f"module{i}" for i, name in enumerate(sys.modules) if name.startswith("fastlogreg.")]
    with tempfile.TemporaryDirectory(dir=sys.prefix) as folder:
        package = Path(folder, "empty")
        package.mkdir()
        for name in names:
            (package / f"{name}.py").touch()
        (package / "__init__.py").write_text(f"from . import {', '.join(names)}")
        return import_seconds("import empty", "empty", folder)


def check_import_time(under_wine):
    seconds = import_seconds("import sklearn.linear_model, fastlogreg", "fastlogreg")
    print(f"Importing adds {seconds * 1e3:.0f} ms to sklearn.linear_model")
    if under_wine:  # where finding and opening any module takes milliseconds
        print(f"As many empty modules take {empty_import_seconds() * 1e3:.0f} ms")
    assert seconds < 0.05, "The import takes 50 ms or more"


def fit_seconds(X, y, n_jobs):
    return min(
        timeit.repeat(lambda: fastlogreg.LogisticRegression(n_jobs=n_jobs).fit(X, y), number=1, repeat=5)
    )


def check_threads():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 50))
    y = (X[:, :5] + rng.gumbel(size=(len(X), 5))).argmax(axis=1)
    one, two = fit_seconds(X, y, n_jobs=1), fit_seconds(X, y, n_jobs=2)
    print(f"A large fit takes {one:.3f} s on one thread and {two:.3f} s on two")
    assert two < one


if __name__ == "__main__":
    check_contents(sys.argv[1])
    check_kernels()
    if thread_count() > 1:
        check_threads()
    check_import_time(under_wine="--wine" in sys.argv)
