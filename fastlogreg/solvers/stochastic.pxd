from numpy cimport ndarray

from fastlogreg.objective.shuffling cimport Random
from fastlogreg.solvers.averages cimport Averages
from fastlogreg.solvers.descent cimport Method


cdef class Stochastic(Method):
    cdef Method assessor
    cdef Averages averages
    cdef ndarray point, checked, scales, centres, norms, rows, boosts
    cdef Random random
    cdef Py_ssize_t epochs, last_check, next_check
    cdef double step_size, caution, gap_ratio, checked_value, lowest, last_gap

    cdef int scale_columns(self) except -1
    cdef ndarray smoothness(self)
    cdef int schedule(self) except -1
    cdef ndarray order(self)
    cdef double scaled_gap(self) except? -1
    cdef int check(self) except -1
