# A `Table`: one-hot fields held as codes, beside a dense block of numeric columns.


# Numeric columns that are neighbours in X, from column `first` on.
cdef struct NumericRun:
    Py_ssize_t first
    Lines lines


cdef TableDesign table_design(table, n_jobs):
    cdef TableDesign design = TableDesign.__new__(TableDesign)
    cdef ndarray numbers = table.numbers, codes = table.codes, places = table.places
    design.table, design.n_jobs, design.skips_zeros, design.skewed = table, n_jobs, True, True
    design.n_rows, design.n_columns = table.shape
    if design.n_columns >= 2.0 ** 31 - 1:
        raise ValueError("A table must have fewer than 2**31 levels.")
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(codes), start = 0, j
    cdef Lines lines
    if design.n_rows > 1 and (codes.strides[1] != size or length(numbers) and numbers.strides[1] != 8):
        raise TypeError("A table's columns must be contiguous.")
    design.numbers = Lines(data(numbers), False, length(numbers), design.n_rows, row_stride(numbers), 0)
    design.coded = FieldCodes(codes_in(codes), length(codes), codes.strides[0] // size, index_data(table.firsts),
                              index_data(table.counts))
    design.n_entries = design.n_rows * (length(numbers) + length(codes))
    design.nbytes = design.n_rows * (8 * length(numbers) + size * length(codes))
    for j in range(1, length(places) + 1):
        if j == length(places) or index_data(places)[j] != index_data(places)[j - 1] + 1:
            lines = Lines(design.numeric_column(start), False, j - start, design.n_rows, design.numbers.stride, 0)
            design.runs.push_back(NumericRun(index_data(places)[start], lines))
            start = j
    return design


cdef inline Lines rows_of(Lines columns, RowBlock block) noexcept nogil:
    columns.data, columns.length = <const double*> columns.data + block.start, block.count
    return columns


