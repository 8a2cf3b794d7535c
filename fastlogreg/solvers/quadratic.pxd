from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent
from fastlogreg.objective.shuffling cimport Random


cdef struct Coordinate:
    double value, origin, curvature, l1, l2, lower, upper


cdef class Quadratic:
    cdef Descent descent
    cdef ndarray indices, intercepts, centres, coupling, slopes, pull, intercept_factor
    cdef vector[Coordinate] coordinates
    cdef vector[Py_ssize_t] face, order
    cdef Random random
    cdef Py_ssize_t size, n_free, changes
    cdef double decrease, sweep_cost, spent

    cdef int eliminate_intercepts(self, ndarray matrix) except -1
    cdef int linearise(self) except -1
    cdef double slope(self, Py_ssize_t a) noexcept nogil
    cdef void move(self, Py_ssize_t a, double step) noexcept nogil
    cdef double refine_cost(self) noexcept
    cdef int refine(self, double tolerance) except -1
    cdef double assign(self, Py_ssize_t a, double value, double slope) noexcept nogil
    cdef double sweep(self) except? -1
    cdef double visit_coordinates(self) noexcept nogil
    cdef double negligible(self, double tolerance, double pending) noexcept
    cdef bint minimise(self, double tolerance, double certify_below, double budget) except -1
    cdef ndarray diagonal(self)
    cdef ndarray destination(self)


cdef inline bint is_free(const Coordinate* c) noexcept nogil:
    """Whether the penalty is smooth around the coordinate's value."""
    return c.lower < c.value < c.upper and (c.value != 0 or c.l1 == 0)


cdef inline double face_limit(const Coordinate* c, double direction) noexcept nogil:
    """The first kink or bound that a free coordinate meets in a direction."""
    if direction > 0:
        return min(c.upper, 0) if c.value < 0 and c.l1 else c.upper
    return max(c.lower, 0) if c.value > 0 and c.l1 else c.lower


cdef inline double l1_slope(const Coordinate* c) noexcept nogil:
    return c.l1 if c.value > 0 else -c.l1
