# Dense X, in C or Fortran order.

cdef enum:
    BLOCK_BYTES = 128 * 1024
    CACHE_BYTES = 8_000_000  # of X, that stay near the cores from one pass to the next
    MANY_OUTPUTS = 32
    TILE = 64
    OUTPUTS_AT_ONCE = 24


cdef DenseDesign dense_design(ndarray X, n_jobs):
    cdef int kind = cnp.PyArray_TYPE(X)
    cdef bint narrow = kind not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE)
    if X.ndim != 2 or narrow and kind not in NARROW_KINDS or not cnp.PyArray_ISNOTSWAPPED(X):
        raise TypeError("X must be a two-dimensional array of native float32, float64 or a narrow type.")
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(X)
    if not cnp.PyArray_ISALIGNED(X) or not X.size or size not in (X.strides[0], X.strides[1]):
        X = X.copy("K")
    cdef DenseDesign design
    if narrow:
        design = NarrowDesign.__new__(NarrowDesign)
        (<NarrowDesign> design).kind = NARROW_KINDS[kind]
    else:
        design = DenseDesign.__new__(DenseDesign)
    design.array, design.n_jobs, design.by_output, design.entry_bytes = X, n_jobs, True, size
    design.n_rows, design.n_columns = X.shape[0], X.shape[1]
    design.n_entries = design.n_rows * design.n_columns
    design.nbytes = design.n_entries * size
    design.row_major = X.strides[0] != size or (X.strides[1] == size and X.shape[1] > 1)
    cdef int major = 0 if design.row_major else 1
    design.lines = Lines(
        cnp.PyArray_DATA(X), size < 8, X.shape[major], X.shape[1 - major], X.strides[major] // size, 0
    )
    return design


