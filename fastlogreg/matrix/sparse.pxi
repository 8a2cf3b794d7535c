# Sparse X, as CSR or CSC. Indices may be unsorted or repeated.

ctypedef void (*Product)(SparseLines, const double*, Py_ssize_t, double*) noexcept nogil

cdef enum:
    BLOCK_ENTRIES = 8192
    COLUMN_BLOCK_WORK = 30_000_000  # between checks for Ctrl-C


cdef SparseDesign sparse_design(X, n_jobs):
    if X.format not in ("csr", "csc") or X.dtype not in (np.float32, np.float64):
        raise TypeError("Sparse X must be CSR or CSC, of float32 or float64.")
    indices, pointers = checked_structure(X)
    values = cnp.PyArray_FROM_OF(X.data, cnp.NPY_ARRAY_IN_ARRAY)
    if X.format == "csr":
        return compressed(RowDesign, (values, indices, pointers), X.shape[1], n_jobs)
    return compressed(ColumnDesign, (values, indices, pointers), X.shape[0], n_jobs)


cdef SparseDesign compressed(kind, tuple parts, Py_ssize_t line_length, n_jobs):
    cdef SparseDesign design = kind()
    values, indices, pointers = parts
    design.hold(values, indices, pointers[:len(pointers) - 1], pointers[1:], line_length, n_jobs)
    return design


cdef class SparseDesign(Design):
    """What CSR and CSC share: lines of entries, each from begin[line] to end[line]."""

    cdef ndarray values, indices, begin, end
    cdef SparseLines lines
    cdef Py_ssize_t line_length
    cdef double square_row_length
    cdef Design distinct
    cdef Fields found_fields
    cdef bint known_distinct, known_fields

    cdef int hold(self, ndarray values, ndarray indices, ndarray begin, ndarray end, Py_ssize_t line_length,
                  n_jobs) except -1:
        self.values, self.indices, self.begin, self.end = values, indices, begin, end
        self.line_length, self.n_jobs, self.skips_zeros, self.skewed = line_length, n_jobs, True, True
        self.lines = SparseLines(
            data(values), data(indices), <int64_t*> data(begin), <int64_t*> data(end),
            cnp.PyArray_ITEMSIZE(values) == 4, cnp.PyArray_ITEMSIZE(indices) == 8, length(begin),
        )
        cdef Py_ssize_t line, count, entries = 0
        cdef double squares = 0
        for line in range(self.lines.count):
            count = self.lines.end[line] - self.lines.begin[line]
            entries += count
            squares += <double> count * count
        self.n_entries, self.square_row_length = entries, squares / max(self.lines.count, 1)
        self.nbytes = entries * (cnp.PyArray_ITEMSIZE(values) + cnp.PyArray_ITEMSIZE(indices))
        return 0

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        cdef double per_entry = 0.9 if outputs == 1 else 1.2 + 0.2 * outputs
        return self.n_entries * per_entry + self.n_rows * (8 + 3.0 * outputs) + <double> self.n_columns * outputs

    cdef double gram_cost(self, double rows, double columns) noexcept:
        cdef double products = products_cost(rows, columns, min(self.square_row_length, columns * columns))
        return 0.7 * rows * self.n_entries / self.n_rows + min(products, panel_cost(rows, columns))

    cpdef ndarray typical_row(self, ndarray weights=None):
        return zeros(self.n_columns)

    cdef ndarray column_sizes(self, ndarray weights):
        cdef ndarray sizes = zeros(self.n_columns)
        cdef double* sums = data(sizes)
        cdef const double* factors = data(weights)
        cdef SparseLines lines = self.lines
        cdef bint by_rows = isinstance(self, RowDesign)
        cdef Py_ssize_t line, e, index, row, column
        for line in range(lines.count):
            for e in range(lines.begin[line], lines.end[line]):
                index = index_at(&lines, e)
                row, column = (line, index) if by_rows else (index, line)
                sums[column] += fabs(value_at(&lines, e) * (factors[row] if factors else 1))
        return sizes

    cdef Design without_duplicates(self):
        if not self.known_distinct:
            if not ascending(self.lines) and repeats(self.lines, self.line_length):
                merged = csr_array(self.part(None, None, False), (self.lines.count, self.line_length))
                merged.sum_duplicates()
                parts = merged.data, merged.indices, merged.indptr.astype(np.int64)
                self.distinct = compressed(type(self), parts, self.line_length, self.n_jobs)
            self.known_distinct = True
        return self if self.distinct is None else self.distinct

    cdef Fields fields(self):
        if not self.known_fields and (isinstance(self, RowDesign) or self.nbytes < 50e6):  # CSC needs a copy
            self.found_fields, self.known_fields = find_fields(self.by_rows()) if self.has_ones() else None, True
        return self.found_fields

    cdef bint has_ones(self) except -1:
        """Whether over a quarter of the entries are ones, from a sample."""
        cdef Py_ssize_t step = self.lines.count // 100 + 1, ones = 0, entries = 0, line, e
        for line in range(0, self.lines.count, step):
            for e in range(self.lines.begin[line], min(self.lines.end[line], self.lines.begin[line] + 300)):
                ones, entries = ones + (value_at(&self.lines, e) == 1), entries + 1
        return 4 * ones > entries

    cdef tuple part(self, ndarray lines, ndarray indices, bint transposed):
        """(values, indices, pointers) of the chosen lines and indices; None chooses all."""
        cdef SparseLines chosen = self.lines
        cdef ndarray begin, end
        cdef double entries = self.n_entries
        if lines is not None:
            begin, end = self.begin[lines], self.end[lines]
            chosen.begin, chosen.end, chosen.count = <int64_t*> data(begin), <int64_t*> data(end), length(lines)
            entries = (end - begin).sum()
        if indices is None:
            indices = np.arange(self.line_length, dtype=np.intp)
        return select(chosen, entries, places_of(indices, self.line_length, 0), length(indices), transposed,
                      self.threads_for(2 * entries, 8.0 * length(indices) * transposed))


