"""Vector loops over raw pointers, compiled once per instruction set and chosen here."""

import os
from importlib import import_module

from fastlogreg.kernels.processor import supported_instruction_sets

SUPPORTED = supported_instruction_sets()
INSTRUCTION_SET = os.environ.get("FASTLOGREG_KERNELS") or SUPPORTED[-1]
if INSTRUCTION_SET not in SUPPORTED:
    raise ImportError(f"FASTLOGREG_KERNELS={INSTRUCTION_SET}, but this processor runs only {SUPPORTED}.")

TABLE = import_module(f"{__name__}.{INSTRUCTION_SET}").TABLE
