# Dense products, in register tiles. Fortran order is transposed C order, so two kernels serve both:
#
#                 C order      Fortran order
#   X @ coef      dots         combine
#   X.T @ r       combine      dots
#
# `combine` is also the matrix product behind Gram matrices and Cholesky factors. Each tile function takes
# its shape as arguments that are literals at the call, so that its loops unroll into registers.

cdef enum:
    DOT_VECTORS = 3
    TILE_VECTORS = 6
    MAX_TILE_BATCHES = 4
    STREAMS = 8  # lines read side by side in a matrix-vector product: as many as prefetchers follow
    DEPTH = 64  # lines summed in registers in a matrix-matrix product


cdef inline void dots_tile(const real** lines, Py_ssize_t count, Lines matrix, const double* vectors,
                           Py_ssize_t stride, Py_ssize_t n_vectors, double* out,
                           Py_ssize_t out_stride) noexcept nogil:
    cdef Py_ssize_t length = matrix.length, ahead = matrix.ahead
    cdef Batch[DOT_VECTORS * MAX_WIDTH] sums
    cdef Batch[DOT_VECTORS] factors
    cdef Batch entry
    cdef Py_ssize_t line, v, i = 0
    for v in range(n_vectors):
        for line in range(WIDTH):
            sums[v * WIDTH + line] = splat(0)
    while i + WIDTH <= length:
        for v in range(n_vectors):
            factors[v] = load(vectors + v * stride + i)
        for line in range(WIDTH):
            entry = load(lines[line] + i)
            hold(entry)
            prefetch(lines[line] + i + ahead)
            for v in range(n_vectors):
                sums[v * WIDTH + line] = fma(entry, factors[v], sums[v * WIDTH + line])
        i += WIDTH
    if i < length:
        for v in range(n_vectors):
            factors[v] = load_first(vectors + v * stride + i, length - i)
        for line in range(WIDTH):
            entry = load_first(lines[line] + i, length - i)
            prefetch(lines[line] + i + ahead)
            for v in range(n_vectors):
                sums[v * WIDTH + line] = fma(entry, factors[v], sums[v * WIDTH + line])
    for v in range(n_vectors):
        entry = load_up_to(out + v * out_stride, count) + totals(&sums[v * WIDTH])
        store_up_to(out + v * out_stride, entry, count)


cdef void dots_typed(const real* data, Lines matrix, const double* vectors, Py_ssize_t stride,
                     Py_ssize_t n_vectors, double* out, Py_ssize_t out_stride) noexcept nogil:
    cdef const real* lines[MAX_WIDTH]
    cdef Py_ssize_t first = 0, count, line, v
    cdef double* target
    while first < matrix.count:
        count = matrix.count - first
        for line in range(WIDTH):  # past the end, the last line is read again and its sums are dropped
            lines[line] = data + (first + min(line, count - 1)) * matrix.stride
        v = 0
        while v < n_vectors:
            target = out + v * out_stride + first
            if n_vectors - v == 1:
                dots_tile(&lines[0], count, matrix, vectors + v * stride, stride, 1, target, out_stride)
            elif n_vectors - v == 2:
                dots_tile(&lines[0], count, matrix, vectors + v * stride, stride, 2, target, out_stride)
            else:
                dots_tile(&lines[0], count, matrix, vectors + v * stride, stride, 3, target, out_stride)
            v += DOT_VECTORS
        first += WIDTH


cdef void dots(Lines matrix, const double* vectors, Py_ssize_t stride, Py_ssize_t n_vectors, double* out,
               Py_ssize_t out_stride) noexcept nogil:
    """out[v, line] += matrix[line] . vectors[v]"""
    if matrix.single:
        dots_typed(<const float*> matrix.data, matrix, vectors, stride, n_vectors, out, out_stride)
    else:
        dots_typed(<const double*> matrix.data, matrix, vectors, stride, n_vectors, out, out_stride)


cdef struct Tile:
    Py_ssize_t depth, stride, length, ahead
    Strided weights
    double scale
    double* out
    Py_ssize_t out_stride


# Up to four batches of one line. Named members stay in registers where the elements of an array would not.
cdef struct Strip:
    Batch first, second, third, last


cdef inline Strip load_strip(const real* source, Py_ssize_t n_batches, Py_ssize_t tail) noexcept nogil:
    cdef Strip strip = Strip(splat(0), splat(0), splat(0), load_first(source + (n_batches - 1) * WIDTH, tail))
    if n_batches > 1:
        strip.first = load(source)
    if n_batches > 2:
        strip.second = load(source + WIDTH)
    if n_batches > 3:
        strip.third = load(source + 2 * WIDTH)
    return strip


cdef inline Strip add_strip(Strip sums, double weight, Strip strip) noexcept nogil:
    return Strip(fma(splat(weight), strip.first, sums.first), fma(splat(weight), strip.second, sums.second),
                 fma(splat(weight), strip.third, sums.third), fma(splat(weight), strip.last, sums.last))


