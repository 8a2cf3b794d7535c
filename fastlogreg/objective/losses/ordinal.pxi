# The loss of ordered categories.


cdef class OrdinalLoss(Loss):
    """Proportional odds (McCullagh, 1980): P(y > k) = sigmoid(z + b_k), with falling intercepts b.

    -log P(y = k) = softplus(-(z + b_{k-1})) + softplus(z + b_k) - log(1 - exp(b_k - b_{k-1})): the binary losses
    of being above the lower cut and below the upper one, and a barrier that keeps the cuts in order. The state
    is those two losses' curvatures. Every category needs a positive weight.
    """

    def __init__(self, labels, Py_ssize_t n_categories, weights=None):
        self.hold(labels, weights)
        self.n_outputs, self.n_states, self.n_comparisons = 1, 2, 2
        self.n_intercepts = self.n_terms = n_categories - 1
        self.shared_output = n_categories > 2
        self.class_totals()  # checks the labels, which index the intercepts

    def __reduce__(self):
        return OrdinalLoss, (self.targets, self.n_intercepts + 1, self.weights)

    cpdef Loss with_rows(self, targets, weights):
        return OrdinalLoss(targets, self.n_intercepts + 1, weights)

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double blend,
                         double* state) noexcept nogil:
        cdef Block lower = self.kernel_block(block), upper = lower
        cdef const double* labels = lower.targets
        cdef double* zero_targets = block.scratch + block.stride
        cdef Py_ssize_t last = self.n_intercepts, i, k
        lower.margins, lower.targets, upper.targets = block.scratch, zero_targets, zero_targets
        for i in range(block.count):  # a missing cut is so far away that it adds no loss
            k, zero_targets[i] = <Py_ssize_t> labels[i], 0
            lower.margins[i] = -(upper.margins[i] + intercepts[k - 1]) if k else -1e3
            upper.margins[i] = upper.margins[i] + intercepts[k] if k < last else -1e3
        cdef double value = kernels.sigmoid_loss(lower, blend, state + block.start)
        value += kernels.sigmoid_loss(upper, blend, state + self.n_rows + block.start)
        for i in range(block.count):
            k = <Py_ssize_t> labels[i]
            intercept_sums[max(k - 1, 0)] -= lower.margins[i]
            intercept_sums[min(k, last - 1)] += upper.margins[i]
            upper.margins[i] -= lower.margins[i]
        return value

    cdef void multiply(self, RowBlock block, const double* intercepts, double* intercept_sums,
                       const double* state) noexcept nogil:
        cdef Py_ssize_t i, row, below, above
        cdef double lower, upper
        for i in range(block.count):
            row = block.start + i
            below = max(<Py_ssize_t> self.target_data[row] - 1, 0)
            above = min(<Py_ssize_t> self.target_data[row], self.n_intercepts - 1)
            lower = state[row] * (block.values[i] + intercepts[below])
            upper = state[self.n_rows + row] * (block.values[i] + intercepts[above])
            intercept_sums[below] += lower
            intercept_sums[above] += upper
            block.values[i] = lower + upper

    cdef void curvature(self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, const double* state,
                        double* out) noexcept nogil:
        Loss.curvature(self, output, start, count, state, out)
        kernels.add_scaled(out, 1, state + self.n_rows + start, count)

    cdef void term_weights(self, Term term, const double* state, double* out) noexcept:
        cdef double cut = term.intercepts[0]
        cdef const double* labels = self.target_data
        cdef const double* upper = state + self.n_rows
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            out[i] = state[i] * (labels[i] == cut + 1) + upper[i] * (labels[i] == cut)

    cdef double comparison(self, Py_ssize_t row, Py_ssize_t slot, Term* term) noexcept nogil:
        """Slot 0 is the cut below the row's category, and slot 1 the cut above."""
        cdef Py_ssize_t cut = <Py_ssize_t> self.target_data[row] - 1 + slot
        term[0] = Term(1, [0, 0], [cut, 0])
        return 1 - 2 * slot if 0 <= cut < self.n_intercepts else 0

    cdef void trust_couplings(self, double* couplings, double budget) noexcept:
        """A category of weight N pushes its cuts apart with the force f, where coupling = f (1 + f / N).

        A proof may change that force by half.
        """
        cdef const double* totals = data(self.known_totals)
        cdef double force
        cdef Py_ssize_t k
        for k in range(self.n_intercepts - 1):
            force = 2 * couplings[k] / (1 + sqrt(1 + 4 * couplings[k] / totals[k + 1]))
            couplings[k] = min(couplings[k], force * force / (4 * budget))

    cdef double order_barrier(self, const double* intercepts, double* gradient, double* couplings) except? -1:
        cdef const double* totals = data(self.class_totals())
        cdef double value = 0, width, slope
        cdef Py_ssize_t k
        for k in range(self.n_intercepts - 1):
            width = intercepts[k] - intercepts[k + 1]
            if not width > 0:
                return INFINITY
            value -= totals[k + 1] * log(-expm1(-width))
            slope = totals[k + 1] / expm1(width)
            gradient[k] -= slope
            gradient[k + 1] += slope
            couplings[k] = slope / -expm1(-width)
        return value
