# Gram matrices as sums of products of dense panels, whatever the layout of X.


cdef enum:
    PANEL_ROWS = 64


cdef class PanelGram(Task):
    """Each lane packs its rows of positive weight, scaled by the weight's root, into a panel and adds panel' panel.

    A subclass that does more with each panel states its `other_cost`, and the `other_bytes` that a lane needs for it.
    """

    cdef ndarray panels, lane_rows
    cdef LaneMatrices sums
    cdef const double* weights
    cdef double* panel_data
    cdef Py_ssize_t* waiting  # per lane: a count, then the rows that wait for a full panel
    cdef Py_ssize_t n_rows, size, stride, item_rows

    def __cinit__(self, Design design, ndarray weights, double rows, ndarray columns, shift=None,
                  double other_cost=0, double other_bytes=0):
        cdef double cost = panel_cost(rows, length(columns)) + design.n_rows / 2 + other_cost
        self.n_rows, self.weights, self.size = design.n_rows, data(weights), length(columns) + 1
        self.item_rows = max(8, min(design.n_rows // 32, 2048, <Py_ssize_t> (1e9 / self.size / self.size)))
        # A lane's own matrix must be repaid by at least a few panels.
        self.plan(pieces(design.n_rows, self.item_rows), cost,
                  <int> min(design.threads_for(cost, 8.0 * self.size * (self.size + PANEL_ROWS) + other_bytes),
                            1 + rows / (PANEL_ROWS + self.size / 8), 1 + 2 * cost / (other_bytes + 1)))
        self.panels = new_matrix(self.lanes * PANEL_ROWS, self.size)
        self.sums = LaneMatrices(self.lanes, self.size, self.size)
        self.lane_rows = empty_indices(self.lanes * 2 * PANEL_ROWS)
        self.stride = padded(self.size)
        self.panel_data, self.waiting = data(self.panels), index_data(self.lane_rows)

    cdef ndarray total(self):
        self.run()
        return self.sums.total()

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t* rows = self.waiting + lane * 2 * PANEL_ROWS + 1
        cdef Py_ssize_t count = 0 if item == lane else rows[-1], i
        cdef const double* weights = self.weights
        for i in range(item * self.item_rows, min((item + 1) * self.item_rows, self.n_rows)):
            rows[count] = i
            count += weights[i] > 0
            if count == PANEL_ROWS:
                self.add_panel(rows, count, lane)
                count = 0
        rows[-1] = count
        if item + self.lanes >= self.n_items:
            self.add_panel(rows, count, lane)

    cdef void fill(self, double* panel, const Py_ssize_t* rows, const double* scales, Py_ssize_t count) noexcept nogil:
        """Write the chosen columns of each row, times its scale, after the panel's first column."""

    cdef void add_panel(self, const Py_ssize_t* rows, Py_ssize_t count, int lane) noexcept nogil:
        cdef double[PANEL_ROWS] scales
        cdef double* panel = self.panel_data + lane * PANEL_ROWS * self.stride
        cdef Py_ssize_t r
        for r in range(count):
            scales[r] = panel[r * self.stride] = sqrt(self.weights[rows[r]])
        self.fill(panel, rows, scales, count)
        cdef Lines lines = Lines(panel, False, count, self.size, self.stride, 0)
        kernels.combine(lines, Strided(panel, 1, self.stride), self.size, 1, self.sums.starts[lane], self.stride, 0)
