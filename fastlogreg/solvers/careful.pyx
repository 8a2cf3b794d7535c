"""Newton's method for the problems that the quick methods cannot finish: nearly equal columns and extreme entries.

Each step solves a `NewtonSystem` on the parameters that are free to move, and stops at the first kink or bound: the
active-set method of Nocedal and Wright (2006), "Numerical Optimization", section 16.5. If that does not lead to a
proof, the loss gets the barrier of barrier.pyx, and the steps go on.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, sqrt

from fastlogreg.objective.arrays cimport copy_of, data, dot, full, length, moved
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.descent cimport ROUNDING
from fastlogreg.solvers.newton_system cimport solved_system
from fastlogreg.solvers.proofs cimport face_of, largest, system_cost
from fastlogreg.solvers.separation cimport is_separable

import numpy as np

cdef int MOST_STEPS = 250  # in one stage
# The barrier's strength in each stage, beside the most that a proof can afford. A strong one leads further from
# rounding error, and the weak ones after it start close to their optimum.
cdef tuple STRENGTHS = (1, 1e5, 300, 1, 0.01)
cdef double CHEAP_STEP = 3e7  # a cost that a step may always have
cdef Py_ssize_t STIFFEST = 32  # features that the steps move, if they cannot afford all


cdef class CarefulNewton(Method):
    """`inner` is the descent itself or, in later stages, one on the loss with a barrier.

    In a large problem the steps move only the `chosen` features, and `solve_others(descent)` fits the rest in turn.
    """

    def __cinit__(self, Descent descent, solve_others):
        cdef Objective objective = descent.objective
        self.descent = self.inner = descent
        self.name, self.steps_left, self.decrease = "newton-cholesky", MOST_STEPS, INFINITY
        self.best_value, self.converged_below = INFINITY, ROUNDING * descent.value
        self.chosen = full(objective.n_features, 1)
        descent.lean, descent.status = 0, "running"
        descent.move_to(descent.point)
        if system_cost(descent, face_of(descent, self.chosen)) > CHEAP_STEP + 30 * objective.pass_cost():
            squares = objective.moments(None)[1].reshape(objective.n_features, -1).sum(axis=1)
            self.chosen, self.solve_others = largest(squares, STIFFEST), solve_others

    cdef Descent subject(self):
        return self.inner

    cdef int step(self) except -1:
        with np.errstate(all="ignore"):  # a step that overflows fails its line search
            return self.advance()

    cdef int advance(self) except -1:
        """Iterate until a proof is worth trying."""
        cdef Descent descent = self.descent
        if self.exhausted:
            self.next_stage()
            if descent.status != "running":
                return 0
        cdef double last, before
        while True:
            last = self.decrease
            self.steps_left -= 1
            self.exhausted = not self.iterate() or self.steps_left <= 0
            PyErr_CheckSignals()
            if self.exhausted:
                break
            if self.lengthened and self.inner is not descent and self.decrease > self.converged_below:
                continue
            if self.decrease <= descent.target() or last / 4 < self.decrease <= descent.promise * descent.value:
                self.exhausted = self.decrease <= self.converged_below
                break
        self.steps_left -= 3  # for the proof that follows
        self.inner.move_to(self.tidied(copy_of(self.inner.point)))
        descent.move_to(self.inner.point)
        if self.solve_others is not None and not (self.exhausted and self.blocked):
            before = descent.value
            self.fit_others()
            if before - descent.value > ROUNDING * before:
                self.iterate()
                self.inner.move_to(self.tidied(copy_of(self.inner.point)))
                descent.move_to(self.inner.point)
                self.exhausted, self.steps_left = self.steps_left <= 0, self.steps_left - 20
        descent.estimate, descent.status = self.decrease / fabs(descent.value), "reached"
        return 0

    cdef int fit_others(self) except -1:
        """Run a quick method. It knows no barrier, so where there is one it must leave the chosen features alone."""
        cdef Descent descent = self.descent
        cdef Penalty penalty = descent.penalty
        if self.inner is not descent:
            held = descent.objective.per_coefficient(self.chosen).nonzero()
            penalty = penalty.with_kinks().derived(None, 1)
            penalty.lower, penalty.upper, penalty.uniform = penalty.lower.copy(), penalty.upper.copy(), False
            penalty.lower[held] = penalty.upper[held] = descent.point[held]
        cdef Descent others = Descent(descent.objective, penalty, descent.promise, max(descent.goal, ROUNDING))
        others.start_at(descent.point)
        self.solve_others(others)
        descent.move_to(others.point)
        return self.inner.move_to(others.point)

    cdef int next_stage(self) except -1:
        cdef Descent descent = self.descent
        cdef double strength = descent.promise / 20 / (1 + descent.objective.loss.class_totals().sum() / descent.value)
        if self.inner is descent:
            if is_separable(descent, min(self.decrease / descent.value, descent.promise)):
                return 0
        if descent.value < self.best_value:
            self.best_point, self.best_value = descent.point, descent.value
        if self.barriers == len(STRENGTHS):
            descent.move_to(self.best_point)
            descent.status, self.inner = "stalled", descent
            return 0
        cdef ndarray point = copy_of(descent.point)
        if self.noisy is not None:  # their margins are lost in rounding error, so begin those features afresh
            point[:descent.objective.n_coefs][descent.objective.per_coefficient(self.noisy) > 0] = 0
            descent.penalty.clip(point)
            descent.move_to(point)
        return self.add_barrier(min(strength * STRENGTHS[self.barriers], 1e-3))

    cdef int add_barrier(self, double strength) except -1:
        cdef Descent descent = self.descent
        self.inner = Descent(descent.objective.with_barrier(strength), descent.penalty, descent.promise, descent.goal)
        self.inner.start_at(descent.point)
        self.barriers, self.steps_left, self.decrease = self.barriers + 1, MOST_STEPS, INFINITY
        self.converged_below = 1e-5 * strength * descent.objective.loss.lightest_weight()
        return 0

    cdef bint iterate(self) except -1:
        """Take one step. Return whether the point moved."""
        cdef NewtonSystem system = solved_system(
            self.inner.objective, self.inner, face_of(self.inner, self.chosen), True, 0
        )
        self.decrease = system.energy / 2
        self.noisy = None
        if system.rounding ** 2 > max(100 * system.energy, 1e-4 * self.inner.value):
            shares = system.shares(self.inner.point)
            self.noisy = 1.0 * (shares > 1e-3 * shares.max())
            return False
        self.lengthened = False
        self.blocked = self.decrease > 0 and not self.search(system)
        if self.blocked or not self.decrease > 0:
            return False
        if self.lengthened and self.barriers and self.decrease < self.descent.promise * self.inner.value:
            self.leap(system.step)
        return True

    cdef bint leap(self, ndarray step) except -1:
        """Multiply the coefficients that the step has made much larger, for as long as F falls.

        Along the barrier Newton's method only doubles a margin, which may have to grow by thirty orders of magnitude.
        """
        cdef Descent inner = self.inner
        cdef ndarray origin = inner.point, best = origin, point
        cdef ndarray growing = np.flatnonzero((step * np.sign(origin) > 0.1 * np.abs(origin))[:inner.objective.n_coefs])
        cdef double start = inner.value, factor = 30
        while length(growing) and factor > 3:
            point = copy_of(best)
            point[growing] *= factor
            self.go_to(point)
            slope = dot(inner.gradient[growing], (point - best)[growing]) + inner.penalty.l1_change(best, point)
            if slope < 0 and inner.value <= start + 1e-13 * fabs(start) and (point != best).any():
                best, factor = point, min(factor * factor, 1e8)
            else:
                factor = 0 if factor <= 30 else sqrt(sqrt(factor))
        self.go_to(best)
        return best is not origin

    cdef double negligible(self) noexcept:
        """A penalty too small to be worth balancing, which would cost the digits of a tiny difference of classes."""
        return 0.1 * self.descent.promise * fabs(self.descent.value)

    cdef int go_to(self, ndarray point) except -1:
        """Under a barrier and a ridge, count the balanced penalty but keep the point's own digits until the end."""
        cdef Descent inner = self.inner
        if not (self.barriers and inner.penalty.smooth and inner.objective.loss.coupled):
            return inner.move_to(self.tidied(point))
        inner.move_to(point)
        inner.value += inner.penalty.value(inner.balanced(copy_of(point))) - inner.penalty.value(point)
        return 0

    cdef ndarray tidied(self, ndarray point):
        self.inner.penalty.clip(point)
        if self.inner.objective.loss.coupled:
            self.inner.penalty.balance(point, self.inner.objective.n_outputs, self.negligible())
        return point

    cdef bint search_beyond_edges(self, NewtonSystem system, ndarray limits, double edge) except -1:
        """Try longer steps that leave each parameter at its limit once it gets there, so that many arrive at once."""
        cdef Descent inner = self.inner
        cdef ndarray origin = inner.point, face = system.face, point, excess
        cdef double start = inner.value, share = 1
        while share > max(2 * edge, 1e-3):
            point, excess = moved(origin, share, system.step), np.zeros(length(origin))
            beyond = (point[face] - limits) * np.sign(system.step[face]) > 0
            excess[face[beyond]] = limits[beyond] - point[face[beyond]]
            inner.objective.uncentre_step(data(excess), data(system.centres))
            point += excess
            point[face[beyond]] = limits[beyond]
            self.go_to(point)
            if inner.value < start - max(0.1 * share * system.energy, 1e-13 * fabs(start)):
                return True
            share /= 4
        return False

    cdef bint search(self, NewtonSystem system) except -1:
        """Find where the slope along the step is near zero, or the first edge. F itself may be too coarse to tell."""
        cdef Descent inner = self.inner
        cdef Penalty penalty = inner.penalty
        cdef ndarray origin = inner.point, step = system.step, face = system.face, point
        cdef ndarray centred = step[face]
        system.remove_means(data(centred))
        cdef double edge = INFINITY, kink = 0, start = inner.value
        limits = None
        if not penalty.smooth:
            for first in system.complete:
                members = slice(first, first + system.n_present)
                common = (origin + step)[face[members]].mean()
                if penalty.l2[face[first]] * system.n_present * common * common > self.negligible():
                    step[face[members]] = centred[members]
            w, moves = origin[face], step[face]
            limits = np.where(moves > 0, penalty.upper[face], penalty.lower[face])
            limits[(penalty.l1[face] > 0) & (w * np.sign(moves) < 0) & (np.sign(w) * limits < 0)] = 0
            rooms = np.divide(limits - w, moves, out=np.full(len(w), INFINITY), where=moves != 0)
            edge = rooms.min(initial=INFINITY)
            kink = dot(penalty.l1[face] * np.where(w, np.sign(w), np.sign(moves)), moves)
            if edge < 0.5 and self.search_beyond_edges(system, limits, edge):
                return True
        cdef double slope = -system.energy, share = min(1, edge), short = 0, long = INFINITY, end_slope
        cdef double noise = 1e-13 * fabs(start) + 4 * system.rounding * sqrt(fabs(start))
        if inner.objective.loss.coupled:
            noise += self.negligible()
        cdef double farthest = min(edge, 4 if inner is self.descent else 1e12)
        for attempt in range(80):
            self.steps_left -= attempt % 4 == 3
            point = moved(origin, share, step)
            if share == edge:
                point[face[rooms == edge]] = limits[rooms == edge]
            self.go_to(point)
            end_slope = dot(inner.objective.gradient, step) + dot(penalty.l2[face] * point[face], centred) + kink
            # The slope of a convex function only rises, so a steeper one is rounding error. Along the barrier it
            # falls as 1 / share, and the step goes on for as long as it does.
            if not (inner.value <= start + noise and 2 * slope <= end_slope <= -0.5 * slope / max(share, 1)):
                long = share
            elif end_slope * max(share, 1) >= 0.3 * slope or share >= min(farthest, max(1, long / 4)) or attempt > 70:
                self.lengthened = share >= 2
                return not np.array_equal(point, origin) and (attempt < 45 or inner is not self.descent)
            else:
                short = share
            if long == INFINITY:
                share = min(share * 4 ** (1 + attempt), farthest)
            elif not short:
                share = long / 4 ** (1 + attempt // 4)
            else:
                share = sqrt(short * long) if long > 2 * short else (short + long) / 2
        self.go_to(moved(origin, short, step))
        return short > 0 and inner is not self.descent
