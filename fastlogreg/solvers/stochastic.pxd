from numpy cimport ndarray

from fastlogreg.objective.design cimport Design
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.objective.shuffling cimport Random
from fastlogreg.solvers.descent cimport Method


cdef class Averages:
    cdef Objective objective
    cdef Penalty penalty
    cdef Design design
    cdef ndarray centres, workspace, memory, average
    cdef bint bounded

    cpdef ndarray run(self, ndarray point, ndarray order, ndarray steps, ndarray boosts)


cdef class Stochastic(Method):
    cdef Method assessor
    cdef Averages averages
    cdef ndarray inverse_scales, centres, norms
    cdef Random random
    cdef Py_ssize_t epochs
    cdef double caution, gap_ratio, lowest, last_gap

    cdef int scale_columns(self) except -1
    cdef ndarray smoothness(self)
    cdef tuple schedule(self)
    cdef double scaled_gap(self) noexcept


cdef Py_ssize_t rows_per_call(Objective objective) noexcept
