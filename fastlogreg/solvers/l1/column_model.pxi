# Coordinate descent on columns, refined by conjugate gradients where it is slow.

cdef int MOST_PRODUCTS = 50  # in one refinement
cdef int STEPS_OUTSIDE = 4  # that conjugate gradients take beyond the face, so that several edges are met at once


cdef class ColumnModel(ColumnSweeps):
    cdef ndarray block_indices, block_factor
    cdef bint slow_sweeps

    def __cinit__(self, Descent descent, ndarray indices, bint slow_sweeps):
        self.slow_sweeps = slow_sweeps

    cdef double refine_cost(self) noexcept:
        return (2 if self.slow_sweeps else 12) * self.sweep_cost

    cdef int refine(self, double tolerance) except -1:
        self.slow_sweeps |= self.spent >= self.refine_cost()
        return Face(self).descend(tolerance / 3)


cdef class Face(Task):
    """The model on its face. A step must lie between `lows` and `highs`, and may change only where `loose` is 1.

    As a task it either records `steps`, each lane into changes of its own, or writes the responses to `out`.
    """

    cdef ColumnModel model
    cdef vector[PyObject*] changes
    cdef const double* steps
    cdef double* out
    cdef ndarray inverse, block, lows, highs, loose
    cdef Py_ssize_t count, products
    cdef double gain

    def __cinit__(self, ColumnModel model):
        cdef Py_ssize_t f
        self.model, self.count = model, model.face.size()
        self.plan(pieces(self.count, BATCH), model.sweep_cost / 2,
                  model.descent.objective.design.threads_for(model.sweep_cost / 2, model.changes_made.memory.nbytes))
        self.inverse = empty(self.count)
        for f in range(self.count):
            data(self.inverse)[f] = 1 / (model.coordinates[model.face[f]].curvature or INFINITY)
        if self.count and model.descent.objective.design.skewed:
            self.factor_block()

    cdef int factor_block(self) except -1:
        """The fullest columns are the most entangled, so precondition as many as is cheap by their own matrix.

        Those over a quarter full are always taken: they may be measurements that are nearly collinear.
        """
        cdef ColumnModel model = self.model
        cdef Objective objective = model.descent.objective
        cdef double size = min(self.count, sqrt(0.4 * model.sweep_cost))
        cdef double budget = (6 if model.slow_sweeps else 0.7) * model.sweep_cost
        while size >= 4 and objective.hessian_cost(16 * size, size, objective.loss.n_terms) > budget:
            size *= 0.75
        cdef ndarray face = empty_indices(self.count), fullness = empty_indices(self.count)
        cdef Py_ssize_t f, n_full = 0
        for f in range(self.count):
            index_data(face)[f], index_data(fullness)[f] = model.face[f], model.columns[model.face[f]].count
            n_full += 4 * index_data(fullness)[f] > objective.loss.n_rows
        size = max(size, min(n_full, 1000))
        size = min(size, np.count_nonzero(4 * size * fullness >= objective.loss.n_rows))  # a sample would miss the rest
        if size < 2 or objective.hessian_cost(0, 0, objective.loss.n_terms) > 30 * model.sweep_cost + 1e6:
            return 0
        self.block = np.sort(np.argpartition(fullness, -int(size))[-int(size):])
        cdef ndarray indices = model.indices[face[self.block]]
        cdef GramModel gram
        if not np.array_equal(indices, model.block_indices):
            gram = GramModel(model.descent, indices, 16 * length(objective.features_of(indices)))
            gram.face = range(gram.size)
            model.block_indices, model.block_factor = indices, gram.face_factor()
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
            data(result)[f] += self.model.coordinates[self.model.face[f]].term.l2 * data(direction)[f]
        self.model.spent += self.model.sweep_cost
        self.products += 1
        return result

    cdef ndarray precondition(self, ndarray residual):
        cdef ndarray scaled = residual * self.inverse, block
        if self.block is not None:
            block = residual[self.block] * self.loose[self.block]
            solve_factored(self.model.block_factor, data(block))
            scaled[self.block] = block * self.loose[self.block]
        return scaled

    cdef int conjugate_gradients(self, ndarray step, ndarray residual, double tolerance) except -1:
        """Improve the step in place until the last few gains are negligible, or soon after it leaves the face."""
        cdef ConjugateGradients solver = ConjugateGradients(step, residual)
        cdef ndarray product
        cdef double curvature, gain, recent = 0
        cdef int outside = 0
        while self.products < MOST_PRODUCTS and outside <= STEPS_OUTSIDE:
            solver.aim(self.precondition(residual))
            if not solver.size > 0:
                break
            product = self.product(solver.direction)
            curvature = dot(solver.direction, product)
            gain = solver.move(product, max(curvature, 1e-12 * solver.size))
            self.gain, recent = self.gain + gain, recent / 2 + gain
            if recent <= self.model.negligible(tolerance, self.gain) or curvature < 1e-12 * solver.size:
                break
            outside += outside or self.first_edge(step) < 1
        return 0

    cdef double first_edge(self, ndarray step) noexcept:
        """The share of the step that stays within the face."""
        cdef const double* steps = data(step)
        cdef const double* lows = data(self.lows)
        cdef const double* highs = data(self.highs)
        cdef double share = 1
        cdef Py_ssize_t f
        for f in range(self.count):
            if (steps[f] < lows[f]) | (steps[f] > highs[f]):
                share = min(share, (lows[f] if steps[f] < 0 else highs[f]) / steps[f])
        return share

    cdef int descend(self, double tolerance) except -1:
        """Take Newton's step on the face. Coordinates that it carries to an edge stay there while the rest go on."""
        cdef ColumnModel model = self.model
        cdef ndarray gradient = self.responses(model.changes_made), step = zeros(self.count), best = None
        cdef Coordinate* c
        cdef Py_ssize_t f
        self.lows, self.highs, self.loose = empty(self.count), empty(self.count), full(self.count, 1)
        for f in range(self.count):
            c = &model.coordinates[model.face[f]]
            data(gradient)[f] += model.first_slopes[model.face[f]]
            data(gradient)[f] += c.term.l2 * (c.value - c.origin) + slope_towards(c.term, c.value, 0)
            data(self.lows)[f] = next_edge(c.term, c.value, -1) - c.value
            data(self.highs)[f] = next_edge(c.term, c.value, 1) - c.value
        cdef ndarray residual = -gradient, held
        cdef double best_gain = 0, edge
        while self.products < MOST_PRODUCTS:
            self.conjugate_gradients(step, residual, tolerance)
            edge = self.first_edge(step)
            if edge < 1:
                if best is None:  # the model falls all along the first step
                    best, best_gain = edge * step, edge * (2 - edge) * self.gain
                held = step.clip(self.lows, self.highs)
                self.loose[held != step] = self.inverse[held != step] = 0
                step, residual = held, -gradient - self.product(held)
                self.gain = (dot(step, residual) - dot(step, gradient)) / 2
            if self.gain > best_gain:
                best, best_gain = copy_of(step), self.gain
            if edge == 1 or self.gain == best_gain > 2 * model.decrease:  # sweeps should look at so large a change
                break
        model.decrease += best_gain
        if best is None:
            return 0
        for f in range(self.count):
            c = &model.coordinates[model.face[f]]
            edge = next_edge(c.term, c.value, data(best)[f])
            if fabs(data(best)[f]) < fabs(edge - c.value):
                model.assign(model.face[f], c.value + data(best)[f], 0)
            else:
                model.assign(model.face[f], edge, 0)
        return 0
