from numpy cimport ndarray

from fastlogreg.kernels.table cimport Block
from fastlogreg.objective.design cimport RowBlock


# One term of the Hessian: rows weigh in along a direction that raises the first leg's margin and lowers the
# second's, if there is one. A leg is an output together with an intercept.
cdef struct Term:
    int n_legs
    Py_ssize_t[2] outputs, intercepts


cdef class Loss:
    cdef readonly ndarray targets, weights
    cdef readonly Py_ssize_t n_rows, n_outputs, n_intercepts
    cdef readonly bint coupled
    cdef Py_ssize_t n_states, n_terms, n_comparisons
    cdef double barrier  # the strength of a TailBarrier; 0 for the losses themselves
    cdef const double* target_data
    cdef const double* weight_data
    cdef ndarray known_totals
    cdef double known_lightest

    cdef int hold(self, targets, weights) except -1
    cdef Block kernel_block(self, RowBlock block) noexcept nogil
    cpdef ndarray class_totals(self)
    cpdef double lightest_weight(self)
    cdef Loss with_rows(self, targets, weights)
    cdef ndarray null_intercepts(self, ndarray totals)
    cdef void add_intercepts(self, RowBlock block, const double* intercepts) noexcept nogil
    cdef void sum_intercepts(self, RowBlock block, double* sums) noexcept nogil
    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double lean,
                         double* state) noexcept nogil
    cdef void multiply(self, RowBlock block, const double* intercepts, double* intercept_sums,
                       const double* state) noexcept nogil
    cdef void curvature(self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, const double* state,
                        double* out) noexcept nogil
    cdef Term term(self, Py_ssize_t index) noexcept
    cdef void term_weights(self, Term term, const double* state, double* out) noexcept
    cdef double comparison(self, Py_ssize_t row, Py_ssize_t slot, Term* term) noexcept nogil
    cdef Loss trusted(self, double* state, double budget, double least)
    cdef void trust_couplings(self, double* couplings, double budget) noexcept
    cdef double order_barrier(self, const double* intercepts, double* gradient, double* couplings) except? -1
