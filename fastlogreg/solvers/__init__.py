"""Minimise an objective plus a penalty, and prove the result."""

from fastlogreg.solvers._solvers import Solution, conjugate_basis, pruned, sampling_gap, solve

__all__ = ["Solution", "conjugate_basis", "pruned", "sampling_gap", "solve"]
