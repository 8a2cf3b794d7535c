from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty


cdef double LEAN, EPSILON, FINEST, ROUNDING


cdef class Descent:
    cdef Objective objective
    cdef Penalty penalty
    cdef ndarray point, gradient, blamed
    cdef ndarray centres  # of the columns, per coefficient, if a method has found better ones than the objective's
    cdef double value, promise, goal, estimate, best_estimate, spent, lean
    cdef int idle
    cdef str status

    cdef int move_to(self, ndarray point) except -1
    cdef int start_at(self, ndarray point) except -1
    cdef ndarray centred_gradient(self)
    cdef int drop_lean(self) except -1
    cdef ndarray balanced(self, ndarray point)
    cdef double search(self, ndarray destination) except -1
    cdef double target(self) noexcept
    cdef void tighten(self, double factor) noexcept
    cdef bint judge(self, double decrease) except -1
    cdef void settle(self) noexcept


cdef class Method:
    cdef Descent descent
    cdef str name
    cdef bint given_up  # it has become too slow, and another method should go on

    cdef int step(self) except -1
    cdef double progress(self) noexcept
    cdef int assess(self) except -1
    cdef Descent subject(self)
    cdef int synchronise(self) except -1
    cdef int run(self, Py_ssize_t steps) except -1


cdef double memory_allowance(Objective objective) noexcept
cdef int require_hessian_memory(str solver, double size) except -1
