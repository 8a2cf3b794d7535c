from numpy cimport ndarray


cdef class Penalty:
    cdef readonly ndarray l2, l1, lower, upper
    cdef readonly bint smooth, free_intercept, absent, uniform

    cdef double value(self, ndarray parameters) noexcept
    cdef ndarray add_ridge(self, ndarray gradient, ndarray parameters)
    cdef Penalty derived(self, ndarray indices, double scale)
    cdef double l1_change(self, ndarray origin, ndarray destination) noexcept
    cdef Penalty with_kinks(self)
    cdef void balance(self, ndarray parameters, Py_ssize_t outputs) noexcept
    cdef void clip(self, ndarray parameters) noexcept


cdef inline double shrink(double value, double threshold, double lower, double upper) noexcept nogil:
    """The proximal map: move towards zero by `threshold`, then into the bounds."""
    return min(max(value - min(max(value, -threshold), threshold), lower), upper)
