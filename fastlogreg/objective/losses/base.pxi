# Losses turn blocks of margins into value, residual and curvature. They never see X.
#
# Each keeps a `state` of n_states vectors over the rows, from which the curvature at the last evaluation follows.

# The log-odds given to a class with no weight: its probability is below rounding error.
cdef double ABSENT = -50


cdef inline double trusted_share(double curvature, double budget, double least) noexcept:
    return (curvature > least) * min(1, curvature / budget)


cdef class Loss:
    """The base has one margin and one intercept per output, and a diagonal curvature stored as the state.

    `coupled`         the outputs are classes, so adding the same to all of them changes nothing
    `shared_output`   several intercepts share one output
    `has_row_kernel`  the kernels of SAG, SAGA and dual ascent compute this loss
    """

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
            if self.weight_data:
                for i in range(self.n_rows):
                    lightest = min(lightest, self.weight_data[i] or INFINITY)
            self.known_lightest = lightest
        return self.known_lightest

    cpdef Loss with_rows(self, targets, weights):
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

    cdef double evaluate(self, RowBlock block, const double* intercepts, double* intercept_sums, double blend,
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
        and so keeps the probabilities within [0, 1]. Curvature up to `least` becomes zero. This holds for the logit
        link, whose curvature is under both probabilities; another link must supply its own rule.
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
