# Newton steps that stay reliable when columns are nearly equal or hold extreme entries.
#
# Each solves a `NewtonSystem` on the parameters that are free to move, and stops at the first kink or bound: the
# active-set method of Nocedal and Wright (2006), "Numerical Optimization", section 16.5.


cdef class CarefulSteps:
    """Steps of a descent in the features `chosen`. These attributes describe the last one:

    `decrease`    what the quadratic model expected to gain
    `rounding`    that of its `NewtonSystem`
    `blocked`     the line search found no way forward
    `lengthened`  it went at least twice as far as Newton's step
    `noisy`       marks the features whose margins are lost in rounding error, if any

    `work` counts steps, and more for long line searches.
    """

    cdef Descent descent
    cdef ndarray chosen, noisy
    cdef double decrease, rounding
    cdef int work
    cdef bint has_barrier, blocked, lengthened

    def __cinit__(self, Descent descent, ndarray chosen):
        self.descent, self.chosen, self.decrease = descent, chosen, INFINITY
        self.has_barrier = descent.objective.loss.barrier > 0

    cdef bint take(self) except -1:
        """Take one step. Return whether the point moved."""
        cdef Descent descent = self.descent
        cdef NewtonSystem system = solved_system(descent.objective, descent, face_of(descent, self.chosen), True, 0)
        self.decrease, self.noisy, self.lengthened, self.work = system.energy / 2, None, False, self.work + 1
        self.rounding = system.rounding
        if system.rounding ** 2 > max(100 * system.energy, 1e-4 * descent.value):
            shares = system.shares(descent.point)
            self.noisy = 1.0 * (shares > 1e-3 * shares.max())
            return False
        self.blocked = self.decrease > 0 and not self.search(system)
        if self.blocked or not self.decrease > 0:
            return False
        if self.lengthened and self.has_barrier and self.decrease < descent.promise * descent.value:
            self.extrapolate(system.step)
        return True

    cdef int extrapolate(self, ndarray step) except -1:
        """Multiply the coefficients that the step has made much larger, for as long as F falls.

        Along the barrier Newton's method only doubles a margin, which may have to grow by thirty orders of magnitude.
        """
        cdef Descent descent = self.descent
        cdef ndarray best = descent.point, point
        cdef ndarray growing = np.flatnonzero((step * np.sign(best) > 0.1 * np.abs(best))[:descent.objective.n_coefs])
        cdef double start = descent.value, factor = 30
        while length(growing) and factor > 3:
            point = copy_of(best)
            point[growing] *= factor
            self.go_to(point)
            slope = dot(descent.gradient[growing], (point - best)[growing]) + descent.penalty.l1_change(best, point)
            if slope < 0 and descent.value <= start + 1e-13 * fabs(start) and (point != best).any():
                best, factor = point, min(factor * factor, 1e8)
            else:
                factor = 0 if factor <= 30 else sqrt(sqrt(factor))
        return self.go_to(best)

    cdef double negligible(self) noexcept:
        """A gain too small to balance classes for, if that would cost the digits of a tiny difference between them."""
        return 0.1 * self.descent.promise * fabs(self.descent.value) * self.descent.objective.loss.coupled

    cdef int go_to(self, ndarray point) except -1:
        """Under a barrier and a ridge, count the balanced penalty but keep the point's own digits for now."""
        cdef Descent descent = self.descent
        if not (self.has_barrier and descent.penalty.smooth and descent.objective.loss.coupled):
            return self.settle_at(point)
        descent.move_to(point)
        descent.value += descent.penalty.value(descent.balanced(copy_of(point))) - descent.penalty.value(point)
        return 0

    cdef int settle_at(self, ndarray point) except -1:
        self.descent.penalty.clip(point)
        return self.descent.move_to(self.descent.balanced(point, self.negligible()))

    cdef bint search_beyond_edges(self, NewtonSystem system, ndarray edges, double nearest) except -1:
        """Try longer steps that leave each parameter at its edge once it gets there, so that many arrive at once."""
        cdef Descent descent = self.descent
        cdef ndarray origin = descent.point, face = system.face, point, excess
        cdef double start = descent.value, share = 1
        while share > max(2 * nearest, 1e-3):
            point, excess = moved(origin, share, system.step), np.zeros(length(origin))
            beyond = (point[face] - edges) * np.sign(system.step[face]) > 0
            excess[face[beyond]] = edges[beyond] - point[face[beyond]]
            descent.objective.uncentre_step(data(excess), data(system.centres))
            point += excess
            point[face[beyond]] = edges[beyond]
            self.go_to(point)
            if descent.value < start - max(0.1 * share * system.energy, 1e-13 * fabs(start)):
                return True
            share /= 4
        return False

    cdef bint search(self, NewtonSystem system) except -1:
        """Find where the slope along the step is near zero, or the first edge. F itself may be too coarse to tell."""
        cdef Descent descent = self.descent
        cdef ndarray origin = descent.point, step = system.step, face = system.face, point
        cdef ndarray centred = step[face], ridge = descent.penalty.l2[face]
        system.remove_means(data(centred))
        if not descent.penalty.smooth:  # edges depend on what a feature's classes have in common
            for first in system.complete:
                members = slice(first, first + system.n_present)
                if ridge[first] * system.n_present * (origin + step)[face[members]].mean() ** 2 > self.negligible():
                    step[face[members]] = centred[members]
        cdef ndarray edges = empty(length(face)), rooms = empty(length(face))
        cdef double kink = 0, start = descent.value, w, move
        cdef PenaltyTerm term
        cdef Py_ssize_t a, i
        for a in range(length(face)):
            i = index_data(face)[a]
            term, w, move = term_at(table_of(descent.penalty), i), data(origin)[i], data(step)[i]
            data(edges)[a] = next_edge(term, w, move)
            data(rooms)[a] = (data(edges)[a] - w) / move if move else INFINITY
            kink += slope_towards(term, w, move) * move
        cdef double nearest = rooms.min(initial=INFINITY)
        if nearest < 0.5 and self.search_beyond_edges(system, edges, nearest):
            return True

        cdef double slope = -system.energy, share = min(1, nearest), short = 0, long = INFINITY, end_slope
        cdef double noise = 1e-13 * fabs(start) + 4 * system.rounding * sqrt(fabs(start)) + self.negligible()
        cdef double farthest = min(nearest, 1e12 if self.has_barrier else 4)
        for attempt in range(80):
            self.work += attempt % 4 == 3
            point = moved(origin, share, step)
            if share == nearest:
                point[face[rooms == nearest]] = edges[rooms == nearest]
            self.go_to(point)
            end_slope = dot(descent.objective.gradient, step) + dot(ridge * point[face], centred) + kink
            # The slope of a convex function only rises, so a steeper one is rounding error. Along the barrier it
            # falls as 1 / share, and the step goes on for as long as it does.
            if not (descent.value <= start + noise and 2 * slope <= end_slope <= -0.5 * slope / max(share, 1)):
                long = share
            elif end_slope * max(share, 1) >= 0.3 * slope or share >= min(farthest, max(1, long / 4)) or attempt > 70:
                self.lengthened = share >= 2
                return not np.array_equal(point, origin) and (attempt < 45 or self.has_barrier)
            else:
                short = share
            if long == INFINITY:
                share = min(share * 4 ** (1 + attempt), farthest)
            elif not short:
                share = long / 4 ** (1 + attempt // 4)
            else:
                share = sqrt(short * long) if long > 2 * short else (short + long) / 2
        self.go_to(moved(origin, short, step))
        return short > 0 and self.has_barrier
