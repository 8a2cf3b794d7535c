"""The state of SAG and SAGA between calls of their kernels."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t

from fastlogreg.kernels.table cimport MOST_GROUPS, Steps
from fastlogreg.objective.arrays cimport copy_of, data, index_data, length, new_matrix, zeros

import numpy as np


cdef class Averages:
    """The residuals stored for each row, and their gradient.

    The kernels see X - centres, and a feature's step is the common one times its scale. The intercept's is last.
    """

    def __cinit__(self, Objective objective, Penalty penalty, ndarray centres, ndarray scales):
        self.objective, self.penalty, self.centres, self.scales = objective, penalty, centres, scales
        self.design = objective.design.by_rows().without_duplicates()
        self.memory, self.average = zeros(objective.loss.n_rows * objective.n_outputs), zeros(objective.size)
        self.workspace = new_matrix(1, (objective.n_features + 16) * (24 + 2 * objective.n_outputs))
        self.bounded = not penalty.smooth and (np.isfinite(penalty.lower) | np.isfinite(penalty.upper)).any()
        if penalty.smooth and penalty.uniform and not self.design.dense:
            distinct = np.unique(scales)
            if len(distinct) < MOST_GROUPS:
                self.groups = distinct.searchsorted(scales).astype(np.int32)
                self.groups[objective.n_features] = len(distinct)

    cpdef ndarray run(self, ndarray point, ndarray order, double step, ndarray boosts):
        """The point after a step for each row in `order`."""
        cdef Objective objective = self.objective
        cdef Penalty penalty = self.penalty
        cdef ndarray result = copy_of(point), steps = step * self.scales
        cdef Steps call = Steps(
            objective.n_features, objective.n_outputs, 0, index_data(order), objective.loss.target_data,
            objective.loss.weight_data, data(objective.offset), data(boosts), data(steps),
            <int32_t*> data(self.groups), data(self.centres), data(penalty.l2), data(penalty.l1),
            data(penalty.lower), data(penalty.upper), self.bounded, data(result), data(self.average),
            data(self.memory), data(self.workspace),
        )
        cdef ndarray centres = objective.per_coefficient(self.centres) if self.design.dense else None
        cdef ndarray negated = -centres if self.design.dense else None
        cdef Py_ssize_t left = length(order)
        if self.design.dense:
            objective.uncentre_step(data(result), data(negated))
        while left:
            call.count = min(left, rows_per_call(objective))
            with nogil:
                self.design.take_steps(&call)
            call.order += call.count
            left -= call.count
            PyErr_CheckSignals()
        if self.design.dense:
            objective.uncentre_step(data(result), data(centres))
        return result


cdef Py_ssize_t rows_per_call(Objective objective) noexcept:
    """Few enough that Ctrl-C is answered soon."""
    return 1 + <Py_ssize_t> (objective.loss.n_rows * 25e6 / objective.pass_cost())
