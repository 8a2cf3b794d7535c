"""The quadratic model through packed columns and the changes that steps make to the margins.

These are the residual updates of Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized
linear models via coordinate descent", but with softmax's exact curvature.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, isfinite

from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport (
    add_scaled, copy_of, data, dot, empty, index_data, kernels, length, moved, new_matrix, row_stride, zeros,
)
from fastlogreg.objective.losses cimport Loss
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.packing cimport ColumnStore
from fastlogreg.solvers.descent cimport Descent, knob
from fastlogreg.solvers.quadratic cimport Coordinate, face_limit, l1_slope

import numpy as np

cdef double CGWAIT = knob("CGWAIT", 6)


cdef class Changes:
    """What some steps have done to each output's margins, and to the eliminated intercepts' gradient."""


cdef class ColumnModel(Quadratic):
    def __cinit__(self, Descent descent, ndarray indices):
        cdef Objective objective = descent.objective
        cdef ColumnStore store = objective.columns()
        cdef Py_ssize_t a, index
        store.require(objective.features_of(indices))
        for a in range(self.size + self.n_free):  # the free intercepts come last
            index = index_data(indices)[a] if a < self.size else index_data(self.intercepts)[a - self.size]
            self.columns.push_back(store.column(min(index // objective.n_outputs, objective.n_features)))
            self.outputs.push_back(index % objective.n_outputs)
            if a < self.size:
                self.sweep_cost += 40 + self.columns[a].count * (1.6 if self.columns[a].rows else 0.3)
        self.curvatures = objective.curvatures()
        self.measure()
        self.changes_made = self.no_changes()
        self.couplings, self.first_slopes = data(self.coupling), data(self.slopes)

    cdef int measure(self) except -1:
        """Find each coordinate's curvature and its coupling to the free intercepts, and eliminate those."""
        cdef Objective objective = self.descent.objective
        cdef Loss loss = objective.loss
        cdef Py_ssize_t n_free = self.n_free, n_rows = loss.n_rows, a, t, output, own, first = 0
        cdef ndarray matrix = new_matrix(n_free, n_free + self.size), squares = empty(self.size), weights
        cdef const double* state = data(objective.state)
        cdef double* row
        cdef double[2] sums
        cdef bint separate = loss.n_intercepts > loss.n_outputs
        if separate:  # ordinal cuts: each has rows of its own
            matrix[:, :n_free] = objective.hessian(self.intercepts[:n_free], INFINITY, None)
        weights = empty(n_rows if separate else 0)
        for t in range(n_free):
            row, output = data(matrix) + t * row_stride(matrix), self.outputs[self.size + t]
            if separate:
                loss.term_weights(loss.term(t), state, data(weights))
            for a in range(self.size if separate else self.size + n_free):
                own = self.outputs[a]
                if separate:
                    kernels.column_moments(self.columns[a], data(weights), NULL, sums)
                elif own != output:
                    kernels.column_moments(self.columns[a], data(self.curvatures) + own * n_rows,
                                           state + output * n_rows, sums)
                    sums[0] = -sums[0]
                else:
                    continue
                row[n_free + a if a < self.size else a - self.size] = sums[0]
            PyErr_CheckSignals()
        weights = self.curvatures * (1 - objective.state) if loss.coupled else self.curvatures
        cdef vector[Py_ssize_t] intercept_rows = vector[Py_ssize_t](loss.n_outputs, -1)
        for t in range(0 if separate else n_free):
            intercept_rows[self.outputs[self.size + t]] = t
        for a in range(self.size + n_free):
            kernels.column_moments(self.columns[a], data(weights) + self.outputs[a] * n_rows, NULL, sums)
            if not isfinite(sums[1]):
                raise FloatingPointError("The Hessian is not finite.")
            t = intercept_rows[self.outputs[a]]
            if t >= 0:
                data(matrix)[t * row_stride(matrix) + (n_free + a if a < self.size else t)] = sums[0]
            if a < self.size:
                data(squares)[a] = sums[1]
        self.eliminate_intercepts(matrix)
        for a in range(self.size):
            row = data(self.coupling) + a * n_free
            self.coordinates[a].curvature = self.coordinates[a].l2 + max(
                data(squares)[a] - kernels.dot(row, row, n_free), cholesky.DAMPING * data(squares)[a]
            )
        self.spent += self.sweep_cost * (1 + n_free * loss.coupled) / 2
        return 0

    cdef Changes no_changes(self):
        cdef Objective objective = self.descent.objective
        cdef Py_ssize_t n_rows = objective.loss.n_rows, k
        cdef bint coupled = objective.loss.coupled
        cdef Changes changes = Changes.__new__(Changes)
        changes.memory = zeros((objective.n_outputs + coupled) * n_rows + self.n_free)
        cdef double* mean = data(changes.memory) + objective.n_outputs * n_rows
        changes.pull = mean + coupled * n_rows
        mean = mean if coupled else NULL
        for k in range(objective.n_outputs):
            changes.responses.push_back(Response(
                data(self.curvatures) + k * n_rows, data(changes.memory) + k * n_rows,
                data(objective.state) + k * n_rows, mean,
            ))
        return changes

    cdef double response(self, Changes changes, Py_ssize_t a) noexcept nogil:
        """How the changes have moved the loss's gradient in one coordinate."""
        cdef double total = kernels.column_gradient(self.columns[a], changes.responses[self.outputs[a]])
        cdef Py_ssize_t t
        for t in range(self.n_free):
            total -= self.couplings[a * self.n_free + t] * changes.pull[t]
        return total

    cdef void record(self, Changes changes, Py_ssize_t a, double step) noexcept nogil:
        cdef Py_ssize_t t
        kernels.column_move(self.columns[a], changes.responses[self.outputs[a]], step)
        for t in range(self.n_free):
            changes.pull[t] += step * self.couplings[a * self.n_free + t]

    cdef double slope(self, Py_ssize_t a) noexcept nogil:
        cdef const Coordinate* c = &self.coordinates[a]
        return self.first_slopes[a] + self.response(self.changes_made, a) + c.l2 * (c.value - c.origin)

    cdef void move(self, Py_ssize_t a, double step) noexcept nogil:
        self.record(self.changes_made, a, step)

    cdef double refine_cost(self) noexcept:
        return CGWAIT * self.sweep_cost

    cdef ndarray face_product(self, ndarray direction):
        cdef Changes changes = self.no_changes()
        cdef ndarray product = empty(self.face.size())
        cdef const double* steps = data(direction)
        cdef double* out = data(product)
        cdef size_t f
        with nogil:
            for f in range(self.face.size()):
                self.record(changes, self.face[f], steps[f])
            for f in range(self.face.size()):
                out[f] = self.response(changes, self.face[f]) + self.coordinates[self.face[f]].l2 * steps[f]
        self.spent += self.sweep_cost
        PyErr_CheckSignals()
        return product

    cdef ndarray face_step(self, ndarray gradient, double tolerance):
        """Newton's step on the face, by conjugate gradients, until the gains of the last few are small."""
        cdef Py_ssize_t count = length(gradient), f
        cdef ndarray step = zeros(count), residual = -gradient, inverse = empty(count), scaled, direction, product
        cdef double size, previous, curvature, gain = 0, recent = 0
        for f in range(count):
            data(inverse)[f] = 1 / (self.coordinates[self.face[f]].curvature or INFINITY)
        direction = residual * inverse
        size = dot(residual, direction)
        for iteration in range(50):
            product = self.face_product(direction)
            curvature = dot(direction, product)
            if not curvature > 1e-12 * size:
                return step if iteration else direction
            add_scaled(step, size / curvature, direction)
            add_scaled(residual, -size / curvature, product)
            gain += size * size / (2 * curvature)
            recent = recent / 2 + size * size / (2 * curvature)
            if recent <= tolerance * (self.decrease + gain):
                break
            scaled = residual * inverse
            previous, size = size, dot(residual, scaled)
            direction = moved(scaled, size / previous, direction)
        return step

    cdef int refine(self, double tolerance) except -1:
        """Take the step, held within the face, and shorten it until the model falls."""
        cdef Py_ssize_t count = self.face.size(), f
        cdef ndarray gradient = empty(count), held = empty(count), values = empty(count), step
        cdef Coordinate* c
        cdef double share = 1, first_edge = 1, room, gain
        for f in range(count):
            data(gradient)[f] = self.slope(self.face[f]) + l1_slope(&self.coordinates[self.face[f]])
        step = self.face_step(gradient, tolerance)
        for attempt in range(5):
            for f in range(count):
                c = &self.coordinates[self.face[f]]
                room = (face_limit(c, data(step)[f]) - c.value) / data(step)[f] if data(step)[f] else INFINITY
                data(values)[f] = face_limit(c, data(step)[f]) if room <= share else c.value + share * data(step)[f]
                data(held)[f], first_edge = data(values)[f] - c.value, min(first_edge, room)
            gain = -dot(gradient, held) - dot(held, self.face_product(held)) / 2
            if gain > 0:
                self.decrease += gain
                for f in range(count):
                    self.assign(self.face[f], data(values)[f], 0)
                break
            share = max(share / 3, first_edge) if attempt < 3 else first_edge
        return 0
