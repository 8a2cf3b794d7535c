"""Dual coordinate ascent, for wide sparse X whose rows are short beside the ridge, such as TF-IDF or one-hot codes.

Shalev-Shwartz and Zhang (2016), "Accelerated proximal stochastic dual coordinate ascent for regularized loss
minimization". A free intercept would tie all rows together. Here it has a ridge about its value an epoch ago
instead, which is the method of multipliers.
"""

from cpython.exc cimport PyErr_CheckSignals

from fastlogreg.kernels.table cimport Ascent
from fastlogreg.objective.arrays cimport copy_of, data, dot, full, index_data, length, zeros
from fastlogreg.objective.design cimport Design
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty, shrink
from fastlogreg.objective.shuffling cimport Random, shuffle
from fastlogreg.solvers.averages cimport rows_per_call

import numpy as np
from scipy.special import entr

# Limits on the mean of weight * |x|^2 / l2. Below them L-BFGS needs only a few passes; above, ascent is too slow.
cdef double SOFTEST = 0.15, STIFFEST = 100
cdef double LEAST_COSINE = 0.005  # between rows that overlap; it is 0.05 or more in text and in one-hot codes
cdef double INTERCEPT_SHARE = 0.03  # the intercept's square at first, beside that of a typical row
cdef double GAP_PER_GAIN = 10  # the certificate's bound, over the last epoch's gain
cdef int EPOCHS_PER_STEP = 5
cdef double NEAR_ZERO = 1e-12  # the probability that the other classes start with


cdef class DualAscent(Method):
    """`sums` holds the kernel's v and then the intercepts, whose ridge is about `anchors`."""

    cdef Objective objective
    cdef Design design
    cdef ndarray sums, anchors, shift, duals, norms, order, scratch
    cdef double ridge, threshold, mean_norm, intercept_norm
    cdef Random random
    cdef list gains
    cdef bint synchronised

    def __cinit__(self, Descent descent, ndarray start, ndarray norms):
        cdef Objective objective = descent.objective
        self.objective, self.design, self.norms = objective, objective.design.without_duplicates(), norms
        self.descent, self.name, self.gains = descent, "lbfgs", []
        self.sums, self.anchors = copy_of(start), start[objective.n_coefs:].copy()
        self.ridge = data(descent.penalty.l2)[0]
        self.threshold = 0 if descent.penalty.smooth else data(descent.penalty.l1)[0] / self.ridge
        self.mean_norm, self.shift = norms.mean(), zeros(objective.n_intercepts)
        self.intercept_norm = INTERCEPT_SHARE * self.mean_norm if objective.fit_intercept else 0
        self.order, self.scratch = np.arange(length(norms), dtype=np.intp), zeros(3 * objective.n_outputs + 24)
        q = self.targets().clip(NEAR_ZERO, 1 - NEAR_ZERO)
        self.duals = np.hstack([np.log(q if objective.loss.coupled else q / (1 - q)), self.targets()])

    cdef ndarray targets(self):
        labels = self.objective.loss.targets[:, None]
        return 1.0 * (labels == np.arange(self.objective.n_outputs)) if self.objective.loss.coupled else labels

    cdef double epoch(self) except? -1:
        """Visit every row, and return an estimate of the rise in the dual objective."""
        cdef Objective objective = self.objective
        cdef double gain = 0
        cdef Ascent call = Ascent(
            objective.n_features, objective.n_outputs, 0, index_data(self.order), objective.loss.weight_data,
            data(objective.offset), data(self.norms), 1 / self.ridge, self.threshold, self.intercept_norm,
            data(self.sums), data(self.duals), data(self.scratch), &gain,
        )
        cdef Py_ssize_t left = length(self.order)
        intercepts = self.sums[objective.n_coefs:]
        shift = intercepts - self.anchors
        cdef double pace = 0.8 if self.threshold else 0.5  # a changing support moves the intercepts as well
        if (shift * self.shift).sum() > pace * (self.shift**2).sum() > 0 and self.intercept_norm < self.mean_norm:
            shift, self.intercept_norm = 2 * shift, 2 * self.intercept_norm  # they creep, so loosen their ridge
        self.anchors, self.shift = intercepts.copy(), shift
        intercepts += shift
        call.intercept_norm = self.intercept_norm
        shuffle(&self.random, index_data(self.order), left)
        while left:
            call.count = min(left, rows_per_call(objective))
            with nogil:
                self.design.ascend(&call)
            call.order += call.count
            left -= call.count
            PyErr_CheckSignals()
        return gain

    cdef ndarray point(self):
        cdef ndarray point = copy_of(self.sums)
        cdef double* values = data(point)
        cdef Py_ssize_t i
        for i in range(self.objective.n_coefs if self.threshold else 0):
            values[i] = shrink(values[i], self.threshold, -1e308, 1e308)
        return point

    cdef double rough_value(self) except? -1:
        """F to within a factor of about two, without a pass: the entropy of q, from a sample of the rows."""
        cdef Objective objective = self.objective
        cdef Py_ssize_t step = objective.loss.n_rows // 200 + 1
        q = self.duals[::step, objective.n_outputs:]
        entropies = entr(q).sum(axis=1) + (0 if objective.loss.coupled else entr(1 - q[:, 0]))
        if objective.loss.weights is not None:
            entropies *= objective.loss.weights[::step]
        return step * entropies.sum()

    cdef int step(self) except -1:
        """Run a few epochs. Give up when three of them no longer cut the gain 2.5 times."""
        cdef Descent descent = self.descent
        cdef list gains = self.gains
        self.synchronised = False
        for _ in range(EPOCHS_PER_STEP):
            gains.append(self.epoch())
            if len(gains) < 3:
                continue
            if len(gains) == 3:
                descent.value = self.rough_value()
            if descent.judge(GAP_PER_GAIN * gains[len(gains) - 1]):
                break
            if len(gains) >= 5 and not gains[len(gains) - 1] < gains[len(gains) - 4] / 2.5:
                self.given_up = True
                break
        return 0

    cdef int synchronise(self) except -1:
        if not self.synchronised:
            value = self.descent.value
            self.descent.start_at(self.descent.balanced(self.point()))
            self.descent.estimate *= value / self.descent.value
        self.synchronised = True
        return 0


