# A preconditioner for many classes, from one covariance matrix S of X.
#
# Class k's block of the Hessian, about that class's own mean, is taken to be t_k S + ridge, where t_k is its total
# curvature. Each t_k is rounded to a power of four, so a few Cholesky factors serve all classes and all steps.

cdef enum:
    CLASSES_AT_ONCE = 48

cdef double ROWS_PER_FEATURE = 10  # in the sample that S comes from


cdef class Covariance:
    """S and the mean of X, or zeros in its place if no free intercept can absorb it."""

    cdef ndarray mean, matrix

    def __cinit__(self, Objective objective, bint centred):
        cdef Loss loss = objective.loss
        cdef ndarray weights = full(loss.n_rows, 1) if loss.weights is None else copy_of(loss.weights)
        cdef ndarray shift = objective.shift() if centred else zeros(objective.n_features)
        cdef ndarray gram = objective.weighted_gram(
            weights, ROWS_PER_FEATURE * objective.n_features + 500, np.arange(objective.n_features), shift
        )
        with np.errstate(all="ignore"):
            gram /= gram[0, 0]
            self.mean = shift + centred * gram[0, 1:]
        eliminate(gram, centred, 1)
        self.matrix = gram[1:, 1:]


cdef class ClassSolves(Task):
    """An item is a few classes that share a factor. Their columns of `values` are solved for, and then scaled."""

    cdef vector[vector[Py_ssize_t]] groups
    cdef vector[double*] factors
    cdef ndarray scratch_memory
    cdef double* scratch
    cdef double* values
    cdef const double* scales
    cdef Py_ssize_t n_features, n_classes

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef const Py_ssize_t* classes = self.groups[item].data()
        cdef Py_ssize_t count = self.groups[item].size(), stride = padded(CLASSES_AT_ONCE), j, a
        cdef double* columns = self.scratch + lane * self.n_features * stride
        stride = padded(count)
        for j in range(self.n_features):
            for a in range(count):
                columns[j * stride + a] = self.values[j * self.n_classes + classes[a]]
        solve_columns(self.factors[item], self.n_features, columns, count)
        for j in range(self.n_features):
            for a in range(count):
                self.values[j * self.n_classes + classes[a]] = columns[j * stride + a] * self.scales[classes[a]]


cdef class SharedCovariance(Preconditioner):
    """`factors` maps an exponent e to the factor of 4^e S + ridge."""

    cdef Covariance covariance
    cdef ClassSolves task
    cdef ndarray totals, scales
    cdef dict factors

    def __cinit__(self, Objective objective, Penalty penalty, Covariance covariance):
        self.covariance, self.factors = covariance, {}
        self.apply_cost = objective.size * (6 + objective.n_features / 20.0)

    cdef int update(self, ndarray totals, ndarray means) except -1:
        cdef Objective objective = self.objective
        cdef ClassSolves task = ClassSolves()
        cdef int threads = objective.design.threads_for(self.apply_cost)
        # Classes within a factor of four of the median, as most are, need no factor of their own.
        logs = np.log2(totals) / 2
        exponents = np.where(np.abs(logs - np.median(logs)) < 1, np.median(logs), logs).round()
        self.totals, self.scales = totals, 2 ** (exponents - logs)  # the geometric mean of the errors in S and ridge
        self.centres = means if self.penalty.free_intercept else None
        self.factors = {exponent: self.factors.get(exponent) for exponent in np.unique(exponents)}
        for exponent, factor in self.factors.items():
            self.factors[exponent] = factor = self.factor_for(4 ** exponent) if factor is None else factor
            members = np.flatnonzero(exponents == exponent)
            parts = max(pieces(len(members), CLASSES_AT_ONCE), 1 + (len(members) > 8))
            for group in np.array_split(members, parts):
                task.groups.push_back(group)
                task.factors.push_back(data(factor))
        task.plan(task.groups.size(), self.apply_cost, threads)
        task.scratch_memory = empty(task.lanes * objective.n_features * padded(CLASSES_AT_ONCE))
        task.scratch, task.scales = data(task.scratch_memory), data(self.scales)
        task.n_features, task.n_classes, self.task = objective.n_features, objective.n_outputs, task
        return 0

    cdef ndarray factor_for(self, double total):
        cdef Py_ssize_t size = self.objective.n_features, j
        cdef ndarray factor = new_matrix(size, size)
        np.multiply(self.covariance.matrix, total, out=factor)
        for j in range(size):
            data(factor)[j * (row_stride(factor) + 1)] += data(self.penalty.l2)[j * self.objective.n_outputs]
        factorise(factor, self.objective.design.threads_for(factor_cost(size)))
        return factor

    cdef int solve(self, double* values) except -1:
        cdef Py_ssize_t k
        self.task.values = values
        for k in range(self.objective.n_outputs):
            values[self.objective.n_coefs + k] /= data(self.totals)[k]
        return self.task.run()
