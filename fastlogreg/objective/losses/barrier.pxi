# A loss plus a logarithmic barrier, for rows that hold extreme entries.
#
# Such a row acts as a constraint: on the wrong side its loss is huge, and on the right side it is zero. The loss
# changes from one to the other within a rounding error of the coefficients, too sharply for Newton's method. So each
# margin z that a row should keep positive gets the term
#
#     strength * weight * h(z) / (comparisons per row),    h(z) = -log(1 + z) for z >= 0, and -z below,
#
# which acts from any distance, as in interior-point methods (Boyd and Vandenberghe 2004, "Convex Optimization",
# chapter 11). h is convex and never exceeds the row's loss. So the sum is at most (1 + strength) times the loss, and a
# lower bound on its minimum gives one on the loss's.


cdef inline double margin_of(Term term, RowBlock block, Py_ssize_t i, const double* intercepts) noexcept nogil:
    cdef double margin = block.values[term.outputs[0] * block.stride + i] + intercepts[term.intercepts[0]]
    if term.n_sides == 2:
        margin -= block.values[term.outputs[1] * block.stride + i] + intercepts[term.intercepts[1]]
    return margin


cdef inline void add_slope(Term term, double slope, RowBlock block, Py_ssize_t i, double* sums) noexcept nogil:
    cdef int side
    for side in range(term.n_sides):
        block.values[term.outputs[side] * block.stride + i] += slope
        sums[term.intercepts[side]] += slope
        slope = -slope


cdef class TailBarrier(Loss):
    """The state is the inner loss's, and then the barrier's curvature in each slot of each row."""

    cdef Loss inner
    cdef Py_ssize_t first  # the barrier's first entry in the state
    cdef const double* totals

    def __cinit__(self, Loss inner, double strength):
        self.inner, self.barrier, self.first = inner, strength, inner.n_states * inner.n_rows
        self.targets, self.target_data, self.n_rows = inner.targets, inner.target_data, inner.n_rows
        self.weights, self.weight_data = inner.weights, inner.weight_data
        self.known_totals, self.known_lightest = inner.class_totals(), inner.lightest_weight()
        self.n_outputs, self.n_intercepts, self.coupled = inner.n_outputs, inner.n_intercepts, inner.coupled
        self.n_terms, self.n_comparisons, self.shared_output = inner.n_terms, inner.n_comparisons, inner.shared_output
        self.n_states, self.totals = inner.n_states + inner.n_comparisons, data(self.known_totals)

    cpdef Loss with_rows(self, targets, weights):
        return TailBarrier(self.inner.with_rows(targets, weights), self.barrier)

    cdef ndarray null_intercepts(self, ndarray totals):
        return self.inner.null_intercepts(totals)

    cdef double scale(self, Py_ssize_t row, Py_ssize_t slot) noexcept nogil:
        """The factor before h. A class without weight gets none, as it would be pushed away without end."""
        if self.coupled and not self.totals[slot]:
            return 0
        return self.barrier / self.n_comparisons * (self.weight_data[row] if self.weight_data else 1)

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double blend,
                         double* state) noexcept nogil:
        cdef Term term
        cdef Py_ssize_t slot, i
        cdef double sign, scale, z
        cdef double* own
        for slot in range(self.n_comparisons):  # the inner loss overwrites the margins, so keep them
            own = state + self.first + slot * self.n_rows + block.start
            for i in range(block.count):
                sign = self.inner.comparison(block.start + i, slot, &term)
                own[i] = sign * margin_of(term, block, i, intercepts) if sign else 0
        cdef double value = self.inner.evaluate(block, intercepts, intercept_sums, blend, state), added = 0
        for slot in range(self.n_comparisons):
            own = state + self.first + slot * self.n_rows + block.start
            for i in range(block.count):
                sign, scale = self.inner.comparison(block.start + i, slot, &term), self.scale(block.start + i, slot)
                z, own[i] = own[i], 0
                if sign and scale:
                    added -= scale * (log1p(z) if z > 0 else z)
                    add_slope(term, -sign * scale / (1 + max(z, 0)), block, i, intercept_sums)
                    own[i] = scale / (1 + z) / (1 + z) if z > 0 else 0
        return value + added

    cdef void multiply(self, RowBlock block, const double* intercepts, double* intercept_sums,
                       const double* state) noexcept nogil:
        cdef Term term
        cdef Py_ssize_t slot, i
        cdef const double* own
        cdef double* slopes
        for slot in range(self.n_comparisons):
            own, slopes = state + self.first + slot * self.n_rows + block.start, block.scratch + slot * block.stride
            for i in range(block.count):
                self.inner.comparison(block.start + i, slot, &term)
                slopes[i] = own[i] * margin_of(term, block, i, intercepts) if own[i] else 0
        self.inner.multiply(block, intercepts, intercept_sums, state)
        for slot in range(self.n_comparisons):
            slopes = block.scratch + slot * block.stride
            for i in range(block.count):
                if slopes[i]:
                    self.inner.comparison(block.start + i, slot, &term)
                    add_slope(term, slopes[i], block, i, intercept_sums)

    cdef void curvature(self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, const double* state,
                        double* out) noexcept nogil:
        cdef Term term
        cdef Py_ssize_t slot, i
        self.inner.curvature(output, start, count, state, out)
        for slot in range(self.n_comparisons):
            for i in range(count):
                self.inner.comparison(start + i, slot, &term)
                if output == term.outputs[0] or output == term.outputs[1]:
                    out[i] += state[self.first + slot * self.n_rows + start + i]

    cdef Term term(self, Py_ssize_t index) noexcept:
        return self.inner.term(index)

    cdef void term_weights(self, Term term, const double* state, double* out) noexcept:
        cdef Term found
        cdef Py_ssize_t side, slot, i
        cdef const double* own
        self.inner.term_weights(term, state, out)
        for side in range(min(self.n_comparisons, 2)):
            slot = term.intercepts[side] if self.coupled else side
            own = state + self.first + slot * self.n_rows
            for i in range(self.n_rows):
                self.inner.comparison(i, slot, &found)
                if found.intercepts[0] == term.intercepts[1 - side if self.coupled else 0]:
                    out[i] += own[i]

    cdef Loss trusted(self, double* state, double budget, double least):
        """The barrier's slope lies between 0 and its scale. A proof may move it half of the way to either."""
        cdef Py_ssize_t slot, i
        cdef double slope, room
        cdef double* own
        for slot in range(self.n_comparisons):
            own = state + self.first + slot * self.n_rows
            for i in range(self.n_rows):
                slope = sqrt(self.scale(i, slot) * own[i])
                room = min(slope, self.scale(i, slot) - slope) / 2
                own[i] = min(own[i], room * room / budget)
        return TailBarrier(self.inner.trusted(state, budget, least), self.barrier)

    cdef void trust_couplings(self, double* couplings, double budget) noexcept:
        self.inner.trust_couplings(couplings, budget)

    cdef double order_barrier(self, const double* intercepts, double* gradient, double* couplings) except? -1:
        return self.inner.order_barrier(intercepts, gradient, couplings)
