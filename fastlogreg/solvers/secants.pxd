from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent


cdef class Secant:
    cdef ndarray step, change, scaled_change
    cdef double curvature


cdef class History:
    cdef Descent descent
    cdef list secants
    cdef Py_ssize_t capacity

    cdef int add(self, ndarray step, ndarray change, ndarray scaled_change) except -1
    cdef ndarray direction(self, ndarray gradient, ndarray scaled_gradient)
