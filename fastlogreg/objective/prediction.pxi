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
