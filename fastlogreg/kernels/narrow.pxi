# Narrow entries, widened to float32, which holds every one of them exactly. The other kernels then read the copy.
# A product with a single vector would not repay the copy, so it widens integers in registers.
from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcpy

from fastlogreg.kernels.table cimport NARROW_BOOL, NARROW_FLOAT16, NARROW_INT8, NARROW_INT16, NARROW_UINT8, Narrow

cdef extern from * nogil:
    """
    #ifdef __AVX2__  /* every processor with AVX2 can also convert float16 */
    #include <immintrin.h>
    #ifdef __GNUC__
    __attribute__((target("f16c")))
    #endif
    static Py_ssize_t widen_leading_halves(const uint16_t* source, Py_ssize_t count, float* out) {
        for (Py_ssize_t i = 0; i + 8 <= count; i += 8)
            _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*) (source + i))));
        return count / 8 * 8;
    }
    #else
    #define widen_leading_halves(source, count, out) 0
    #endif
    """
    # Convert as many as the processor has an instruction for, and return that number.
    Py_ssize_t widen_leading_halves(const uint16_t* source, Py_ssize_t count, float* out)

ctypedef fused narrow_entry:
    int8_t
    uint8_t
    int16_t
    uint16_t  # the bits of a float16


cdef inline float from_half(int32_t half) noexcept nogil:
    """Move the exponent's bias from 15 to 127, or to the top for infinity and NaN. Subnormals count in 2^-24."""
    cdef int32_t size = half & 0x7fff, is_subnormal = -<int32_t> (size < 0x400)
    cdef uint32_t normal = (size << 13) + (112 << 23) + (-<int32_t> (size >= 0x7c00) & (112 << 23)), bits
    cdef float value = <float> size * <float> (1.0 / (1 << 24))
    memcpy(&bits, &value, 4)
    bits = (bits & is_subnormal) | (normal & ~is_subnormal) | (<uint32_t> (half & 0x8000) << 16)
    memcpy(&value, &bits, 4)
    return value


cdef inline float widened(narrow_entry entry, bint is_bool) noexcept nogil:
    if narrow_entry is uint16_t:
        return from_half(entry)
    else:
        return min(entry, <narrow_entry> 1) if is_bool else entry


cdef inline void widen_typed(const narrow_entry* source, bint is_bool, const Py_ssize_t* places, Py_ssize_t count,
                             Py_ssize_t ahead, float* out) noexcept nogil:
    cdef Py_ssize_t i, done = 0
    if places:
        for i in range(count):
            out[i] = widened(source[places[i]], is_bool)
        return
    for i in range(count * <Py_ssize_t> sizeof(narrow_entry) // 64 + 1 if ahead else 0):
        prefetch(<const char*> (source + ahead) + 64 * i)
    if narrow_entry is uint16_t:
        done = widen_leading_halves(source, count, out)
    for i in range(done, count):
        out[i] = widened(source[i], is_bool)


cdef void widen(Narrow kind, const void* source, const Py_ssize_t* places, Py_ssize_t count, Py_ssize_t ahead,
                float* out) noexcept nogil:
    """out[i] = source[places[i]], or source[i] if `places` is null. It prefetches `ahead` entries further on."""
    if kind == NARROW_BOOL:
        widen_typed(<const uint8_t*> source, True, places, count, ahead, out)
    elif kind == NARROW_UINT8:
        widen_typed(<const uint8_t*> source, False, places, count, ahead, out)
    elif kind == NARROW_INT8:
        widen_typed(<const int8_t*> source, False, places, count, ahead, out)
    elif kind == NARROW_INT16:
        widen_typed(<const int16_t*> source, False, places, count, ahead, out)
    elif kind == NARROW_FLOAT16:
        widen_typed(<const uint16_t*> source, False, places, count, ahead, out)


cdef inline Batch load_narrow(const small_integer* source, bint is_bool) noexcept nogil:
    return minimum(load_integers(source), splat(1)) if is_bool else load_integers(source)


cdef inline void integer_product_typed(const small_integer* data, bint is_bool, Lines matrix, bint along_lines,
                                       const double* vector, double* out) noexcept nogil:
    """Past the last line, that line is read again, and its sum is dropped or its factor is zero."""
    cdef const small_integer* lines[STREAMS]
    cdef Batch[STREAMS] held  # each line's sum, or its factor
    cdef Batch value, other
    cdef Py_ssize_t first = 0, whole = matrix.length // WIDTH * WIDTH, ahead = matrix.ahead, count, line, i
    while first < matrix.count:
        count, i = min(<Py_ssize_t> STREAMS, matrix.count - first), 0
        for line in range(STREAMS):
            lines[line] = data + (first + min(line, count - 1)) * matrix.stride
            held[line] = splat(vector[first + line] if line < count and not along_lines else 0)
        while i < whole:
            if not i & 31:
                for line in range(STREAMS):
                    prefetch(lines[line] + i + ahead)
            if along_lines:
                value = load(vector + i)
                for line in range(STREAMS):
                    held[line] = fma(load_narrow(lines[line] + i, is_bool), value, held[line])
            else:
                value, other = load(<const double*> out + i), splat(0)
                for line in range(STREAMS):
                    value, other = other, fma(load_narrow(lines[line] + i, is_bool), held[line], value)
                (value + other).store(out + i)
            i += WIDTH
        for line in range(STREAMS if along_lines else 0):
            if line < count:
                out[first + line] += total(held[line])
        for i in range(whole, matrix.length):
            for line in range(count):
                out[first + line if along_lines else i] += (
                    widened(data[(first + line) * matrix.stride + i], is_bool)
                    * vector[i if along_lines else first + line]
                )
        first += STREAMS


cdef inline void integer_product_along(Narrow kind, Lines matrix, bint along_lines, const double* vector,
                                       double* out) noexcept nogil:
    if kind == NARROW_BOOL:
        integer_product_typed(<const uint8_t*> matrix.data, True, matrix, along_lines, vector, out)
    elif kind == NARROW_UINT8:
        integer_product_typed(<const uint8_t*> matrix.data, False, matrix, along_lines, vector, out)
    elif kind == NARROW_INT8:
        integer_product_typed(<const int8_t*> matrix.data, False, matrix, along_lines, vector, out)
    else:
        integer_product_typed(<const int16_t*> matrix.data, False, matrix, along_lines, vector, out)


cdef void integer_product(Narrow kind, Lines matrix, bint along_lines, const double* vector,
                          double* out) noexcept nogil:
    """`dots`, if `along_lines`, or else `combine`, for one vector and any kind but float16."""
    if along_lines:
        integer_product_along(kind, matrix, True, vector, out)
    else:
        integer_product_along(kind, matrix, False, vector, out)
