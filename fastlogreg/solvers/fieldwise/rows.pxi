# The passes over the rows in a descent by fields. They read codes and margins, never X.

cdef enum:
    ROWS_AT_ONCE = 2048
    COPIES = 4  # of a small field's sums, which rows take in turn so that they need not wait for each other
    MOST_COPIED = 512  # slots

ctypedef fused moved_code:
    uint16_t
    uint32_t

ctypedef fused summed_code:
    uint16_t
    uint32_t


cdef class Linearisation(Task):
    """The loss at some margins, with each row's residual and curvature."""

    cdef Loss loss
    cdef ndarray residuals, curvatures
    cdef vector[double] values
    cdef const double* margins
    cdef double* residual_data
    cdef double* curvature_data
    cdef double blend

    def __cinit__(self, Objective objective):
        cdef Py_ssize_t n_rows = objective.loss.n_rows
        self.loss, self.residuals, self.curvatures = objective.loss, zeros(padded(n_rows)), empty(n_rows)
        self.residual_data, self.curvature_data = data(self.residuals), data(self.curvatures)
        self.plan(pieces(n_rows, ROWS_AT_ONCE), 3.0 * n_rows, objective.design.threads_for(3.0 * n_rows))
        self.values.resize(self.n_items)

    cdef double at(self, const double* margins, double blend) except? -1:
        self.margins, self.blend = margins, blend
        self.run()
        return kernels.shift_and_sum(self.values.data(), 0, self.n_items)

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t start = item * ROWS_AT_ONCE, count = min(ROWS_AT_ONCE, self.loss.n_rows - start)
        cdef RowBlock block = RowBlock(item, start, count, 1, ROWS_AT_ONCE, 0, self.residual_data + start, NULL)
        cdef double no_intercept = 0, unused = 0
        memcpy(block.values, self.margins + start, count * sizeof(double))
        self.values[item] = self.loss.evaluate(block, &no_intercept, &unused, self.blend, self.curvature_data)


cdef class NestPass(Task):
    """Add one nest's `shifts` to the rows' `changes`, and then sum the model's slopes over the slots of the next.

    A row's slope is residual + curvature * change.
    """

    cdef Design design
    cdef Linearisation model
    cdef Codes moved, summed
    cdef ndarray shift_memory, sum_memory
    cdef double* shifts
    cdef double* changes
    cdef Totals* sums
    cdef Py_ssize_t n_rows, n_slots, copy_mask, lane_size

    def __cinit__(self, Design design, Fields fields, Linearisation model):
        cdef Nest nest
        cdef Py_ssize_t most = max([nest.n_slots for nest in fields.nests])
        self.design, self.model, self.n_rows = design, model, design.n_rows
        self.lane_size, self.shift_memory = padded(max(most, COPIES * MOST_COPIED)), zeros(most)
        self.sum_memory = empty(2 * self.lane_size * design.threads_for(self.n_rows, 16.0 * most))
        self.shifts, self.sums = data(self.shift_memory), <Totals*> data(self.sum_memory)

    cdef Totals* totals(self, Nest moved, Nest summed) except NULL:
        """Either nest may be None."""
        cdef Py_ssize_t copies, part
        if moved is None:
            memset(self.shifts, 0, summed.n_slots * sizeof(double))
        self.moved, self.summed = (moved or summed).codes, (summed or moved).codes
        self.n_slots = 0 if summed is None else summed.n_slots
        copies = COPIES if self.n_slots <= MOST_COPIED else 1
        self.copy_mask = copies - 1
        self.plan(pieces(self.n_rows, ROWS_AT_ONCE), self.n_rows, <int> min(
            length(self.sum_memory) // (2 * self.lane_size), 1 + self.n_rows // (2 * self.n_slots + 1)
        ))
        self.run()
        for part in range(1, self.lanes * copies):
            kernels.add_scaled(
                <double*> self.sums, 1,
                <double*> (self.sums + part // copies * self.lane_size + part % copies * self.n_slots), 2 * self.n_slots
            )
        return self.sums

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Totals* sums = self.sums + lane * self.lane_size
        if item == lane:
            memset(sums, 0, (self.copy_mask + 1) * self.n_slots * sizeof(Totals))
        if self.moved.wide and self.summed.wide:
            move_and_sum(self, <uint32_t*> self.moved.data, <uint32_t*> self.summed.data, item, sums)
        elif self.moved.wide:
            move_and_sum(self, <uint32_t*> self.moved.data, <uint16_t*> self.summed.data, item, sums)
        elif self.summed.wide:
            move_and_sum(self, <uint16_t*> self.moved.data, <uint32_t*> self.summed.data, item, sums)
        else:
            move_and_sum(self, <uint16_t*> self.moved.data, <uint16_t*> self.summed.data, item, sums)


cdef inline void move_and_sum(NestPass task, moved_code* moved, summed_code* summed, Py_ssize_t item,
                              Totals* sums) noexcept nogil:
    cdef Py_ssize_t first = item * ROWS_AT_ONCE, last = min(first + ROWS_AT_ONCE, task.n_rows), i
    cdef Py_ssize_t n_slots = task.n_slots, mask = task.copy_mask
    cdef const double* shifts = task.shifts
    cdef const double* residuals = task.model.residual_data
    cdef const double* curvatures = task.model.curvature_data
    cdef double* changes = task.changes
    cdef double change, curvature, slope
    cdef Totals* slot
    if not n_slots:
        for i in range(first, last):
            changes[i] += shifts[moved[i]]
        return
    for i in range(first, last):
        change, curvature = changes[i] + shifts[moved[i]], curvatures[i]
        slope, slot = residuals[i] + curvature * change, sums + (i & mask) * n_slots + summed[i]
        changes[i] = change
        slot[0] = Totals(slot.gradient + slope, slot.curvature + curvature)
