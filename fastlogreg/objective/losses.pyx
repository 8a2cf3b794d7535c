"""Losses turn blocks of margins into value, residual and curvature. They never see X.

Each keeps a `state` of n_states vectors over the rows, from which the curvature at the last evaluation follows.
"""

from libc.math cimport INFINITY, expm1, log, sqrt
from libc.string cimport memcpy

from fastlogreg.objective.arrays cimport as_doubles, data, empty, kernels, length, zeros

import numpy as np

# The log-odds given to a class with no weight: its probability is below rounding error.
cdef double ABSENT = -50


cdef inline double trusted_share(double curvature, double budget, double least) noexcept:
    return (curvature > least) * min(1, curvature / budget)


cdef class Loss:
    """The base has one margin and one intercept per output, and a diagonal curvature stored as the state."""

    cdef int hold(self, targets, weights) except -1:
        self.targets, self.weights = as_doubles(targets), as_doubles(weights)
        self.n_rows = length(self.targets)
        if self.targets.ndim != 1 or (weights is not None and np.shape(weights) != (self.n_rows,)):
            raise ValueError("Targets and weights must be vectors of one length.")
        self.target_data = data(self.targets)
        self.weight_data = data(self.weights)
        return 0

    cdef Block kernel_block(self, RowBlock block) noexcept nogil:
        cdef const double* weights = self.weight_data + block.start if self.weight_data else NULL
        return Block(block.values, block.count, block.outputs, block.stride, self.target_data + block.start, weights)

    cpdef ndarray class_totals(self):
        """The weight of each class."""
        cdef Py_ssize_t n_classes = self.n_intercepts + (not self.coupled), i, label
        cdef ndarray totals
        if self.known_totals is None:
            totals = zeros(n_classes)
            for i in range(self.n_rows):
                if not 0 <= self.target_data[i] < n_classes:
                    raise ValueError(f"Class numbers must lie in [0, {n_classes}).")
                label = <Py_ssize_t> self.target_data[i]
                data(totals)[label] += self.weight_data[i] if self.weight_data else 1
            self.known_totals = totals
        return self.known_totals

    cpdef double lightest_weight(self):
        """The smallest weight that is not zero."""
        cdef Py_ssize_t i
        cdef double lightest = INFINITY if self.weight_data else 1
        if not self.known_lightest:
            for i in range(self.n_rows if self.weight_data else 0):
                lightest = min(lightest, self.weight_data[i] or INFINITY)
            self.known_lightest = lightest
        return self.known_lightest

    cdef Loss with_rows(self, targets, weights):
        """The same kind of loss on other rows."""
        raise NotImplementedError

    cdef ndarray null_intercepts(self, ndarray totals):
        """The best intercepts for a model without features: the log-odds of the classes above each cut."""
        cdef ndarray intercepts = empty(self.n_intercepts)
        cdef double below = 0, above
        cdef Py_ssize_t k
        for k in range(self.n_intercepts):
            below += data(totals)[k]
            above = kernels.shift_and_sum(data(totals) + k + 1, 0, self.n_intercepts - k)
            data(intercepts)[k] = ABSENT if above <= 0 else -ABSENT if below <= 0 else log(above / below)
        return intercepts

    cdef void add_intercepts(self, RowBlock block, const double* intercepts) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(block.outputs):
            kernels.shift_and_sum(block.values + k * block.stride, intercepts[k], block.count)

    cdef void sum_intercepts(self, RowBlock block, double* sums) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(block.outputs):
            sums[k] += kernels.shift_and_sum(block.values + k * block.stride, 0, block.count)

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double lean,
                         double* state) noexcept nogil:
        """Turn X @ coef into residuals, add up the intercepts' gradient, store the state, and return the loss."""

    cdef void multiply(self, RowBlock block, const double* intercepts, double* intercept_sums,
                       const double* state) noexcept nogil:
        """As `evaluate`, for the product of the Hessian with a direction."""
        cdef Py_ssize_t i
        for i in range(block.count):
            block.values[i] = (block.values[i] + intercepts[0]) * state[block.start + i]
        self.sum_intercepts(block, intercept_sums)

    cdef void curvature(self, Py_ssize_t output, Py_ssize_t start, Py_ssize_t count, const double* state,
                        double* out) noexcept nogil:
        """Each row's second derivative in one output's margin."""
        memcpy(out, state + start, count * sizeof(double))

    cdef Term term(self, Py_ssize_t index) noexcept:
        return Term(1, [0, 0], [index, 0])

    cdef void term_weights(self, Term term, const double* state, double* out) noexcept:
        self.curvature(0, 0, self.n_rows, state, out)

    cdef double comparison(self, Py_ssize_t row, Py_ssize_t slot, Term* term) noexcept nogil:
        """One of a row's `n_comparisons` margins in which its loss falls to zero as the margin grows.

        The margin is the term's, times the sign that is returned. A sign of 0 means that the slot is empty.
        """
        term[0] = Term(1, [0, 0], [0, 0])
        return (self.target_data[row] == 1) - <double> (self.target_data[row] == 0)

    cdef Loss trusted(self, double* state, double budget, double least):
        """Lower the curvature in `state` to what a proof may rely on, and return the loss that goes with it.

        A step d whose d' H d is within `budget` changes a row's weighted residual by at most sqrt(W * budget), if W
        is the row's curvature in H. For the curvature c of the loss, W = c * min(1, c / budget) keeps that within c,
        and so keeps the probabilities within [0, 1]. Curvature up to `least` becomes zero.
        """
        cdef Py_ssize_t i
        for i in range(self.n_states * self.n_rows):
            state[i] *= trusted_share(state[i], budget, least)
        return self

    cdef void trust_couplings(self, double* couplings, double budget) noexcept:
        """As `trusted`, for the curvature of the order barrier."""

    cdef double order_barrier(self, const double* intercepts, double* gradient, double* couplings) except? -1:
        """A part of the loss that depends on the intercepts alone. Add its gradient, and return its value.

        Its Hessian is the sum of couplings[k] (e_k - e_{k+1})(e_k - e_{k+1})'.
        """
        return 0


