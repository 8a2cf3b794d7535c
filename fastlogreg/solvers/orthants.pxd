from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport Descent
from fastlogreg.solvers.preconditioners cimport Preconditioner
from fastlogreg.solvers.secants cimport History


cdef class OrthantWise:
    cdef Descent descent
    cdef Preconditioner preconditioner
    cdef History history
    cdef ndarray origin, gradient, steepest, scaled_steepest, signs, direction
    cdef double threshold, decrease, stiffness
    cdef vector[double] least_decreases  # up to each step
    cdef Py_ssize_t n_free

    cdef int probe(self) except -1
    cdef int remember(self, ndarray step, ndarray change) except -1
    cdef bint outruns(self, double rival_cost) noexcept
    cdef double least_decrease(self) noexcept
    cdef double remaining_cost(self) noexcept
    cdef int assess(self) except -1
    cdef ndarray scaled(self, ndarray vector)
    cdef ndarray uncentred(self, ndarray step)
    cdef bint advance(self) except -1
    cdef ndarray projected(self, double share)


cdef double iteration_cost(Objective objective) noexcept
