# What every solver shares: the iterate, the line search and the estimate of the gap.

cdef double BLEND = 0.4  # at the start of a fit
cdef double EPSILON = 1.1e-16  # float64's relative rounding error
cdef double ROUNDING = 1e-14  # a relative gap that the objective's own rounding error hides
cdef double POLISHED = 1e-28  # the same for the gradient, whose square a gap is
cdef double FINEST = 1e-22  # an estimate below which iterating does not help a proof
cdef int PATIENCE = 8  # polishing ends after this many steps without progress, and a third of all steps so far


cdef double next_blend(double blend, double predicted, double step) noexcept:
    """The blend after a step that the model expected to gain the share `predicted` of F, cut to the share `step`.

    Far from the optimum, Newton's step overshoots on rare classes and falls short on separable ones. A positive
    blend cures both, by taking curvature where each row is headed; it fades as the steps shrink. Where steps must be
    cut hard, rows with no curvature left are being pushed back into play, and a negative blend gives them some, as
    Levenberg's damping does. Near the end there is none.
    """
    if step < 0.2 and predicted > 1e-5:
        return max(min(10 * blend, -1e-4), -0.1)
    if blend < 0:
        return blend if step < 1 and predicted > 1e-5 else blend / 10 if blend < -1e-7 and predicted > 1e-9 else 0
    return min(BLEND, 0.8 * sqrt(predicted)) if blend and predicted > 1e-3 else 0


cdef class Descent:
    """The current point, with F = loss + penalty as `value` and the gradient of F's smooth part.

    `promise` is the relative gap (F - F*) / F* to be proved. A method works until its `estimate` of that gap is within
    `goal`, and then sets `status` to "reached", or to "stalled" if it can get no further. `spent` is the estimated cost
    so far: choices follow it, never the clock.
    """

    cdef Objective objective
    cdef Penalty penalty
    cdef ndarray point, gradient, blamed
    cdef ndarray centres  # of the columns, per coefficient, if a method has found better ones than the objective's
    cdef double value, promise, goal, estimate, best_estimate, spent, blend
    cdef int steps, idle
    cdef str status
    cdef list routes  # those taken, in order

    def __cinit__(self, Objective objective, Penalty penalty, double promise, double goal):
        self.objective, self.penalty = objective, penalty
        self.promise, self.goal = max(promise, ROUNDING), max(goal, POLISHED)
        self.estimate = self.best_estimate = INFINITY
        self.status, self.routes = "running", []

    cdef int take_route(self, str route) except -1:
        if route not in self.routes:
            self.routes.append(route)
        return 0

    cdef int move_to(self, ndarray point) except -1:
        self.value = self.objective.evaluate(point, self.blend) + self.penalty.value(point)
        self.point, self.gradient = point, self.penalty.add_ridge(self.objective.gradient, point)
        self.spent += self.objective.pass_cost()
        return 0

    cdef int start_at(self, ndarray point) except -1:
        self.move_to(point)
        if not (isfinite(self.value) and isfinite(dot(self.gradient, self.gradient))):
            raise FloatingPointError("The objective or its gradient is not finite.")
        return 0

    cdef ndarray centred_gradient(self):
        """About what the gradient would be with the intercepts at their best."""
        cdef ndarray centres = self.centres, gradient
        if not self.penalty.free_intercept or centres is None and not self.objective.shift().any():
            return self.gradient
        if centres is None:
            centres = self.objective.per_coefficient(self.objective.shift())
        gradient = copy_of(self.gradient)
        self.objective.centre_gradient(data(gradient), data(centres))
        return gradient

    cdef int drop_blend(self) except -1:
        """Leave the objective evaluated at the point, with its true curvature."""
        self.blend = 0
        if self.objective.blend or self.objective.point is not self.point:
            self.move_to(self.point)
        return 0

    cdef ndarray balanced(self, ndarray point, double negligible=0):
        """`point`, changed in place to the least penalised one with the same probabilities."""
        if self.objective.loss.coupled:
            self.penalty.balance(point, self.objective.n_outputs, negligible)
        return point

    cdef double search(self, ndarray destination) except -1:
        """Move towards `destination`. Return the share of the way taken, or 0 if none helps.

        A step passes by Armijo's test or, where F's rounding error could hide the decrease, by the slope at its
        end: Hager and Zhang (2005), "A new conjugate gradient method with guaranteed descent". Once one has failed,
        the slope must also have eased (Wolfe's test), so that the next model sees whatever stopped this one.
        """
        cdef ndarray origin = self.point, direction = moved(destination, -1, origin)
        cdef double start = self.value, kink = self.penalty.l1_change(origin, destination), blend = self.blend
        cdef double slope = dot(self.gradient, direction) + kink, rise, end_slope, short = 0, long = INFINITY
        cdef double step = min(1, 8 * fabs(start) / -slope)  # F is not negative, so a much longer step cannot pass
        cdef double noise = (1e-8 if -slope < 1e-7 * fabs(start) else 1e-12) * fabs(start)
        for attempt in range(60):
            if not slope < 0:
                break
            self.blend = next_blend(blend, -slope / fabs(start), step)
            self.move_to(destination if step == 1 else moved(origin, step, direction))
            rise, end_slope = self.value - start, dot(self.gradient, direction) + kink
            if not isfinite(rise + end_slope) or not (
                rise <= 1e-4 * step * slope or rise <= noise and end_slope <= -0.8 * slope
            ):
                long = step
            elif long == INFINITY or end_slope >= 0.9 * slope or attempt > 40:
                return step
            else:
                short = step
            if short:
                step = (short + long) / 2
            else:  # the minimum of a parabola, within limits
                step *= min(max(slope * step / (2 * (slope * step - rise)), 0.1), 0.5) if isfinite(rise) else 0.25
        self.blend = 0
        self.move_to(origin)
        return 0

    cdef double target(self) noexcept:
        return self.goal * fabs(self.value)

    cdef void tighten(self, double factor) noexcept:
        """Ask for an estimate that much smaller than the present one."""
        self.goal = max(min(self.goal, self.estimate / factor), POLISHED)

    cdef bint judge(self, double decrease) except -1:
        """Record the decrease in F that a method expects to remain, and say whether it should stop."""
        cdef double lightest = self.objective.loss.lightest_weight()
        self.estimate = max(decrease, 0) / fabs(self.value) if decrease else 0
        self.steps += 1
        if lightest < 0 and not self.value > -1e6 * self.objective.loss.class_totals().sum():
            raise ValueError("The fit diverges: with these negative sample weights the objective has no minimum.")
        if decrease != decrease:
            raise FloatingPointError("The curvature is not finite.")
        # A loss below the lightest row's log(2) means that every row is on the right side.
        cdef bint vanishes = 0 <= self.value < lightest * (1e-3 if self.penalty.absent else 1e-30)
        if vanishes and not (self.objective.loss.targets % 1).any():  # a fractional target keeps a minimum
            self.status = "separable"
        elif self.estimate <= self.goal:
            self.status = "reached"
        elif self.estimate < self.best_estimate / 2:
            self.best_estimate, self.idle = self.estimate, 0
        elif self.best_estimate <= ROUNDING:
            self.idle += 1
            if self.idle > PATIENCE + self.steps // 3:
                self.settle()
        return self.status != "running"

    cdef void settle(self) noexcept:
        """Stop a method that can get no further."""
        if self.status == "running":
            self.estimate, self.status = min(self.estimate, self.best_estimate), "stalled"