cdef class TableDesign(Design):
    """It skips the zeros of its fields, and centres its numeric columns as a dense design does."""

    cdef object table
    cdef Lines numbers
    cdef vector[NumericRun] runs
    cdef FieldCodes coded
    cdef Fields found_fields

    cdef const double* numeric_column(self, Py_ssize_t line) noexcept nogil:
        return <const double*> self.numbers.data + line * self.numbers.stride

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        cdef double per_code = 0.8 if outputs == 1 else 2 + 0.2 * outputs, per_number = 0.2 + 0.045 * outputs
        cdef double per_row = self.coded.count * per_code + self.numbers.count * per_number + 3.0 * outputs
        return self.n_rows * per_row + <double> self.n_columns * outputs

    cdef double gram_cost(self, double rows, double columns) noexcept:
        cdef double numeric = min(self.numbers.count, columns), fields = min(self.coded.count, columns - numeric)
        return min(panel_cost(rows, columns),
                   panel_cost(rows, numeric) + counting_cost(rows, columns, numeric, fields))

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        cdef Py_ssize_t rows = 2 * BLOCK_BYTES // (8 * (self.numbers.count + outputs) + 2 * self.coded.count) // 8 * 8
        return min(max(128, min(rows, 1024)), pieces(self.n_rows + 1, 16) * 8)

    cdef void add_margins(self, RowBlock block, const double* coef) noexcept nogil:
        cdef NumericRun run
        for run in self.runs:
            kernels.combine(rows_of(run.lines, block), Strided(<double*> coef + run.first * block.outputs, 1,
                            block.outputs), block.outputs, 1, block.values, block.stride, block.outputs)
        field_product(self.coded, False, block, <double*> coef)

    cdef void add_transposed(self, RowBlock block, double* sums) noexcept nogil:
        cdef Lines by_output = Lines(block.values, False, block.outputs, block.count, block.stride, 0), lines
        cdef NumericRun run
        for run in self.runs:
            lines = rows_of(run.lines, block)
            if block.outputs == 1 and lines.count > 1:
                kernels.dots(lines, block.values, 0, 1, sums + run.first, 0)
            elif block.outputs == 1:
                sums[run.first] += kernels.dot(<const double*> lines.data, block.values, block.count)
            else:
                kernels.dots(by_output, <const double*> lines.data, lines.stride, lines.count,
                             sums + run.first * block.outputs, block.outputs)
        field_product(self.coded, True, block, sums)

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        cdef NumericRun run
        cdef Lines line
        cdef Py_ssize_t j, k
        for run in self.runs:
            line = rows_of(run.lines, block)
            line.count = 1
            for j in range(run.first, run.first + run.lines.count):
                for k in range(block.outputs):
                    kernels.moments(line, False, block.values + k * block.stride, shift + j,
                                    sums + j * block.outputs + k, squares + j * block.outputs + k)
                line.data = <const double*> line.data + line.stride
        field_product(self.coded, True, block, sums)
        field_product(self.coded, True, block, squares)

    cdef ndarray ignored_shifts(self, ndarray shift):
        return np.setdiff1d(np.flatnonzero(shift), self.table.places, assume_unique=True)

    cpdef ndarray typical_row(self, ndarray weights=None):
        cdef ndarray row = zeros(self.n_columns)
        if self.numbers.count:
            row[self.table.places] = dense_design(self.table.numbers.T, 1).typical_row(weights)
        return row

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift):
        return table_gram(self, weights, rows, columns, shift)

    cpdef Design take_rows(self, rows):
        return table_design(self.table[rows], self.n_jobs)

    cdef ndarray column_sizes(self, ndarray weights):
        cdef ndarray sizes = zeros(self.n_columns), factors = full(self.n_rows, 1) if weights is None else abs(weights)
        field_product(self.coded, True, RowBlock(0, 0, self.n_rows, 1, 0, 0, data(factors), NULL), data(sizes))
        for place, column in zip(self.table.places, self.table.numbers):
            sizes[place] = dot(np.abs(column), factors)
        return sizes

    cdef Design take_columns(self, ndarray columns):
        return as_design(self.table.take_columns(columns), self.n_jobs)

    cdef tuple spread_out(self):
        table, columns = self.table.spread_out()
        return table_design(table, self.n_jobs), columns

    cdef tuple pack_columns(self, ndarray columns):
        """The levels come first, by a counting sort of each field's codes, and then the numeric columns, dense."""
        if self.n_rows >= 2.0 ** 31:
            raise ValueError("This solver takes tables of fewer than 2**31 rows.")
        cdef ndarray numeric = np.isin(columns, self.table.places), places = places_of(columns, self.n_columns, 1)
        cdef ndarray cursors = np.zeros(length(columns) + 1, np.int64), fields = fields_among(self.table, columns)
        self.sort_rows(fields, places, cursors, None)
        cdef ndarray end = cursors[1:].cumsum(), begin = end - cursors[1:]
        cdef Py_ssize_t n_ones = cursors[1:].sum(), n_numeric = np.count_nonzero(numeric)
        cdef ndarray rows = np.empty(n_ones + 1, np.int32), values = empty(n_ones + n_numeric * self.n_rows)
        cursors[0], cursors[1:] = n_ones, begin
        self.sort_rows(fields, places, cursors, rows)
        values[:n_ones] = 1
        values[n_ones:] = self.table.numbers[self.table.places.searchsorted(columns[numeric])].ravel()
        begin[numeric] = n_ones + self.n_rows * np.arange(n_numeric)
        end[numeric] = begin[numeric] + self.n_rows
        return values, rows[:n_ones], begin, end

    cdef int sort_rows(self, ndarray fields, ndarray places, ndarray cursors, ndarray out) except -1:
        """Advance the cursor of each row's place, and write the row there. Cursor 0, for no place, stays still."""
        cdef int64_t* cursor = <int64_t*> data(cursors)
        cdef int32_t* rows = <int32_t*> data(out)
        cdef Py_ssize_t field, row, place
        for field in fields:
            for row in range(self.n_rows):
                place = max(place_at(&self.coded, <int32_t*> data(places), field, row), 0)
                if rows:
                    rows[cursor[place]] = <int32_t> row
                cursor[place] += place > 0
            PyErr_CheckSignals()
        return 0

    cdef Design by_rows(self):
        return sparse_design(self.table.tocsr(), self.n_jobs)

    cdef Fields fields(self):
        table = self.table
        if self.found_fields is None and few_others(self.numbers.count, self.coded.count, self.n_rows):
            fields = [Field(*field) for field in zip(table.firsts, table.counts, table.codes)]
            self.found_fields = Fields(fields, table.places, self.n_columns)
        return self.found_fields


cdef ndarray fields_among(table, ndarray columns):
    """The fields that have a level among some ascending columns."""
    return np.flatnonzero(columns.searchsorted(table.firsts + table.counts) - columns.searchsorted(table.firsts))


cdef inline int32_t place_at(const FieldCodes* coded, const int32_t* places, Py_ssize_t field,
                             Py_ssize_t row) noexcept nogil:
    """The place of a row's level, or -1."""
    cdef Py_ssize_t level = code_at(coded.codes, field * coded.stride + row), count = coded.counts[field]
    return places[coded.firsts[field] + min(level, count - 1)] | -<int32_t> (level >= count)
