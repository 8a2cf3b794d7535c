# L-BFGS on a preconditioner that is rebuilt, and made stronger, whenever that promises to save time.
#
# An outer step is one preconditioner and the L-BFGS steps taken with it. Each may cost about as much as all the work
# before it, so an easy problem never pays for a Hessian, and a hard one wastes no more than a constant factor before
# it gets one.

cdef int MOST_STEPS = 500  # with one preconditioner


cdef class QuasiNewton(SmoothMethod):
    cdef History history
    cdef Plan next_plan
    cdef bint inherited, paused, failed, overshot
    cdef double density, spent_at_build
    cdef Pace pace  # with the present preconditioner

    def __cinit__(self, Descent descent):
        self.name, self.history, self.density = "lbfgs", History(descent), 30  # rows per feature in a sample
        self.plan_next(1)

    cdef int inherit(self, Preconditioner preconditioner) except -1:
        """Take the first step with a preconditioner built elsewhere."""
        self.preconditioner, self.inherited = preconditioner, True
        self.scaled_gradient = preconditioner.apply(self.descent.gradient)
        return 0

    cdef void plan_next(self, double generosity) noexcept:
        """Without a Hessian few fits end in fourteen passes, so the first may cost seven."""
        cdef Objective objective = self.descent.objective
        cdef double budget = generosity * (100e3 + max(7 * objective.pass_cost(), self.descent.spent))
        self.next_plan = choose_plan(objective, budget, self.density)

    cdef bint repeats_plan(self) noexcept:
        """Whether the next preconditioner would only bring a partial one up to date."""
        if self.preconditioner is None or self.failed or self.next_plan.whole:
            return False
        cdef Plan plan = self.preconditioner.plan
        return not plan.whole and plan.block == self.next_plan.block

    cdef int renew(self) except -1:
        cdef Secant secant
        if self.inherited or not self.repeats_plan():
            self.history.secants.clear()
        if not self.inherited:
            self.rebuild(self.next_plan)
        for secant in self.history.secants:
            secant.scaled_change = self.preconditioner.apply(secant.change)
        self.inherited, self.spent_at_build, self.pace = False, self.descent.spent, Pace()
        return 0

    cdef int step(self) except -1:
        cdef ndarray step
        if not self.paused:  # for a proof, after which the same preconditioner serves on
            self.renew()
        while True:
            step = self.history.direction(self.descent.gradient, self.scaled_gradient)
            self.paused = self.judge(dot(self.descent.gradient, step) / 2)
            if self.pace.steps() < self.age:
                self.pace.record(self.decrease)
            if self.paused or self.age and self.rebuild_due():
                return 0
            if not self.take(step):
                break
        if self.failed and not self.age:
            self.descent.settle()
        self.failed, self.density = True, 4 * self.density
        self.plan_next(4)
        return 0

    cdef int assess(self) except -1:
        self.rebuild(self.next_plan)
        self.judge(dot(self.descent.gradient, self.scaled_gradient) / 2)
        self.plan_next(1)
        return 0

    cdef bint take(self, ndarray step) except -1:
        cdef ndarray point = self.descent.point, gradient = self.descent.gradient, scaled = self.scaled_gradient
        cdef Objective objective = self.descent.objective
        # On one Hessian, a relative gap d falls to about d^2 and then to d^3.
        objective.settling = self.age < 2 and (self.decrease / self.descent.value) ** 3 < self.descent.goal
        cdef bint advanced = self.advance(step)
        objective.settling = False
        if not advanced:
            return False
        self.history.add(
            moved(self.descent.point, -1, point), moved(self.descent.gradient, -1, gradient),
            moved(self.scaled_gradient, -1, scaled),
        )
        self.failed = False
        return True

    cdef double remaining_cost(self) noexcept:
        cdef Descent descent = self.descent
        if self.pace is None or not self.age:
            return INFINITY
        cdef double steps = self.pace.steps_to_gain(descent.estimate / descent.goal) - 1
        return steps * (descent.spent - self.spent_at_build) / self.age

    cdef bint rebuild_due(self) except -1:
        """Whether the next preconditioner would repay its cost, if it halved the steps that remain."""
        cdef Descent descent = self.descent
        cdef double worked = descent.spent - self.spent_at_build
        self.overshot = self.share < 0.3 if self.age == 1 else self.overshot
        self.plan_next(1)
        if self.age < MOST_STEPS:
            if min(2 * worked, self.remaining_cost() / 2) < self.next_plan.cost:
                return False
            if not self.next_plan.whole and worked < descent.spent / 3:
                return False
            if self.repeats_plan() and not (descent.objective.design.skewed and self.next_plan.block):
                return worked > 5 * self.next_plan.cost  # an update helps these far less than by half
        # A fresh step cut short, or slow progress so near the end: the sample is likely to blame.
        cdef bint slow = self.pace.gain() < 1.5 and self.decrease < 1e-3 * descent.value
        if self.preconditioner.plan.whole and (self.overshot or slow):
            self.density *= 3
            self.plan_next(1)
        return True
