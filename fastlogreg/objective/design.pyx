"""What the layers above may ask of X, whatever its layout, dtype and index width."""

from fastlogreg.objective.arrays cimport data, kernels, length, new_matrix, row_stride
from fastlogreg.objective.threads cimport thread_count, worth_threads


cdef class Design:
    """A matrix read where it lies. It never changes, so objectives and threads may share it.

    The block methods take coefficients and sums by output, (outputs, columns), when `dense`, and by column,
    (columns, outputs), otherwise: whichever keeps the vector loops contiguous.
    """

    cdef int threads_for(self, double cost) except -1:
        if not worth_threads(cost):
            return 1
        if not self.allowed_threads:
            self.allowed_threads = thread_count(self.n_jobs)
        return self.allowed_threads

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        """The cost of margins and a transposed product."""

    cdef double gram_cost(self, double rows, double columns) noexcept:
        """The cost of `gram` with that many weighted rows and chosen columns."""

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        """The rows in a block: few enough that it is still in cache when it is read again."""
        raise NotImplementedError

    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil:
        """block.values += X[block] @ coef"""

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        """sums += X[block].T @ block.values"""

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        """As `add_transposed`, for X - shift and for its square. Only `dense` designs apply the shift."""

    cpdef ndarray typical_row(self, ndarray weights=None):
        """A quick guess at each column's centre, from rows of positive weight."""
        raise NotImplementedError

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift, bint rough):
        """The upper triangle of A' diag(weights) A, for A = [1, (X - shift)[:, columns]].

        `columns` ascend. Weights are not negative, and about `rows` of them are positive. A `rough` one may
        have the precision of float32.
        """
        raise NotImplementedError

    cdef Design every_nth_row(self, Py_ssize_t step):
        raise NotImplementedError

    cdef ndarray column_sizes(self, ndarray weights):
        """|X|' |weights|, where None stands for ones. Only sparse designs offer it."""
        raise NotImplementedError

    cdef Design take_columns(self, ndarray columns):
        """A copy of some columns."""
        raise NotImplementedError

    cdef tuple pack_columns(self, ndarray columns):
        """(values, rows, begin, end): column c is values[begin[c]:end[c]], and rows is None if it is dense."""
        raise NotImplementedError

    cdef Design without_duplicates(self):
        """The same matrix with no entry stored twice."""
        return self

    cdef Design by_rows(self):
        """The same matrix with contiguous rows."""
        raise NotImplementedError

    cdef void take_steps(self, const Steps* steps) noexcept nogil:
        """Run SAG or SAGA. This and `add_row_norms` need contiguous rows, and centre only dense ones."""

    cdef bint has_sparse_rows(self) noexcept:
        return False

    cdef void ascend(self, const Ascent* ascent) noexcept nogil:
        """Run dual coordinate ascent, which needs sparse rows."""

    cdef void add_row_norms(self, ndarray centres, ndarray weights, ndarray out) noexcept:
        """out += (X - centres)^2 @ weights"""


cdef class LaneMatrices:
    """A zero matrix for each lane to add into."""

    def __cinit__(self, int lanes, Py_ssize_t rows, Py_ssize_t columns):
        self.matrices = [new_matrix(rows, columns) for _ in range(lanes)]
        for matrix in self.matrices:
            self.starts.push_back(data(matrix))

    cdef ndarray total(self):
        """Add the others to the first, in a fixed order."""
        cdef ndarray first = self.matrices[0]
        cdef size_t lane
        for lane in range(1, self.starts.size()):
            kernels.add_scaled(data(first), 1, self.starts[lane], length(first) * row_stride(first))
        return first
