# Find the fields of a CSR matrix: runs of indicator columns that share no row, as one-hot encoding gives.

cdef double EVEN_ROWS = 1.2  # the mean square of the rows' lengths, over their squared mean, which text exceeds
cdef Py_ssize_t MOST_OTHERS = 200  # columns outside the fields
cdef enum:
    CODED_AT_ONCE = 512  # rows


cdef class Field:
    """Columns first:first+count. `codes` gives each row's place among them, or `count` if it has none."""

    def __cinit__(self, Py_ssize_t first, Py_ssize_t count, ndarray array):
        self.first, self.count, self.array, self.codes = first, count, array, codes_in(array)


cdef ndarray empty_codes(Py_ssize_t n_rows, Py_ssize_t n_values):
    return np.empty(n_rows, np.uint16 if n_values <= 2**16 else np.uint32)


cdef Codes codes_in(ndarray array) noexcept:
    return Codes(data(array), cnp.PyArray_ITEMSIZE(array) == 4)


cdef inline Py_ssize_t code_at(Codes codes, Py_ssize_t row) noexcept nogil:
    return (<uint32_t*> codes.data)[row] if codes.wide else (<uint16_t*> codes.data)[row]


cdef inline void set_code(Codes codes, Py_ssize_t row, Py_ssize_t code) noexcept nogil:
    if codes.wide:
        (<uint32_t*> codes.data)[row] = <uint32_t> code
    else:
        (<uint16_t*> codes.data)[row] = <uint16_t> code


cdef class Neighbours(Task):
    """For each column, the latest one that comes just before it in some row.

    A column that holds anything but ones gets its own number, and one that is out of order gets a greater one.
    """

    cdef SparseLines lines
    cdef ndarray table
    cdef int32_t* latest
    cdef Py_ssize_t n_columns

    def __cinit__(self, RowDesign design):
        self.lines, self.n_columns = design.lines, design.n_columns
        self.plan(pieces(design.n_rows, CODED_AT_ONCE), design.n_entries,
                  design.threads_for(design.n_entries, 4.0 * design.n_columns))
        self.table = np.full((self.lanes, design.n_columns), -1, np.int32)
        self.latest = <int32_t*> data(self.table)

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef SparseLines lines = self.lines
        cdef int32_t* latest = self.latest + lane * self.n_columns
        cdef int32_t before, column
        cdef Py_ssize_t row, e
        for row in range(item * CODED_AT_ONCE, min((item + 1) * CODED_AT_ONCE, lines.count)):
            before = -1
            for e in range(lines.begin[row], lines.end[row]):
                column = <int32_t> index_at(&lines, e)
                before = before + 1 if before >= column else before if value_at(&lines, e) == 1 else column
                latest[column], before = max(latest[column], before), column


cdef class Coding(Task):
    """Fill in the fields' codes."""

    cdef SparseLines lines
    cdef vector[PyObject*] fields

    def __cinit__(self, RowDesign design, list fields):
        self.lines = design.lines
        for field in fields:
            self.fields.push_back(<PyObject*> field)
        self.plan(pieces(design.n_rows, CODED_AT_ONCE), design.n_entries, design.threads_for(design.n_entries))

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef SparseLines lines = line_range(self.lines, item * CODED_AT_ONCE, self.lines.count - item * CODED_AT_ONCE)
        cdef Py_ssize_t rows = min(lines.count, CODED_AT_ONCE), first, count, code, r
        cdef int64_t[CODED_AT_ONCE] cursors
        cdef int64_t e
        cdef Codes codes
        cdef PyObject* field
        memcpy(cursors, lines.begin, rows * sizeof(int64_t))
        for field in self.fields:
            first, count, codes = (<Field> field).first, (<Field> field).count, (<Field> field).codes
            for r in range(rows):
                e = cursors[r]
                while e < lines.end[r] and index_at(&lines, e) < first:
                    e += 1
                code = min(index_at(&lines, e) - first, count) if e < lines.end[r] else count
                cursors[r] = e + (code < count)
                set_code(codes, item * CODED_AT_ONCE + r, code)


cdef bint few_others(Py_ssize_t n_others, Py_ssize_t n_fields, Py_ssize_t n_rows) noexcept:
    """Whether the columns outside the fields may be copied, and solved for by a Gram matrix."""
    return n_others <= MOST_OTHERS and (n_others <= n_fields or 12.0 * n_others * n_rows <= 100e6)


cdef Fields find_fields(RowDesign design):
    """None unless nearly all columns lie in fields that are, on average, at least half full."""
    cdef double mean_length = <double> design.n_entries / max(design.n_rows, 1)
    if not 0 < design.square_row_length <= EVEN_ROWS * mean_length * mean_length or design.n_columns >= 2.0 ** 31 - 1:
        return None
    cdef Neighbours neighbours = Neighbours(design)
    neighbours.run()
    cdef ndarray merged = neighbours.table.max(axis=0)
    cdef const int32_t* latest = <int32_t*> data(merged)
    cdef list runs = [], others = []
    cdef Py_ssize_t first = 0, j
    for j in range(design.n_columns + 1):
        if j < design.n_columns and latest[j] < first:
            continue
        if j > first:
            runs.append((first, j - first))
        first = j
        if j < design.n_columns and latest[j] >= j:
            others.append(j)
            first += 1
            if latest[j] > j:
                return None
        if len(others) > MOST_OTHERS or len(runs) > 2 * mean_length:
            return None
    if not runs or not few_others(len(others), len(runs), design.n_rows):
        return None
    cdef list fields = [Field(start, count, empty_codes(design.n_rows, count + 1)) for start, count in runs]
    Coding(design, fields).run()
    return Fields(fields, np.array(others, np.intp), design.n_columns)
