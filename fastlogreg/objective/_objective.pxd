# What the layers above may use. Each name is described where it is defined, in the .pxi files.
from libc.math cimport INFINITY, fabs
from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Block
from fastlogreg.matrix._matrix cimport ColumnStore, Design, RowBlock, RowSampler, Sweep
from fastlogreg.runtime._runtime cimport Task, data


# One term of the Hessian: rows weigh in along a direction that raises the first side's margin and lowers the
# second's, if there is one. A side is an output together with an intercept.
cdef struct Term:
    int n_sides
    Py_ssize_t[2] outputs, intercepts


cdef class Loss:
    cdef readonly ndarray targets, weights
    cdef readonly Py_ssize_t n_rows, n_outputs, n_intercepts
    cdef readonly bint coupled, shared_output, has_row_kernel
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
    cpdef Loss with_rows(self, targets, weights)
    cdef ndarray null_intercepts(self, ndarray totals)
    cdef void add_intercepts(self, RowBlock block, const double* intercepts) noexcept nogil
    cdef void sum_intercepts(self, RowBlock block, double* sums) noexcept nogil
    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double blend,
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


cdef class Objective:
    cdef readonly Design design
    cdef readonly Loss loss
    cdef readonly ndarray offset
    cdef readonly Py_ssize_t n_features, n_outputs, n_intercepts, n_coefs, size
    cdef readonly bint fit_intercept, remote
    cdef bint partial  # some rows have lost their curvature
    cdef bint settling  # the solver expects to finish on the Hessian that it has
    cdef readonly ndarray point, gradient
    cdef readonly double value, blend
    cdef readonly dict cache
    cdef ndarray state, couplings, known_shift, constant
    cdef Sweep sweep
    cdef RowSampler sampler
    cdef ColumnStore store

    cpdef ndarray flatten(self, coef, intercept)
    cpdef tuple unflatten(self, ndarray parameters)
    cpdef double evaluate(self, ndarray parameters, double blend=*) except? -1
    cpdef ndarray hessian_product(self, ndarray direction)
    cpdef ndarray hessian(self, ndarray indices, double rows, ndarray shift)
    cpdef ndarray output_gram(self, Py_ssize_t output, ndarray features, double rows, ndarray shift)
    cpdef tuple moments(self, ndarray shift)
    cpdef ndarray shift(self)
    cdef bint recentre(self, tuple moments=*, int rounds=*) except -1
    cdef tuple centred_moments(self, bint centred)
    cpdef Objective with_barrier(self, double strength)
    cpdef Objective trusted(self, double budget, double least, Py_ssize_t step)
    cdef ndarray class_hessian(self, ndarray indices)
    cdef ndarray sweep_with(self, ndarray vector, bint product)
    cdef ndarray weighted_gram(self, ndarray weights, double rows, ndarray features, ndarray shift)
    cdef ndarray column_norms(self)
    cpdef tuple weighted_moments(self, ndarray shift)
    cdef ndarray weighted_norms(self)
    cdef ndarray curvatures(self)
    cdef ndarray per_coefficient(self, ndarray per_feature)
    cdef ndarray indices_of(self, ndarray features)
    cdef ndarray features_of(self, ndarray indices)
    cdef void centre_gradient(self, double* gradient, const double* centres) noexcept
    cdef void uncentre_step(self, double* step, const double* centres) noexcept
    cdef double pass_cost(self) noexcept
    cdef double rows_per_term(self, double rows, double terms) noexcept
    cdef double hessian_cost(self, double rows, double features, double terms) noexcept
    cdef Objective on_design(self, Design design)
    cpdef Objective take_rows(self, rows)
    cdef ColumnStore columns(self)


cdef class Approximation(Objective):
    cdef Task task
    cdef ndarray centres, opposite, thresholds, totals, means
    cdef double n_pairs

    cdef ndarray run(self, ndarray vector, bint product)
    cdef ndarray uncentred(self, ndarray gradient)
    cdef double product_cost(self) noexcept


cdef bint can_approximate(Objective objective) noexcept


# The penalty on one parameter: g(w) = l1 |w| + l2 w^2 / 2, for lower <= w <= upper.
cdef struct PenaltyTerm:
    double l1, l2, lower, upper


