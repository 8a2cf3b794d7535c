"""One threaded pass over X in cache-sized blocks of rows, so that X is read from memory once."""

from libc.string cimport memcpy, memset

from fastlogreg.objective.arrays cimport as_doubles, data, empty, new_matrix, padded, pieces, transpose


cdef class Sweep(Task):
    """Subclasses `visit` each block, which holds X @ coef + offset, and add into their lane's n_sums values."""

    cdef int prepare(self, Design design, Py_ssize_t outputs, ndarray offset, Py_ssize_t n_sums) except -1:
        cdef double cost = design.pass_cost(outputs)
        self.design, self.outputs, self.offset, self.offset_data = design, outputs, offset, data(offset)
        self.n_coefs, self.n_sums = design.n_columns * outputs, n_sums
        self.block_rows = design.block_rows(outputs)
        self.stride = padded(min(self.block_rows, design.n_rows))
        # Beyond two, the lanes' sums together stay a small share of X.
        self.plan(pieces(design.n_rows, self.block_rows), cost,
                  <int> min(design.threads_for(cost), 2 + design.nbytes // (64 * n_sums + 1)))
        self.blocks = new_matrix(self.lanes * (2 * outputs + 1), self.stride)
        self.sums = LaneMatrices(self.lanes, 1, n_sums)
        self.block_data = data(self.blocks)
        return 0

    cdef int multiply_by(self, const double* coef) except -1:
        """Take coefficients laid out (columns, outputs), or null for zeros."""
        self.coef = coef
        if coef and self.design.dense and self.outputs > 1:
            if self.staged is None:
                self.staged = empty(self.n_coefs)
            transpose(coef, self.outputs, self.design.n_columns, self.outputs, data(self.staged),
                      self.design.n_columns)
            self.coef = data(self.staged)
        return 0

    cdef void unstage(self, const double* sums, double* target) noexcept:
        """Copy sums over columns from the design's layout to (columns, outputs)."""
        if self.design.dense and self.outputs > 1:
            transpose(sums, self.design.n_columns, self.outputs, self.design.n_columns, target, self.outputs)
        else:
            memcpy(target, sums, self.n_coefs * sizeof(double))

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t start = item * self.block_rows, size = self.outputs * self.stride
        cdef double* values = self.block_data + lane * (2 * size + self.stride)
        cdef double* sums = self.sums.starts[lane]
        cdef RowBlock block = RowBlock(
            item, start, min(self.block_rows, self.design.n_rows - start), self.outputs, self.stride,
            self.lanes * self.block_rows, values, values + size,
        )
        if item == lane:
            memset(sums, 0, self.n_sums * sizeof(double))
        memset(values, 0, size * sizeof(double))
        if self.offset_data:
            transpose(self.offset_data + start * self.outputs, self.outputs, block.count, self.outputs, values,
                      self.stride)
        if self.coef:
            self.design.add_margins(block, self.coef)
        self.visit(block, sums)

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        pass

    cdef double* total(self) except NULL:
        self.run()
        return data(self.sums.total())


cdef ndarray checked_offset(offset, Py_ssize_t n_rows, Py_ssize_t outputs):
    cdef ndarray values = as_doubles(offset)
    if values is not None and (len(values) != n_rows or len(values.ravel()) != n_rows * outputs):
        raise ValueError(f"The offset needs {outputs} value(s) for each of {n_rows} rows.")
    return values
