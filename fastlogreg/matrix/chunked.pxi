# A matrix whose rows lie elsewhere, in chunks.

# Costs, in the designs' units, of a round itself, of each chunk's tasks, and of reading or sending a byte.
cdef double ROUND = 2e7, TASK = 1e6, BYTE = 0.25
cdef double SPARSE_SLOWDOWN = 6  # per entry


cdef class ChunkedDesign(Design):
    """The size of X and the cost of visiting it, without its entries."""

    cdef Py_ssize_t n_chunks
    cdef double slowdown
    cdef ndarray centre

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_entries, Py_ssize_t n_chunks, centre, n_jobs=None):
        self.centre = copy_of(as_doubles(centre))
        self.n_rows, self.n_columns, self.n_entries = n_rows, length(self.centre), n_entries
        self.n_chunks, self.n_jobs = n_chunks, n_jobs
        self.slowdown = 1 if n_entries == n_rows * self.n_columns else SPARSE_SLOWDOWN
        self.nbytes = 100_000_000  # solvers size their matrices by this, and every chunk makes its own

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        cdef double per_entry = 8 * BYTE + 0.05 * outputs * self.slowdown
        return ROUND + self.n_chunks * (TASK + 8 * BYTE * self.n_columns * outputs) + self.n_entries * per_entry

    cdef double gram_cost(self, double rows, double columns) noexcept:
        cdef double entries = self.slowdown * min(<double> self.n_entries / self.n_rows, columns)
        return panel_cost(rows, entries) + 16 * BYTE * self.n_chunks * columns * columns

    cpdef ndarray typical_row(self, ndarray weights=None):
        return self.centre
