# Block coordinate descent on one-hot data, a whole field at a time.
#
# A sweep takes the loss's quadratic model at the present margins, and minimises it over each nest in turn. Sweeps are
# accelerated by momentum that restarts whenever F rises: O'Donoghue and Candes (2015), "Adaptive restart for
# accelerated gradient schemes".

cdef double FIRST_DAMPING = 0.25
cdef int SWEEPS_PER_STEP = 25
# The fall in the estimate's logarithm per sweep, below which others should go on. L-BFGS is the stronger rival.
cdef double SLOWEST_SWEEPS = 0.02, SLOWEST_SMOOTH = 0.25


cdef bint penalises_levels(Objective objective, Penalty penalty) except -1:
    """Whether every level has a penalty, without which one whose rows are all of one class has no minimum."""
    if penalty.uniform:
        return True
    return not np.delete(penalty.unpenalised(1)[:objective.n_coefs], objective.design.fields().others).any()


cdef class OtherColumns(Reduction):
    """The columns outside the fields, with the fields' part of the margins as an offset."""

    cdef ndarray indices
    cdef ProximalNewton newton

    def __cinit__(self, Descent whole, ndarray columns):
        cdef Objective objective = whole.objective
        self.indices = objective.indices_of(columns)
        self.objective = Objective(objective.design.take_columns(columns), objective.loss, zeros(objective.loss.n_rows))
        self.newton = ProximalNewton(self.descent_for(whole, 0, 0), "newton-cd-gram")

    cdef Penalty reduced_penalty(self, Descent whole):
        return whole.penalty.derived(self.indices, 1).with_kinks()

    cdef ndarray margins_of(self, ndarray point):
        return predict(self.objective.design, *self.objective.unflatten(point))

    cdef double step(self, ndarray point, ndarray margins, ndarray changes) except? -1:
        """Take a Newton step in `point`, write its effect on the margins to `changes`, and return its gain."""
        cdef Descent part = self.newton.descent
        cdef ndarray start = point[self.indices]
        np.subtract(margins, self.margins_of(start), out=self.objective.offset)
        self.objective.point, part.status, part.best_estimate = None, "running", INFINITY
        part.start_at(start)
        self.newton.step()
        point[self.indices] = part.point
        changes[:] = self.margins_of(part.point - start)
        return self.newton.last_decrease if part.point is not start else 0


