# Dual coordinate ascent, for wide sparse X whose rows are short beside the ridge, such as TF-IDF or one-hot codes.
#
# Shalev-Shwartz and Zhang (2016), "Accelerated proximal stochastic dual coordinate ascent for regularized loss
# minimization". A free intercept would tie all rows together. Here it has a ridge about its value an epoch ago
# instead, which is the method of multipliers.
#
# Between epochs, the rows that gained most are visited again.

cdef double INTERCEPT_SHARE = 0.03  # the intercept's square at first, beside that of a typical row
cdef double GAP_PER_GAIN = 4  # the certificate's bound, over the last epoch's gain
cdef double SLOWEST_ASCENT = 0.3  # the fall in the logarithm of an epoch's gain, below which L-BFGS is quicker
cdef double CLASSES_ADVANTAGE = 3  # with several classes an epoch runs in float32, and so is this much cheaper
cdef int EPOCHS_PER_STEP = 5
cdef double NEAR_ZERO = 1e-12  # the probability that the other classes start with
cdef double FAR_BELOW = -1e4  # the intercept of a class that is only padding


cdef class DualAscent(Method):
    """`sums` holds the kernel's v and then the intercepts, whose ridge is about `anchors`."""

    cdef Objective objective
    cdef Design design
    cdef ndarray sums, anchors, shift, duals, norms, order, scratch, gains
    cdef Ascent call
    cdef double mean_norm
    cdef Random random
    cdef Pace pace
    cdef bint synchronised

    def __cinit__(self, Descent descent, ndarray intercepts, ndarray norms):
        cdef Objective objective = descent.objective
        if not objective.loss.has_row_kernel:
            raise ValueError("Dual ascent has no kernel for this loss.")
        cdef Py_ssize_t outputs = objective.n_outputs, n_rows = length(norms)
        cdef Py_ssize_t width = 1 if outputs == 1 else pieces(outputs, PADDING) * PADDING
        cdef double ridge = data(descent.penalty.l2)[0]
        self.objective, self.design, self.norms = objective, objective.design.without_duplicates(), norms
        self.descent, self.name, self.pace = descent, "lbfgs", Pace()
        self.sums, self.duals = state_table(objective.n_features + 1, width), state_table(2 * n_rows, width)
        self.sums[objective.n_features] = np.append(intercepts, np.full(width - outputs, FAR_BELOW))
        self.anchors, self.shift, self.mean_norm = intercepts, zeros(outputs), norms.mean()
        self.order, self.scratch, self.gains = np.arange(n_rows, dtype=np.intp), zeros(width), empty(n_rows)
        if outputs == 1:
            q = objective.loss.targets.clip(NEAR_ZERO, 1 - NEAR_ZERO)
            self.duals[::2, 0], self.duals[1::2, 0] = np.log(q / (1 - q)), objective.loss.targets
        else:
            labels = objective.loss.targets.astype(np.intp)
            self.duals[::2] = log(NEAR_ZERO)
            self.duals[2 * self.order, labels], self.duals[2 * self.order + 1, labels] = 0, 1
        self.call = Ascent(
            objective.n_features, outputs, width, 0, NULL, objective.loss.target_data, objective.loss.weight_data,
            data(objective.offset), data(norms), 1 / ridge, term_at(table_of(descent.penalty), 0).l1 / ridge,
            INTERCEPT_SHARE * self.mean_norm * objective.fit_intercept, data(self.sums), data(self.duals),
            <float*> data(self.scratch), NULL,
        )

    cdef int move_anchors(self) except -1:
        intercepts = self.sums[self.call.features, :self.call.outputs]
        shift = intercepts - self.anchors
        cdef double persistence = 0.8 if self.call.threshold else 0.5  # a changing support moves the intercepts as well
        cdef bint slow = dot(shift, self.shift) > persistence * dot(self.shift, self.shift) > 0
        if slow and self.call.intercept_norm < self.mean_norm:  # weaken the ridge that holds the intercepts
            shift, self.call.intercept_norm = 2 * shift, 2 * self.call.intercept_norm
        self.anchors, self.shift = intercepts.astype(np.float64), shift
        intercepts += shift
        return 0

    cdef double visit(self, Py_ssize_t count) except? -1:
        """Step on the first `count` rows of `order`, shuffled. Return an estimate of the dual objective's rise."""
        cdef Py_ssize_t done = 0
        shuffle(&self.random, index_data(self.order), count)
        while done < count:
            self.call.order, self.call.gains = index_data(self.order) + done, data(self.gains) + done
            self.call.count = min(count - done, rows_per_call(self.objective))
            with nogil:
                self.design.ascend(&self.call)
            done += self.call.count
            PyErr_CheckSignals()
        return kernels.shift_and_sum(data(self.gains), 0, count)

    cdef int revisit(self, double least) except -1:
        """Return to the rows that gained over `least`, for as long as they do.

        A few rows, such as near copies with different labels, can need many times the visits that the others do.
        """
        cdef Py_ssize_t* order = index_data(self.order)
        cdef const double* gains = data(self.gains)
        cdef Py_ssize_t count = length(self.order), left = count, kept, t
        while left > 0 and count:
            kept = 0
            for t in range(count):
                order[kept], order[t] = order[t], order[kept]
                kept += gains[t] > least
            count, left = kept, left - kept
            self.visit(count)
        return 0

    cdef ndarray point(self):
        cdef ndarray point = empty(self.objective.size)
        cdef double* values = data(point)
        cdef Py_ssize_t i
        point.reshape(-1, self.call.outputs)[...] = self.sums[:, :self.call.outputs]
        if self.call.threshold:
            for i in range(self.objective.n_coefs):
                values[i] = shrink(values[i], self.call.threshold, -1e308, 1e308)
        return point

    cdef double approximate_value(self) except? -1:
        """F to within a factor of about two, without a pass: the entropy of q, from a sample of the rows."""
        cdef Objective objective = self.objective
        cdef Py_ssize_t step = objective.loss.n_rows // 200 + 1
        q = self.duals[1::2 * step].astype(np.float64)
        entropies = entr(q).sum(axis=1) + (0 if objective.loss.coupled else entr(1 - q[:, 0]))
        if objective.loss.weights is not None:
            entropies *= objective.loss.weights[::step]
        return step * entropies.sum()

    cdef int step(self) except -1:
        """Run a few epochs. Give up when they gain too little."""
        cdef double slowest = SLOWEST_ASCENT / (1 if self.call.outputs == 1 else CLASSES_ADVANTAGE)
        self.synchronised = False
        for _ in range(EPOCHS_PER_STEP):
            if self.pace.steps() >= 1:
                self.revisit(self.pace.latest / (2 * length(self.order)))
            self.move_anchors()
            self.pace.record(self.visit(length(self.order)))
            if self.pace.steps() == 2:
                self.descent.value = self.approximate_value()
            if self.pace.steps() >= 2 and self.descent.judge(GAP_PER_GAIN * self.pace.best()):
                break
            if self.pace.steps() >= 4 and not self.pace.gain() > slowest:
                self.given_up = True
                break
        return 0

    cdef int synchronise(self) except -1:
        if not self.synchronised:
            value = self.descent.value
            self.descent.start_at(self.descent.balanced(self.point()))
            self.descent.estimate *= value / self.descent.value
        self.synchronised = True
        return 0


cdef ndarray state_table(Py_ssize_t rows, Py_ssize_t width):
    """Zeros for the kernel: float64 for one output, and otherwise float32 with each row on its own cache lines."""
    if width == 1:
        return zeros(rows).reshape(rows, 1)
    return new_matrix(1, rows * width // 2)[0].view(np.float32).reshape(rows, width)


cdef double row_overlap(Design design) except? -1:
    """The mean cosine between two rows, from a sample, with all entries taken as positive."""
    cdef Design sample = design.take_rows(slice(None, None, design.n_rows // 500 + 1))
    cdef ndarray sizes = sample.column_sizes(None)
    return (dot(sizes, sizes) / <double> squared_row_norms(sample).sum() - 1) / sample.n_rows


cdef ndarray squared_row_norms(Design design):
    cdef ndarray norms = zeros(design.n_rows)
    design.add_row_norms(None, full(design.n_columns, 1), norms)
    return norms
