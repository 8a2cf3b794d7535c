# Products with one-hot fields, straight from their codes: X @ coef looks a coefficient up, and X.T @ r adds to one sum.

cdef enum:
    FIELDS_AT_ONCE = 4  # with one output; their additions to the sums need not wait for each other
    LISTED_FIELDS = 16  # with several outputs, a tile of codes is listed as sparse rows for the vector kernels
    LISTED_ROWS = 128

ctypedef fused level_code:
    uint16_t
    uint32_t

cdef vector[double] ONES = vector[double](LISTED_FIELDS * LISTED_ROWS, 1.0)


# Field f has the columns firsts[f]:firsts[f]+counts[f], and its codes start `stride` entries after those of the last.
cdef struct FieldCodes:
    Codes codes
    Py_ssize_t count, stride
    const Py_ssize_t* firsts
    const Py_ssize_t* counts


cdef inline void field_tile(const level_code* codes, FieldCodes fields, Py_ssize_t first, Py_ssize_t n_fields,
                            bint transposed, Py_ssize_t n_rows, double* per_row, double* per_column) noexcept nogil:
    """`n_fields` and `transposed` are literals at the call, so the inner loop unrolls."""
    cdef double* levels[FIELDS_AT_ONCE]
    cdef Py_ssize_t[FIELDS_AT_ONCE] counts
    cdef double[FIELDS_AT_ONCE] no_level
    cdef double* entry
    cdef double value
    cdef Py_ssize_t i, f, level
    codes += first * fields.stride
    for f in range(n_fields):
        levels[f], counts[f], no_level[f] = per_column + fields.firsts[first + f], fields.counts[first + f], 0
    for i in range(n_rows):
        value = per_row[i]
        for f in range(n_fields):
            level = codes[f * fields.stride + i]
            entry = levels[f] + level if level < counts[f] else &no_level[f]
            if transposed:
                entry[0] += value
            else:
                value += entry[0]
        if not transposed:
            per_row[i] = value


cdef inline void single_product(const level_code* codes, FieldCodes fields, bint transposed, RowBlock block,
                                double* per_column) noexcept nogil:
    cdef Py_ssize_t first = 0
    while first + FIELDS_AT_ONCE <= fields.count:
        field_tile(codes, fields, first, FIELDS_AT_ONCE, transposed, block.count, block.values, per_column)
        first += FIELDS_AT_ONCE
    if first + 2 <= fields.count:
        field_tile(codes, fields, first, 2, transposed, block.count, block.values, per_column)
        first += 2
    if first < fields.count:
        field_tile(codes, fields, first, 1, transposed, block.count, block.values, per_column)


cdef void listed_product(const level_code* codes, FieldCodes fields, bint transposed, RowBlock block,
                         double* per_column) noexcept nogil:
    cdef int32_t[LISTED_FIELDS * LISTED_ROWS] indices
    cdef int64_t[LISTED_ROWS + 1] pointers
    cdef SparseLines lines = SparseLines(ONES.data(), &indices[0], &pointers[0], &pointers[1], False, False, 0)
    cdef Py_ssize_t down, across, top, used, level, r, f
    transpose(block.values, block.stride, block.outputs, block.count, block.scratch, block.outputs)
    for down in range(pieces(block.count, LISTED_ROWS)):
        top = down * LISTED_ROWS
        lines.count = min(LISTED_ROWS, block.count - top)
        for across in range(pieces(fields.count, LISTED_FIELDS)):
            pointers[0] = used = 0
            for r in range(lines.count):
                for f in range(across * LISTED_FIELDS, min((across + 1) * LISTED_FIELDS, fields.count)):
                    level = codes[f * fields.stride + top + r]
                    indices[used] = <int32_t> (fields.firsts[f] + level)
                    used += level < fields.counts[f]
                pointers[r + 1] = used
            if transposed:
                kernels.scatter(lines, block.scratch + top * block.outputs, block.outputs, per_column)
            else:
                kernels.gather(lines, per_column, block.outputs, block.scratch + top * block.outputs)
    if not transposed:
        transpose(block.scratch, block.outputs, block.count, block.outputs, block.values, block.stride)


cdef void typed_product(const level_code* codes, FieldCodes fields, bint transposed, RowBlock block,
                        double* per_column) noexcept nogil:
    if block.outputs > 1:
        listed_product(codes, fields, transposed, block, per_column)
    elif transposed:
        single_product(codes, fields, True, block, per_column)
    else:
        single_product(codes, fields, False, block, per_column)


cdef void field_product(FieldCodes fields, bint transposed, RowBlock block, double* per_column) noexcept nogil:
    """The fields' share of `add_transposed` or of `add_margins`."""
    if fields.codes.wide:
        typed_product(<const uint32_t*> fields.codes.data + block.start, fields, transposed, block, per_column)
    else:
        typed_product(<const uint16_t*> fields.codes.data + block.start, fields, transposed, block, per_column)