cdef class Method:
    """A solver, as a sequence of outer steps on a descent."""

    cdef Descent descent
    cdef str name
    cdef bint given_up  # it has become too slow, and another method should go on

    cdef int step(self) except -1:
        """Take one step and, where possible, judge the point that it reaches."""
        raise NotImplementedError

    cdef double progress(self) noexcept:
        """A measure that falls in step with F - F*."""
        return self.descent.estimate * fabs(self.descent.value)

    cdef double remaining_cost(self) noexcept:
        """Of reaching the goal at the recent pace; infinite if unknown."""
        return INFINITY

    cdef int assess(self) except -1:
        """Judge the descent's point without moving it."""
        raise NotImplementedError

    cdef Descent subject(self):
        """The descent whose objective the method has minimised."""
        return self.descent

    cdef int synchronise(self) except -1:
        """Bring the descent's point up to date, for methods that work in other coordinates."""
        return 0


cdef double memory_allowance(Objective objective) noexcept:
    """The bytes that matrices may take when the choice is ours: well under half of a large X."""
    cdef double size = objective.design.nbytes
    return 400e6 if size < 100e6 else min(0.4 * size, max(75e6, 0.18 * size))


cdef int require_hessian_memory(str solver, double size) except -1:
    """Refuse a Hessian of order `size` that cannot fit, with its working copies."""
    if size > 1000:
        require_memory(3 * 8 * size * size, (
            f"solver={solver!r} needs a Hessian of {size:,.0f} x {size:,.0f}. "
            "Use solver='auto' on data in memory, or fewer features."
        ))
    return 0
