"""What every solver shares: the iterate, the line search and the stopping rule."""

from libc.math cimport INFINITY, fabs, isfinite, sqrt

from fastlogreg.objective.arrays cimport data, dot, index_data, length, moved

import numpy as np
import psutil

LEAN = 0.4  # at the start of a fit
cdef double ROUNDING = 1e-14  # a relative gap that the objective's own rounding error hides
cdef double POLISHED = 1e-28  # the same for the gradient, whose square a gap is
cdef int PATIENCE = 8  # steps without progress, within rounding error, before polishing ends


cdef double next_lean(double lean, double predicted, double step) noexcept:
    """The lean after a step that the model expected to gain the share `predicted` of F, cut to the share `step`.

    Far from the optimum, Newton's step overshoots on rare classes and falls short on separable ones. A positive
    lean cures both, by taking curvature where each row is headed; it fades as the steps shrink. Where steps must be
    cut hard, rows with no curvature left are being pushed back into play, and a negative lean gives them some, as
    Levenberg's damping does. Near the end there is none.
    """
    if step < 0.2 and predicted > 1e-5:
        return max(min(10 * lean, -1e-4), -0.1)
    if lean < 0:
        return lean if step < 1 and predicted > 1e-5 else lean / 10 if lean < -1e-7 and predicted > 1e-9 else 0
    return min(LEAN, 0.8 * sqrt(predicted)) if lean and predicted > 1e-3 else 0


