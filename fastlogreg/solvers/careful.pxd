from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent, Method
from fastlogreg.solvers.newton_system cimport NewtonSystem


cdef class CarefulNewton(Method):
    cdef Descent inner
    cdef ndarray chosen, best_point, noisy
    cdef object solve_others
    cdef double decrease, best_value, converged_below
    cdef int steps_left, barriers
    cdef bint exhausted, blocked, lengthened

    cdef int advance(self) except -1
    cdef int fit_others(self) except -1
    cdef double negligible(self) noexcept
    cdef int next_stage(self) except -1
    cdef int add_barrier(self, double strength) except -1
    cdef bint iterate(self) except -1
    cdef bint leap(self, ndarray step) except -1
    cdef int go_to(self, ndarray point) except -1
    cdef ndarray tidied(self, ndarray point)
    cdef bint search_beyond_edges(self, NewtonSystem system, ndarray limits, double edge) except -1
    cdef bint search(self, NewtonSystem system) except -1
