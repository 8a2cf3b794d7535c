from numpy cimport ndarray


cdef class ConjugateGradients:
    cdef ndarray step, residual, direction
    cdef double size

    cdef int aim(self, ndarray scaled_residual) except -1
    cdef double move(self, ndarray product, double curvature) noexcept
