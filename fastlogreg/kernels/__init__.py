"""Vector loops over raw pointers, compiled once per instruction set and chosen here."""

import os
from importlib import import_module
from importlib.util import find_spec

from numpy._core._multiarray_umath import __cpu_features__  # which also checks that the system enables them

_NEEDS = {
    "baseline": (),
    "avx2": ("AVX2", "FMA3"),
    "avx512": ("AVX512F", "AVX512CD", "AVX512BW", "AVX512DQ", "AVX512VL", "FMA3"),
}
# Those that this build holds and this processor runs, fastest last.
SUPPORTED = tuple(
    name
    for name, features in _NEEDS.items()
    if all(map(__cpu_features__.get, features)) and find_spec(f"{__name__}.{name}")
)
INSTRUCTION_SET = os.environ.get("FASTLOGREG_KERNELS") or SUPPORTED[-1]
if INSTRUCTION_SET not in SUPPORTED:
    raise ImportError(f"FASTLOGREG_KERNELS={INSTRUCTION_SET}, but this processor runs only {SUPPORTED}.")

TABLE = import_module(f"{__name__}.{INSTRUCTION_SET}").TABLE