cdef inline void finish_strip(double* out, double scale, Strip sums, Py_ssize_t n_batches,
                              Py_ssize_t tail) noexcept nogil:
    sums = add_strip(load_strip(<const double*> out, n_batches, tail), scale, sums)
    if n_batches > 1:
        sums.first.store(out)
    if n_batches > 2:
        sums.second.store(out + WIDTH)
    if n_batches > 3:
        sums.third.store(out + 2 * WIDTH)
    store_first(out + (n_batches - 1) * WIDTH, sums.last, tail)


cdef inline void combine_tile(const real* data, Tile tile, Py_ssize_t n_vectors, Py_ssize_t n_batches) noexcept nogil:
    cdef Strip strip, a, b, c, d, e, f
    cdef Py_ssize_t _line, line, step = tile.weights.vector_step, tail = tile.length - (n_batches - 1) * WIDTH
    cdef const double* weights = tile.weights.data
    a = b = c = d = e = f = Strip(splat(0), splat(0), splat(0), splat(0))
    for _line in range(tile.depth):
        strip = load_strip(data, n_batches, tail)
        if tile.ahead:
            for line in range((n_batches * WIDTH * <Py_ssize_t> sizeof(real) + 63) // 64):
                prefetch(<const char*> (data + tile.ahead) + 64 * line)
        a = add_strip(a, weights[0], strip)
        if n_vectors > 1:
            b = add_strip(b, weights[step], strip)
        if n_vectors > 2:
            c = add_strip(c, weights[2 * step], strip)
        if n_vectors > 3:
            d = add_strip(d, weights[3 * step], strip)
        if n_vectors > 4:
            e = add_strip(e, weights[4 * step], strip)
        if n_vectors > 5:
            f = add_strip(f, weights[5 * step], strip)
        data += tile.stride
        weights += tile.weights.line_step
    finish_strip(tile.out, tile.scale, a, n_batches, tail)
    if n_vectors > 1:
        finish_strip(tile.out + tile.out_stride, tile.scale, b, n_batches, tail)
    if n_vectors > 2:
        finish_strip(tile.out + 2 * tile.out_stride, tile.scale, c, n_batches, tail)
    if n_vectors > 3:
        finish_strip(tile.out + 3 * tile.out_stride, tile.scale, d, n_batches, tail)
    if n_vectors > 4:
        finish_strip(tile.out + 4 * tile.out_stride, tile.scale, e, n_batches, tail)
    if n_vectors > 5:
        finish_strip(tile.out + 5 * tile.out_stride, tile.scale, f, n_batches, tail)


cdef inline Py_ssize_t tile_batches(Py_ssize_t n_vectors) noexcept nogil:
    return <Py_ssize_t> MAX_TILE_BATCHES if n_vectors <= 2 else <Py_ssize_t> TILE_BATCHES


cdef inline void combine_any_length(const real* data, const Tile* tile, Py_ssize_t n_vectors) noexcept nogil:
    if tile.length <= WIDTH:
        combine_tile(data, tile[0], n_vectors, 1)
    elif tile.length <= 2 * WIDTH or tile_batches(n_vectors) == 2:
        combine_tile(data, tile[0], n_vectors, 2)
    elif tile.length <= 3 * WIDTH:
        combine_tile(data, tile[0], n_vectors, 3)
    else:
        combine_tile(data, tile[0], n_vectors, 4)


cdef void combine_any_shape(const real* data, const Tile* tile, Py_ssize_t n_vectors) noexcept nogil:
    if n_vectors == 1:
        combine_any_length(data, tile, 1)
    elif n_vectors == 2:
        combine_any_length(data, tile, 2)
    elif n_vectors == 3:
        combine_any_length(data, tile, 3)
    elif n_vectors == 4:
        combine_any_length(data, tile, 4)
    elif n_vectors == 5:
        combine_any_length(data, tile, 5)
    else:
        combine_any_length(data, tile, 6)


cdef void combine_typed(const real* data, Lines matrix, Strided weights, Py_ssize_t n_vectors, double scale,
                        double* out, Py_ssize_t out_stride, Py_ssize_t diagonal) noexcept nogil:
    cdef Py_ssize_t width = WIDTH * tile_batches(n_vectors), first = 0, left, right, start, v
    cdef Py_ssize_t depth = <Py_ssize_t> STREAMS if n_vectors == 1 and matrix.length > width else DEPTH
    cdef Tile tile = Tile(0, matrix.stride, 0, matrix.ahead, weights, scale, out, out_stride)
    while first < matrix.count:
        tile.depth = min(depth, matrix.count - first)
        left = 0
        while left < matrix.length:
            right = min(left + width, matrix.length)
            v = 0
            while v < min(n_vectors, right + diagonal):
                start = left + max(v - diagonal - left, 0) // WIDTH * WIDTH
                tile.length = right - start
                tile.weights.data = weights.data + v * weights.vector_step + first * weights.line_step
                tile.out = out + v * out_stride + start
                combine_any_shape(data + first * matrix.stride + start, &tile, n_vectors - v)
                v += TILE_VECTORS
            left = right
        first += depth


cdef void combine(Lines matrix, Strided weights, Py_ssize_t n_vectors, double scale, double* out,
                  Py_ssize_t out_stride, Py_ssize_t diagonal) noexcept nogil:
    """out[v, j] += scale * sum over lines of weights[v, line] * matrix[line, j]

    Entries with v > j + diagonal may or may not be updated: 0 asks for an upper triangle, n_vectors for all.
    """
    if matrix.single:
        combine_typed(<const float*> matrix.data, matrix, weights, n_vectors, scale, out, out_stride, diagonal)
    else:
        combine_typed(<const double*> matrix.data, matrix, weights, n_vectors, scale, out, out_stride, diagonal)


cdef inline void add_moments(Batch entry, Batch weight, Batch* first, Batch* second) noexcept nogil:
    first[0], second[0] = first[0] + entry * weight, fma(entry * weight, entry, second[0])


cdef inline void row_moments(const real* data, Lines matrix, Py_ssize_t count, const double* weights,
                             const double* shift, double* sums, double* squares) noexcept nogil:
    cdef Py_ssize_t line, i = 0, rest
    cdef Batch centre, entry, first, second
    while i < matrix.length:
        rest = matrix.length - i
        centre, first, second = load_up_to(shift + i, rest), load_up_to(sums + i, rest), load_up_to(squares + i, rest)
        for line in range(count):
            prefetch(data + (line + STREAMS) * matrix.stride + i)
            entry = load_up_to(data + line * matrix.stride + i, rest)
            add_moments(entry - centre, splat(weights[line]), &first, &second)
        store_up_to(sums + i, first, rest)
        store_up_to(squares + i, second, rest)
        i += WIDTH


cdef void moments_typed(const real* data, Lines matrix, bint by_rows, const double* weights, const double* shift,
                        double* sums, double* squares) noexcept nogil:
    cdef Py_ssize_t line = 0, count, i, rest
    cdef Batch entry, first, second
    while by_rows and line < matrix.count:
        count = min(<Py_ssize_t> STREAMS, matrix.count - line)
        if shift_and_sum(<double*> weights + line, 0, count):
            row_moments(data + line * matrix.stride, matrix, count, weights + line, shift, sums, squares)
        line += count
    for line in range(0 if by_rows else matrix.count):
        first, second, i = splat(0), splat(0), 0
        while i < matrix.length:
            rest = matrix.length - i
            entry = load_up_to(data + i, rest) - splat(shift[line])
            add_moments(entry, load_up_to(weights + i, rest), &first, &second)
            i += WIDTH
        sums[line] += total(first)
        squares[line] += total(second)
        data += matrix.stride


cdef void moments(Lines matrix, bint by_rows, const double* weights, const double* shift, double* sums,
                  double* squares) noexcept nogil:
    """Add each column's weighted sum of (x - shift) to `sums`, and of its square to `squares`. Weights are >= 0."""
    if matrix.single:
        moments_typed(<const float*> matrix.data, matrix, by_rows, weights, shift, sums, squares)
    else:
        moments_typed(<const double*> matrix.data, matrix, by_rows, weights, shift, sums, squares)


cdef void pack_typed(const real* data, Py_ssize_t stride, bint by_rows, const Py_ssize_t* rows,
                     const double* scales, Py_ssize_t n_rows, const Py_ssize_t* columns, const double* shift,
                     Py_ssize_t n_columns, Strided out) noexcept nogil:
    cdef Py_ssize_t r, c, rest
    cdef const real* line
    cdef double* target
    cdef Batch entry
    if not by_rows:
        for c in range(n_columns):
            line, target = data + (columns[c] if columns else c) * stride, out.data + c * out.vector_step
            for r in range(n_rows):
                target[r * out.line_step] = scales[r] * (line[rows[r]] - shift[c])
        return
    for r in range(n_rows):
        line, target = data + rows[r] * stride, out.data + r * out.line_step
        if columns or out.vector_step != 1:
            for c in range(n_columns):
                target[c * out.vector_step] = scales[r] * (line[columns[c] if columns else c] - shift[c])
        else:
            c = 0
            while c < n_columns:
                rest = n_columns - c
                entry = load_up_to(line + c, rest) - load_up_to(shift + c, rest)
                store_up_to(target + c, splat(scales[r]) * entry, rest)
                c += WIDTH


cdef void pack(Lines matrix, bint by_rows, const Py_ssize_t* rows, const double* scales, Py_ssize_t n_rows,
               const Py_ssize_t* columns, const double* shift, Py_ssize_t n_columns, Strided out) noexcept nogil:
    """out[c, r] = scales[r] * (X[rows[r], columns[c]] - shift[c]); a null `columns` means all of them."""
    if matrix.single:
        pack_typed(<const float*> matrix.data, matrix.stride, by_rows, rows, scales, n_rows, columns, shift,
                   n_columns, out)
    else:
        pack_typed(<const double*> matrix.data, matrix.stride, by_rows, rows, scales, n_rows, columns, shift,
                   n_columns, out)
