# The elastic-net penalty and the bounds, per parameter.


cdef ndarray per_parameter(Objective objective, per_feature, double scale, double default, double intercept):
    cdef ndarray result = full(objective.size, default), given = as_doubles(per_feature)
    cdef Py_ssize_t i
    if given is not None:
        if given.ndim != 1 or length(given) != objective.n_features:
            raise ValueError(f"Expected one value for each of {objective.n_features} features.")
        for i in range(objective.n_coefs):
            data(result)[i] = scale * data(given)[i // objective.n_outputs]
    for i in range(objective.n_coefs, objective.size):
        data(result)[i] = intercept
    return result


cdef class Penalty:
    """sum(l1 |w| + l2 w^2 / 2) with lower <= w <= upper. When `smooth`, only l2 is stored.

    Solvers read l2, the curvature of the smooth part. For the rest they use `term_at` and the functions of a term.

    With `intercept_scaling`, as in LIBLINEAR, intercept / intercept_scaling is penalised like a coefficient.
    `l1_factor` replaces `factor` in the L1 term. If there is a `radial` vector, the Hessian is diag(l2) less the outer
    product of each of the `groups`' parts of it.
    """

    def __init__(self, Objective objective not None, double alpha, double l1_ratio=0.0, factor=None, lower=None,
                 upper=None, intercept_scaling=None, l1_factor=None):
        cdef double l1 = alpha * l1_ratio, l2 = alpha * (1 - l1_ratio)
        cdef double share = 0 if intercept_scaling is None else 1 / intercept_scaling
        self.absent = (alpha == 0 or factor is not None and not factor.any()) and lower is None and upper is None
        self.free_intercept = objective.fit_intercept and not (alpha and share)
        self.uniform = factor is None and lower is None and upper is None
        self.bounded = lower is not None or upper is not None
        self.smooth = l1 == 0 and not self.bounded
        self.l2 = per_parameter(objective, factor, l2, l2, l2 * share * share)
        if not self.smooth:
            self.l1 = per_parameter(objective, factor if l1_factor is None else l1_factor, l1, l1, l1 * share)
            self.lower = per_parameter(objective, lower, 1, -INFINITY, -INFINITY)
            self.upper = per_parameter(objective, upper, 1, INFINITY, INFINITY)

    def at(self, ndarray parameters not None):
        """The penalty's value, for parameters from `Objective.flatten`."""
        if length(parameters) != length(self.l2):
            raise ValueError("The penalty was made for another objective.")
        return self.value(as_doubles(parameters))

    cdef double value(self, ndarray parameters) noexcept:
        cdef const double* w = data(parameters)
        cdef const double* l1 = data(self.l1)
        cdef const double* l2 = data(self.l2)
        cdef double total = 0, other = 0
        cdef Py_ssize_t i
        for i in range(length(parameters)):
            total, other = other, total + 0.5 * l2[i] * w[i] * w[i] + (l1[i] * fabs(w[i]) if l1 else 0)
        return total + other

    cdef ndarray add_ridge(self, ndarray gradient, ndarray parameters):
        """gradient + l2 * parameters"""
        cdef ndarray result = empty(length(gradient))
        cdef double* out = data(result)
        cdef const double* g = data(gradient)
        cdef const double* w = data(parameters)
        cdef const double* l2 = data(self.l2)
        cdef Py_ssize_t i
        for i in range(length(gradient)):
            out[i] = g[i] + l2[i] * w[i]
        return result

    cdef Penalty derived(self, ndarray indices, double scale):
        """The penalty on the chosen parameters (None for all), times `scale`."""
        cdef Penalty part = Penalty.__new__(Penalty)
        chosen = slice(None) if indices is None else indices
        part.smooth, part.free_intercept, part.absent = self.smooth, self.free_intercept, self.absent
        part.uniform, part.bounded = self.uniform, self.bounded
        part.l2 = scale * self.l2[chosen]
        if not self.smooth:
            part.l1, part.lower, part.upper = scale * self.l1[chosen], self.lower[chosen], self.upper[chosen]
        return part

    cdef double l1_change(self, ndarray origin, ndarray destination) noexcept:
        if self.smooth:
            return 0
        cdef const double* l1 = data(self.l1)
        cdef const double* old = data(origin)
        cdef const double* new = data(destination)
        cdef double change = 0, other = 0
        cdef Py_ssize_t i
        for i in range(length(origin)):
            change, other = other, change + l1[i] * (fabs(new[i]) - fabs(old[i]))
        return change + other

    cdef Penalty with_kinks(self):
        """The same penalty with every array stored, for solvers that do not assume smoothness."""
        if not self.smooth:
            return self
        cdef Penalty general = self.derived(None, 1)
        cdef Py_ssize_t size = length(self.l2)
        general.smooth = False
        general.l1, general.lower, general.upper = full(size, 0), full(size, -INFINITY), full(size, INFINITY)
        return general

    cdef Penalty holding(self, ndarray indices, ndarray point):
        """The same penalty, with bounds that hold some parameters where they are."""
        cdef Penalty held = self.with_kinks().derived(None, 1)
        held.lower, held.upper, held.uniform, held.bounded = held.lower.copy(), held.upper.copy(), False, True
        held.lower[indices] = held.upper[indices] = point[indices]
        return held

    cdef ndarray unpenalised(self, Py_ssize_t step):
        """1 for every `step`-th parameter that has neither a ridge nor an L1 term, and 0 for the others."""
        return 1.0 * ((self.l2[::step] == 0) & (self.smooth or self.l1[::step] == 0))

    cdef void balance(self, ndarray parameters, Py_ssize_t outputs, double negligible=0) noexcept:
        """Softmax ignores what a feature's coefficients have in common: subtract whatever lowers the penalty most.

        Without an L1 term that is their mean, and with nothing else their median. A feature is left as it is if that
        would change only its last digits, or would round away a difference of classes to gain under `negligible`.
        """
        cdef vector[double] ordered
        cdef double* w = data(parameters)
        cdef const double* l1 = data(self.l1)
        cdef const double* l2 = data(self.l2)
        cdef double total, signs, zeros, size, common = 0, lower = -INFINITY, upper = INFINITY
        cdef Py_ssize_t first = 0, i, k = 0
        while first < length(parameters) and not (l1 or negligible) and outputs >= 8:  # the same, on vector kernels
            total = kernels.shift_and_sum(w + first, 0, outputs)
            if total * total > 1e-26 * outputs * kernels.dot(w + first, w + first, outputs):
                kernels.shift_and_sum(w + first, -total / outputs, outputs)
            first += outputs
        while first < length(parameters):
            total = signs = zeros = size = 0
            for i in range(first, first + outputs):
                total, size = total + w[i], size + fabs(w[i])
            if size and l1:
                for i in range(first, first + outputs):
                    signs, zeros = signs + (w[i] > 0) - (w[i] < 0), zeros + (w[i] == 0)
            if not (size and l1 and l1[first]):
                common = total / outputs if fabs(total) > 1e-13 * size else 0
            elif fabs(l1[first] * signs + l2[first] * total) <= l1[first] * zeros:
                common = 0
            else:  # the first point at which the penalty's derivative in `common` stops being negative
                ordered.assign(w + first, w + first + outputs)
                sort(ordered.begin(), ordered.end())
                for k in range(outputs):
                    common = ordered[k]
                    if l2[first] * (outputs * common - total) + l1[first] * (2 * k + 2 - outputs) >= 0:
                        break
                if l2[first]:
                    common = min(common, (total - l1[first] * (2 * k - outputs) / l2[first]) / outputs)
            if common and outputs * fabs(common) * (l2[first] * fabs(common) + (l1[first] if l1 else 0)) < negligible:
                ordered.assign(w + first, w + first + outputs)
                sort(ordered.begin(), ordered.end())
                for k in range(outputs - 1):
                    if 0 < ordered[k + 1] - ordered[k] < 1e-6 * fabs(common):
                        common = 0
            if common:
                if l1:
                    lower, upper = data(self.lower)[first], data(self.upper)[first]
                    for i in range(first, first + outputs):
                        common = min(max(common, w[i] - upper), w[i] - lower)
                for i in range(first, first + outputs):
                    w[i] = shrink(w[i] - common, 0, lower, upper)
            first += outputs

    cdef void clip(self, ndarray parameters) noexcept:
        if not self.bounded:
            return
        cdef PenaltyTable table = table_of(self)
        cdef double* w = data(parameters)
        cdef Py_ssize_t i
        for i in range(length(parameters)):
            w[i] = shrink(w[i], 0, table.lower[i], table.upper[i])
