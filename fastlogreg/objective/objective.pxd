from numpy cimport ndarray

from fastlogreg.objective.design cimport Design
from fastlogreg.objective.losses cimport Loss
from fastlogreg.objective.packing cimport ColumnStore
from fastlogreg.objective.sampling cimport RowSampler
from fastlogreg.objective.sweep cimport Sweep


cdef class Objective:
    cdef readonly Design design
    cdef readonly Loss loss
    cdef readonly ndarray offset
    cdef readonly Py_ssize_t n_features, n_outputs, n_intercepts, n_coefs, size
    cdef readonly bint fit_intercept, remote
    cdef bint partial  # some rows have lost their curvature
    cdef bint rough  # matrices may have the precision of float32
    cdef bint settling  # the solver expects to finish on the Hessian that it has
    cdef bint graded  # the first features hold most of the curvature
    cdef readonly ndarray point, gradient
    cdef readonly double value, lean
    cdef readonly dict cache
    cdef ndarray state, couplings, known_shift, constant
    cdef Sweep sweep
    cdef RowSampler sampler
    cdef ColumnStore store

    cpdef ndarray flatten(self, coef, intercept)
    cpdef tuple unflatten(self, ndarray parameters)
    cpdef double evaluate(self, ndarray parameters, double lean=*) except? -1
    cpdef ndarray hessian_product(self, ndarray direction)
    cpdef ndarray hessian(self, ndarray indices, double rows, ndarray shift)
    cpdef ndarray output_gram(self, Py_ssize_t output, ndarray features, double rows, ndarray shift)
    cpdef tuple moments(self, ndarray shift)
    cpdef ndarray shift(self)
    cdef bint recentre(self, tuple moments=*, int rounds=*) except -1
    cpdef Objective with_barrier(self, double strength)
    cpdef Objective trusted(self, double budget, double least, Py_ssize_t step)
    cdef ndarray class_hessian(self, ndarray indices)
    cdef ndarray sweep_with(self, ndarray vector, bint product)
    cdef ndarray weighted_gram(self, ndarray weights, double rows, ndarray features, ndarray shift)
    cdef ndarray column_norms(self)
    cdef ndarray curvatures(self)
    cdef ndarray row_curvatures(self)
    cdef ndarray per_coefficient(self, ndarray per_feature)
    cdef ndarray indices_of(self, ndarray features)
    cdef ndarray features_of(self, ndarray indices)
    cdef void centre_gradient(self, double* gradient, const double* centres) noexcept
    cdef void uncentre_step(self, double* step, const double* centres) noexcept
    cdef double pass_cost(self) noexcept
    cdef double rows_per_term(self, double rows, double terms) noexcept
    cdef double hessian_cost(self, double rows, double features, double terms) noexcept
    cdef Objective on_design(self, Design design)
    cdef Objective every_nth_row(self, Py_ssize_t step)
    cdef ColumnStore columns(self)
