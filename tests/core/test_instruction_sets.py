"""The kernel tests again on each instruction set that is not the one in use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastlogreg.kernels import INSTRUCTION_SET, SUPPORTED


def run_python(instruction_set, *arguments):
    environment = os.environ | {"FASTLOGREG_KERNELS": instruction_set}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("instruction_set", [name for name in SUPPORTED if name != INSTRUCTION_SET])
def test_other_instruction_sets(instruction_set):
    files = [
        Path(__file__).with_name(f"test_{name}.py")
        for name in ("objective", "stochastic", "promise", "table_layout")
    ]
    chosen = "objective or twin or repeated or dual_ascent or more_columns or extreme_units"
    chosen += " or narrow_sums or widened"
    result = run_python(instruction_set, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files)
    assert result.returncode == 0, result.stdout


def test_an_unknown_instruction_set_is_refused():
    assert "this processor runs only" in run_python("mmx", "-c", "import fastlogreg").stderr
