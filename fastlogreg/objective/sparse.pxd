from numpy cimport ndarray

from fastlogreg.kernels.table cimport SparseLines
from fastlogreg.objective.design cimport Design


cdef class SparseDesign(Design):
    cdef ndarray values, indices, begin, end
    cdef SparseLines lines
    cdef Py_ssize_t line_length
    cdef double square_row_length
    cdef Design distinct
    cdef bint known_distinct

    cdef int hold(self, ndarray values, ndarray indices, ndarray begin, ndarray end, Py_ssize_t line_length,
                  n_jobs) except -1
    cdef tuple part(self, ndarray lines, ndarray indices, bint transposed)


cdef class RowDesign(SparseDesign):
    cdef tuple spread_out(self)


cdef SparseDesign sparse_design(X, n_jobs)
