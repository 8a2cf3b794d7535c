# Dual coordinate ascent, for wide sparse X whose rows are short beside the ridge, such as TF-IDF or one-hot codes.
#
# Shalev-Shwartz and Zhang (2016), "Accelerated proximal stochastic dual coordinate ascent for regularized loss
# minimization". A free intercept would tie all rows together. Here it has a ridge about its value an epoch ago
# instead, which is the method of multipliers.

cdef double INTERCEPT_SHARE = 0.03  # the intercept's square at first, beside that of a typical row
cdef double GAP_PER_GAIN = 10  # the certificate's bound, over the last epoch's gain
cdef double SLOWEST_ASCENT = 0.3  # the fall in the logarithm of an epoch's gain, below which L-BFGS is quicker
cdef int EPOCHS_PER_STEP = 5
cdef double NEAR_ZERO = 1e-12  # the probability that the other classes start with


cdef class DualAscent(Method):
    """`sums` holds the kernel's v and then the intercepts, whose ridge is about `anchors`."""

    cdef Objective objective
    cdef Design design
    cdef ndarray sums, anchors, shift, duals, norms, order, scratch
    cdef double ridge, threshold, mean_norm, intercept_norm
    cdef Random random
    cdef Pace pace
    cdef bint synchronised

    def __cinit__(self, Descent descent, ndarray start, ndarray norms):
        cdef Objective objective = descent.objective
        if not objective.loss.has_row_kernel:
            raise ValueError("Dual ascent has no kernel for this loss.")
        self.objective, self.design, self.norms = objective, objective.design.without_duplicates(), norms
        self.descent, self.name, self.pace = descent, "lbfgs", Pace()
        self.sums, self.anchors = copy_of(start), start[objective.n_coefs:].copy()
        self.ridge = data(descent.penalty.l2)[0]
        self.threshold = term_at(table_of(descent.penalty), 0).l1 / self.ridge
        self.mean_norm, self.shift = norms.mean(), zeros(objective.n_intercepts)
        self.intercept_norm = INTERCEPT_SHARE * self.mean_norm if objective.fit_intercept else 0
        self.order, self.scratch = np.arange(length(norms), dtype=np.intp), zeros(3 * objective.n_outputs + 24)
        q = self.targets().clip(NEAR_ZERO, 1 - NEAR_ZERO)
        self.duals = np.hstack([np.log(q if objective.loss.coupled else q / (1 - q)), self.targets()])

    cdef ndarray targets(self):
        labels = self.objective.loss.targets[:, None]
        return 1.0 * (labels == np.arange(self.objective.n_outputs)) if self.objective.loss.coupled else labels

    cdef double epoch(self) except? -1:
        """Visit every row, and return an estimate of the rise in the dual objective."""
        cdef Objective objective = self.objective
        cdef double gain = 0
        cdef Ascent call = Ascent(
            objective.n_features, objective.n_outputs, 0, index_data(self.order), objective.loss.weight_data,
            data(objective.offset), data(self.norms), 1 / self.ridge, self.threshold, self.intercept_norm,
            data(self.sums), data(self.duals), data(self.scratch), &gain,
        )
        cdef Py_ssize_t left = length(self.order)
        intercepts = self.sums[objective.n_coefs:]
        shift = intercepts - self.anchors
        cdef double persistence = 0.8 if self.threshold else 0.5  # a changing support moves the intercepts as well
        cdef bint slow = (shift * self.shift).sum() > persistence * (self.shift**2).sum() > 0
        if slow and self.intercept_norm < self.mean_norm:  # weaken the ridge that holds the intercepts
            shift, self.intercept_norm = 2 * shift, 2 * self.intercept_norm
        self.anchors, self.shift = intercepts.copy(), shift
        intercepts += shift
        call.intercept_norm = self.intercept_norm
        shuffle(&self.random, index_data(self.order), left)
        while left:
            call.count = min(left, rows_per_call(objective))
            with nogil:
                self.design.ascend(&call)
            call.order += call.count
            left -= call.count
            PyErr_CheckSignals()
        return gain

    cdef ndarray point(self):
        cdef ndarray point = copy_of(self.sums)
        cdef double* values = data(point)
        cdef Py_ssize_t i
        if self.threshold:
            for i in range(self.objective.n_coefs):
                values[i] = shrink(values[i], self.threshold, -1e308, 1e308)
        return point

    cdef double approximate_value(self) except? -1:
        """F to within a factor of about two, without a pass: the entropy of q, from a sample of the rows."""
        cdef Objective objective = self.objective
        cdef Py_ssize_t step = objective.loss.n_rows // 200 + 1
        q = self.duals[::step, objective.n_outputs:]
        entropies = entr(q).sum(axis=1) + (0 if objective.loss.coupled else entr(1 - q[:, 0]))
        if objective.loss.weights is not None:
            entropies *= objective.loss.weights[::step]
        return step * entropies.sum()

    cdef int step(self) except -1:
        """Run a few epochs. Give up when they gain too little."""
        self.synchronised = False
        for _ in range(EPOCHS_PER_STEP):
            self.pace.record(self.epoch())
            if self.pace.steps() == 2:
                self.descent.value = self.approximate_value()
            if self.pace.steps() >= 2 and self.descent.judge(GAP_PER_GAIN * self.pace.best()):
                break
            if self.pace.steps() >= 4 and not self.pace.gain() > SLOWEST_ASCENT:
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


cdef double row_overlap(Design design) except? -1:
    """The mean cosine between two rows, from a sample, with all entries taken as positive."""
    cdef Design sample = design.take_rows(slice(None, None, design.n_rows // 500 + 1))
    cdef ndarray sizes = sample.column_sizes(None)
    return (dot(sizes, sizes) / <double> squared_row_norms(sample).sum() - 1) / sample.n_rows


cdef ndarray squared_row_norms(Design design):
    cdef ndarray norms = zeros(design.n_rows)
    design.add_row_norms(None, full(design.n_columns, 1), norms)
    return norms
