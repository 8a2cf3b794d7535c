# The exact minimum of the quadratic model over one nest: a field's levels and their parents.
#
# Levels share no row. Let level j have the coefficient w, and the sums g and h of its rows' residuals and curvatures.
# If its parent moves by b and its own coefficient becomes x, its rows' margins move by u = x - w + b. The model is
#
#     g u + h u^2 / 2 + l1 |x| + l2 x^2 / 2,   least at   x = soft_threshold(h (w - b) - g, l1) / (h + l2).
#
# The slope in b is then the sum of g + h u over the children, plus that of the parent's other rows and its penalty. It
# is piecewise linear and rises with b, so Newton's method within a bracket finds its root in a few steps.

cdef int MOST_ROOT_STEPS = 60


# Sums over the rows of one slot.
cdef struct Totals:
    double gradient, curvature


cdef struct Level:
    double pull, curvature, l1, inverse  # h w - g, h, l1 and 1 / (h + l2)
    double value


cdef class NestSolver:
    """Moves `point`, and writes each slot's u to `shifts`.

    It adds the model's decrease to `gain`. From the slopes before the move, it adds to `bound` what the ridge's terms
    in a certificate would be, and keeps the largest relative `violation` of a pure L1 term. A level's curvature is
    raised by `damping` times its slope, which keeps u within about 1 / damping.
    """

    cdef PenaltyTable table
    cdef vector[Level] levels
    cdef double* point
    cdef double damping, gain, bound, violation

    cdef void solve(self, Nest nest, Totals* totals, double* shifts) noexcept:
        cdef Py_ssize_t count = nest.child.count, first, size, parent
        cdef const int32_t* members
        if self.levels.size() < nest.members.size():
            self.levels.resize(nest.members.size())
        for parent in range(nest.n_parents):
            first, size = nest.starts[parent], nest.starts[parent + 1] - nest.starts[parent]
            members = nest.members.data() + first
            self.load(members, size, nest.child.first, totals)
            shifts[count + parent] = self.move_parent(nest.first_parent + parent, size, totals[count + parent])
            self.store(members, size, nest.child.first, totals, shifts[count + parent], shifts)
        shifts[count + nest.n_parents] = 0

    cdef void load(self, const int32_t* members, Py_ssize_t size, Py_ssize_t first, Totals* totals) noexcept:
        cdef Level* levels = self.levels.data()
        cdef PenaltyTable table = self.table
        cdef PenaltyTerm term
        cdef double bound = 0, worst = self.violation, w, slope, curvature
        cdef Py_ssize_t a
        for a in range(size):
            term, w = term_at(table, first + members[a]), self.point[first + members[a]]
            curvature = totals[members[a]].curvature
            slope = shrink(curvature * w - totals[members[a]].gradient, term.l1, -INFINITY, INFINITY)
            slope = fabs(slope - (curvature + term.l2) * w)  # as far as it would move the level, which may stop at 0
            if term.l2:
                bound += slope * slope / term.l2
            elif slope > worst * term.l1:
                worst = slope / term.l1
            curvature += self.damping * slope
            levels[a] = Level(
                curvature * w - totals[members[a]].gradient, curvature, term.l1, 1 / (curvature + term.l2 + 1e-300), w
            )
        self.bound, self.violation = self.bound + bound / 2, worst

    cdef Totals respond(self, Py_ssize_t size, double shift) noexcept:
        """Give the children their best values for the parent's shift. Return their slope and curvature in it."""
        cdef Level* level = self.levels.data()
        cdef Totals sums = Totals(0, 0)
        cdef double pull, excess
        for _ in range(size):
            pull = level.pull - level.curvature * shift
            excess = fabs(pull) - level.l1
            level.value = copysign(excess + fabs(excess), pull) * 0.5 * level.inverse  # no branch: it is unpredictable
            sums.gradient += level.curvature * level.value - pull
            sums.curvature += level.curvature * (1 - (excess >= 0) * level.curvature * level.inverse)
            level += 1
        return sums

    cdef double move_parent(self, Py_ssize_t index, Py_ssize_t size, Totals rest) noexcept:
        """Find the root b, given the sums over the parent's other rows."""
        cdef PenaltyTerm term = term_at(self.table, index)
        cdef double w = self.point[index], shift = 0, low = -INFINITY, high = INFINITY, reach = 1, slope, step
        cdef double curvature, first_slope = 0
        cdef Totals children
        for attempt in range(MOST_ROOT_STEPS + 1):
            children = self.respond(size, shift)
            slope = children.gradient + rest.gradient + rest.curvature * shift + term.l2 * (w + shift)
            slope, curvature = violation(term, w + shift, slope), children.curvature + rest.curvature + term.l2
            first_slope = first_slope or fabs(slope)
            if fabs(slope) <= 1e-3 * first_slope + 1e-10 * term.l1 or attempt == MOST_ROOT_STEPS:
                break
            low, high = (low, shift) if slope > 0 else (shift, high)
            step = -slope / max(curvature, fabs(slope) / reach)
            if not low < shift + step < high:
                step = (low + high) / 2 - shift
            if fabs(step) <= 1e-15 or fabs(shift) > 1 / self.damping:
                break
            shift = -w if term.l1 and (w + shift) * (w + shift + step) < 0 else shift + step
        self.point[index] = w + shift
        self.gain -= shift * (rest.gradient + rest.curvature * shift / 2) + rise(term, w, w + shift)
        return shift

    cdef void store(self, const int32_t* members, Py_ssize_t size, Py_ssize_t first, const Totals* totals,
                    double parent_shift, double* shifts) noexcept:
        cdef const Level* levels = self.levels.data()
        cdef PenaltyTable table = self.table
        cdef double change = 0, w, shift
        cdef Py_ssize_t a, level
        for a in range(size):
            level = members[a]
            w = self.point[first + level]
            shifts[level] = shift = levels[a].value - w + parent_shift
            self.point[first + level] = levels[a].value
            change += shift * (totals[level].gradient + totals[level].curvature * shift / 2) + rise(
                term_at(table, first + level), w, levels[a].value
            )
        self.gain -= change


cdef inline double rise(PenaltyTerm term, double old, double new) noexcept:
    return term.l1 * (fabs(new) - fabs(old)) + term.l2 * (new - old) * (new + old) / 2