cdef class FieldSweeps(Method):
    """`position`, `change` and `velocity` each hold the parameters and then the margins, which are linear in them.

    The latest sweep began at `position`, where F is `value`, and ended at position + change.
    """

    cdef Fields fields
    cdef Linearisation model
    cdef NestPass rows
    cdef NestSolver solver
    cdef OtherColumns others
    cdef ndarray position, change, velocity, result
    cdef double value, expected, momentum, measure
    cdef Py_ssize_t size, run
    cdef Pace pace

    def __cinit__(self, Descent descent, ndarray start):
        cdef Objective objective = descent.objective
        self.descent, self.name, self.pace = descent, "newton-cd", Pace()
        self.fields, self.size, self.model = objective.design.fields(), objective.size, Linearisation(objective)
        self.rows, self.solver = NestPass(objective.design, self.fields, self.model), NestSolver()
        self.solver.table, self.solver.damping = table_of(descent.penalty), FIRST_DAMPING
        if length(self.fields.others):
            self.others = OtherColumns(descent, self.fields.others)
        self.position, self.change, self.velocity = [zeros(self.size + objective.loss.n_rows) for _ in range(3)]
        self.position[:self.size], self.result = start, start
        if start[:objective.n_coefs].any():
            self.position[self.size:] = predict(objective.design, *objective.unflatten(start), objective.offset)
        else:
            self.position[self.size:] = start[objective.n_coefs] + (0 if objective.offset is None else objective.offset)
        self.rows.changes, self.expected, self.measure = data(self.change) + self.size, INFINITY, INFINITY
        self.value = descent.value = self.linearise()
        if not isfinite(self.value):
            raise FloatingPointError("The objective is not finite.")

    cdef double linearise(self) except? -1:
        cdef double loss = self.model.at(data(self.position) + self.size, self.descent.blend)
        return loss + self.descent.penalty.value(self.position[:self.size])

    cdef int sweep(self) except -1:
        cdef NestSolver solver = self.solver
        cdef Nest nest, previous = None
        self.result = copy_of(self.position[:self.size])
        solver.point, solver.gain, solver.bound, solver.violation = data(self.result), 0, 0, 0
        if self.others is None:
            memset(self.rows.changes, 0, self.rows.n_rows * sizeof(double))
        else:
            solver.gain = self.others.step(self.result, self.position[self.size:], self.change[self.size:])
        # Going from small fields to large ones twice, half of them each time, saves about a sixth of the sweeps.
        for nest in self.fields.nests[::2] + self.fields.nests[1::2]:
            solver.solve(nest, self.rows.totals(previous, nest), self.rows.shifts)
            previous = nest
        self.rows.totals(previous, None)
        np.subtract(self.result, self.position[:self.size], out=self.change[:self.size])
        self.descent.spent += 1.2 * len(self.fields.nests) * self.rows.n_rows + 10.0 * self.size
        return 0

    cdef bint advance(self) except -1:
        """Go to the sweep's end and on along the velocity, or as far as F falls. Return whether it fell."""
        cdef double ceiling = self.value * (1 + ROUNDING), expected = self.value - self.solver.gain, share = 1
        self.run = self.run + 1 if expected <= self.expected * (1 + ROUNDING) else 1
        self.velocity *= self.momentum
        add_scaled(self.velocity, 1, self.change)
        self.momentum, self.expected = (self.run - 1.0) / (self.run + 2), expected
        add_scaled(self.position, 1, self.change)
        add_scaled(self.position, self.momentum, self.velocity)
        self.descent.blend = next_blend(self.descent.blend, self.solver.gain / self.value, 1)
        self.value = self.linearise()
        if not self.value <= ceiling and self.momentum:
            add_scaled(self.position, -self.momentum, self.velocity)
            self.momentum, self.run = 0, 1
            self.value = self.linearise()
        while not self.momentum and not self.value <= ceiling and share > 0.01:
            share /= 2
            add_scaled(self.position, -share, self.change)
            self.value, self.expected, self.solver.damping = self.linearise(), INFINITY, 2 * self.solver.damping
        return share > 0.01

    cdef double remaining(self) noexcept:
        """What a proof would find after the latest sweep, if it gained as the one before did."""
        cdef NestSolver solver = self.solver
        cdef double measure = max(solver.gain, solver.bound, (solver.violation / LEEWAY) ** 2 * self.value)
        cdef double fall = measure / self.measure if measure < self.measure < INFINITY else 1
        self.measure = measure
        return measure * sqrt(fall)

    cdef int step(self) except -1:
        """Sweep until the estimate has fallen a hundredfold. Give up if it falls too slowly."""
        cdef Descent descent = self.descent
        cdef double enough = self.measure / 100
        cdef double slowest = SLOWEST_SMOOTH if descent.penalty.smooth else SLOWEST_SWEEPS, patience = 2 / slowest
        for _ in range(SWEEPS_PER_STEP):
            if self.pace.steps() >= 0 and not self.advance():
                self.result, self.given_up = copy_of(self.position[:self.size]), True
                return 0
            self.sweep()
            descent.value = self.value
            self.pace.record(self.remaining())
            if descent.judge(self.pace.latest) or self.measure < enough < INFINITY:
                return 0
            if self.pace.steps() >= patience and not self.pace.gain() > slowest:
                self.given_up = True
                break
        return 0

    cdef int synchronise(self) except -1:
        if self.descent.point is not self.result:
            self.descent.blend = 0
            self.descent.start_at(self.result)
        return 0
