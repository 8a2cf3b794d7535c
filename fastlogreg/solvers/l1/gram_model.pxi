# The quadratic model as an explicit matrix, so that a sweep's cost does not depend on the number of rows.


cdef class GramModel(Quadratic):
    cdef ndarray matrix, factor
    cdef vector[Py_ssize_t] factored_face
    cdef double* entries
    cdef double* gradient
    cdef Py_ssize_t stride

    def __cinit__(self, Descent descent, ndarray indices, double rows):
        if self.form(rows):
            if descent.objective.recentre():
                self.form(rows)
            self.linearise()

    cdef bint form(self, double rows) except -1:
        """Build the matrix. Return whether a column may be far from its centre, or constant."""
        cdef ndarray indices = self.indices
        cdef bint off_centre = False
        cdef Objective objective = self.descent.objective
        cdef Py_ssize_t n_free = self.n_free, band, a, b
        cdef ndarray everything = empty_indices(n_free + self.size), floors = empty(self.size)
        cdef ndarray shift = objective.shift() if n_free else None
        for a in range(n_free):
            index_data(everything)[a] = index_data(self.intercepts)[a]
        for a in range(self.size):
            index_data(everything)[n_free + a] = index_data(indices)[a]
        self.centres = None if shift is None else objective.per_coefficient(shift)
        self.matrix = objective.hessian(everything, rows, shift)
        self.stride = row_stride(self.matrix)
        self.entries = data(self.matrix) + n_free * (self.stride + 1)
        for a in range(self.size):
            data(floors)[a] = DAMPING * self.entries[a * (self.stride + 1)]
            if not isfinite(data(floors)[a]):
                raise FloatingPointError("The Hessian is not finite.")
        self.eliminate_intercepts(self.matrix)
        for a in range(self.size):
            off_centre |= self.entries[a * (self.stride + 1)] < 1e5 * data(floors)[a]
            if n_free and not data(floors)[a] and objective.constant is None:
                off_centre |= data(self.centres)[index_data(indices)[a]] != 0
            self.coordinates[a].curvature = self.entries[a * (self.stride + 1)] = (
                max(self.entries[a * (self.stride + 1)], 0) + data(floors)[a] + self.coordinates[a].term.l2
            )
        for band in range(0, self.size, 8):
            for b in range(band + 1, self.size):
                for a in range(band, min(band + 8, b)):
                    self.entries[b * self.stride + a] = self.entries[a * self.stride + b]
        self.gradient, self.sweep_cost = data(self.slopes), self.size * (20 + 0.12 * self.size)
        return off_centre

    cdef void resume(self, Quadratic other) noexcept:
        """Continue from where another model of the same coordinates stopped."""
        cdef Py_ssize_t a
        for a in range(self.size):
            self.decrease += self.assign(a, other.coordinates[a].value, self.gradient[a])

    cdef double slope(self, Py_ssize_t a) noexcept nogil:
        return self.gradient[a]

    cdef void move(self, Py_ssize_t a, double step) noexcept nogil:
        kernels.add_scaled(self.gradient, step, self.entries + a * self.stride, self.size)

    cdef double refine_cost(self) noexcept:
        return 1000 + factor_cost(self.face.size()) + 2 * self.sweep_cost

    cdef ndarray face_factor(self):
        cdef Py_ssize_t count = self.face.size(), a, b
        if self.factor is not None and self.face == self.factored_face:
            return self.factor
        cdef ndarray factor = new_matrix(count, count)
        self.factor, self.factored_face = factor, self.face
        cdef const double* source
        cdef double* target
        for a in range(count):
            source, target = self.entries + self.face[a] * self.stride, data(factor) + a * row_stride(factor)
            for b in range(a, count):
                target[b] = source[self.face[b]]
        factorise(factor, self.descent.objective.design.threads_for(factor_cost(count)))
        return factor

    cdef int refine(self, double tolerance) except -1:
        """Follow Newton's step to the first edge, pin that coordinate there, and go on with the rest.

        Pinning coordinate a takes u u' from the inverse Hessian, u being its column a over the root of its
        diagonal entry, so one factor serves throughout. Along a flat direction, as when the face has more
        coordinates than X has rows, the step is huge and the first edge stops it, as in the simplex method.
        """
        cdef Py_ssize_t count = self.face.size(), a, blocking
        cdef ndarray factor = self.face_factor(), direction = empty(count), column, earlier
        cdef vector[Coordinate] reached
        cdef list pinned = []
        cdef double share, room
        cdef double* step = data(direction)
        for a in range(count):
            reached.push_back(self.coordinates[self.face[a]])
            step[a] = -self.gradient[self.face[a]] - slope_towards(reached[a].term, reached[a].value, 0)
        solve_factored(factor, step)
        self.spent += self.refine_cost()
        while True:
            share, blocking = 1, -1
            for a in range(count):
                if not step[a]:
                    continue
                room = (next_edge(reached[a].term, reached[a].value, step[a]) - reached[a].value) / step[a]
                if room < share:
                    share, blocking = room, a
            for a in range(count):
                room = next_edge(reached[a].term, reached[a].value, step[a])
                reached[a].value += share * step[a]
                if a == blocking or (reached[a].value - room) * step[a] > 0:
                    reached[a].value = room
                step[a] *= 1 - share
            if blocking < 0:
                break
            column = zeros(count)
            data(column)[blocking] = 1
            solve_factored(factor, data(column))
            room = data(column)[blocking]
            for earlier in pinned:
                add_scaled(column, -data(earlier)[blocking], earlier)
            if not data(column)[blocking] > 1e-8 * room:  # cancellation has used up this factor
                break
            room = 1 / sqrt(data(column)[blocking])
            reached[blocking].term.lower = reached[blocking].term.upper = reached[blocking].value
            for a in range(count):
                data(column)[a] *= room
            add_scaled(direction, -step[blocking] * room, column)
            for a in range(count):
                step[a] *= reached[a].term.lower < reached[a].term.upper
            pinned.append(column)
            self.spent += 0.3 * count * count
            PyErr_CheckSignals()
        for a in range(count):
            self.decrease += self.assign(self.face[a], reached[a].value, self.gradient[self.face[a]])
        return 0
