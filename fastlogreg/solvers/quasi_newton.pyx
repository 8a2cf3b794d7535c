"""L-BFGS on a preconditioner that is rebuilt, and made stronger, whenever that promises to save time.

Nocedal (1980), "Updating quasi-Newton matrices with limited storage". An outer step is one preconditioner and the
L-BFGS steps taken with it. Each may cost about as much as all the work before it, so an easy problem never pays
for a Hessian, and a hard one wastes no more than a constant factor before it gets one.
"""

from libc.math cimport INFINITY, log
from libcpp.vector cimport vector

from fastlogreg.objective.arrays cimport add_scaled, copy_of, dot, length, moved, zeros
from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport Descent
from fastlogreg.solvers.plans cimport choose_plan

cdef int MOST_STEPS = 500  # with one preconditioner


cdef class Secant:
    """A step s, the change y in the gradient, and P^-1 y."""

    cdef ndarray step, change, scaled_change
    cdef double curvature


cdef class QuasiNewton(SmoothMethod):
    def __cinit__(self, Descent descent):
        self.name, self.history, self.density = "lbfgs", [], 30  # rows per feature in a sample
        # The history should cost less than a pass, in time and in memory.
        self.capacity = <Py_ssize_t> max(3, min(8, descent.objective.pass_cost() / (2.0 * descent.objective.size)))
        self.next_plan = choose_plan(descent.objective, self.budget(), self.density)

    cdef int inherit(self, Preconditioner preconditioner) except -1:
        """Take the first step with a preconditioner built elsewhere."""
        self.preconditioner, self.inherited = preconditioner, True
        self.scaled_gradient = preconditioner.apply(self.descent.gradient)
        return 0

    cdef double budget(self) noexcept:
        """Without a Hessian few fits end in twenty passes, so the first may cost ten."""
        return 100e3 + max(10 * self.descent.objective.pass_cost(), self.descent.spent)

    cdef int step(self) except -1:
        cdef ndarray step
        if not self.inherited:
            self.rebuild(self.next_plan)
        self.history.clear()
        self.inherited, self.spent_at_build, self.pace = False, self.descent.spent, 0
        while True:
            step = self.direction()
            if self.judge(dot(self.descent.gradient, step) / 2) or self.age and self.rebuild_due():
                return 0
            if not self.take(step):
                break
        if self.failed and not self.age:
            self.descent.settle()
        self.failed, self.density = True, 4 * self.density
        self.next_plan = choose_plan(self.descent.objective, 4 * self.budget(), self.density)
        return 0

    cdef int assess(self) except -1:
        self.rebuild(self.next_plan)
        self.judge(dot(self.descent.gradient, self.scaled_gradient) / 2)
        self.next_plan = choose_plan(self.descent.objective, self.budget(), self.density)
        return 0

    cdef ndarray direction(self):
        """The two-loop recursion. P^-1 of the intermediate vector is the same combination of stored vectors."""
        if not self.history:
            return self.scaled_gradient
        cdef ndarray rest = copy_of(self.descent.gradient), step = zeros(length(rest))
        cdef Secant secant = self.history[len(self.history) - 1]
        cdef double scale = secant.curvature / dot(secant.change, secant.scaled_change)
        cdef vector[double] shares
        add_scaled(step, scale, self.scaled_gradient)
        for secant in reversed(self.history):
            shares.push_back(dot(secant.step, rest) / secant.curvature)
            add_scaled(rest, -shares.back(), secant.change)
            add_scaled(step, -shares.back() * scale, secant.scaled_change)
        for secant in self.history:
            add_scaled(step, shares.back() - dot(secant.change, step) / secant.curvature, secant.step)
            shares.pop_back()
        self.descent.spent += 1.0 * len(self.history) * length(step)
        return step

    cdef bint take(self, ndarray step) except -1:
        cdef ndarray point = self.descent.point, gradient = self.descent.gradient, scaled = self.scaled_gradient
        cdef Objective objective = self.descent.objective
        # On one Hessian, a relative gap d falls to about d^2 and then to d^3.
        objective.settling = self.age < 2 and (self.decrease / self.descent.value) ** 3 < self.descent.goal
        cdef bint advanced = self.advance(step)
        objective.settling = False
        if not advanced:
            return False
        cdef Secant secant = Secant.__new__(Secant), oldest
        secant.step, secant.change = moved(self.descent.point, -1, point), moved(self.descent.gradient, -1, gradient)
        secant.scaled_change = moved(self.scaled_gradient, -1, scaled)
        secant.curvature, self.failed = dot(secant.step, secant.change), False
        if secant.curvature > 0 and dot(secant.change, secant.scaled_change) > 0:
            self.history.append(secant)
            # A long step saw a curvature that has changed since.
            oldest = self.history[0]
            if len(self.history) > self.capacity or oldest.curvature > self.descent.value / 10 > secant.curvature:
                del self.history[0]
        return True

    cdef bint rebuild_due(self) except -1:
        """Whether the next preconditioner would repay its cost, if it halved the steps that remain."""
        cdef Descent descent = self.descent
        cdef double gained = log(self.last_decrease / self.decrease), worked = descent.spent - self.spent_at_build
        self.overshot = self.share < 0.3 if self.age == 1 else self.overshot
        self.pace = gained if self.age == 1 else (self.pace + gained) / 2
        cdef double remaining = log(descent.gap / descent.goal) / self.pace if self.pace > 0 else INFINITY
        self.next_plan = choose_plan(descent.objective, self.budget(), self.density)
        if self.age < MOST_STEPS:
            if min(2 * worked, (remaining - 1) * worked / self.age / 2) < self.next_plan.cost:
                return False
            if not self.next_plan.whole and worked < descent.spent / 3:
                return False
        # A fresh step cut short, or slow progress so near the end: the sample is likely to blame.
        cdef bint slow = self.pace < 1.5 and self.decrease < 1e-3 * descent.value
        if self.preconditioner.plan.whole and (self.overshot or slow):
            self.density *= 3
            self.next_plan = choose_plan(descent.objective, self.budget(), self.density)
        return True
