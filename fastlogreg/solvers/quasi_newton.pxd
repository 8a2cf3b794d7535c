from numpy cimport ndarray

from fastlogreg.solvers.newton cimport SmoothMethod
from fastlogreg.solvers.plans cimport Plan
from fastlogreg.solvers.preconditioners cimport Preconditioner
from fastlogreg.solvers.secants cimport History


cdef class QuasiNewton(SmoothMethod):
    cdef History history
    cdef Plan next_plan
    cdef bint inherited, paused, failed, overshot, correlated
    cdef double density, spent_at_build, pace

    cdef int inherit(self, Preconditioner preconditioner) except -1
    cdef int renew(self) except -1
    cdef void plan_next(self, double generosity) noexcept
    cdef bint repeats_plan(self) noexcept
    cdef bint take(self, ndarray step) except -1
    cdef bint rebuild_due(self) except -1