cdef class DenseDesign(Design):
    cdef ndarray array
    cdef Lines lines
    cdef bint row_major
    cdef Py_ssize_t entry_bytes

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        cdef double fetching = 0.02 * max(self.nbytes - CACHE_BYTES, 0)
        return fetching + self.n_entries * (0.12 + 0.045 * outputs) + 2.0 * self.n_rows * outputs

    cdef double gram_cost(self, double rows, double columns) noexcept:
        return panel_cost(rows, columns)

    cdef double column_cost(self, double entries, double packed) noexcept:
        return entries * (0.3 if packed < 1e6 else 0.5)  # less if the columns stay in cache

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        cdef Py_ssize_t rows = BLOCK_BYTES // (8 * (self.n_columns + outputs)) // 8 * 8
        if self.row_major:  # several outputs need enough rows to repay reading the coefficients
            return max(8 if outputs == 1 else PANEL_ROWS, min(rows, 512))
        return min(max(128, min(2 * rows, 1024)), pieces(self.n_rows + 1, 16) * 8)  # runs of several cache lines

    cdef Lines block_lines(self, RowBlock block) noexcept nogil:
        cdef Lines lines = self.lines
        cdef Py_ssize_t skipped = block.start * (lines.stride if self.row_major else 1)
        lines.data = <const char*> lines.data + skipped * self.entry_bytes
        if self.row_major:
            lines.count = block.count
        else:
            lines.length = block.count
        return lines

    cdef void product(self, Lines lines, bint along_lines, const double* vectors, Py_ssize_t stride,
                      Py_ssize_t n_vectors, double* out, Py_ssize_t out_stride) noexcept nogil:
        """`multiply`, for some lines of X."""
        multiply(lines, along_lines, vectors, stride, n_vectors, out, out_stride)

    cdef void gather(self, const Py_ssize_t* rows, const double* scales, Py_ssize_t count, const Py_ssize_t* columns,
                     Py_ssize_t first, const double* shift, Py_ssize_t width, Strided out) noexcept nogil:
        """`kernels.pack` of at most PANEL_ROWS rows. A null `columns` means those from `first` on; else that is 0."""
        cdef Lines lines = self.lines
        lines.data = <const char*> lines.data + first * self.entry_bytes * (1 if self.row_major else lines.stride)
        kernels.pack(lines, self.row_major, rows, scales, count, columns, shift, width, out)

    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil:
        if block.outputs >= MANY_OUTPUTS:
            self.multiply_by_tiles(block, <double*> coef, False)
            return
        cdef Lines lines = self.block_lines(block)
        lines.ahead = 8 * lines.stride if lines.length < 2048 else 0  # long lines stream by themselves
        self.product(lines, self.row_major, coef, self.n_columns, block.outputs, block.values, block.stride)

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        if block.outputs >= MANY_OUTPUTS:
            self.multiply_by_tiles(block, sums, True)
            return
        cdef Lines lines = self.block_lines(block)
        lines.ahead = block.ahead * (lines.stride if self.row_major else 1)  # fetch the next block meanwhile
        self.product(lines, not self.row_major, block.values, block.stride, block.outputs, sums, self.n_columns)

    cdef void multiply_by_tiles(self, RowBlock block, double* per_column, bint transposed) noexcept nogil:
        """Either product, from square tiles of X copied to float64. Many outputs repay the copy."""
        cdef double[TILE * (TILE + 8) + 8] memory
        cdef double[TILE] ones, no_shift
        cdef Py_ssize_t[TILE] rows
        cdef double* tile = <double*> ((<size_t> &memory[0] + 63) & ~(<size_t> 63))
        cdef double* by_row
        cdef double* by_column
        cdef Py_ssize_t down, across, part, top, left, first, height, width, count, r
        for down in range(pieces(block.count, TILE)):
            top = down * TILE
            height = min(TILE, block.count - top)
            for r in range(TILE):
                rows[r], ones[r], no_shift[r] = block.start + top + r, 1, 0
            for across in range(pieces(self.n_columns, TILE)):
                left = across * TILE
                width = min(TILE, self.n_columns - left)
                self.gather(rows, ones, height, NULL, left, no_shift, width,
                            Strided(tile, 1, TILE + 8) if transposed else Strided(tile, TILE + 8, 1))
                for part in range(pieces(block.outputs, OUTPUTS_AT_ONCE)):
                    first = part * OUTPUTS_AT_ONCE
                    count = min(OUTPUTS_AT_ONCE, block.outputs - first)
                    by_row = block.values + first * block.stride + top
                    by_column = per_column + first * self.n_columns + left
                    if transposed:
                        multiply(Lines(tile, False, height, width, TILE + 8, 0), False, by_row, block.stride, count,
                                 by_column, self.n_columns)
                    else:
                        multiply(Lines(tile, False, width, height, TILE + 8, 0), False, by_column, self.n_columns,
                                 count, by_row, block.stride)

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(block.outputs):
            kernels.moments(self.block_lines(block), self.row_major, block.values + k * block.stride, shift,
                            sums + k * self.n_columns, squares + k * self.n_columns)

    cdef void fill_panel(self, const Py_ssize_t* rows, Py_ssize_t count, const double* shift, Panel out) noexcept nogil:
        kernels.fill_panel(self.lines, self.row_major, rows, count, shift, out)

    cpdef ndarray typical_row(self, ndarray weights=None):
        """The median of three rows: exact for a constant column, and blind to one outlier."""
        cdef Py_ssize_t[3] rows = [0, self.n_rows // 2, self.n_rows - 1]
        cdef double[3] scales = [1, 1, 1]
        cdef ndarray row = zeros(self.n_columns), sample = empty(3 * self.n_columns)
        cdef double* three = data(sample)
        cdef Py_ssize_t j
        if weights is not None and weights.any():
            weighted = weights.nonzero()[0]
            rows[0], rows[1], rows[2] = weighted[0], weighted[len(weighted) // 2], weighted[len(weighted) - 1]
        self.gather(rows, scales, 3, NULL, 0, data(row), self.n_columns, Strided(three, 3, 1))
        for j in range(self.n_columns):
            data(row)[j] = max(min(three[0], three[1]), min(max(three[0], three[1]), three[2]))
            three += 3
        return row

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift):
        return DenseGram(self, weights, rows, columns, shift).total()

    cpdef Design take_rows(self, rows):
        return dense_design(self.array[rows], self.n_jobs)

    cdef ndarray pack(self, ndarray columns):
        cdef Packing packing = Packing(self, columns)
        packing.run()
        return packing.result

    cdef Design take_columns(self, ndarray columns):
        return dense_design(self.pack(columns).T, self.n_jobs)

    cdef tuple pack_columns(self, ndarray columns):
        if self.row_major or self.lines.single:
            values, begin = self.pack(columns), np.arange(length(columns), dtype=np.int64) * self.n_rows
        else:
            values, begin = self.array, columns.astype(np.int64) * self.lines.stride
        return values, None, begin, begin + self.n_rows

    cdef Design by_rows(self):
        if self.row_major:
            return self
        cdef DenseDesign design = dense_design(np.array(self.array, order="C"), self.n_jobs)
        design.row_major = True  # a single column is in both orders
        design.lines.count, design.lines.length, design.lines.stride = self.n_rows, self.n_columns, self.n_columns
        return design

    cdef Design transposed(self):
        return dense_design(self.array.T, self.n_jobs)

    cdef void take_steps(self, const Steps* steps) noexcept nogil:
        kernels.dense_steps(self.lines, steps)

    cdef void add_row_norms(self, ndarray centres, ndarray weights, ndarray out) noexcept:
        kernels.dense_row_norms(self.lines, data(centres), data(weights), data(out))


cdef inline void multiply(Lines lines, bint along_lines, const double* vectors, Py_ssize_t stride,
                          Py_ssize_t n_vectors, double* out, Py_ssize_t out_stride) noexcept nogil:
    if along_lines:
        kernels.dots(lines, vectors, stride, n_vectors, out, out_stride)
    else:
        kernels.combine(lines, Strided(<double*> vectors, stride, 1), n_vectors, 1, out, out_stride, n_vectors)


cdef class DenseGram(PanelGram):
    cdef ndarray chosen_shift
    cdef DenseDesign design
    cdef const double* shift
    cdef const Py_ssize_t* columns

    def __cinit__(self, DenseDesign design, weights, rows, ndarray columns, ndarray shift):
        cdef Py_ssize_t count = length(columns), i
        self.design, self.chosen_shift = design, zeros(count)
        self.columns = index_data(columns) if count < design.n_columns else NULL
        for i in range(0 if shift is None else count):
            data(self.chosen_shift)[i] = data(shift)[index_data(columns)[i]]
        self.shift = data(self.chosen_shift)

    cdef void fill(self, double* panel, const Py_ssize_t* rows, const double* scales, Py_ssize_t count) noexcept nogil:
        self.design.gather(rows, scales, count, self.columns, 0, self.shift, self.size - 1,
                           Strided(panel + 1, 1, self.stride))


cdef class Packing(Task):
    """Copy some columns into the rows of a float64 array."""

    cdef DenseDesign design
    cdef ndarray result, no_shift
    cdef const Py_ssize_t* columns
    cdef const double* shift
    cdef double* out
    cdef Py_ssize_t count

    def __cinit__(self, DenseDesign design, ndarray columns):
        self.design, self.columns, self.count = design, index_data(columns), length(columns)
        self.result, self.no_shift = empty_table(self.count, design.n_rows), zeros(self.count)
        self.out, self.shift = data(self.result), data(self.no_shift)
        cdef double cost = 2.0 * self.count * design.n_rows
        self.plan(pieces(design.n_rows, PANEL_ROWS), cost, design.threads_for(cost))

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t[PANEL_ROWS] rows
        cdef double[PANEL_ROWS] scales
        cdef Py_ssize_t start = item * PANEL_ROWS, count = min(PANEL_ROWS, self.design.n_rows - start), r
        for r in range(count):
            rows[r], scales[r] = start + r, 1
        self.design.gather(rows, scales, count, self.columns, 0, self.shift, self.count,
                           Strided(self.out + start, self.design.n_rows, 1))