cdef bint rows_overlap(Design design) except -1:
    """Whether two rows tend to share entries. If they do not, columns are uncorrelated, which suits L-BFGS better."""
    cdef Design sample = design.every_nth_row(design.n_rows // 500 + 1)
    cdef ndarray sizes = sample.column_sizes(None), norms = zeros(sample.n_rows)
    sample.add_row_norms(None, full(sample.n_columns, 1), norms)
    return dot(sizes, sizes) > (1 + LEAST_COSINE * sample.n_rows) * norms.sum()


cdef bint suits_dual(Descent descent) except -1:
    cdef Objective objective = descent.objective
    cdef Penalty penalty = descent.penalty
    return (
        objective.design.has_sparse_rows() and objective.pass_cost() > 200e3
        and objective.n_features > max(1000, objective.loss.n_rows / 4)
        and penalty.uniform and data(penalty.l2)[0] > 0 and objective.fit_intercept == penalty.free_intercept
        and objective.n_intercepts == objective.n_outputs
        and objective.loss.lightest_weight() > 0 and objective.loss.class_totals().all()
        and (objective.n_features > 2 * objective.loss.n_rows or rows_overlap(objective.design))
    )


cdef Method dual_ascent(Descent descent, ndarray start):
    """The method, from a start whose coefficients are zero; None if the problem does not suit it."""
    if not suits_dual(descent):
        return None
    cdef Objective objective = descent.objective
    cdef ndarray norms = zeros(objective.loss.n_rows), weights = objective.loss.weights
    objective.design.without_duplicates().add_row_norms(None, full(objective.n_features, 1), norms)
    if not SOFTEST <= (norms if weights is None else norms * weights).mean() / data(descent.penalty.l2)[0] <= STIFFEST:
        return None
    descent.lean = 0
    return DualAscent(descent, start, norms)
