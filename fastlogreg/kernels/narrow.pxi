# Narrow entries, widened to float32, which holds every one of them exactly. The other kernels then read the copy.
from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t, uint32_t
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
