from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Ascent, Steps


# Rows start:start+count of X, the `index`-th block. Its values for output k lie at values[k * stride:].
# `scratch` has room for as many again.
cdef struct RowBlock:
    Py_ssize_t index, start, count, outputs, stride
    Py_ssize_t ahead  # the rows from here to the next block of the same thread
    double* values
    double* scratch


cdef class Design:
    cdef readonly Py_ssize_t n_rows, n_columns, n_entries, nbytes
    cdef readonly bint dense
    cdef readonly object n_jobs
    cdef int allowed_threads

    cdef int threads_for(self, double cost) except -1
    cdef double pass_cost(self, Py_ssize_t outputs) noexcept
    cdef double gram_cost(self, double rows, double columns) noexcept
    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1
    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil
    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil
    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil
    cpdef ndarray typical_row(self, ndarray weights=*)
    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift, bint rough)
    cdef Design every_nth_row(self, Py_ssize_t step)
    cdef ndarray column_sizes(self, ndarray weights)
    cdef Design take_columns(self, ndarray columns)
    cdef tuple pack_columns(self, ndarray columns)
    cdef Design without_duplicates(self)
    cdef Design by_rows(self)
    cdef void take_steps(self, const Steps* steps) noexcept nogil
    cdef bint has_sparse_rows(self) noexcept
    cdef void ascend(self, const Ascent* ascent) noexcept nogil
    cdef void add_row_norms(self, ndarray centres, ndarray weights, ndarray out) noexcept


cdef class LaneMatrices:
    cdef list matrices
    cdef vector[double*] starts

    cdef ndarray total(self)
