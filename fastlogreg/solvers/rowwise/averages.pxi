# The state of SAG and SAGA between calls of their kernels.


cdef class Averages:
    """The residuals stored for each row, and their gradient.

    The kernels see X - centres, and a feature's step is the common one times its scale. The intercept's is last.
    """

    cdef Objective objective
    cdef Penalty penalty
    cdef Design design
    cdef ndarray centres, scales, groups, workspace, memory, average

    def __cinit__(self, Objective objective, Penalty penalty, ndarray centres, ndarray scales):
        if not objective.loss.has_row_kernel:
            raise ValueError("SAG and SAGA have no kernel for this loss.")
        self.objective, self.penalty, self.centres, self.scales = objective, penalty, centres, scales
        self.design = objective.design.by_rows().without_duplicates()
        self.memory, self.average = zeros(objective.loss.n_rows * objective.n_outputs), zeros(objective.size)
        self.workspace = new_matrix(1, (objective.n_features + 16) * (24 + 2 * objective.n_outputs))
        if penalty.smooth and penalty.uniform and self.design.skips_zeros:
            distinct = np.unique(scales)
            if len(distinct) < MOST_GROUPS:
                self.groups = distinct.searchsorted(scales).astype(np.int32)
                self.groups[objective.n_features] = len(distinct)

    cpdef ndarray run(self, ndarray point, ndarray order, double step, ndarray boosts):
        """The point after a step for each row in `order`."""
        cdef Objective objective = self.objective
        cdef PenaltyTable table = table_of(self.penalty)
        cdef ndarray result = copy_of(point), steps = step * self.scales
        cdef Steps call = Steps(
            objective.n_features, objective.n_outputs, 0, index_data(order), objective.loss.target_data,
            objective.loss.weight_data, data(objective.offset), data(boosts), data(steps),
            <int32_t*> data(self.groups), data(self.centres), table.l2, table.l1, table.lower, table.upper,
            self.penalty.bounded, data(result), data(self.average),
            data(self.memory), data(self.workspace),
        )
        cdef ndarray centres = None if self.design.skips_zeros else objective.per_coefficient(self.centres)
        cdef ndarray negated = None if centres is None else -centres
        cdef Py_ssize_t left = length(order)
        objective.uncentre_step(data(result), data(negated))
        while left:
            call.count = min(left, rows_per_call(objective))
            with nogil:
                self.design.take_steps(&call)
            call.order += call.count
            left -= call.count
            PyErr_CheckSignals()
        objective.uncentre_step(data(result), data(centres))
        return result


cdef Py_ssize_t rows_per_call(Objective objective) noexcept:
    """Few enough that Ctrl-C is answered soon."""
    return 1 + <Py_ssize_t> (objective.loss.n_rows * 25e6 / objective.pass_cost())
