# A panel's Gram matrix with float32 products, at twice the speed, for preconditioners. The tile is `combine`'s, on
# batches of twice as many floats.

cdef extern from "xsimd/xsimd.hpp" nogil:
    cdef cppclass FloatBatch "xsimd::batch<float>":
        void store "store_unaligned"(float*)

    FloatBatch splat_float "xsimd::batch<float>"(float)
    FloatBatch load_float_batch "xsimd::batch<float>::load_unaligned"(const float*)
    FloatBatch fma_floats "xsimd::fma"(FloatBatch, FloatBatch, FloatBatch)


cdef struct FloatStrip:
    FloatBatch first, second, third, fourth


cdef inline FloatStrip add_float_strip(FloatStrip sums, float weight, const float* entries) noexcept nogil:
    sums.first = fma_floats(splat_float(weight), load_float_batch(entries), sums.first)
    sums.second = fma_floats(splat_float(weight), load_float_batch(entries + 2 * WIDTH), sums.second)
    if TILE_BATCHES > 2:
        sums.third = fma_floats(splat_float(weight), load_float_batch(entries + 4 * WIDTH), sums.third)
        sums.fourth = fma_floats(splat_float(weight), load_float_batch(entries + 6 * WIDTH), sums.fourth)
    return sums


cdef inline void store_float_strip(float* target, FloatStrip sums) noexcept nogil:
    sums.first.store(target)
    sums.second.store(target + 2 * WIDTH)
    if TILE_BATCHES > 2:
        sums.third.store(target + 4 * WIDTH)
        sums.fourth.store(target + 6 * WIDTH)


cdef void rough_tile(const float* entries, const float* weights, Py_ssize_t depth, Py_ssize_t stride,
                     float* out) noexcept nogil:
    cdef FloatStrip a, b, c, d, e, f
    cdef Py_ssize_t _line, width = 2 * WIDTH * TILE_BATCHES
    a = b = c = d = e = f = FloatStrip(splat_float(0), splat_float(0), splat_float(0), splat_float(0))
    for _line in range(depth):
        a, b = add_float_strip(a, weights[0], entries), add_float_strip(b, weights[1], entries)
        c, d = add_float_strip(c, weights[2], entries), add_float_strip(d, weights[3], entries)
        e, f = add_float_strip(e, weights[4], entries), add_float_strip(f, weights[5], entries)
        entries, weights = entries + stride, weights + stride
    store_float_strip(out, a)
    store_float_strip(out + width, b)
    store_float_strip(out + 2 * width, c)
    store_float_strip(out + 3 * width, d)
    store_float_strip(out + 4 * width, e)
    store_float_strip(out + 5 * width, f)


cdef void rough_gram(Lines panel, float* floats, Py_ssize_t stride, double* out) noexcept nogil:
    """Add panel' panel to the upper triangle of `out`, which has the panel's stride.

    `floats` is room for a copy of the panel, with 64 zeros after each line.
    """
    cdef float[TILE_VECTORS * 2 * MAX_WIDTH * MAX_TILE_BATCHES] tile
    cdef Py_ssize_t width = 2 * WIDTH * TILE_BATCHES, size = panel.length, left = 0, top, line, j, v
    for line in range(panel.count):
        for j in range(size):
            floats[line * stride + j] = <float> (<const double*> panel.data)[line * panel.stride + j]
    while left < size:
        top = 0
        while top < min(left + width, size):
            for v in range(top, top + TILE_VECTORS):
                prefetch_span(out + v * panel.stride + left, 8 * width - 1)
            rough_tile(floats + left, floats + top, panel.count, stride, tile)
            for v in range(min(<Py_ssize_t> TILE_VECTORS, size - top)):
                add_line(out + (top + v) * panel.stride + left, 1, <const float*> tile + v * width,
                         min(width, size - left))
            top += TILE_VECTORS
        left += width
