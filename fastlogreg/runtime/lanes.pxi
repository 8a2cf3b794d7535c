# Sums that the lanes of a task keep apart.

cdef Py_ssize_t ADDED_AT_ONCE = 4096  # entries, which stay in cache while every lane's are added to them


cdef class LaneMatrices(Task):
    """A zero matrix for each lane to add into. As a task, it adds the others to the first, in a fixed order."""

    def __cinit__(self, int lanes, Py_ssize_t rows, Py_ssize_t columns):
        self.matrices, self.size = [new_matrix(rows, columns) for _ in range(lanes)], rows * padded(columns)
        for matrix in self.matrices:
            self.starts.push_back(data(matrix))
        self.plan(pieces(self.size, ADDED_AT_ONCE), 0.3 * self.size * (lanes - 1), lanes)

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t first = item * ADDED_AT_ONCE
        cdef size_t other
        for other in range(1, self.starts.size()):
            kernels.add_scaled(
                self.starts[0] + first, 1, self.starts[other] + first, min(ADDED_AT_ONCE, self.size - first)
            )

    cdef ndarray total(self):
        if self.starts.size() > 1:
            self.run()
        return self.matrices[0]
