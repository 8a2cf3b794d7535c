# L-BFGS for a uniform L1 term, within the orthant that the signs and the gradient point to.
#
# Andrew and Gao (2007), "Scalable training of L1-regularized log-linear models", but on scaled and centred columns,
# and without their filter on the direction's signs, which slows the end. A step costs one threaded pass however many
# coefficients are in play. It needs few steps unless columns are strongly correlated.


cdef double iteration_cost(Objective objective) noexcept:
    """A pass, which gains from threads as coordinate descent does not, and the work on vectors."""
    return objective.pass_cost() / (1.7 if worth_threads(objective.pass_cost()) else 1) + 15.0 * objective.size


cdef class OrthantWise(Method):
    """It runs while it looks set to finish before its `rival` would. All vectors are for centred columns.

    `signs` gives the orthant, with 0 for a coefficient that stays at zero. `steepest` is the least subgradient.
    """

    cdef ProximalNewton rival
    cdef Pace pace
    cdef Preconditioner preconditioner
    cdef History history
    cdef ndarray origin, gradient, steepest, scaled_steepest, signs, direction
    cdef double threshold, decrease, stiffness
    cdef Py_ssize_t n_free, first_size

    def __cinit__(self, Descent descent, ProximalNewton rival):
        self.descent, self.history, self.threshold = descent, History(descent), term_at(table_of(descent.penalty), 0).l1
        self.name, self.pace, self.rival, self.first_size = "lbfgs", Pace(), rival, length(rival.next_set()[0])
        rival.model = None  # its memory is needed
        self.preconditioner = new_preconditioner(descent.objective, descent.penalty, block_plan(descent.objective, 0))
        descent.centres = self.preconditioner.centres
        self.origin, self.gradient = descent.point, self.preconditioner.centred(descent.gradient)
        if not self.assess():
            self.probe()

    cdef int probe(self) except -1:
        """Measure the curvature along the first direction. It sets the step, and shows how correlated columns are."""
        cdef Descent descent = self.descent
        cdef ndarray step = self.uncentred(self.direction)
        cdef ndarray product = descent.penalty.add_ridge(descent.objective.hessian_product(step), step)
        self.stiffness = dot(step, product) / (2 * self.decrease)
        if self.stiffness > 0:
            self.remember(self.direction / self.stiffness, self.preconditioner.centred(product) / self.stiffness)
            self.pace = Pace()
            self.assess()
        return 0

    cdef int remember(self, ndarray step, ndarray change) except -1:
        cdef double* changes = data(change)
        cdef const double* signs = data(self.signs)
        cdef Py_ssize_t i
        for i in range(self.descent.objective.n_coefs):
            changes[i] *= fabs(signs[i])
        return self.history.add(step, change, self.scaled(change))

    cdef int step(self) except -1:
        """Cut the expected decrease a hundredfold, or give up."""
        cdef Descent descent = self.descent
        cdef double enough = self.pace.best() / 100
        while descent.status == "running" and not self.pace.best() < enough:
            if not (self.outruns(self.rival.finishing_cost(self.n_free, self.pace.best())) and self.advance()):
                self.given_up = True
                if self.n_free > 2 * self.first_size and descent.point is not self.origin:
                    descent.move_to(self.origin)  # an inflated support would make the next model costly
                    descent.best_estimate = INFINITY
                break
        return 0

    cdef bint outruns(self, double rival_cost) noexcept:
        """Whether to go on. The first pace is erratic, so it counts only once a tenth of the rival's cost is spent."""
        cdef bint early = 0 < self.pace.steps() < 4 + 0.1 * rival_cost / iteration_cost(self.descent.objective)
        return early or self.remaining_cost() < rival_cost

    cdef double remaining_cost(self) noexcept:
        """Before any step, it is what conjugate gradients would need, with two empirical numbers."""
        cdef double steps = 10 + 18 * sqrt(max(self.stiffness, 1))
        if self.pace.steps():
            steps = self.pace.steps_to_gain(self.descent.estimate / self.descent.goal)
        return steps * iteration_cost(self.descent.objective)

    cdef int assess(self) except -1:
        """Find the next direction, and judge the point."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        self.steepest, self.signs = copy_of(self.gradient), empty(objective.n_coefs)
        cdef const double* point = data(descent.point)
        cdef double* steepest = data(self.steepest)
        cdef double* signs = data(self.signs)
        cdef double threshold = self.threshold, sign
        cdef Py_ssize_t i
        for i in range(objective.n_coefs):
            sign = copysign(1, point[i] - (point[i] == 0) * steepest[i])
            signs[i] = sign * ((point[i] != 0) | (fabs(steepest[i]) > threshold))
            steepest[i] = signs[i] * (sign * steepest[i] + threshold)
        self.n_free = <Py_ssize_t> dot(self.signs, self.signs)
        self.scaled_steepest = self.scaled(self.steepest)
        self.direction = self.history.direction(self.steepest, self.scaled_steepest)
        if not dot(self.steepest, self.direction) > 0:  # the secants were scaled for other orthants
            self.history.secants.clear()
            self.direction = self.scaled_steepest
        self.decrease = dot(self.steepest, self.direction) / 2
        self.pace.record(self.decrease)
        return descent.judge(max(self.decrease, dot(self.steepest, self.scaled_steepest) / 2))

    cdef ndarray scaled(self, ndarray vector):
        """P^-1 vector, for the free coefficients.

        Moving all of a feature's free softmax coefficients together is the same as moving its others back, so it
        has only their curvature, and the ridge. If there are no others, `Descent.balanced` makes that move.
        """
        cdef Objective objective = self.descent.objective
        cdef ndarray result = copy_of(vector)
        cdef double* out = data(result)
        cdef const double* signs = data(self.signs)
        cdef const double* given = data(vector)
        cdef const double* diagonal = data(self.preconditioner.diagonal)
        cdef double ridge = data(self.descent.penalty.l2)[0], pull, stiffness
        cdef Py_ssize_t outputs = objective.n_outputs, j, i
        self.preconditioner.solve(out)
        if not objective.loss.coupled:
            return result
        for j in range(objective.n_features):
            pull = stiffness = 0
            for i in range(j * outputs, (j + 1) * outputs):
                pull, stiffness = pull + given[i], stiffness + (0 if signs[i] else diagonal[i])
            if pull and stiffness:
                for i in range(j * outputs, (j + 1) * outputs):
                    out[i] += fabs(signs[i]) * pull / (stiffness + outputs * ridge)
        return result

    cdef ndarray projected(self, double share):
        """That share of the step, with every coefficient stopped at zero."""
        cdef ndarray step = zeros(self.descent.objective.size)
        add_scaled(step, -share, self.direction)
        cdef double* values = data(step)
        cdef const double* signs = data(self.signs)
        cdef const double* point = data(self.descent.point)
        cdef Py_ssize_t i
        for i in range(self.descent.objective.n_coefs):
            values[i] = signs[i] * max(signs[i] * values[i], -fabs(point[i]))
        return step

    cdef ndarray uncentred(self, ndarray step):
        cdef ndarray result = copy_of(step)
        self.descent.objective.uncentre_step(data(result), data(self.preconditioner.centres))
        return result

    cdef bint advance(self) except -1:
        """Search along the direction. Return whether the point moved."""
        cdef Descent descent = self.descent
        cdef double reach = 1
        cdef ndarray step = self.projected(reach)
        while not dot(self.steepest, step) < -0.1 * reach * self.decrease and reach > 1e-3:
            reach /= 4
            step = self.projected(reach)
        cdef double share = descent.search(descent.balanced(moved(descent.point, 1, self.uncentred(step))))
        if not share:
            return False
        cdef ndarray before = self.gradient
        self.gradient = self.preconditioner.centred(descent.gradient)
        self.remember(step if share == 1 else share * step, moved(self.gradient, -1, before))
        self.assess()
        return True
