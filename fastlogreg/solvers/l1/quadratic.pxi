# Coordinate descent on a quadratic model of the loss plus the exact penalty.
#
# Free intercepts are eliminated: with the Hessian [[B, C], [C', H]] and B = U'U, the coefficients see H - V'V and
# the gradient g - V' U^-T g_b, where V = U^-T C. Coordinate descent then acts as on centred columns. It finds which
# coordinates are free, the `face`, but is slow on correlated columns, so subclasses also `refine` on that face.

cdef Py_ssize_t MOST_RUNS = 8192  # of neighbouring coordinates, which a sweep keeps together for the cache's sake


cdef struct Coordinate:
    double value, origin, curvature
    PenaltyTerm term


cdef class Quadratic:
    """The model around the descent's point, in the parameters `indices`. `decrease` is how far it has fallen."""

    cdef Descent descent
    cdef ndarray indices, intercepts, centres, coupling, slopes, pull, intercept_factor
    cdef vector[Coordinate] coordinates
    cdef vector[Py_ssize_t] face, order
    cdef Random random
    cdef Py_ssize_t size, n_free, changes
    cdef double decrease, sweep_cost, spent

    def __cinit__(self, Descent descent, ndarray indices, *_):
        cdef Objective objective = descent.objective
        cdef Penalty penalty = descent.penalty
        cdef Py_ssize_t reference = reference_class(objective), a, i
        self.descent, self.indices, self.size = descent, indices, length(indices)
        self.coordinates.resize(self.size)
        for a in range(self.size):
            self.order.push_back(a)
            i = index_data(indices)[a]
            self.coordinates[a] = Coordinate(0, 0, 0, term_at(table_of(penalty), i))
        self.intercepts = empty_indices(objective.n_intercepts)
        if penalty.free_intercept:
            for i in range(objective.n_coefs, objective.size):
                index_data(self.intercepts)[self.n_free] = i
                self.n_free += i % objective.n_outputs != reference

    cdef int eliminate_intercepts(self, ndarray matrix) except -1:
        """Factor the matrix's first rows, [B, C], and set `coupling` to V'."""
        cdef Objective objective = self.descent.objective
        cdef Py_ssize_t n_free = self.n_free
        eliminate(matrix, n_free, objective.design.threads_for(<double> n_free * self.size * self.size / 50))
        self.intercept_factor, self.pull = matrix[:n_free], empty(n_free)
        self.coupling, self.slopes = empty(self.size * n_free), empty(self.size)
        transpose(data(matrix) + n_free, row_stride(matrix), n_free, self.size, data(self.coupling), n_free)
        return self.linearise()

    cdef int linearise(self) except -1:
        """Centre the model on the descent's point, with `slopes` as the reduced gradient."""
        cdef ndarray gradient = self.descent.gradient
        cdef Py_ssize_t n_free = self.n_free, a, i
        if self.centres is not None:
            gradient = copy_of(gradient)
            self.descent.objective.centre_gradient(data(gradient), data(self.centres))
        for a in range(n_free):
            data(self.pull)[a] = data(gradient)[index_data(self.intercepts)[a]]
        solve_lower(self.intercept_factor, data(self.pull))
        self.decrease = dot(self.pull, self.pull) / 2
        self.spent = 0
        for a in range(self.size):
            i = index_data(self.indices)[a]
            self.coordinates[a].value = self.coordinates[a].origin = data(self.descent.point)[i]
            data(self.slopes)[a] = data(gradient)[i] - kernels.dot(
                data(self.coupling) + a * n_free, data(self.pull), n_free
            )
        return 0

    cdef double slope(self, Py_ssize_t a) noexcept nogil:
        """The gradient of the model's smooth part in one coordinate."""

    cdef void move(self, Py_ssize_t a, double step) noexcept nogil:
        """Account for a step in one coordinate."""

    cdef double refine_cost(self) noexcept:
        """What `refine` costs at the least."""

    cdef int refine(self, double tolerance) except -1:
        """Minimise over the face, or up to its edge."""
        raise NotImplementedError

    cdef double assign(self, Py_ssize_t a, double value, double slope) noexcept nogil:
        """Set a coordinate whose slope is known, and return the model's decrease."""
        cdef Coordinate* c = &self.coordinates[a]
        cdef double step = value - c.value, kink = c.term.l1 * (fabs(value) - fabs(c.value))
        cdef bint was_free = is_smooth_at(c.term, c.value)
        self.changes += c.term.l1 > 0 and value * c.value < 0
        c.value = value
        self.changes += is_smooth_at(c.term, c.value) != was_free
        self.move(a, step)
        return -(step * (slope + c.curvature * step / 2) + kink)

    cdef double visit_coordinates(self) noexcept nogil:
        cdef double gain = 0, slope, value
        cdef Py_ssize_t run = 1 + self.size // MOST_RUNS, runs = self.size // run, position, a
        cdef Coordinate* c
        shuffle(&self.random, self.order.data(), runs)  # a fixed order is far slower on correlated columns
        for position in range(self.size):
            a = self.order[position // run] * run + position % run if position < runs * run else position
            c, slope = &self.coordinates[a], self.slope(a)
            if c.value == 0 and fabs(slope) <= c.term.l1 * (1 + 1e-12):  # a tie, as of duplicate columns, stays out
                continue
            if c.curvature > 0:
                value = proximal(c.term, c.value - slope / c.curvature, 1 / c.curvature)
            else:
                value = proximal(c.term, 0, 0) if fabs(slope) < c.term.l1 else c.value
            if value != c.value:
                gain += self.assign(a, value, slope)
        return gain

    cdef double sweep(self) except? -1:
        """Minimise along each coordinate in turn, update the face, and return the gain."""
        cdef double gain
        cdef Py_ssize_t a
        self.changes = 0
        if worth_threads(self.sweep_cost):
            with nogil:
                gain = self.visit_coordinates()
            PyErr_CheckSignals()
        else:
            gain = self.visit_coordinates()
        self.face.clear()
        for a in range(self.size):
            if is_smooth_at(self.coordinates[a].term, self.coordinates[a].value):
                self.face.push_back(a)
        self.decrease += gain
        self.spent += self.sweep_cost
        return gain

    cdef bint minimise(self, double tolerance, double confirm_below, double budget) except -1:
        """Go on until a sweep gains at most `tolerance` of the decrease. Return False if over budget first.

        Small gains may only mean slow sweeps. So a decrease under `confirm_below`, which could end the fit, is
        believed only straight after refining.
        """
        cdef double refined_at = 0
        cdef bint small, refined = False
        cdef int confirmations = 0
        while self.spent < 1000 * (self.sweep_cost + self.refine_cost()):
            small = self.sweep() <= self.negligible(tolerance, 0)
            if small and (self.decrease > confirm_below or refined and not self.changes or confirmations > 3):
                break
            confirmations += small
            refined = small or self.spent - refined_at >= self.refine_cost()
            if refined:
                if self.spent > budget:
                    return False
                self.refine(tolerance)
                refined_at = self.spent
        return True

    cdef double negligible(self, double tolerance, double pending) noexcept:
        """A gain too small to go on for, beside the decrease (with some still `pending`) or the fit's goal."""
        cdef double decrease = self.decrease + pending
        tolerance = min(tolerance, max(4 * sqrt(decrease / fabs(self.descent.value)), 0.01))
        return max(tolerance * decrease, 3e-3 * self.descent.target())

    cdef ndarray diagonal(self):
        cdef ndarray result = empty(self.size)
        cdef Py_ssize_t a
        for a in range(self.size):
            data(result)[a] = self.coordinates[a].curvature
        return result

    cdef ndarray destination(self):
        """The descent's point with the model's coordinates, and the intercepts that are best for them."""
        cdef Objective objective = self.descent.objective
        cdef ndarray step = zeros(objective.size), pull = copy_of(self.pull)
        cdef Py_ssize_t a, i
        for a in range(self.size):
            i = index_data(self.indices)[a]
            data(step)[i] = self.coordinates[a].value - self.coordinates[a].origin
            kernels.add_scaled(data(pull), data(step)[i], data(self.coupling) + a * self.n_free, self.n_free)
        solve_upper(self.intercept_factor, data(pull))
        for a in range(self.n_free):
            data(step)[index_data(self.intercepts)[a]] = -data(pull)[a]
        objective.uncentre_step(data(step), data(self.centres))
        kernels.add_scaled(data(step), 1, data(self.descent.point), objective.size)
        for a in range(self.size):  # exactly, for zeros and bounds
            data(step)[index_data(self.indices)[a]] = self.coordinates[a].value
        return step
