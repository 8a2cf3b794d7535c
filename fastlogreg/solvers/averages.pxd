from numpy cimport ndarray

from fastlogreg.objective.design cimport Design
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty


cdef class Averages:
    cdef Objective objective
    cdef Penalty penalty
    cdef Design design
    cdef ndarray centres, scales, groups, workspace, memory, average
    cdef bint bounded

    cpdef ndarray run(self, ndarray point, ndarray order, double step, ndarray boosts)


cdef Py_ssize_t rows_per_call(Objective objective) noexcept
