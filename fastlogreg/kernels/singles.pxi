# float32 arithmetic, for the approximate passes of a fit with many classes. The callers pack every operand, with rows
# padded to a multiple of PADDING entries, so no loop here has a remainder.
from libc cimport math

from fastlogreg.kernels.table cimport PADDING, Panel, TILE_ROWS

cdef extern from "xsimd/xsimd.hpp" nogil:
    cdef cppclass SinglesMask "xsimd::batch_bool<float>":
        unsigned int mask()

    cdef cppclass Singles "xsimd::batch<float>":
        Singles operator+(Singles)
        Singles operator-(Singles)
        Singles operator*(Singles)
        Singles operator/(Singles)
        void store "store_unaligned"(float*)

    const Py_ssize_t SINGLES "((Py_ssize_t) xsimd::batch<float>::size)"
    Singles splat_single "xsimd::batch<float>"(float)
    Singles load_singles "xsimd::batch<float>::load_unaligned"(const float*)
    Singles fma_singles "xsimd::fma"(Singles, Singles, Singles)
    Singles larger "xsimd::max"(Singles, Singles)
    Singles smaller "xsimd::min"(Singles, Singles)
    SinglesMask below "xsimd::lt"(Singles, Singles)
    Singles exp_singles "xsimd::exp"(Singles)
    float total_singles "xsimd::reduce_add"(Singles)

cdef enum:
    SINGLE_DEPTH = 256  # rows of the right operand, whose strip then stays in the first cache


cdef void fill_panel_typed(const real* data, Py_ssize_t stride, bint by_rows, const Py_ssize_t* rows, Py_ssize_t n_rows,
                           const double* shift, Py_ssize_t n_columns, Panel out) noexcept nogil:
    cdef Py_ssize_t r, c
    cdef const real* line
    cdef float* target
    if by_rows:
        for r in range(n_rows):
            line, target = data + rows[r] * stride, out.data + r * out.stride
            for c in range(n_columns):
                target[c] = <float> (line[c] - shift[c])
    else:
        for c in range(n_columns):
            for r in range(n_rows):
                out.data[r * out.stride + c] = <float> (data[c * stride + rows[r]] - shift[c])


cdef void fill_panel(Lines matrix, bint by_rows, const Py_ssize_t* rows, Py_ssize_t n_rows, const double* shift,
                     Panel out) noexcept nogil:
    """out[r] = X[rows[r]] - shift"""
    cdef Py_ssize_t n_columns = matrix.length if by_rows else matrix.count
    if matrix.single:
        fill_panel_typed(<const float*> matrix.data, matrix.stride, by_rows, rows, n_rows, shift, n_columns, out)
    else:
        fill_panel_typed(<const double*> matrix.data, matrix.stride, by_rows, rows, n_rows, shift, n_columns, out)


cdef inline void panel_tile(const float* left, Py_ssize_t row_step, Py_ssize_t depth_step, Panel right,
                            Py_ssize_t depth, Panel out, Py_ssize_t n_batches) noexcept nogil:
    cdef Singles[TILE_ROWS * MAX_TILE_BATCHES] sums
    cdef Singles[MAX_TILE_BATCHES] strip
    cdef Singles factor
    cdef Py_ssize_t _line, r, b
    for r in range(TILE_ROWS):
        for b in range(n_batches):
            sums[r * n_batches + b] = splat_single(0)
            prefetch(out.data + r * out.stride + b * SINGLES)
    for _line in range(depth):
        for b in range(n_batches):
            strip[b] = load_singles(right.data + b * SINGLES)
        for r in range(TILE_ROWS):
            factor = splat_single(left[r * row_step])
            for b in range(n_batches):
                sums[r * n_batches + b] = fma_singles(factor, strip[b], sums[r * n_batches + b])
        left += depth_step
        right.data += right.stride
    for r in range(TILE_ROWS):
        for b in range(n_batches):
            (load_singles(out.data + b * SINGLES) + sums[r * n_batches + b]).store(out.data + b * SINGLES)
        out.data += out.stride


cdef void multiply_panels(Panel left, bint transposed, Py_ssize_t n_rows, Py_ssize_t depth, Panel right,
                          Py_ssize_t width, Panel out) noexcept nogil:
    """out[:n_rows, :width] += left @ right, or left.T @ right. n_rows is rounded up to a multiple of TILE_ROWS."""
    cdef Py_ssize_t row_step = 1 if transposed else left.stride, depth_step = left.stride if transposed else 1
    cdef Py_ssize_t first, count, column, row, n_batches, parts = depth // (3 * SINGLE_DEPTH // 2) + 1, part
    cdef const float* factors
    cdef Panel strip, tile
    for part in range(parts):
        first, count, column = depth * part // parts, depth * (part + 1) // parts - depth * part // parts, 0
        while column < width:
            n_batches = <Py_ssize_t> TILE_BATCHES if width - column >= TILE_BATCHES * SINGLES else 1
            strip, row = Panel(right.data + first * right.stride + column, right.stride), 0
            while row < n_rows:
                factors = left.data + row * row_step + first * depth_step
                tile = Panel(out.data + row * out.stride + column, out.stride)
                if n_batches == 1:
                    panel_tile(factors, row_step, depth_step, strip, count, tile, 1)
                else:
                    panel_tile(factors, row_step, depth_step, strip, count, tile, TILE_BATCHES)
                row += TILE_ROWS
            column += n_batches * SINGLES


