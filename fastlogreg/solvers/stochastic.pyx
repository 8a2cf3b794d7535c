"""SAG and SAGA, on scaled and (if dense) centred columns, with rows drawn by their smoothness.

Schmidt, Le Roux and Bach (2017), "Minimizing finite sums with the stochastic average gradient"; Defazio, Bach and
Lacoste-Julien (2014), "SAGA". The kernels state the update.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, isfinite

from fastlogreg.kernels.table cimport Steps
from fastlogreg.objective.arrays cimport (
    all_finite, copy_of, data, empty, empty_indices, full, index_data, kernels, length, new_matrix, zeros,
)
from fastlogreg.objective.losses cimport Loss
from fastlogreg.objective.penalty cimport shrink
from fastlogreg.objective.shuffling cimport draw, shuffle
from fastlogreg.solvers.descent cimport Descent, knob

import numpy as np

cdef double CL = knob("CL", 2), CN = knob("CN", 0), TRACE = knob("TRACE", 0), SAGCL = knob("SAGCL", 1), EARLY = knob("EARLY", 1)


cdef class Averages:
    """The residuals stored for each row, and their gradient. The kernels see X - centres."""

    def __cinit__(self, Objective objective, Penalty penalty, ndarray centres):
        self.objective, self.penalty, self.centres = objective, penalty, centres
        self.design = objective.design.by_rows().without_duplicates()
        self.memory, self.average = zeros(objective.loss.n_rows * objective.n_outputs), zeros(objective.size)
        self.workspace = new_matrix(1, (objective.n_features + 16) * (6 + 2 * objective.n_outputs))
        self.bounded = not penalty.smooth and (np.isfinite(penalty.lower).any() or np.isfinite(penalty.upper).any())

    cpdef ndarray run(self, ndarray point, ndarray order, ndarray steps, ndarray boosts):
        """The point after a step for each row in `order`. `steps` go by feature, the intercept last."""
        cdef Objective objective = self.objective
        cdef Penalty penalty = self.penalty
        cdef ndarray result = copy_of(point), centres = objective.per_coefficient(self.centres)
        cdef Steps call = Steps(
            objective.n_features, objective.n_outputs, 0, index_data(order), objective.loss.target_data,
            objective.loss.weight_data, data(objective.offset), data(boosts), data(steps), data(self.centres),
            data(penalty.l2), data(penalty.l1), data(penalty.lower), data(penalty.upper), self.bounded,
            data(result), data(self.average), data(self.memory), data(self.workspace),
        )
        cdef Py_ssize_t left = length(order)
        cdef ndarray negated = -centres
        objective.uncentre_step(data(result), data(negated))
        while left:
            call.count = min(left, rows_per_call(objective))
            with nogil:
                self.design.take_steps(&call)
            call.order += call.count
            left -= call.count
            PyErr_CheckSignals()
        objective.uncentre_step(data(result), data(centres))
        return result


cdef class Stochastic(Method):
    """One step is an epoch. Progress is followed by the full gradient, and `assessor` confirms the end."""

    def __cinit__(self, Descent descent, str name, Method assessor, seed):
        self.descent, self.name, self.assessor = descent, name, assessor
        self.random = seed
        self.caution, self.gap_ratio, self.lowest = 1, 3, descent.value
        self.scale_columns()
        self.averages = Averages(descent.objective, descent.penalty, self.centres)
        self.norms = full(descent.objective.loss.n_rows, data(self.inverse_scales)[descent.objective.n_features])
        self.averages.design.add_row_norms(self.centres, self.inverse_scales, self.norms)

    cdef int scale_columns(self) except -1:
        """Measure each feature by its curvature, so that one step size suits them all."""
        cdef Objective objective = self.descent.objective
        cdef Penalty penalty = self.descent.penalty
        cdef bint centred = penalty.free_intercept and objective.design.dense
        cdef ndarray shift = objective.shift() if centred else None, firsts, squares, totals
        cdef Py_ssize_t outputs = objective.n_outputs, features = objective.n_features, j
        firsts, squares, totals = objective.moments(shift)
        if not all_finite(data(squares), objective.n_coefs):
            raise FloatingPointError("The Hessian is not finite.")
        cdef double total = kernels.shift_and_sum(data(totals), 0, outputs), first, scale
        self.centres, self.inverse_scales = zeros(features), zeros(features + 1)
        for j in range(features + objective.fit_intercept):
            scale = total if j == features else kernels.shift_and_sum(data(squares) + j * outputs, 0, outputs)
            if centred and j < features and total:
                first = kernels.shift_and_sum(data(firsts) + j * outputs, 0, outputs)
                data(self.centres)[j] = data(shift)[j] + first / total
                scale = max(scale - first * first / total, 1e-13 * scale)
            scale = scale / outputs + data(penalty.l2)[j * outputs] + L1SCALE * (0 if penalty.smooth else data(penalty.l1)[j * outputs] * (scale / total) ** 0.5)
            data(self.inverse_scales)[j] = 1 / scale if scale > 0 else 0
        return 0

    cdef ndarray smoothness(self):
        """Each row's curvature along its own direction, with room for what the coming epoch may bring."""
        cdef Objective objective = self.descent.objective
        cdef Loss loss = objective.loss
        cdef Py_ssize_t n_rows = loss.n_rows, i, k
        cdef ndarray result = zeros(n_rows), part = empty(n_rows)
        cdef double* out = data(result)
        cdef double* curvature = data(part)
        cdef const double* norms = data(self.norms)
        cdef double most = 0.5 if loss.coupled else 0.25, weight
        for k in range(loss.n_outputs):
            loss.curvature(k, 0, n_rows, data(objective.state), curvature)
            for i in range(n_rows):
                out[i] = max(out[i], 4 * most * fabs(curvature[i]))
        cdef double room = kernels.shift_and_sum(out, 0, n_rows) / fabs(loss.class_totals().sum())
        room += EARLY * most / (self.epochs + 1) ** 2
        for i in range(n_rows):
            weight = fabs(loss.weight_data[i]) if loss.weight_data else 1
            out[i] = norms[i] * min(weight * most, out[i] + weight * room)
        return result

    cdef tuple schedule(self):
        """The epoch's rows in order, each row's boost, and the step for scaled columns.

        A row is listed once for each time that its smoothness holds the mean. SAGA goes through the list in a
        random order, which converges faster than independent draws; SAG is only stable with those.
        """
        cdef ndarray smoothness = self.smoothness(), boosts = empty(length(smoothness))
        cdef const double* values = data(smoothness)
        cdef double* copies = data(boosts)
        cdef Py_ssize_t n_rows = length(smoothness), size = 0, i, _copy
        cdef double mean = kernels.shift_and_sum(data(smoothness), 0, n_rows) / n_rows, largest = 0
        if not 0 < mean < INFINITY:
            return empty_indices(0), None, 0
        cdef ndarray listed = empty_indices(2 * n_rows + 1), order = listed
        cdef Py_ssize_t* rows = index_data(listed)
        for i in range(n_rows):
            copies[i] = max(<Py_ssize_t> (values[i] / mean), values[i] > 0)
            largest = max(largest, values[i] / (copies[i] or 1))
            for _copy in range(<Py_ssize_t> copies[i]):
                rows[size] = i
                size += 1
        if self.name == "sag":
            order = empty_indices(size)
            for i in range(size):
                index_data(order)[i] = rows[draw(&self.random, size)]
            return order, None, 1 / (self.caution * size * (SAGCL * largest + CN))
        shuffle(&self.random, rows, size)
        for i in range(n_rows):
            copies[i] = size / (copies[i] or 1) - 1
        return order[:size], boosts, 1 / (self.caution * size * (CL * largest + CN))

    cdef double scaled_gap(self) noexcept:
        """What a proximal step would gain if the scaled columns were orthogonal."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef Penalty penalty = descent.penalty
        cdef ndarray gradient = copy_of(descent.gradient), centres = objective.per_coefficient(self.centres)
        cdef const double* point = data(descent.point)
        cdef const double* inverses = data(self.inverse_scales)
        cdef double* slopes = data(gradient)
        cdef double gap = 0, inverse, step
        cdef Py_ssize_t outputs = objective.n_outputs, j, i
        objective.centre_gradient(slopes, data(centres))
        for j in range(objective.n_features + 1):
            inverse = inverses[j]
            for i in range(j * outputs, (j + 1) * outputs if inverse else 0):
                step = -inverse * slopes[i]
                if not penalty.smooth:
                    step = shrink(point[i] + step, inverse * data(penalty.l1)[i], data(penalty.lower)[i],
                                  data(penalty.upper)[i]) - point[i]
                gap += step * step / (2 * inverse)
        return gap

    cdef double progress(self) noexcept:
        return self.last_gap

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        cdef ndarray start = descent.point
        cdef double before = descent.value
        order, boosts, step = self.schedule()
        descent.move_to(descent.balanced(self.averages.run(start, order, step * self.inverse_scales, boosts)))
        self.epochs += 1
        if not descent.value <= 1.5 * fabs(self.lowest):  # the local curvature misled the step size
            descent.move_to(start)
            self.caution *= 2
        elif descent.value > before + 1e-12 * fabs(before):
            self.caution *= UP
        self.lowest = min(self.lowest, descent.value)
        cdef double gap = self.scaled_gap()
        self.last_gap = gap
        if TRACE:
            print(self.epochs, len(order), descent.value, "%.1e" % (gap / descent.value), self.gap_ratio, self.caution, step * len(order))
        if self.gap_ratio * gap > descent.promise * fabs(descent.value):
            descent.judge(self.gap_ratio * gap)
            return 0
        self.assessor.assess()
        self.gap_ratio = max(3, descent.gap * fabs(descent.value) / gap) if gap else INFINITY
        if descent.status == "running" and descent.gap <= descent.promise:  # polishing is for Newton's method
            self.assessor.run(100)
        return 0


cdef Py_ssize_t rows_per_call(Objective objective) noexcept:
    """Few enough that Ctrl-C is answered soon."""
    return 1 + <Py_ssize_t> (objective.loss.n_rows * 25e6 / objective.pass_cost())

cdef double UP = knob("UP", 1.1), L1SCALE = knob("L1SCALE", 0)
