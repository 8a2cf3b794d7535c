from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent


cdef struct Coordinate:
    double value, origin, curvature, l1, l2, lower, upper


cdef class Quadratic:
    cdef Descent descent
    cdef ndarray indices, intercepts, centres, coupling, slopes, pull, intercept_factor
    cdef vector[Coordinate] coordinates
    cdef vector[Py_ssize_t] face
    cdef Py_ssize_t size, n_free, changes, certified
    cdef double decrease, sweep_cost, spent

    cdef int eliminate_intercepts(self, ndarray matrix) except -1
    cdef double slope(self, Py_ssize_t a) noexcept nogil
    cdef void move(self, Py_ssize_t a, double step) noexcept nogil
    cdef double refine_cost(self) noexcept
    cdef int refine(self, double tolerance) except -1
    cdef double assign(self, Py_ssize_t a, double value, double slope) noexcept nogil
    cdef double sweep(self, bint everywhere) except? -1
    cdef double sweep_over(self, const Py_ssize_t* chosen, Py_ssize_t count) noexcept nogil
    cdef int minimise(self, double tolerance, double certify_below, double budget) except -1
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