cdef class BinaryLoss(Loss):
    """weight * (log(1 + exp(z)) - y z), for any y in [0, 1]."""

    def __init__(self, targets, weights=None):
        self.hold(targets, weights)
        self.n_outputs = self.n_intercepts = self.n_states = self.n_terms = self.n_comparisons = 1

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

    cdef Loss with_rows(self, targets, weights):
        return BinaryLoss(targets, weights)

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double lean,
                         double* state) noexcept nogil:
        self.add_intercepts(block, intercepts)
        cdef double value = kernels.sigmoid_loss(self.kernel_block(block), lean, state + block.start)
        self.sum_intercepts(block, intercept_sums)
        return value


cdef class SoftmaxLoss(Loss):
    """weight * (log(sum(exp(z))) - z[y]). The state is the probabilities p.

    A row's Hessian, diag(p) - p p', is the sum over pairs k < m of p_k p_m (e_k - e_m)(e_k - e_m)'. Those
    terms cancel nothing, and most rows matter to few of them.
    """

    def __init__(self, labels, Py_ssize_t n_classes, weights=None):
        self.hold(labels, weights)
        self.n_outputs = self.n_intercepts = self.n_states = self.n_comparisons = n_classes
        self.n_terms, self.coupled = n_classes * (n_classes - 1) // 2, True

    def __reduce__(self):
        return SoftmaxLoss, (self.targets, self.n_outputs, self.weights)

    cdef Loss with_rows(self, targets, weights):
        return SoftmaxLoss(targets, self.n_outputs, weights)

    cdef ndarray null_intercepts(self, ndarray totals):
        cdef ndarray intercepts = empty(self.n_intercepts)
        cdef double total = kernels.shift_and_sum(data(totals), 0, self.n_intercepts)
        cdef Py_ssize_t k
        for k in range(self.n_intercepts):
            data(intercepts)[k] = log(data(totals)[k] / total) if data(totals)[k] > 0 < total else ABSENT
        return intercepts

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double lean,
                         double* state) noexcept nogil:
        self.add_intercepts(block, intercepts)
        cdef double value = kernels.softmax_loss(self.kernel_block(block), lean, state + block.start, self.n_rows)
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
        for i in range(count if self.weight_data else 0):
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
        for i in range(self.n_rows if self.weight_data else 0):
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
        self.class_totals()  # checks the labels, which index the intercepts

    def __reduce__(self):
        return OrdinalLoss, (self.targets, self.n_intercepts + 1, self.weights)

    cdef Loss with_rows(self, targets, weights):
        return OrdinalLoss(targets, self.n_intercepts + 1, weights)

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double lean,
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
        cdef double value = kernels.sigmoid_loss(lower, lean, state + block.start)
        value += kernels.sigmoid_loss(upper, lean, state + self.n_rows + block.start)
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
