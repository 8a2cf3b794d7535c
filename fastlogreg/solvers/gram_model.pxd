from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.solvers.quadratic cimport Quadratic


cdef class GramModel(Quadratic):
    cdef ndarray matrix, factor
    cdef vector[Py_ssize_t] factored_face
    cdef double* entries
    cdef double* gradient
    cdef Py_ssize_t stride

    cdef bint form(self, double rows) except -1
    cdef void resume(self, Quadratic other) noexcept
    cdef ndarray face_factor(self)
