# The loss of three or more unordered classes.


cdef class SoftmaxLoss(Loss):
    """weight * (log(sum(exp(z))) - z[y]). The state is the probabilities p.

    A row's Hessian, diag(p) - p p', is the sum over pairs k < m of p_k p_m (e_k - e_m)(e_k - e_m)'. Those
    terms cancel nothing, and most rows matter to few of them.
    """

    def __init__(self, labels, Py_ssize_t n_classes, weights=None):
        self.hold(labels, weights)
        self.n_outputs = self.n_intercepts = self.n_states = self.n_comparisons = n_classes
        self.n_terms, self.coupled = n_classes * (n_classes - 1) // 2, True
        self.has_row_kernel = True

    def __reduce__(self):
        return SoftmaxLoss, (self.targets, self.n_outputs, self.weights)

    cpdef Loss with_rows(self, targets, weights):
        return SoftmaxLoss(targets, self.n_outputs, weights)

    cdef ndarray null_intercepts(self, ndarray totals):
        cdef ndarray intercepts = empty(self.n_intercepts)
        cdef double total = kernels.shift_and_sum(data(totals), 0, self.n_intercepts)
        cdef Py_ssize_t k
        for k in range(self.n_intercepts):
            data(intercepts)[k] = log(data(totals)[k] / total) if data(totals)[k] > 0 < total else ABSENT
        return intercepts

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double blend,
                         double* state) noexcept nogil:
        self.add_intercepts(block, intercepts)
        cdef double value = kernels.softmax_loss(self.kernel_block(block), blend, state + block.start, self.n_rows)
        self.sum_intercepts(block, intercept_sums)
        return value

    cdef void multiply(self, RowBlock block, const double* intercepts, double* intercept_sums,
                       const double* state) noexcept nogil:
        self.add_intercepts(block, intercepts)
        kernels.softmax_product(self.kernel_block(block), state + block.start, self.n_rows)
        self.sum_intercepts(block, intercept_sums)

    cdef void curvature(self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, const double* state,
                        double* out) noexcept nogil:
        cdef const double* probability = state + output * self.n_rows + start
        cdef Py_ssize_t i
        for i in range(count):
            out[i] = probability[i] * (1 - probability[i])
        if self.weight_data:
            for i in range(count):
                out[i] *= self.weight_data[start + i]

    cdef Term term(self, Py_ssize_t index) noexcept:
        cdef Py_ssize_t second = <Py_ssize_t> ((1 + sqrt(1 + 8.0 * index)) / 2)
        cdef Py_ssize_t first = index - second * (second - 1) // 2
        return Term(2, [first, second], [first, second])

    cdef void term_weights(self, Term term, const double* state, double* out) noexcept:
        cdef const double* first = state + term.outputs[0] * self.n_rows
        cdef const double* second = state + term.outputs[1] * self.n_rows
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            out[i] = first[i] * second[i]
        if self.weight_data:
            for i in range(self.n_rows):
                out[i] *= self.weight_data[i]

    cdef double comparison(self, Py_ssize_t row, Py_ssize_t slot, Term* term) noexcept nogil:
        """The row's class against class `slot`."""
        cdef Py_ssize_t label = <Py_ssize_t> self.target_data[row]
        term[0] = Term(2, [label, slot], [label, slot])
        return label != slot

    cdef Loss trusted(self, double* state, double budget, double least):
        """Each probability is lowered by itself. They are then scaled to sum to 1, and the weight makes up for it."""
        cdef ndarray weights = zeros(self.n_rows)
        cdef double* sums = data(weights)
        cdef double* p
        cdef Py_ssize_t k, i
        for k in range(self.n_outputs):
            p = state + k * self.n_rows
            for i in range(self.n_rows):
                p[i] *= trusted_share(p[i] * self.weight_data[i] if self.weight_data else p[i], budget, least)
                sums[i] += p[i]
        for k in range(self.n_outputs):
            p = state + k * self.n_rows
            for i in range(self.n_rows):
                p[i] /= sums[i] + 1e-300
        for i in range(self.n_rows):
            sums[i] *= sums[i] * self.weight_data[i] if self.weight_data else sums[i]
        return SoftmaxLoss(self.targets, self.n_outputs, weights)
