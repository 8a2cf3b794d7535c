# Gram matrices from a sample of the rows, drawn by weight times leverage.
#
# Such a sample approximates the matrix in every direction, those of rare categories and outliers included.
# Leverages come from a uniform pilot sample, as in Cohen et al. (2015), "Uniform sampling for matrix
# approximation", and are measured along a few random directions.

cdef enum:
    PROBES = 6

cdef double PRIOR_SHARE = 0.15  # of the sample, drawn by leverage alone in case curvature is small but matters
cdef double LARGEST_LEVERAGE = 0.25  # rows that the pilot missed look infinitely important


cdef class Leverages(Sweep):
    cdef double[PROBES] intercepts
    cdef const double* weights
    cdef double* out

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        cdef double* out = self.out + block.start
        cdef double probe
        cdef Py_ssize_t k, i
        for i in range(block.count):
            out[i] = 0
            for k in range(PROBES):
                probe = block.values[k * block.stride + i] + self.intercepts[k]
                out[i] += probe * probe
            out[i] = min(out[i] / PROBES, LARGEST_LEVERAGE / (self.weights[block.start + i] + 1e-300))


cdef class RowSampler:
    def __cinit__(self, Design design, ndarray row_weights):
        self.design, self.row_weights = design, row_weights

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift):
        """`Design.gram` from about `rows` rows, or from all if there are no more. It overwrites `weights`."""
        if rows < self.design.n_rows:
            self.cover(rows, columns)
            self.thin(weights, rows, self.leverages, self.priors)
        return self.design.gram(weights, min(rows, self.design.n_rows), columns, shift)

    cdef int thin(self, ndarray weights, double rows, ndarray leverages, ndarray priors) except -1:
        cdef double total = dot(weights, leverages)
        cdef double prior_total = kernels.shift_and_sum(data(priors), 0, length(priors))
        if total > 0 and prior_total > 0:
            kernels.thin(data(weights), data(leverages), (1 - PRIOR_SHARE) * rows / total, data(priors),
                         PRIOR_SHARE * rows / prior_total, 0.5, length(weights))
        return 0

    cdef int cover(self, double rows, ndarray columns) except -1:
        """Make sure that the leverages account for these columns."""
        cdef Design design = self.design
        cdef Py_ssize_t count = length(columns), c, k
        if self.covered is not None and all([data(self.covered)[index_data(columns)[c]] for c in range(count)]):
            return 0
        cdef ndarray ones = full(design.n_rows, 1)
        cdef ndarray weights = ones if self.row_weights is None else np.abs(self.row_weights)
        self.covered = zeros(design.n_columns)
        # Leverages repay their cost only if the sample is a small share, and a smaller one if the pilot is costly.
        cdef bint costly = not design.skips_zeros and design.gram_cost(rows, count) > 3 * design.pass_cost(1)
        if design.n_rows < (30 if costly else 8) * max(rows, count):
            self.covered[:], self.leverages, self.priors = 1, ones, weights
            return 0
        if 2 * count > design.n_columns:
            columns, count = np.arange(design.n_columns, dtype=np.intp), design.n_columns
        self.covered[columns] = 1
        cdef ndarray shift = design.typical_row(self.row_weights), sample = copy_of(weights)
        rows = min(max(rows, 4.0 * count), design.n_rows)
        self.thin(sample, rows, ones, weights)
        cdef ndarray pilot = design.gram(sample, rows, columns, shift)
        cdef double* diagonal
        for c in range(count):  # a column that is constant in the pilot may vary elsewhere
            diagonal = data(pilot) + (c + 1) * (row_stride(pilot) + 1)
            diagonal[0] += 1e-60 + 1e-20 * data(pilot)[0] * data(shift)[index_data(columns)[c]] ** 2
        factorise(pilot, design.threads_for(factor_cost(count)))

        # With U'U the pilot and s random signs, the leverage of row a is the mean of (a . U^-1 s)^2.
        cdef Leverages sweep = Leverages()
        cdef ndarray probes = zeros(design.n_columns * PROBES), probe = empty(count + 1)
        cdef Random random = 0
        sweep.prepare(design, PROBES, None, 0)
        for k in range(PROBES):
            for c in range(count + 1):
                data(probe)[c] = 2 * draw(&random, 2) - 1
            solve_upper(pilot, data(probe))
            sweep.intercepts[k] = data(probe)[0]
            for c in range(count):
                data(probes)[index_data(columns)[c] * PROBES + k] = data(probe)[c + 1]
                sweep.intercepts[k] -= data(probe)[c + 1] * data(shift)[index_data(columns)[c]]
        sweep.multiply_by(data(probes))
        sweep.weights, sweep.out = data(weights), data(sample)
        sweep.run()
        self.leverages, self.priors = sample, sample if self.row_weights is None else sample * weights
        return 0
