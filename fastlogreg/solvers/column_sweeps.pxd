from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Column, Response
from fastlogreg.solvers.quadratic cimport Quadratic

cdef enum:
    BATCH = 8  # coordinates in one item of a task


cdef class Changes:
    cdef ndarray memory
    cdef vector[Response] responses
    cdef double* pull


cdef class ColumnSweeps(Quadratic):
    cdef vector[Column] columns
    cdef vector[Py_ssize_t] outputs
    cdef ndarray curvatures
    cdef Changes changes_made
    cdef const double* couplings
    cdef const double* first_slopes

    cdef int measure(self) except -1
    cdef Changes no_changes(self)
    cdef double response(self, Changes changes, Py_ssize_t a) noexcept nogil
    cdef void record(self, Changes changes, Py_ssize_t a, double step) noexcept nogil
