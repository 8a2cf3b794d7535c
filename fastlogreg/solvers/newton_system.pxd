from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport Descent


cdef class NewtonSystem:
    cdef Objective curvature
    cdef Descent descent
    cdef ndarray face, unknowns, places, centres, matrix, factor, sizes
    cdef vector[Py_ssize_t] complete, weak
    cdef Py_ssize_t n_present
    cdef list found
    cdef double precision
    cdef bint delicate  # some direction has almost no curvature, beside the size of its columns
    cdef ndarray step, duals
    cdef double energy, rounding

    cdef int choose_unknowns(self, bint thorough) except -1
    cdef int form(self) except -1
    cdef void remove_means(self, double* values) noexcept
    cdef ndarray ridge_slopes(self, ndarray step)
    cdef ndarray spread(self, ndarray values)
    cdef ndarray gathered(self, ndarray gradient, ndarray penalty_slopes)
    cdef ndarray product(self, ndarray direction)
    cdef ndarray weak_direction(self, Py_ssize_t a)
    cdef tuple refined(self, ndarray direction)
    cdef double size_of(self, ndarray direction) except -1
    cdef list flat_directions(self)
    cdef int solve(self) except -1
    cdef ndarray unblocked(self)
    cdef ndarray shares(self, ndarray values)


cdef bint is_absent(Objective objective, Py_ssize_t index) noexcept
cdef Py_ssize_t n_present(Objective objective) noexcept
cdef NewtonSystem solved_system(Objective curvature, Descent descent, ndarray face, bint thorough, double small)