cdef class Descent:
    """The current point, with F = loss + penalty as `value` and the gradient of F's smooth part.

    `promise` is the relative gap (F - F*) / F* that counts as converged. Work goes on to `goal`, which is smaller
    when polishing. `spent` is the estimated cost so far: choices follow it, never the clock.
    """

    def __cinit__(self, Objective objective, Penalty penalty, double promise, double goal):
        self.objective, self.penalty = objective, penalty
        self.promise, self.goal = max(promise, ROUNDING), max(goal, POLISHED)
        self.gap = self.best_gap = INFINITY
        self.status = "running"

    cdef int move_to(self, ndarray point) except -1:
        self.value = self.objective.evaluate(point, self.lean) + self.penalty.value(point)
        self.point, self.gradient = point, self.penalty.add_ridge(self.objective.gradient, point)
        self.spent += self.objective.pass_cost()
        return 0

    cdef int start_at(self, ndarray point) except -1:
        self.move_to(point)
        if not (isfinite(self.value) and isfinite(dot(self.gradient, self.gradient))):
            raise FloatingPointError("The objective or its gradient is not finite.")
        return 0

    cdef ndarray balanced(self, ndarray point):
        """`point`, changed in place to the least penalised one with the same probabilities."""
        if self.objective.loss.coupled:
            self.penalty.balance(point, self.objective.n_outputs)
        return point

    cdef double search(self, ndarray destination) except -1:
        """Move towards `destination`. Return the share of the way taken, or 0 if none helps.

        A step passes by Armijo's test or, where F's rounding error could hide the decrease, by the slope at its
        end: Hager and Zhang (2005), "A new conjugate gradient method with guaranteed descent". Once one has failed,
        the slope must also have eased (Wolfe's test), so that the next model sees whatever stopped this one.
        """
        cdef ndarray origin = self.point, direction = moved(destination, -1, origin)
        cdef double start = self.value, kink = self.penalty.l1_change(origin, destination), lean = self.lean
        cdef double slope = dot(self.gradient, direction) + kink, rise, end_slope, short = 0, long = INFINITY
        cdef double step = min(1, 8 * fabs(start) / -slope)  # F is not negative, so a much longer step cannot pass
        for attempt in range(60 if slope < 0 else 0):
            self.lean = next_lean(lean, -slope / fabs(start), step)
            self.move_to(destination if step == 1 else moved(origin, step, direction))
            rise, end_slope = self.value - start, dot(self.gradient, direction) + kink
            if not isfinite(rise + end_slope) or not (
                rise <= 1e-4 * step * slope or rise <= 1e-12 * fabs(start) and end_slope <= -0.8 * slope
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
        self.lean = 0
        self.move_to(origin)
        return 0

    cdef double target(self) noexcept:
        return self.goal * fabs(self.value)

    cdef double gap_from(self, double decrease, ndarray indices, ndarray diagonal) except? -1:
        """An upper estimate of F - F*, from the decrease that a quadratic model with this diagonal predicts.

        The model is right while curvature holds still. Where some has fallen since the objective's mark, the model
        may be too stiff. It may be so by any factor if a feature owes its stiffness to rows that are fading on the
        loss's exponential tail, as an outlier's do: once they are gone, the feature is free to move.
        """
        cdef double enough = self.promise * fabs(self.value)
        self.model_indices, self.model_diagonal = indices, diagonal
        if 2.5 * decrease > enough:  # nothing depends on it yet
            return 10 * decrease
        if self.objective.lean:
            return max(10 * decrease, 2 * enough)
        cdef double drop = self.objective.curvature_drop()
        cdef double estimate = max(2.5 * min(max(drop * drop, 1), 10), 2 * self.objective.sampler.overweight) * decrease
        # The samples for softmax's terms are small, and may have counted a faded row several times.
        cdef double share = 0.1 if drop > 100 and self.objective.loss.coupled else 0.5
        cdef const double* fading
        cdef Py_ssize_t a, index
        if estimate <= enough and not 0 < drop < 1.5 and (1e6 * decrease > enough or not self.doubtful):
            squares = self.objective.moments(self.objective.shift() if self.penalty.free_intercept else None, enough)[1]
            fading = data(squares)
            for a in range(length(indices)):
                index = index_data(indices)[a]
                if index < self.objective.n_coefs and fading[index] > share * data(diagonal)[a]:
                    self.doubtful = True
                    return 1e6 * decrease
        return estimate

    cdef double rise_bound(self, ndarray point, ndarray nearby) except? -1:
        """A bound on F(nearby) - F(point) from the last model's diagonal, which saves a pass; infinite without one.

        It uses step' H step <= (sum(|step| sqrt(diag(H))))^2, with a wide margin for the model's age.
        """
        cdef Objective objective = self.objective
        if self.model_indices is None or objective.n_outputs > 1:
            return INFINITY
        if length(self.model_indices) < objective.size - (not objective.fit_intercept):
            return INFINITY
        cdef ndarray step = moved(nearby, -1, point), negated = -objective.shift()
        cdef double first_order = dot(self.gradient, step) + self.penalty.l1_change(point, nearby)
        if self.penalty.free_intercept:
            objective.uncentre_step(data(step), data(negated))
        return first_order + 100 * (np.abs(step[self.model_indices]) * np.sqrt(self.model_diagonal)).sum() ** 2

    cdef bint judge(self, double gap) except -1:
        """Record an upper estimate of F - F*, and say whether the fit is over."""
        cdef double lightest = self.objective.loss.lightest_weight()
        self.gap = max(gap, 0) / fabs(self.value) if gap else 0
        if lightest < 0 and not self.value > -1e6 * self.objective.loss.class_totals().sum():
            raise ValueError("The fit diverges: with these negative sample weights the objective has no minimum.")
        if gap != gap:
            raise FloatingPointError("The curvature is not finite.")
        # A loss below the lightest row's log(2) means that every row is on the right side.
        cdef bint vanishes = 0 <= self.value < lightest * (1e-3 if self.penalty.absent else 1e-30)
        if vanishes and not (self.objective.loss.targets % 1).any():  # a fractional target keeps a minimum
            self.status = "separable"
        elif self.gap <= self.goal:
            self.status = "converged"
        elif self.gap <= self.promise and self.doubtful and not self.objective.loss.coupled:
            self.status = "converged"  # polishing would crawl down a tail that can be leapt
        elif self.gap < self.best_gap / 2:
            self.best_gap, self.idle = self.gap, 0
        elif self.best_gap <= ROUNDING:
            self.idle += 1
            if self.idle > PATIENCE:
                self.settle()
        return self.status != "running"

    cdef void settle(self) noexcept:
        """End a fit that can get no further."""
        if self.status != "running":
            return
        self.gap = min(self.gap, self.best_gap)
        self.status = "converged" if self.gap <= self.promise else "stalled"


cdef class Method:
    """A solver, as a sequence of outer steps on a descent."""

    cdef int step(self) except -1:
        """Take one step and, where possible, judge the point that it reaches."""
        raise NotImplementedError

    cdef double progress(self) noexcept:
        """A measure that falls in step with the gap."""
        return self.descent.gap

    cdef int assess(self) except -1:
        """Judge the descent's point without moving it."""
        raise NotImplementedError

    cdef int synchronise(self) except -1:
        """Bring the descent's point up to date, for methods that work in other coordinates."""
        return 0

    cdef int run(self, Py_ssize_t steps) except -1:
        while steps and self.descent.status == "running":
            self.step()
            steps -= 1
        return 0


cdef double memory_allowance(Objective objective) noexcept:
    """The bytes that matrices may take when the choice is ours: well under half of a large X."""
    cdef double size = objective.design.nbytes
    return 400e6 if size < 100e6 else min(0.4 * size, max(75e6, 0.18 * size))


cdef int require_memory(str solver, double size) except -1:
    """Refuse a Hessian of order `size` that cannot fit, with its working copies."""
    cdef double needed = 3 * 8 * size * size
    # The cast matters on Windows, where Cython's stable-ABI code takes any int over 2^31 to exceed a float.
    if needed > 1e9 and needed > <double> psutil.virtual_memory().available:
        raise MemoryError(
            f"solver={solver!r} needs about {needed / 1e9:,.0f} GB for a Hessian of {size:,.0f} x {size:,.0f}, "
            "which does not fit in memory. Use solver='auto' on data in memory, or fewer features."
        )
    return 0
