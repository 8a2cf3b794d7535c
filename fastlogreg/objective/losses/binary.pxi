# The loss of two classes, or of a share.


cdef class BinaryLoss(Loss):
    """weight * (log(1 + exp(z)) - y z), for any y in [0, 1]."""

    def __init__(self, targets, weights=None):
        self.hold(targets, weights)
        self.n_outputs = self.n_intercepts = self.n_states = self.n_terms = self.n_comparisons = 1
        self.has_row_kernel = True

    def __reduce__(self):
        return BinaryLoss, (self.targets, self.weights)

    cpdef ndarray class_totals(self):
        cdef ndarray complement
        if self.known_totals is None:
            self.known_totals = empty(2)
            if self.weight_data:
                complement = 1 - self.targets
                data(self.known_totals)[0] = kernels.dot(self.weight_data, data(complement), self.n_rows)
                data(self.known_totals)[1] = kernels.dot(self.weight_data, self.target_data, self.n_rows)
            else:
                data(self.known_totals)[1] = kernels.shift_and_sum(data(self.targets), 0, self.n_rows)
                data(self.known_totals)[0] = self.n_rows - data(self.known_totals)[1]
        return self.known_totals

    cpdef Loss with_rows(self, targets, weights):
        return BinaryLoss(targets, weights)

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double blend,
                         double* state) noexcept nogil:
        self.add_intercepts(block, intercepts)
        cdef double value = kernels.sigmoid_loss(self.kernel_block(block), blend, state + block.start)
        self.sum_intercepts(block, intercept_sums)
        return value
