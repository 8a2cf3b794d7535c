"""The quadratic model through packed columns and the changes that steps make to the margins.

These are the residual updates of Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized
linear models via coordinate descent", but with softmax's exact curvature.
"""

from cpython.ref cimport PyObject
from libc.math cimport INFINITY, sqrt

from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport (
    add_scaled, all_finite, data, dot, empty, empty_indices, index_data, kernels, moved, new_matrix, padded,
    pieces, zeros,
)
from fastlogreg.objective.losses cimport Loss
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.packing cimport ColumnStore
from fastlogreg.objective.threads cimport Task
from fastlogreg.solvers.descent cimport Descent
from fastlogreg.solvers.gram_model cimport GramModel
from fastlogreg.solvers.quadratic cimport Coordinate, face_limit, l1_slope

import numpy as np

cdef enum:
    BATCH = 8  # coordinates in one item of a task


cdef class Changes:
    """What some steps have done to each output's margins, and to the eliminated intercepts' gradient."""


cdef class ColumnModel(Quadratic):
    def __cinit__(self, Descent descent, ndarray indices, bint crawling):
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
        self.crawling, self.curvatures = crawling, objective.curvatures()
        self.measure()
        # Conjugate gradients can overlook nearly collinear columns, so a matrix is worth this much more at the end.
        self.confirmation_budget = 1e6 + descent.spent / 2 + (40 if objective.design.dense else 4) * self.sweep_cost
        self.changes_made = self.no_changes()
        self.couplings, self.first_slopes = data(self.coupling), data(self.slopes)

    cdef int measure(self) except -1:
        """Find each coordinate's curvature and its coupling to the free intercepts, and eliminate those."""
        cdef Measurement task = Measurement(self)
        task.run()
        if not all_finite(task.squares, self.size):
            raise FloatingPointError("The Hessian is not finite.")
        self.eliminate_intercepts(task.matrix)
        cdef const double* coupling
        cdef Py_ssize_t a
        for a in range(self.size):
            coupling = data(self.coupling) + a * self.n_free
            self.coordinates[a].curvature = self.coordinates[a].l2 + max(
                task.squares[a] - kernels.dot(coupling, coupling, self.n_free), cholesky.DAMPING * task.squares[a]
            )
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
        return (2 if self.crawling else 12) * self.sweep_cost

    cdef int refine(self, double tolerance) except -1:
        """Take the step, held within the face, and shorten it until the model falls."""
        self.crawling |= self.spent >= self.refine_cost()
        cdef Py_ssize_t count = self.face.size(), f
        cdef Face face = Face(self)
        cdef ndarray gradient = face.responses(self.changes_made), held = empty(count), values = empty(count), step
        cdef Coordinate* c
        cdef double share = 1, first_edge = 1, room, gain
        for f in range(count):
            c = &self.coordinates[self.face[f]]
            data(gradient)[f] += self.first_slopes[self.face[f]] + c.l2 * (c.value - c.origin) + l1_slope(c)
        step = face.newton_step(gradient, tolerance / 3)
        for attempt in range(5):
            for f in range(count):
                c = &self.coordinates[self.face[f]]
                room = (face_limit(c, data(step)[f]) - c.value) / data(step)[f] if data(step)[f] else INFINITY
                data(values)[f] = face_limit(c, data(step)[f]) if room <= share else c.value + share * data(step)[f]
                data(held)[f], first_edge = data(values)[f] - c.value, min(first_edge, room)
            gain = -dot(gradient, held) - dot(held, face.product(held)) / 2
            if gain > 0:
                self.decrease += gain
                for f in range(count):
                    self.assign(self.face[f], data(values)[f], 0)
                break
            share = max(share / 3, first_edge) if attempt < 3 else first_edge
        return 0


cdef class Measurement(Task):
    """The Hessian's diagonal, as `squares`, and its rows for the free intercepts, as `matrix`."""

    cdef ColumnModel model
    cdef ndarray matrix, square_memory, own_weights, cut_weights
    cdef double* entries
    cdef double* squares
    cdef const double* own
    cdef const double* cuts
    cdef const double* curvatures
    cdef const double* state
    cdef Py_ssize_t n_rows, count

    def __cinit__(self, ColumnModel model):
        cdef Objective objective = model.descent.objective
        cdef Loss loss = objective.loss
        cdef Py_ssize_t n_free = model.n_free, t
        self.model, self.n_rows, self.count = model, loss.n_rows, model.size + n_free
        self.matrix, self.square_memory = new_matrix(n_free, self.count), empty(self.count)
        self.own_weights = model.curvatures * (1 - objective.state) if loss.coupled else model.curvatures
        if loss.n_intercepts > loss.n_outputs:  # ordinal cuts: each has rows of its own
            self.count, self.cut_weights = model.size, empty(n_free * loss.n_rows)
            self.matrix[:, :n_free] = objective.hessian(model.intercepts[:n_free], INFINITY, None)
            for t in range(n_free):
                loss.term_weights(loss.term(t), data(objective.state), data(self.cut_weights) + t * loss.n_rows)
        self.entries, self.squares, self.own = data(self.matrix), data(self.square_memory), data(self.own_weights)
        self.cuts, self.curvatures, self.state = data(self.cut_weights), data(model.curvatures), data(objective.state)
        cdef double cost = model.sweep_cost * max(n_free, 1) / 2
        self.plan(pieces(self.count, BATCH), cost, objective.design.threads_for(cost))

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t size = self.model.size, n_free = self.model.n_free, a, t, output, other
        cdef double[2] own, sums
        cdef double* entry
        for a in range(item * BATCH, min((item + 1) * BATCH, self.count)):
            output = self.model.outputs[a]
            kernels.column_moments(self.model.columns[a], self.own + output * self.n_rows, NULL, own)
            self.squares[a] = own[1]
            for t in range(n_free):
                other = self.model.outputs[size + t]
                entry = self.entries + t * padded(size + n_free) + (n_free + a if a < size else a - size)
                if self.cuts:
                    kernels.column_moments(self.model.columns[a], self.cuts + t * self.n_rows, NULL, sums)
                    entry[0] = sums[0]
                elif other == output:
                    entry[0] = own[0]
                else:
                    kernels.column_moments(self.model.columns[a], self.curvatures + output * self.n_rows,
                                           self.state + other * self.n_rows, sums)
                    entry[0] = -sums[0]


