from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.plans cimport Plan


cdef class Preconditioner:
    cdef Objective objective
    cdef Penalty penalty
    cdef Plan plan
    cdef ndarray centres, indices, diagonal
    cdef bint blind
    cdef double scale, least_pivot, apply_cost

    cdef ndarray centred(self, ndarray gradient)
    cdef ndarray apply(self, ndarray gradient)
    cdef int solve(self, double* values) except -1


cdef Preconditioner build(Objective objective, Penalty penalty, Plan plan, bint rough)
cdef Py_ssize_t reference_class(Objective objective) except -2
