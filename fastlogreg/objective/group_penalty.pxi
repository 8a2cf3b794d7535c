# The group lasso: Yuan and Lin (2006), "Model selection and estimation in regression with grouped variables".
#
# With d the `thresholds`, a group's term is its norm N = |d w|, in place of the sum of |d w|. Away from zero that is
# smooth. Its gradient is d^2 w / N, and its Hessian is diag(d^2 / N) - a a', for a = d^2 w / N^1.5.

cdef int MOST_NORM_STEPS = 30


cdef class GroupPenalty(Penalty):
    """A ridge plus the groups' norms. `groups` numbers each parameter's group; the last holds those without a norm."""

    def __init__(self, Objective objective not None, double alpha, double l1_ratio, factor, l1_factor, groups):
        """`groups` has a number from 0 for each feature, and the thresholds are alpha * l1_ratio * l1_factor."""
        Penalty.__init__(self, objective, alpha * (1 - l1_ratio), 0, factor)
        self.smooth = self.uniform = self.absent = False
        self.thresholds = per_parameter(objective, l1_factor, alpha * l1_ratio, alpha * l1_ratio, 0)
        numbers = per_parameter(objective, groups, 1, 0, 0)
        if not 0 <= numbers.min() <= numbers.max() < objective.n_features:
            raise ValueError("Group numbers must lie between 0 and the number of features.")
        self.n_groups = int(numbers.max()) + 2
        self.groups = np.where(self.thresholds > 0, numbers, self.n_groups - 1).astype(np.intp)

    cdef ndarray sums(self, ndarray left, ndarray right):
        """Each group's sum of left * right."""
        cdef ndarray result = zeros(self.n_groups)
        cdef const Py_ssize_t* groups = index_data(self.groups)
        cdef Py_ssize_t i = 0, group
        cdef double total
        while i < length(left):
            group, total = groups[i], 0
            while i < length(left) and groups[i] == group:
                total, i = total + data(left)[i] * data(right)[i], i + 1
            data(result)[group] += total
        return result

    cdef ndarray norms(self, ndarray parameters):
        cdef ndarray scaled = self.thresholds * parameters
        return np.sqrt(self.sums(scaled, scaled))

    cdef ndarray pulls(self, ndarray slopes):
        """Each group's norm of slopes / d. A group is best at zero while that is at most 1."""
        cdef ndarray scaled = np.divide(slopes, self.thresholds, out=zeros(length(slopes)), where=self.thresholds > 0)
        return np.sqrt(self.sums(scaled, scaled))

    cdef double value(self, ndarray parameters) noexcept:
        return Penalty.value(self, parameters) + self.norms(parameters).sum()

    cdef double l1_change(self, ndarray origin, ndarray destination) noexcept:
        """From the change in each norm's square, which keeps the digits of a small step."""
        change = self.sums(self.thresholds * (destination - origin), self.thresholds * (destination + origin))
        return (change / (self.norms(origin) + self.norms(destination) + 1e-300)).sum()

    cdef Penalty derived(self, ndarray indices, double scale):
        cdef GroupPenalty part = GroupPenalty.__new__(GroupPenalty)
        chosen = slice(None) if indices is None else indices
        part.l2, part.thresholds = scale * self.l2[chosen], scale * self.thresholds[chosen]
        part.groups, part.n_groups, part.free_intercept = self.groups[chosen], self.n_groups, self.free_intercept
        return part

    cdef ndarray unpenalised(self, Py_ssize_t step):
        return 1.0 * (self.thresholds[::step] == 0)

    cdef ndarray in_use(self, ndarray parameters):
        """Marks the groups that are not zero, and the last."""
        cdef ndarray used = self.norms(parameters) > 0
        used[self.n_groups - 1] = True
        return used

    cdef Penalty expanded_at(self, ndarray parameters):
        """The smooth penalty with this one's gradient and Hessian, in the groups that are not zero."""
        cdef Penalty local = Penalty.__new__(Penalty)
        norms = self.norms(parameters)
        inverses = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        ridge = self.thresholds * (self.thresholds * inverses[self.groups])
        local.l2, local.radial = self.l2 + ridge, ridge * parameters * np.sqrt(inverses)[self.groups]
        local.groups, local.smooth, local.free_intercept = self.groups, True, self.free_intercept
        return local

    cdef ndarray proximal(self, ndarray pulls, ndarray curvatures):
        """The x that minimises sum(h x^2 / 2 - b x) plus the norms, for the pulls b and the curvatures h.

        Where it is not zero, x = b N / (h N + d^2), and N solves |d b / (h N + d^2)| = 1. The inverse of the left side
        is concave and nearly linear in N, so Newton's method on it rises quickly to the root.
        """
        squares, moving = self.thresholds * self.thresholds, self.pulls(pulls) > 1
        norms = np.zeros(self.n_groups)
        norms[self.n_groups - 1] = 1
        for _ in range(MOST_NORM_STEPS):
            inverses = 1 / (curvatures * norms[self.groups] + squares + 1e-300)
            terms = self.thresholds * pulls * inverses
            sizes, slopes = self.sums(terms, terms)[moving], self.sums(terms, terms * curvatures * inverses)[moving]
            norms[moving] += sizes * (np.sqrt(sizes) - 1) / (slopes + 1e-300)
            if not (sizes > 1.001).any():
                break
        return pulls * norms[self.groups] / (curvatures * norms[self.groups] + squares + 1e-300)

    cdef double fenchel_gap(self, ndarray parameters, ndarray duals) except? -1:
        """A bound on g(w) + g*(v) - v w. Without a ridge, no group's pull of v may exceed 1.

        v is split into a part for the norm, whose pull is at most 1, and the rest for the ridge.
        """
        cdef ndarray norms = self.norms(parameters), rest = (duals - self.l2 * parameters) * (self.thresholds > 0)
        if not self.l2.any():
            return (norms - self.sums(rest, parameters)).sum()
        pulls = self.pulls(rest)
        cdef ndarray part = rest / np.where(norms > 0, pulls + 1e-300, np.maximum(pulls, 1))[self.groups]
        return (norms - self.sums(part, parameters)).sum() + ((rest - part) ** 2 / (2 * self.l2 + 1e-300)).sum()
