"""Dual coordinate ascent, for ridge fits of wide sparse X whose rows are short beside the ridge, such as TF-IDF.

Yu, Huang and Lin (2011), "Dual coordinate descent methods for logistic regression and maximum entropy models".
A free intercept would tie all rows together. Here it has a ridge about its latest value instead, which is the
method of multipliers.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, log
from libcpp.random cimport mt19937_64
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Ascent
from fastlogreg.objective.arrays cimport copy_of, data, empty, full, index_data, kernels, length, zeros
from fastlogreg.objective.design cimport Design
from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport knob
from fastlogreg.solvers.stochastic cimport rows_per_call, shuffle

import numpy as np

cdef double STIFFEST = knob("STIFF", 200), KAPPA = knob("KAPPA", 0.03), TRACE = knob("TRACE", 0), DUALROW = knob("DUALROW", 20)
cdef double NEAR_ZERO = 1e-12  # the probability that other classes start with


cdef class DualAscent:
    cdef Objective objective
    cdef Design design
    cdef ndarray point, duals, norms, order, scratch, anchors
    cdef Py_ssize_t classes
    cdef double ridge, intercept_norm
    cdef mt19937_64 random

    def __cinit__(self, Descent descent, ndarray start, ndarray norms, double mean_norm):
        cdef Objective objective = descent.objective
        self.objective, self.design = objective, objective.design.without_duplicates()
        self.point, self.norms, self.ridge = copy_of(start), norms, data(descent.penalty.l2)[0]
        self.classes, self.order = max(objective.n_outputs, 2), np.arange(objective.loss.n_rows, dtype=np.intp)
        self.intercept_norm = KAPPA * mean_norm if objective.fit_intercept else 0
        self.scratch = zeros(3 * self.classes + 24)
        self.anchors = start[objective.n_coefs:].copy()
        targets = objective.loss.targets
        if objective.loss.coupled:
            q = targets[:, None] == np.arange(self.classes)
        else:
            q = np.stack([1 - targets, targets], axis=1)
        self.duals = np.hstack([np.log(q + NEAR_ZERO), q])

    cdef double epoch(self) except -1:
        """Visit every row, and return the duality gap as it looked along the way."""
        cdef Objective objective = self.objective
        cdef double gap = 0
        cdef Ascent call = Ascent(
            objective.n_features, objective.n_outputs, 0, index_data(self.order), objective.loss.weight_data,
            data(objective.offset), data(self.norms), self.ridge, self.intercept_norm, data(self.point),
            data(self.duals), data(self.scratch), &gap,
        )
        cdef Py_ssize_t left = length(self.order)
        intercepts = self.point[objective.n_coefs:]
        self.anchors, intercepts[...] = intercepts.copy(), 2 * intercepts - self.anchors
        shuffle(self.random, index_data(self.order), left)
        while left:
            call.count = min(left, rows_per_call(objective))
            with nogil:
                self.design.ascend(&call)
            call.order += call.count
            left -= call.count
            PyErr_CheckSignals()
        return gap

    cdef double dual_value(self) except? -1:
        """A lower bound on F*. With intercepts the residuals must sum to zero: allow for the cost of making them."""
        cdef Objective objective = self.objective
        cdef const double* point = data(self.point)
        cdef const double* offset = data(objective.offset)
        cdef const double* duals
        cdef Py_ssize_t outputs = objective.n_outputs, skipped = self.classes - outputs, i, k
        cdef double value = -self.ridge * kernels.dot(point, point, objective.n_coefs) / 2, term, residual, target
        for i in range(objective.loss.n_rows):
            duals, target = data(self.duals) + 2 * self.classes * i, objective.loss.target_data[i]
            term = -kernels.dot(duals, duals + self.classes, self.classes)
            for k in range(outputs):
                residual = duals[self.classes + skipped + k] - (target if skipped else k == target)
                term += residual * (point[objective.n_coefs + k] + (offset[i * outputs + k] if offset else 0))
            value += term * (objective.loss.weight_data[i] if objective.loss.weight_data else 1)
        if self.intercept_norm:
            excess = self.point[objective.n_coefs:] - self.anchors  # -intercept_norm * sum(residuals) / ridge
            value -= 2 * self.ridge * (excess ** 2).sum() / (KAPPA * self.intercept_norm)
        return value


cdef bint dual_start(Descent descent, ndarray start) except -1:
    """If the problem suits it, ascend from `start`, whose coefficients are zero, for as long as that is quick.

    Leaves the descent at the result, and judged. Returns False, having done nothing, if the problem does not suit.
    """
    cdef Objective objective = descent.objective
    cdef Design design = objective.design
    ridges = descent.penalty.l2[:objective.n_coefs]
    if not (
        descent.penalty.smooth and objective.pass_cost() > 200e3 and design.has_sparse_rows()
        and objective.n_features > max(1000, design.n_rows / 4) and design.n_entries * objective.n_outputs > DUALROW * design.n_rows
        and objective.n_intercepts == objective.n_outputs and objective.fit_intercept == descent.penalty.free_intercept
        and objective.loss.lightest_weight() > 0 and objective.loss.class_totals().all() and ridges.min() == ridges.max() > 0
    ):
        return False
    cdef ndarray norms = zeros(design.n_rows)
    design.without_duplicates().add_row_norms(None, full(objective.n_features, 1), norms)
    cdef double mean_norm = norms.mean()
    if not (mean_norm if objective.loss.weights is None else (norms * objective.loss.weights).mean()) <= STIFFEST * ridges[0]:
        return False
    cdef DualAscent ascent = DualAscent(descent, start, norms, mean_norm)
    cdef list gaps = []
    cdef double value = 0, gain
    for _ in range(60):
        gaps.append(ascent.epoch())
        value = ascent.dual_value()
        if TRACE:
            descent.start_at(copy_of(ascent.point))
            print(len(gaps), gaps[len(gaps) - 1] / value, descent.value / value - 1, descent.value)
        if len(gaps) > 1 and gaps[len(gaps) - 1] ** 2 <= gaps[len(gaps) - 2] * max(descent.goal, descent.promise) * value:
            descent.start_at(copy_of(ascent.point))
            if descent.value - value <= descent.promise * value:
                descent.judge(max(descent.value - value, 1e-15 * value))
                return True
        if len(gaps) > 5 and not gaps[len(gaps) - 1] < gaps[len(gaps) - 4] / 4:
            break
    descent.start_at(ascent.point)
    return True