cdef class Face(Task):
    """The model on its face, solved by conjugate gradients.

    As a task it either records `steps`, each lane into changes of its own, or writes the responses to `out`.
    """

    cdef ColumnModel model
    cdef vector[PyObject*] changes
    cdef const double* steps
    cdef double* out
    cdef ndarray inverse, head, head_factor
    cdef Py_ssize_t count

    def __cinit__(self, ColumnModel model):
        cdef Py_ssize_t f
        self.model, self.count = model, model.face.size()
        self.plan(pieces(self.count, BATCH), model.sweep_cost / 2,
                  model.descent.objective.design.threads_for(model.sweep_cost / 2))
        self.inverse = empty(self.count)
        for f in range(self.count):
            data(self.inverse)[f] = 1 / (model.coordinates[model.face[f]].curvature or INFINITY)
        if self.count and not model.descent.objective.design.dense:
            self.factor_head()

    cdef int factor_head(self) except -1:
        """The fullest columns are the most entangled, so precondition as many as is cheap by their own matrix.

        Those over a quarter full are always taken: they may be measurements that are nearly collinear.
        """
        cdef ColumnModel model = self.model
        cdef Objective objective = model.descent.objective
        cdef double size = min(self.count, sqrt(0.4 * model.sweep_cost))
        cdef double budget = (6 if model.crawling else 0.7) * model.sweep_cost
        while size >= 4 and objective.hessian_cost(16 * size, size, objective.loss.n_terms) > budget:
            size *= 0.75
        cdef ndarray face = empty_indices(self.count), fullness = empty_indices(self.count)
        cdef Py_ssize_t f, full = 0
        for f in range(self.count):
            index_data(face)[f], index_data(fullness)[f] = model.face[f], model.columns[model.face[f]].count
            full += 4 * index_data(fullness)[f] > objective.loss.n_rows
        size = max(size, min(full, 1000))
        if size < 2:
            return 0
        self.head = np.sort(np.argpartition(fullness, -int(size))[-int(size):])
        cdef GramModel gram = GramModel(model.descent, model.indices[face[self.head]], 16 * size)
        gram.face = range(gram.size)
        self.head_factor = gram.face_factor()
        model.spent += budget
        return 0

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t f
        for f in range(item * BATCH, min((item + 1) * BATCH, self.count)):
            if self.steps:
                self.model.record(<Changes> self.changes[lane], self.model.face[f], self.steps[f])
            else:
                self.out[f] = self.model.response(<Changes> self.changes[0], self.model.face[f])

    cdef ndarray responses(self, Changes changes):
        cdef ndarray result = empty(self.count)
        self.changes.assign(1, <PyObject*> changes)
        self.steps = NULL
        self.out = data(result)
        self.run()
        return result

    cdef ndarray product(self, ndarray direction):
        cdef list parts = [self.model.no_changes() for _ in range(self.lanes)]
        cdef Changes total = parts[0], part
        cdef Py_ssize_t f
        self.changes.clear()
        for part in parts:
            self.changes.push_back(<PyObject*> part)
        self.steps = data(direction)
        self.run()
        for part in parts[1:]:
            add_scaled(total.memory, 1, part.memory)
        cdef ndarray result = self.responses(total)
        for f in range(self.count):
            data(result)[f] += self.model.coordinates[self.model.face[f]].l2 * data(direction)[f]
        self.model.spent += self.model.sweep_cost
        return result

    cdef ndarray precondition(self, ndarray residual):
        cdef ndarray scaled = residual * self.inverse, head
        if self.head is not None:
            head = residual[self.head]
            cholesky.solve(self.head_factor, data(head))
            scaled[self.head] = head
        return scaled

    cdef ndarray newton_step(self, ndarray gradient, double tolerance):
        """Iterate until the last few gains are negligible."""
        cdef ndarray step = zeros(self.count), residual = -gradient, direction = self.precondition(residual)
        cdef ndarray scaled, product
        cdef double size = dot(residual, direction), previous, curvature, gain = 0, recent = 0
        for iteration in range(50):
            product = self.product(direction)
            curvature = dot(direction, product)
            if not curvature > 1e-12 * size:
                return step if iteration else direction
            add_scaled(step, size / curvature, direction)
            add_scaled(residual, -size / curvature, product)
            gain += size * size / (2 * curvature)
            recent = recent / 2 + size * size / (2 * curvature)
            if recent <= self.model.negligible(tolerance, gain):
                break
            scaled = self.precondition(residual)
            previous, size = size, dot(residual, scaled)
            direction = moved(scaled, size / previous, direction)
        return step
