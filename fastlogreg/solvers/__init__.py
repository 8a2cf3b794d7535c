"""Minimise an objective plus a penalty, and prove the result."""

from fastlogreg.solvers._solvers import (
    Reduction,
    Solution,
    conjugate_basis,
    merged,
    pruned,
    sampling_gap,
    solve,
)

__all__ = ["Reduction", "Solution", "conjugate_basis", "merged", "pruned", "sampling_gap", "solve"]
