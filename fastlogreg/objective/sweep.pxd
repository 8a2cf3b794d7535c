from numpy cimport ndarray

from fastlogreg.objective.design cimport Design, LaneMatrices, RowBlock
from fastlogreg.objective.threads cimport Task


cdef class Sweep(Task):
    cdef Design design
    cdef ndarray offset, staged, blocks
    cdef LaneMatrices sums
    cdef Py_ssize_t outputs, block_rows, stride, n_coefs, n_sums
    cdef const double* coef
    cdef const double* offset_data
    cdef double* block_data

    cdef int prepare(self, Design design, Py_ssize_t outputs, ndarray offset, Py_ssize_t n_sums) except -1
    cdef int multiply_by(self, const double* coef) except -1
    cdef void visit(self, RowBlock block, double* sums) noexcept nogil
    cdef double* total(self) except NULL
    cdef void unstage(self, const double* sums, double* target) noexcept


cdef ndarray checked_offset(offset, Py_ssize_t n_rows, Py_ssize_t outputs)
