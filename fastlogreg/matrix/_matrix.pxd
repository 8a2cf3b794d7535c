# What the layers above may use. Each name is described where it is defined, in the .pxi files.
from libc.stdint cimport int32_t
from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Ascent, Column, Panel, Steps
from fastlogreg.runtime._runtime cimport LaneMatrices, Task


# Rows start:start+count of X, the `index`-th block. Its values for output k lie at values[k * stride:].
# `scratch` has room for as many again.
cdef struct RowBlock:
    Py_ssize_t index, start, count, outputs, stride
    Py_ssize_t ahead  # the rows from here to the next block of the same thread
    double* values
    double* scratch


# One unsigned integer for each row, of 32 bits if `wide` and otherwise of 16.
cdef struct Codes:
    void* data
    bint wide


cdef class Field:
    cdef Py_ssize_t first, count
    cdef ndarray array
    cdef Codes codes


cdef class Nest:
    cdef Field child
    cdef Py_ssize_t first_parent, n_parents, n_slots
    cdef vector[int32_t] members, starts
    cdef ndarray array
    cdef Codes codes


cdef class Fields:
    cdef list nests
    cdef ndarray others


cdef class Design:
    cdef readonly Py_ssize_t n_rows, n_columns, n_entries, nbytes
    cdef readonly bint by_output, skips_zeros, skewed, graded
    cdef readonly object n_jobs
    cdef int allowed_threads

    cdef int threads_for(self, double cost, double lane_bytes=*) except -1
    cdef double pass_cost(self, Py_ssize_t outputs) noexcept
    cdef double gram_cost(self, double rows, double columns) noexcept
    cdef double column_cost(self, double entries, double packed) noexcept
    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1
    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil
    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil
    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil
    cdef ndarray ignored_shifts(self, ndarray shift)
    cdef void fill_panel(self, const Py_ssize_t* rows, Py_ssize_t count, const double* shift, Panel out) noexcept nogil
    cpdef ndarray typical_row(self, ndarray weights=*)
    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift)
    cpdef Design take_rows(self, rows)
    cdef ndarray column_sizes(self, ndarray weights)
    cdef Design take_columns(self, ndarray columns)
    cdef tuple spread_out(self)
    cdef tuple merge_lone_columns(self, double least)
    cdef tuple pack_columns(self, ndarray columns)
    cdef Design without_duplicates(self)
    cdef Design by_rows(self)
    cdef Design transposed(self)
    cdef Fields fields(self)
    cdef Task transposed_by_columns(self, const double* values, Py_ssize_t outputs, double* sums)
    cdef void take_steps(self, const Steps* steps) noexcept nogil
    cdef bint can_ascend(self) noexcept
    cdef void ascend(self, const Ascent* ascent) noexcept nogil
    cdef void add_row_norms(self, ndarray centres, ndarray weights, ndarray out) noexcept


cdef class Sweep(Task):
    cdef Design design
    cdef ndarray offset, staged, blocks, deferred, gathered
    cdef LaneMatrices sums
    cdef Task by_columns
    cdef Py_ssize_t outputs, block_rows, stride, n_coefs, n_sums, first_sum
    cdef const double* coef
    cdef const double* offset_data
    cdef double* block_data
    cdef double* deferred_data

    cdef int prepare(self, Design design, Py_ssize_t outputs, ndarray offset, Py_ssize_t n_sums,
                     bint may_defer=*) except -1
    cdef int multiply_by(self, const double* coef) except -1
    cdef void visit(self, RowBlock block, double* sums) noexcept nogil
    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil
    cdef double* total(self) except NULL
    cdef void unstage(self, const double* sums, double* target) noexcept


cdef ndarray checked_offset(offset, Py_ssize_t n_rows, Py_ssize_t outputs)


cdef inline double panel_cost(double rows, double columns) noexcept:
    return rows * (6 + columns * (0.6 + columns / 100)) + columns * columns


cpdef Design as_design(X, n_jobs=*)


cdef class ColumnStore:
    cdef Design design
    cdef vector[Column] columns
    cdef ndarray slots
    cdef list owners

    cdef bint holds(self, ndarray features) noexcept
    cdef int require(self, ndarray features) except -1
    cdef Column column(self, Py_ssize_t feature) noexcept


cdef class RowSampler:
    cdef Design design
    cdef ndarray row_weights, covered, leverages, priors

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift)
    cdef int cover(self, double rows, ndarray columns) except -1
    cdef int thin(self, ndarray weights, double rows, ndarray leverages, ndarray priors) except -1
