# The quadratic model through packed columns and the changes that steps make to the margins.
#
# These are the residual updates of Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized
# linear models via coordinate descent", but with softmax's exact curvature.


cdef enum:
    BATCH = 8  # coordinates in one item of a task


cdef class Changes:
    """What some steps have done to each output's margins, and to the eliminated intercepts' gradient."""

    cdef ndarray memory
    cdef vector[Response] responses
    cdef double* pull


cdef class ColumnSweeps(Quadratic):
    cdef vector[Column] columns
    cdef vector[Py_ssize_t] outputs
    cdef ndarray curvatures
    cdef Changes changes_made
    cdef const double* couplings
    cdef const double* first_slopes

    def __cinit__(self, Descent descent, ndarray indices, *_):
        cdef Objective objective = descent.objective
        cdef ColumnStore store = objective.columns()
        cdef Py_ssize_t a, index
        cdef double packed = <double> self.size * objective.loss.n_rows
        store.require(objective.features_of(indices))
        for a in range(self.size + self.n_free):  # the free intercepts come last
            index = index_data(indices)[a] if a < self.size else index_data(self.intercepts)[a - self.size]
            self.columns.push_back(store.column(min(index // objective.n_outputs, objective.n_features)))
            self.outputs.push_back(index % objective.n_outputs)
            if a < self.size:
                self.sweep_cost += 40 + 2 * self.n_free + objective.design.column_cost(self.columns[a].count, packed)
        self.curvatures = objective.curvatures()
        self.measure()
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
        cdef double centred
        cdef Py_ssize_t a
        for a in range(self.size):
            coupling = data(self.coupling) + a * self.n_free
            centred = task.squares[a] - kernels.dot(coupling, coupling, self.n_free)
            self.coordinates[a].curvature = self.coordinates[a].term.l2 + centred
            if centred < DAMPING * task.squares[a]:  # constant to rounding error, so it stays as it is
                self.coordinates[a].curvature = self.coordinates[a].term.l2 + task.squares[a]
                self.coordinates[a].term.lower = self.coordinates[a].term.upper = self.coordinates[a].value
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
        return self.first_slopes[a] + self.response(self.changes_made, a) + c.term.l2 * (c.value - c.origin)

    cdef void move(self, Py_ssize_t a, double step) noexcept nogil:
        self.record(self.changes_made, a, step)


cdef class Measurement(Task):
    """The Hessian's diagonal, as `squares`, and its rows for the free intercepts, as `matrix`."""

    cdef ColumnSweeps model
    cdef ndarray matrix, square_memory, own_weights, cut_weights, scratch_memory, transposed
    cdef double* scratch
    cdef double* state_by_row
    cdef double* entries
    cdef double* squares
    cdef const double* own
    cdef const double* cuts
    cdef const double* curvatures
    cdef const double* state
    cdef Py_ssize_t n_rows, count, n_classes  # no classes unless their intercepts are coupled

    def __cinit__(self, ColumnSweeps model):
        cdef Objective objective = model.descent.objective
        cdef Loss loss = objective.loss
        cdef Py_ssize_t n_free = model.n_free, t
        self.model, self.n_rows, self.count = model, loss.n_rows, model.size + n_free
        self.matrix, self.square_memory = new_matrix(n_free, self.count), empty(self.count)
        self.own_weights = model.curvatures * (1 - objective.state) if loss.coupled else model.curvatures
        if loss.shared_output or n_free > 8:
            self.count = model.size
            self.matrix[:, :n_free] = objective.hessian(model.intercepts[:n_free], INFINITY, None)
        if loss.shared_output:  # each intercept has rows of its own
            self.cut_weights = empty(n_free * loss.n_rows)
            for t in range(n_free):
                loss.term_weights(loss.term(t), data(objective.state), data(self.cut_weights) + t * loss.n_rows)
        self.entries, self.squares, self.own = data(self.matrix), data(self.square_memory), data(self.own_weights)
        self.cuts, self.curvatures, self.state = data(self.cut_weights), data(model.curvatures), data(objective.state)
        cdef double cost = model.sweep_cost * max(n_free, 1) / 2
        self.plan(pieces(self.count, BATCH), cost, objective.design.threads_for(cost, 8.0 * loss.n_rows * loss.coupled))
        if loss.coupled and n_free:
            self.n_classes, self.scratch_memory = loss.n_outputs, new_matrix(self.lanes, loss.n_rows + loss.n_outputs)
            self.scratch = data(self.scratch_memory)
        if self.n_classes and objective.design.skips_zeros:
            self.transposed = empty(loss.n_rows * loss.n_outputs)
            self.state_by_row = data(self.transposed)
            transpose(self.state, loss.n_rows, loss.n_outputs, loss.n_rows, self.state_by_row, loss.n_outputs)

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t size = self.model.size, n_free = self.model.n_free, a, t, output, other
        cdef double[2] own, sums
        cdef double* entry
        cdef double* crossed = self.scratch + lane * padded(self.n_rows + self.n_classes)
        for a in range(item * BATCH, min((item + 1) * BATCH, self.count)):
            output = self.model.outputs[a]
            kernels.column_moments(self.model.columns[a], self.own + output * self.n_rows, own)
            self.squares[a] = own[1]
            if self.n_classes:
                self.cross(self.model.columns[a], self.curvatures + output * self.n_rows, crossed)
            for t in range(n_free):
                other = self.model.outputs[size + t]
                entry = self.entries + t * padded(size + n_free) + (n_free + a if a < size else a - size)
                if self.cuts:
                    kernels.column_moments(self.model.columns[a], self.cuts + t * self.n_rows, sums)
                    entry[0] = sums[0]
                else:
                    entry[0] = own[0] if other == output else -crossed[other]

    cdef void cross(self, Column column, const double* weights, double* out) noexcept nogil:
        """For each class, sum(x * weights * its probability). `out` has room for a column after them."""
        cdef double* weighted = out + self.n_classes
        cdef int64_t begin = 0, end = column.count
        cdef Py_ssize_t e
        memset(out, 0, self.n_classes * sizeof(double))
        for e in range(column.count):
            weighted[e] = column.values[e] * weights[column.rows[e] if column.rows else e]
        if column.rows:
            kernels.gather(SparseLines(weighted, column.rows, &begin, &end, False, False, 1), self.state_by_row,
                           self.n_classes, out)
        else:
            kernels.dots(Lines(self.state, False, self.n_classes, self.n_rows, self.n_rows, 0), weighted, 0, 1, out, 0)
