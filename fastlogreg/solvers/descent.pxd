from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty


cdef double LEAN


cdef class Descent:
    cdef Objective objective
    cdef Penalty penalty
    cdef ndarray point, gradient, model_indices, model_diagonal
    cdef double value, promise, goal, gap, best_gap, spent, lean
    cdef int idle
    cdef bint doubtful  # the verdict rests on curvature that outliers may have inflated
    cdef str status

    cdef int move_to(self, ndarray point) except -1
    cdef int start_at(self, ndarray point) except -1
    cdef ndarray balanced(self, ndarray point)
    cdef double search(self, ndarray destination) except -1
    cdef double target(self) noexcept
    cdef double gap_from(self, double decrease, ndarray indices, ndarray diagonal) except? -1
    cdef double rise_bound(self, ndarray point, ndarray nearby) except? -1
    cdef bint judge(self, double gap) except -1
    cdef void settle(self) noexcept


cdef class Method:
    cdef Descent descent
    cdef str name

    cdef int step(self) except -1
    cdef double progress(self) noexcept
    cdef int assess(self) except -1
    cdef int synchronise(self) except -1
    cdef int run(self, Py_ssize_t steps) except -1


cdef double memory_allowance(Objective objective) noexcept
cdef int require_memory(str solver, double size) except -1
