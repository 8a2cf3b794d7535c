"""Minimise an objective plus a penalty. Solvers know nothing of dtypes, layouts or instruction sets."""

from fastlogreg.solvers.driver import Solution, solve
from fastlogreg.solvers.newton_system import conjugate_basis
from fastlogreg.solvers.starts import sampling_gap

__all__ = ["Solution", "conjugate_basis", "sampling_gap", "solve"]
