from numpy cimport ndarray


cdef class Deflation:
    cdef ndarray loadings, shares, inverse
    cdef list factors

    cdef int factor(self, ndarray inverse) except -1
    cdef int correct(self, double* values) except -1