# The same for every parameter, as pointers that a loop can keep in registers.
cdef struct PenaltyTable:
    const double* l1
    const double* l2
    const double* lower
    const double* upper


cdef class Penalty:
    cdef readonly ndarray l2, l1, lower, upper
    cdef readonly bint smooth, free_intercept, absent, uniform, bounded
    cdef ndarray groups, radial

    cdef double value(self, ndarray parameters) noexcept
    cdef ndarray add_ridge(self, ndarray gradient, ndarray parameters)
    cdef Penalty derived(self, ndarray indices, double scale)
    cdef double l1_change(self, ndarray origin, ndarray destination) noexcept
    cdef Penalty with_kinks(self)
    cdef Penalty holding(self, ndarray indices, ndarray point)
    cdef ndarray unpenalised(self, Py_ssize_t step)
    cdef void balance(self, ndarray parameters, Py_ssize_t outputs, double negligible=*) noexcept
    cdef void clip(self, ndarray parameters) noexcept


cdef class GroupPenalty(Penalty):
    cdef ndarray thresholds
    cdef Py_ssize_t n_groups

    cdef ndarray sums(self, ndarray left, ndarray right)
    cdef ndarray norms(self, ndarray parameters)
    cdef ndarray pulls(self, ndarray slopes)
    cdef ndarray in_use(self, ndarray parameters)
    cdef Penalty expanded_at(self, ndarray parameters)
    cdef ndarray proximal(self, ndarray pulls, ndarray curvatures)
    cdef double fenchel_gap(self, ndarray parameters, ndarray duals) except? -1


cdef inline double shrink(double value, double threshold, double lower, double upper) noexcept nogil:
    """The proximal map: move towards zero by `threshold`, then into the bounds."""
    return min(max(value - min(max(value, -threshold), threshold), lower), upper)


cdef inline PenaltyTable table_of(Penalty penalty) noexcept:
    return PenaltyTable(data(penalty.l1), data(penalty.l2), data(penalty.lower), data(penalty.upper))


cdef inline PenaltyTerm term_at(PenaltyTable table, Py_ssize_t i) noexcept nogil:
    if not table.l1:
        return PenaltyTerm(0, table.l2[i], -INFINITY, INFINITY)
    return PenaltyTerm(table.l1[i], table.l2[i], table.lower[i], table.upper[i])


cdef inline bint is_smooth_at(PenaltyTerm term, double w) noexcept nogil:
    return term.lower < w < term.upper and (w != 0 or term.l1 == 0)


cdef inline double violation(PenaltyTerm term, double w, double slope) noexcept:
    """The least subgradient of F in size, given the slope of its smooth part. It is zero at the optimum."""
    cdef double rising = slope + (term.l1 if w >= 0 else -term.l1), falling = slope + (term.l1 if w > 0 else -term.l1)
    return rising if rising < 0 and w < term.upper else falling if falling > 0 and w > term.lower else 0


cdef inline double fenchel_gap(PenaltyTerm term, double w, double v) noexcept:
    """g(w) + g*(v) - v w, through the x that maximises v x - g(x). Infinite if there is none."""
    cdef double excess = shrink(v, term.l1, -INFINITY, INFINITY)
    cdef double x = shrink(excess / term.l2 if excess else 0, 0, term.lower, term.upper)
    if fabs(x) == INFINITY:
        return INFINITY
    return (w - x) * (term.l2 * (w + x) / 2 - v) + term.l1 * (fabs(w) - fabs(x))


cdef inline double slope_towards(PenaltyTerm term, double w, double direction) noexcept nogil:
    """The slope of the L1 part at w or, if that is zero, on the side that `direction` points to."""
    return term.l1 if (w or direction) > 0 else -term.l1


cdef inline double next_edge(PenaltyTerm term, double w, double direction) noexcept nogil:
    """The first kink or bound that lies from w in a direction."""
    if direction > 0:
        return min(term.upper, 0) if w < 0 and term.l1 else term.upper
    return max(term.lower, 0) if w > 0 and term.l1 else term.lower


cdef inline double proximal(PenaltyTerm term, double w, double step_size) noexcept nogil:
    """The proximal map of the L1 part and the bounds. The ridge counts as part of the gradient."""
    return shrink(w, step_size * term.l1, term.lower, term.upper)
