from numpy cimport ndarray

from fastlogreg.solvers.quadratic cimport Quadratic


cdef class GramModel(Quadratic):
    cdef ndarray matrix
    cdef double* entries
    cdef double* gradient
    cdef Py_ssize_t stride

    cdef void resume(self, Quadratic other) noexcept
    cdef ndarray face_factor(self)
