from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty


cdef struct Plan:
    bint whole  # the whole Hessian; otherwise one block of `head` features for each output
    Py_ssize_t head
    double rows, cost


cdef class Preconditioner:
    cdef Objective objective
    cdef Penalty penalty
    cdef Plan plan
    cdef ndarray centres, indices, diagonal
    cdef bint blind
    cdef double scale, bound, apply_cost

    cdef ndarray apply(self, ndarray gradient)
    cdef int solve(self, double* values) except -1


cdef Plan whole_plan(Objective objective, double rows) noexcept
cdef double sample_rows(Objective objective, double features, double terms, double density) noexcept
cdef Plan choose_plan(Objective objective, double budget, double density) noexcept
cdef Preconditioner build(Objective objective, Penalty penalty, Plan plan)
cdef Py_ssize_t reference_class(Objective objective) except -2
