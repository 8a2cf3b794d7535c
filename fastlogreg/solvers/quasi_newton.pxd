from numpy cimport ndarray

from fastlogreg.solvers.newton cimport SmoothMethod
from fastlogreg.solvers.plans cimport Plan
from fastlogreg.solvers.preconditioners cimport Preconditioner


cdef class QuasiNewton(SmoothMethod):
    cdef list history
    cdef Py_ssize_t capacity
    cdef Plan next_plan
    cdef bint inherited, failed, overshot
    cdef double density, spent_at_build, pace

    cdef int inherit(self, Preconditioner preconditioner) except -1
    cdef double budget(self) noexcept
    cdef ndarray direction(self)
    cdef bint take(self, ndarray step) except -1
    cdef bint rebuild_due(self) except -1
