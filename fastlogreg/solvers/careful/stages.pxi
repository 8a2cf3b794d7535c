# The method for problems that the quick ones cannot finish. It takes careful steps on the objective itself and, if they
# do not lead to a proof, on the objective with the barrier of objective/losses/barrier.pxi.

cdef int WORK_PER_STAGE = 250  # in steps
# The barrier's strength in each stage, beside the most that a proof can afford. A strong one leads further from
# rounding error, and the weak ones after it start close to their optimum.
cdef tuple STRENGTHS = (1, 1e5, 300, 1, 0.01)
cdef double CHEAP_STEP = 3e7  # a cost that a step may always have
cdef Py_ssize_t MOST_CHOSEN = 32  # features that the steps move, if they cannot afford all


cdef class CarefulNewton(Method):
    """In a large problem the steps move only the stiffest features, and `solve_others(descent)` fits the rest."""

    cdef CarefulSteps steps
    cdef ndarray best_point
    cdef object solve_others
    cdef double best_value, converged_below
    cdef int barriers
    cdef bint exhausted  # the stage can gain no more

    def __cinit__(self, Descent descent, solve_others):
        cdef Objective objective = descent.objective
        cdef ndarray chosen = full(objective.n_features, 1)
        self.descent, self.name = descent, "newton-cholesky"
        self.best_value, self.converged_below = INFINITY, ROUNDING * descent.value
        descent.drop_blend()
        if system_cost(descent, face_of(descent, chosen)) > CHEAP_STEP + 30 * objective.pass_cost():
            squares = objective.moments(None)[1].reshape(objective.n_features, -1).sum(axis=1)
            chosen, self.solve_others = top_features(squares, MOST_CHOSEN), solve_others
        self.steps = CarefulSteps(descent, chosen)

    cdef Descent subject(self):
        return self.steps.descent

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        with np.errstate(all="ignore"):  # a step that overflows fails its line search
            if self.exhausted and not self.begin_next_stage():
                return 0
            self.iterate()
            if self.solve_others is not None and not (self.exhausted and self.steps.blocked):
                self.fit_others()
        descent.estimate, descent.status = self.steps.decrease / fabs(descent.value), "reached"
        return 0

    cdef int iterate(self) except -1:
        """Take steps until a proof is worth trying."""
        cdef Descent descent = self.descent
        cdef CarefulSteps steps = self.steps
        cdef double last
        while True:
            last = steps.decrease
            self.exhausted = not steps.take() or steps.work >= WORK_PER_STAGE
            PyErr_CheckSignals()
            if self.exhausted:
                break
            if steps.lengthened and steps.has_barrier and steps.decrease > self.converged_below:
                continue
            if steps.decrease <= descent.target() or last / 4 < steps.decrease <= descent.promise * descent.value:
                self.exhausted = steps.decrease <= self.converged_below
                break
        steps.work += 3  # for the proof
        return self.synchronise()

    cdef int synchronise(self) except -1:
        if self.steps.descent.point is not self.descent.point:
            self.steps.settle_at(copy_of(self.steps.descent.point))
            self.descent.move_to(self.steps.descent.point)
        return 0

    cdef int fit_others(self) except -1:
        """Run a quick method. It knows no barrier, so where there is one it must leave the chosen features alone."""
        cdef Descent descent = self.descent
        cdef Penalty penalty = descent.penalty
        cdef double before = descent.value
        if self.barriers:
            held = np.flatnonzero(descent.objective.per_coefficient(self.steps.chosen))
            penalty = penalty.holding(held, descent.point)
        cdef Descent others = Descent(descent.objective, penalty, descent.promise, max(descent.goal, ROUNDING))
        others.start_at(descent.point)
        self.solve_others(others)
        descent.move_to(others.point)
        self.steps.descent.move_to(others.point)
        if before - descent.value > ROUNDING * before:
            self.steps.take()
            self.steps.work += 20
            self.exhausted = self.steps.work >= WORK_PER_STAGE
        return self.synchronise()

    cdef bint begin_next_stage(self) except -1:
        """Return False if there is none, with the descent's status saying why."""
        cdef Descent descent = self.descent
        cdef Loss loss = descent.objective.loss
        if not self.barriers and is_separable(descent, min(self.steps.decrease / descent.value, descent.promise)):
            return False
        if descent.value < self.best_value:
            self.best_point, self.best_value = descent.point, descent.value
        if self.barriers == len(STRENGTHS):
            descent.move_to(self.best_point)
            descent.status, self.steps = "stalled", CarefulSteps(descent, self.steps.chosen)
            return False
        cdef double affordable = descent.promise / 20 / (1 + loss.class_totals().sum() / descent.value)
        cdef double strength = min(affordable * STRENGTHS[self.barriers], 1e-3)
        cdef ndarray point = copy_of(descent.point)
        if self.steps.noisy is not None:  # begin those features afresh
            point[np.flatnonzero(descent.objective.per_coefficient(self.steps.noisy))] = 0
            descent.penalty.clip(point)
        cdef Descent inner = Descent(descent.objective.with_barrier(strength), descent.penalty, descent.promise, 0)
        inner.start_at(point)
        self.steps, self.barriers = CarefulSteps(inner, self.steps.chosen), self.barriers + 1
        self.converged_below = 1e-5 * strength * loss.lightest_weight()
        descent.take_route("barrier")
        return True