cdef inline float largest_single(Singles values) noexcept nogil:
    cdef float[2 * MAX_WIDTH] lanes
    cdef Py_ssize_t lane
    values.store(lanes)
    for lane in range(1, SINGLES):
        lanes[0] = max(lanes[0], lanes[lane])
    return lanes[0]


cdef inline float top_single(const float* values, Py_ssize_t width) noexcept nogil:
    cdef Singles tops = load_singles(values)
    cdef Py_ssize_t b
    for b in range(width // SINGLES):
        tops = larger(tops, load_singles(values + b * SINGLES))
    return largest_single(tops)


cdef inline float exponentiate(float* margins, Py_ssize_t width, float top, float floor) noexcept nogil:
    """Replace each margin by exp(max(margin - top, floor)), and return their sum."""
    cdef Singles sums = splat_single(0), values
    cdef Py_ssize_t b
    for b in range(width // SINGLES):
        values = exp_singles(larger(load_singles(margins + b * SINGLES) - splat_single(top), splat_single(floor)))
        values.store(margins + b * SINGLES)
        sums = sums + values
    return total_singles(sums)


cdef inline void scale_singles(float* values, Py_ssize_t width, double scale) noexcept nogil:
    cdef Py_ssize_t b
    for b in range(width // SINGLES):
        (splat_single(<float> scale) * load_singles(values + b * SINGLES)).store(values + b * SINGLES)


cdef bint finish_row(float* margins, Py_ssize_t count, bint softmax) noexcept nogil:
    """Return whether a row's `count` margins are finite. With `softmax`, replace them by probabilities."""
    cdef Py_ssize_t width = (count + PADDING - 1) // PADDING * PADDING, k
    cdef Singles sums = splat_single(0)
    for k in range(width // SINGLES):
        sums = sums + load_singles(margins + k * SINGLES)
    if not math.isfinite(total_singles(sums)):
        return False
    if softmax:
        for k in range(count, width):
            margins[k] = -math.INFINITY
        scale_singles(margins, width, 1.0 / exponentiate(margins, width, top_single(margins, width), -200))
    return True


cdef double row_residuals(float* margins, Py_ssize_t width, Py_ssize_t label, double weight) noexcept nogil:
    """As `softmax_loss`, for one row whose margins are contiguous."""
    cdef float top = top_single(margins, width)
    cdef double deficit = <double> top - margins[label], own = math.exp(-deficit)
    margins[label] = -math.INFINITY
    cdef double others = exponentiate(margins, width, top, -40)  # the floor keeps products from being subnormal
    scale_singles(margins, width, weight / (own + others))
    margins[label] = <float> (-others * weight / (own + others))
    return weight * (deficit + math.log1p(others + (own - 1)))


cdef Py_ssize_t draw_classes(const float* residuals, Py_ssize_t width, float scale, float floor,
                             const float* thresholds, float cap, const float* draws, int32_t* kept) noexcept nogil:
    """List and count the k with scale * residuals[k] + floor > min(thresholds[k], cap) * draws[k]."""
    cdef Py_ssize_t count = 0, k = 0, lane
    cdef unsigned int bits
    while k < width:
        bits = below(smaller(load_singles(thresholds + k), splat_single(cap)) * load_singles(draws + k),
                     fma_singles(splat_single(scale), load_singles(residuals + k), splat_single(floor))).mask()
        if bits:
            for lane in range(SINGLES):
                kept[count] = <int32_t> (k + lane)
                count += bits >> lane & 1
        k += SINGLES
    return count


cdef inline void dot_group(const float* row, Py_ssize_t width, Panel table, const int32_t* chosen, Py_ssize_t count,
                           float* out) noexcept nogil:
    cdef Singles[4] sums
    cdef Singles entries
    cdef Py_ssize_t a, b
    for a in range(count):
        sums[a] = splat_single(0)
    for b in range(width // SINGLES):
        entries = load_singles(row + b * SINGLES)
        for a in range(count):
            sums[a] = fma_singles(entries, load_singles(table.data + chosen[a] * table.stride + b * SINGLES), sums[a])
    for a in range(count):
        out[a] = total_singles(sums[a])


cdef void dot_chosen(const float* row, Py_ssize_t width, Panel table, const int32_t* chosen, Py_ssize_t count,
                     float* out) noexcept nogil:
    """out[a] = row . table[chosen[a]]"""
    cdef Py_ssize_t a
    for a in range(0, count - 3, 4):
        dot_group(row, width, table, chosen + a, 4, out + a)
    a = count // 4 * 4
    if count - a == 1:
        dot_group(row, width, table, chosen + a, 1, out + a)
    elif count - a == 2:
        dot_group(row, width, table, chosen + a, 2, out + a)
    elif count - a == 3:
        dot_group(row, width, table, chosen + a, 3, out + a)


cdef void add_to_chosen(const float* row, Py_ssize_t width, Panel table, const int32_t* chosen, Py_ssize_t count,
                        const float* factors) noexcept nogil:
    """table[chosen[a]] += factors[a] * row"""
    cdef Singles factor
    cdef float* target
    cdef Py_ssize_t a, b, c, j
    for a in range(count):
        factor, target = splat_single(factors[a]), table.data + chosen[a] * table.stride
        for b in range(width // PADDING):
            for c in range(PADDING // SINGLES):
                j = b * PADDING + c * SINGLES
                fma_singles(factor, load_singles(row + j), load_singles(target + j)).store(target + j)
