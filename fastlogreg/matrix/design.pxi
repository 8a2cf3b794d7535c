# What the layers above may ask of X, whatever its layout, dtype and index width.


cdef class Design:
    """A matrix read where it lies. It never changes, so objectives and threads may share it.

    `by_output`    the block methods take coefficients and sums as (outputs, columns), rather than (columns, outputs)
    `skips_zeros`  the kernels visit only stored entries, so they cannot centre a column that has zeros
    `skewed`       a few columns tend to hold most of the entries
    `graded`       the first columns hold most of the variance
    """

    cdef int threads_for(self, double cost, double lane_bytes=0) except -1:
        """For a task whose lanes each need that much memory. Beyond two, they may take a small share of X in all."""
        if not worth_threads(cost):
            return 1
        if not self.allowed_threads:
            self.allowed_threads = thread_count(self.n_jobs)
        return <int> min(self.allowed_threads, 2 + max(self.nbytes / 8.0, 16e6) / (lane_bytes + 1))

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        """The cost of margins and a transposed product."""

    cdef double gram_cost(self, double rows, double columns) noexcept:
        """The cost of `gram` with that many weighted rows and chosen columns."""

    cdef double column_cost(self, double entries, double packed) noexcept:
        """The cost of a coordinate's update on a packed column, when all those in use have `packed` entries."""
        return 1.6 * entries

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        """The rows in a block: few enough that it is still in cache when it is read again."""
        raise NotImplementedError

    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil:
        """block.values += X[block] @ coef"""

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        """sums += X[block].T @ block.values"""

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        """As `add_transposed`, for X - shift and for its square. But see `ignored_shifts`."""

    cdef ndarray ignored_shifts(self, ndarray shift):
        """The columns that have a shift which `add_moments` takes as zero. Needs `skips_zeros`."""
        return np.flatnonzero(shift)

    cdef void fill_panel(self, const Py_ssize_t* rows, Py_ssize_t count, const double* shift, Panel out) noexcept nogil:
        """out[r] = X[rows[r]] - shift, unless the design skips zeros."""

    cpdef ndarray typical_row(self, ndarray weights=None):
        """A quick guess at each column's centre, from rows of positive weight."""
        raise NotImplementedError

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift):
        """The upper triangle of A' diag(weights) A, for A = [1, (X - shift)[:, columns]].

        `columns` ascend. Weights are not negative, and about `rows` of them are positive.
        """
        raise NotImplementedError

    cpdef Design take_rows(self, rows):
        """The rows in a slice or an ascending array. Their values are copied only if need be."""
        raise NotImplementedError

    cdef ndarray column_sizes(self, ndarray weights):
        """|X|' |weights|, where None stands for ones. Needs `skips_zeros`."""
        raise NotImplementedError

    cdef Design take_columns(self, ndarray columns):
        """A copy of some columns."""
        raise NotImplementedError

    cdef tuple merge_lone_columns(self, double least):
        """Drop the empty columns, and join those that have one entry in the same row into one of their total norm.

        Returns (design, places, shares), where column j is shares[j] times the new column places[j]; or None, if that
        would save fewer than `least` columns.
        """
        return None

    cdef tuple pack_columns(self, ndarray columns):
        """(values, rows, begin, end): column c is values[begin[c]:end[c]], in the rows rows[begin[c]:end[c]].

        It is dense if `rows` is None or ends before end[c].
        """
        raise NotImplementedError

    cdef Design without_duplicates(self):
        """The same matrix with no entry stored twice."""
        return self

    cdef Design by_rows(self):
        """The same matrix with contiguous rows."""
        raise NotImplementedError

    cdef Design transposed(self):
        """X', if it can be read where X lies; otherwise None."""
        return None

    cdef Fields fields(self):
        """The one-hot fields that make up most of X, or None."""
        return None

    cdef tuple spread_out(self):
        """The same rows with a column for each stored entry, and the columns that those had; or None."""
        return None

    cdef Task transposed_by_columns(self, const double* values, Py_ssize_t outputs, double* sums):
        """A task for sums += X.T @ values, both by row, in which each lane has columns of its own; or None."""
        return None

    cdef void take_steps(self, const Steps* steps) noexcept nogil:
        """Run SAG or SAGA. This and `add_row_norms` need contiguous rows, and centre them unless `skips_zeros`."""

    cdef bint can_ascend(self) noexcept:
        return False

    cdef void ascend(self, const Ascent* ascent) noexcept nogil:
        """Run dual coordinate ascent, if `can_ascend`."""

    cdef void add_row_norms(self, ndarray centres, ndarray weights, ndarray out) noexcept:
        """out += (X - centres)^2 @ weights"""
