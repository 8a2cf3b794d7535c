# One threaded pass over X in cache-sized blocks of rows, so that X is read from memory once.


cdef class Sweep(Task):
    """Subclasses `visit` each block, which holds X @ coef + offset, and add into their lane's n_sums values.

    Where each lane's copy of X.T @ values would take too much memory, a sweep that `may_defer` stores the values, and
    multiplies `by_columns` afterwards. Its lanes then hold only the sums from `first_sum` on.
    """

    cdef int prepare(self, Design design, Py_ssize_t outputs, ndarray offset, Py_ssize_t n_sums,
                     bint may_defer=False) except -1:
        cdef double cost = design.pass_cost(outputs)
        self.design, self.outputs, self.offset, self.offset_data = design, outputs, offset, data(offset)
        self.n_coefs, self.n_sums = design.n_columns * outputs, n_sums
        self.block_rows = design.block_rows(outputs)
        self.stride = padded(min(self.block_rows, design.n_rows))
        cdef double block_bytes = 16.0 * outputs * min(self.stride, 1024)
        if may_defer and design.threads_for(cost, block_bytes) > 1.5 * design.threads_for(cost, 8.0 * n_sums):
            self.deferred, self.gathered = empty(design.n_rows * outputs), empty(n_sums)
            self.by_columns = design.transposed_by_columns(data(self.deferred), outputs, data(self.gathered))
        if self.by_columns is not None:
            self.first_sum, self.deferred_data = self.n_coefs, data(self.deferred)
        self.plan(pieces(design.n_rows, self.block_rows), cost,
                  design.threads_for(cost, block_bytes + 8.0 * (n_sums - self.first_sum)))
        self.blocks = new_matrix(self.lanes * (2 * outputs + 1), self.stride)
        self.sums = LaneMatrices(self.lanes, 1, n_sums - self.first_sum)
        self.block_data = data(self.blocks)
        return 0

    cdef int multiply_by(self, const double* coef) except -1:
        """Take coefficients laid out (columns, outputs), or null for zeros."""
        self.coef = coef
        if coef and self.design.by_output and self.outputs > 1:
            if self.staged is None:
                self.staged = empty(self.n_coefs)
            transpose(coef, self.outputs, self.design.n_columns, self.outputs, data(self.staged),
                      self.design.n_columns)
            self.coef = data(self.staged)
        return 0

    cdef void unstage(self, const double* sums, double* target) noexcept:
        """Copy sums over columns from the design's layout to (columns, outputs)."""
        if self.design.by_output and self.outputs > 1:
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
            memset(sums, 0, (self.n_sums - self.first_sum) * sizeof(double))
        memset(values, 0, size * sizeof(double))
        if self.offset_data:
            transpose(self.offset_data + start * self.outputs, self.outputs, block.count, self.outputs, values,
                      self.stride)
        if self.coef:
            self.design.add_margins(block, self.coef)
        self.visit(block, sums - self.first_sum)

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        pass

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        if self.deferred_data:
            transpose(block.values, block.stride, block.outputs, block.count,
                      self.deferred_data + block.start * block.outputs, block.outputs)
        else:
            self.design.add_transposed(block, sums)

    cdef double* total(self) except NULL:
        self.run()
        cdef double* sums = data(self.sums.total())
        if self.by_columns is None:
            return sums
        memset(data(self.gathered), 0, self.first_sum * sizeof(double))
        memcpy(data(self.gathered) + self.first_sum, sums, (self.n_sums - self.first_sum) * sizeof(double))
        self.by_columns.run()
        return data(self.gathered)


cdef ndarray checked_offset(offset, Py_ssize_t n_rows, Py_ssize_t outputs):
    cdef ndarray values = as_doubles(offset)
    if values is not None and (len(values) != n_rows or len(values.ravel()) != n_rows * outputs):
        raise ValueError(f"The offset needs {outputs} value(s) for each of {n_rows} rows.")
    return values