cdef inline void into_block(Product product, SparseLines lines, RowBlock block, const double* coef,
                            Py_ssize_t first) noexcept nogil:
    """Add a product to the block's values. The kernel wants them by row, and numbers the first row `first`."""
    if block.outputs == 1:
        product(lines, coef, 1, block.values - first)
        return
    transpose(block.values, block.stride, block.outputs, block.count, block.scratch, block.outputs)
    product(lines, coef, block.outputs, block.scratch - first * block.outputs)
    transpose(block.scratch, block.outputs, block.count, block.outputs, block.values, block.stride)


cdef inline const double* values_by_row(RowBlock block, Py_ssize_t first) noexcept nogil:
    if block.outputs == 1:
        return block.values - first
    transpose(block.values, block.stride, block.outputs, block.count, block.scratch, block.outputs)
    return block.scratch - first * block.outputs


cdef class RowDesign(SparseDesign):
    """CSR."""

    cdef int hold(self, ndarray values, ndarray indices, ndarray begin, ndarray end, Py_ssize_t line_length,
                  n_jobs) except -1:
        self.n_rows, self.n_columns = length(begin), line_length
        return SparseDesign.hold(self, values, indices, begin, end, line_length, n_jobs)

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        cdef Py_ssize_t per_row = self.n_entries // max(self.n_rows, 1) + outputs
        return max(8, min(512, BLOCK_ENTRIES // per_row // 8 * 8))

    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil:
        into_block(kernels.gather, line_range(self.lines, block.start, block.count), block, coef, 0)

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        kernels.scatter(line_range(self.lines, block.start, block.count), values_by_row(block, 0), block.outputs, sums)

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        cdef SparseLines lines = line_range(self.lines, block.start, block.count)
        cdef const double* weights = values_by_row(block, 0)
        kernels.scatter(lines, weights, block.outputs, sums)
        kernels.scatter_squares(lines, weights, block.outputs, squares)

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift):
        return sparse_gram(self, self.lines, weights, rows, columns, shift)

    cpdef Design take_rows(self, rows):
        cdef RowDesign design = RowDesign()
        design.hold(self.values, self.indices, self.begin[rows].copy(), self.end[rows].copy(), self.n_columns,
                    self.n_jobs)
        return design

    cdef tuple spread_out(self):
        cdef RowDesign design = RowDesign()
        lengths = self.end - self.begin
        end = lengths.cumsum()
        places = np.arange(self.n_entries, dtype=np.int64)
        entries = places + (self.end - end).repeat(lengths)
        design.hold(self.values[entries], places, end - lengths, end, self.n_entries, self.n_jobs)
        return design, self.indices[entries]

    cdef Design take_columns(self, ndarray columns):
        return compressed(RowDesign, self.part(None, columns, False), length(columns), self.n_jobs)

    cdef tuple merge_lone_columns(self, double least):
        return merged(self, least)

    cdef tuple pack_columns(self, ndarray columns):
        values, rows, pointers = self.part(None, columns, True)
        return values, rows, pointers, pointers[1:]

    cdef Design by_rows(self):
        return self

    cdef Task transposed_by_columns(self, const double* values, Py_ssize_t outputs, double* sums):
        """Cut the rows at quantiles of their column numbers. Each part of a row needs a few entries to be worth it."""
        cdef Py_ssize_t parts = min(self.threads_for(self.pass_cost(outputs)), self.n_entries // (4 * self.n_rows))
        if parts < 3 or not ascending(self.lines):
            return None
        sample = self.indices[self.lines.begin[0]:self.lines.end[self.n_rows - 1]:self.n_entries // 4096 + 1]
        cdef ndarray boundaries = np.quantile(sample, np.arange(1, parts) / parts).astype(np.intp)
        return ColumnParts(self, cut_lines(self.lines, boundaries), parts).of(values, outputs, sums)

    cdef void take_steps(self, const Steps* steps) noexcept nogil:
        kernels.sparse_steps(self.lines, steps)

    cdef bint can_ascend(self) noexcept:
        return True

    cdef void ascend(self, const Ascent* ascent) noexcept nogil:
        kernels.ascend(self.lines, ascent)

    cdef void add_row_norms(self, ndarray centres, ndarray weights, ndarray out) noexcept:
        kernels.gather_squares(self.lines, data(weights), 1, data(out))


cdef class ColumnDesign(SparseDesign):
    """CSC. Every block of rows visits every column, so there are only a few blocks, cut out by bisection."""

    cdef ndarray cuts  # row b holds the first entry of each column that belongs to block b or a later one
    cdef const int64_t* cut_data
    cdef Py_ssize_t rows_per_block

    cdef int hold(self, ndarray values, ndarray indices, ndarray begin, ndarray end, Py_ssize_t line_length,
                  n_jobs) except -1:
        self.n_rows, self.n_columns = line_length, length(begin)
        SparseDesign.hold(self, values, indices, begin, end, line_length, n_jobs)
        self.square_row_length = 1.5 * (<double> self.n_entries / max(self.n_rows, 1)) ** 2  # a guess
        cdef Py_ssize_t threads = self.threads_for(self.pass_cost(1), 8.0 * self.n_columns)
        cdef Py_ssize_t blocks = threads * pieces(self.n_entries + 1, threads * COLUMN_BLOCK_WORK)
        blocks = max(blocks, threads * min(self.n_entries // (256 * threads * max(self.n_columns, 1)),
                                           self.n_rows // (4096 * threads)))
        self.known_distinct = ascending(self.lines)
        self.rows_per_block = pieces(max(self.n_rows, 1), 8 * (blocks if self.known_distinct else 1)) * 8
        self.cuts = cut_lines(self.lines, np.arange(self.rows_per_block, self.n_rows, self.rows_per_block, np.intp))
        self.cut_data = <int64_t*> data(self.cuts)
        return 0

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        return self.rows_per_block

    cdef SparseLines block_lines(self, RowBlock block) noexcept nogil:
        cdef SparseLines lines = self.lines
        lines.begin = self.cut_data + block.index * self.n_columns
        lines.end = lines.begin + self.n_columns
        return lines

    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil:
        into_block(kernels.scatter, self.block_lines(block), block, coef, block.start)

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        kernels.gather(self.block_lines(block), values_by_row(block, block.start), block.outputs, sums)

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        cdef const double* weights = values_by_row(block, block.start)
        kernels.gather(self.block_lines(block), weights, block.outputs, sums)
        kernels.gather_squares(self.block_lines(block), weights, block.outputs, squares)

    cdef double gram_cost(self, double rows, double columns) noexcept:
        return SparseDesign.gram_cost(self, rows, columns) + self.n_entries + 4 * rows * self.n_entries / self.n_rows

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift):
        """Outer products need rows, so convert the weighted ones, at most a tenth of a large X at a time."""
        cdef ndarray weighted = np.flatnonzero(weights), total = None, piece
        cdef ndarray every_column = np.arange(length(columns), dtype=np.intp)
        cdef Py_ssize_t limit = self.n_rows if self.nbytes < 50e6 else self.n_rows // 10 + 1
        for batch in np.array_split(weighted, pieces(length(weighted) + 1, limit + 1)):
            piece = compressed(RowDesign, self.part(columns, batch, True), length(columns), self.n_jobs).gram(
                weights[batch], len(batch), every_column, None if shift is None else shift[columns]
            )
            total = piece if total is None else np.add(total, piece, out=total)
        return total

    cpdef Design take_rows(self, rows):
        rows = np.arange(self.n_rows, dtype=np.intp)[rows].copy()
        return compressed(RowDesign, self.part(None, rows, True), self.n_columns, self.n_jobs)

    cdef Design take_columns(self, ndarray columns):
        return compressed(RowDesign, self.part(columns, None, True), length(columns), self.n_jobs)

    cdef tuple pack_columns(self, ndarray columns):
        if not (self.lines.single or self.lines.wide):
            return self.values, self.indices, self.begin[columns], self.end[columns]
        values, rows, pointers = self.part(columns, None, False)
        return values, rows, pointers, pointers[1:]

    cdef Design by_rows(self):
        return self.take_rows(slice(None))

    cdef Task transposed_by_columns(self, const double* values, Py_ssize_t outputs, double* sums):
        return ColumnParts(self, None, pieces(self.n_columns, 256)).of(values, outputs, sums)
