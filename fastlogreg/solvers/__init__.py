"""Minimise an objective plus a penalty. Solvers know nothing of dtypes, layouts or instruction sets."""

from fastlogreg.solvers.driver import Solution, solve

__all__ = ["Solution", "solve"]
