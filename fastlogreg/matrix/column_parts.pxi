# The transposed product of a wide sparse matrix on many threads, without a copy of the sums for each.


cdef class ColumnParts(Task):
    """An item is a range of columns. In CSR it is the entries between two rows of `cuts`; CSC needs no cuts."""

    cdef Design design
    cdef SparseLines lines
    cdef ndarray cuts
    cdef const int64_t* cut_data
    cdef const double* values
    cdef double* sums
    cdef Py_ssize_t outputs

    def __cinit__(self, SparseDesign design, ndarray cuts, Py_ssize_t n_items):
        self.design, self.lines, self.n_items = design, design.lines, n_items
        self.cuts, self.cut_data = cuts, <int64_t*> data(cuts)

    cdef Task of(self, const double* values, Py_ssize_t outputs, double* sums):
        cdef double cost = self.design.pass_cost(outputs) / 2
        self.values, self.outputs, self.sums = values, outputs, sums
        self.plan(self.n_items, cost, self.design.threads_for(cost))
        return self

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef SparseLines lines = self.lines
        cdef Py_ssize_t first = lines.count * item // self.n_items, last = lines.count * (item + 1) // self.n_items
        if self.cut_data:
            lines.begin, lines.end = self.cut_data + item * lines.count, self.cut_data + (item + 1) * lines.count
            kernels.scatter(lines, self.values, self.outputs, self.sums)
        else:
            lines = line_range(lines, first, last - first)
            kernels.gather(lines, self.values, self.outputs, self.sums + first * self.outputs)
