"""Minimise an objective plus a penalty. Solvers know nothing of dtypes, layouts or instruction sets."""

from fastlogreg.solvers.driver import Solution, solve
from fastlogreg.solvers.starts import sampling_gap

__all__ = ["Solution", "sampling_gap", "solve"]
