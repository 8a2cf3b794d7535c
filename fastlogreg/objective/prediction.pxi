# Margins and probabilities in one pass over X.


cdef class Prediction(Sweep):
    cdef const double* intercepts
    cdef double* out
    cdef bint margins_only, logarithm

    cdef void visit(self, RowBlock block, double* failures) noexcept nogil:
        cdef Py_ssize_t k, i, width = block.outputs
        for k in range(width):
            kernels.shift_and_sum(block.values + k * block.stride, self.intercepts[k], block.count)
            failures[0] += not all_finite(block.values + k * block.stride, block.count)
        if not self.margins_only:
            if width == 1:  # the sigmoid is the softmax of (0, z)
                width = 2
                for i in range(block.stride):
                    block.values[i], block.scratch[i] = 0, block.values[i]
            kernels.softmax(Block(block.values, block.count, width, block.stride, NULL, NULL), self.logarithm)
        transpose(block.values, block.stride, width, block.count, self.out + block.start * width, width)


def predict(Design design not None, coef, intercept, offset=None, str link="margin"):
    """The "margin", "probability" or "log_probability" of each row, for coef of shape (outputs, columns)."""
    cdef ndarray intercepts = as_doubles(intercept)
    if coef.ndim != 2 or coef.shape[1] != design.n_columns:
        raise ValueError(f"coef has shape {coef.shape}, but X has {design.n_columns} features.")
    cdef Py_ssize_t outputs = len(coef)
    if 4 * design.n_entries < design.n_columns and (outputs > 1 or coef.itemsize < 8):
        design, features = design.spread_out() or (design, slice(None))  # rather than convert coefficients unused
        coef = coef[:, features]
    cdef ndarray weights = as_doubles(coef if design.by_output else coef.T)
    if intercepts.ndim != 1 or length(intercepts) != outputs or not outputs:
        raise ValueError(f"intercept must hold one value for each of the {outputs} rows of coef.")
    cdef Prediction sweep = Prediction.__new__(Prediction)
    sweep.prepare(design, outputs, checked_offset(offset, design.n_rows, outputs), 1)
    sweep.margins_only, sweep.logarithm = link == "margin", link == "log_probability"
    cdef bint flat = sweep.margins_only and outputs == 1
    cdef ndarray result = plain_vector(design.n_rows) if flat else empty_table(design.n_rows, max(outputs, 2))
    sweep.coef, sweep.intercepts, sweep.out = data(weights), data(intercepts), data(result)
    if sweep.total()[0]:
        raise FloatingPointError("Some margins are not finite.")
    return result


cdef class SinglePrediction(Task):
    """An item is a panel of rows. `failed` says that some margin was not finite."""

    cdef Design design
    cdef Panels panels, margins, coefs
    cdef const double* no_shift
    cdef float* out
    cdef Py_ssize_t n_classes
    cdef bint softmax, failed

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t first = item * ROWS_PER_PANEL, count = min(ROWS_PER_PANEL, self.design.n_rows - first), r
        cdef Py_ssize_t[ROWS_PER_PANEL] rows
        cdef Panel panel = self.panels.at(lane), margins = self.margins.cleared(lane)
        for r in range(count):
            rows[r], panel.data[r * panel.stride + self.design.n_columns] = first + r, 1
        self.design.fill_panel(rows, count, self.no_shift, panel)
        kernels.multiply_panels(panel, False, count, self.design.n_columns + 1, self.coefs.at(0),
                                padded_singles(self.n_classes), margins)
        for r in range(count):
            if not kernels.finish_row(margins.data + r * margins.stride, self.n_classes, self.softmax):
                self.failed = True
            memcpy(self.out + (first + r) * self.n_classes, margins.data + r * margins.stride, 4 * self.n_classes)


def predict_in_float32(Design design not None, coef, intercept, str link):
    """As `predict`, for float32 X and coef. None unless there are many classes and dense rows, and all is finite."""
    cdef Py_ssize_t classes = len(coef), features = design.n_columns + 1
    if classes < 32 or design.n_rows < ROWS_PER_PANEL or design.skips_zeros or link == "log_probability":
        return None
    cdef SinglePrediction task = SinglePrediction()
    cdef ndarray table = as_doubles(np.column_stack([coef, intercept])), no_shift = zeros(features)
    cdef ndarray result = np.empty((design.n_rows, classes), np.float32)
    if table.shape[1] != features:
        return None
    cdef double cost = design.pass_cost(classes) / 4
    task.plan(pieces(design.n_rows, ROWS_PER_PANEL), cost,
              design.threads_for(cost, 4.0 * ROWS_PER_PANEL * (features + classes)))
    task.panels = Panels(task.lanes, ROWS_PER_PANEL, features)
    task.margins = Panels(task.lanes, ROWS_PER_PANEL, classes)
    task.design, task.coefs, task.no_shift = design, Panels(1, features, classes), data(no_shift)
    task.out, task.n_classes, task.softmax = <float*> data(result), classes, link == "probability"
    task.coefs.load(data(table), classes, features, True)
    task.run()
    return None if task.failed else result
