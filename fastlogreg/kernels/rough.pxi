# A panel's Gram matrix with float32 products, at twice the speed, for preconditioners. A batch carries twice as many
# floats as it would doubles, so the tile is `combine`'s with another multiplication.

cdef extern from "xsimd/xsimd.hpp" nogil:
    cdef cppclass FloatBatch "xsimd::batch<float>":
        void store "store_unaligned"(float*)

    FloatBatch splat_float "xsimd::batch<float>"(float)
    FloatBatch fma_floats "xsimd::fma"(FloatBatch, FloatBatch, FloatBatch)
    FloatBatch as_floats "xsimd::bitwise_cast<float>"(Batch)
    Batch as_batch "xsimd::bitwise_cast<double>"(FloatBatch)


cdef inline Batch add_floats(Batch sums, float weight, Batch entries) noexcept nogil:
    return as_batch(fma_floats(splat_float(weight), as_floats(entries), as_floats(sums)))


cdef inline Strip add_float_strip(Strip sums, float weight, Strip strip) noexcept nogil:
    return Strip(add_floats(sums.first, weight, strip.first), add_floats(sums.second, weight, strip.second),
                 add_floats(sums.third, weight, strip.third), add_floats(sums.last, weight, strip.last))


cdef inline void store_float_strip(float* target, Strip sums) noexcept nogil:
    as_floats(sums.first).store(target)
    if TILE_BATCHES > 2:
        as_floats(sums.second).store(target + 2 * WIDTH)
        as_floats(sums.third).store(target + 4 * WIDTH)
    as_floats(sums.last).store(target + (TILE_BATCHES - 1) * 2 * WIDTH)


cdef void rough_tile(const float* entries, const float* weights, Py_ssize_t depth, Py_ssize_t stride,
                     float* out) noexcept nogil:
    cdef Strip strip, a, b, c, d, e, f
    cdef Py_ssize_t _line, width = 2 * WIDTH * TILE_BATCHES
    a = b = c = d = e = f = Strip(splat(0), splat(0), splat(0), splat(0))
    for _line in range(depth):
        strip = load_strip(<const double*> entries, TILE_BATCHES, WIDTH)
        a, b = add_float_strip(a, weights[0], strip), add_float_strip(b, weights[1], strip)
        c, d = add_float_strip(c, weights[2], strip), add_float_strip(d, weights[3], strip)
        e, f = add_float_strip(e, weights[4], strip), add_float_strip(f, weights[5], strip)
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
