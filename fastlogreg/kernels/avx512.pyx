"""The kernels for AVX-512: eight doubles, thirty-two registers."""

include "batch.pxi"

cdef extern from "immintrin.h" nogil:
    ctypedef struct Floats "__m256":
        pass
    ctypedef struct Packed "__m128i":
        pass
    ctypedef struct Integers "__m256i":
        pass
    Packed _mm_loadl_epi64(const Packed*)
    Packed _mm_loadu_si128(const Packed*)
    Integers _mm256_cvtepi8_epi32(Packed)
    Integers _mm256_cvtepu8_epi32(Packed)
    Integers _mm256_cvtepi16_epi32(Packed)
    Batch _mm512_cvtepi32_pd(Integers)
    Floats _mm256_loadu_ps(const float*)
    Floats _mm256_maskz_loadu_ps(unsigned char, const float*)
    Batch _mm512_cvtps_pd(Floats)
    Batch _mm512_maskz_loadu_pd(unsigned char, const double*)
    void _mm512_mask_storeu_pd(double*, unsigned char, Batch)

cdef enum:
    TILE_BATCHES = 4


cdef inline unsigned char first(Py_ssize_t count) noexcept nogil:
    return <unsigned char> ((1 << count) - 1)


cdef inline Batch load_floats(const float* source) noexcept nogil:
    return _mm512_cvtps_pd(_mm256_loadu_ps(source))


cdef inline Batch load_integers(const small_integer* source) noexcept nogil:
    if small_integer is int16_t:
        return _mm512_cvtepi32_pd(_mm256_cvtepi16_epi32(_mm_loadu_si128(<const Packed*> source)))
    elif small_integer is int8_t:
        return _mm512_cvtepi32_pd(_mm256_cvtepi8_epi32(_mm_loadl_epi64(<const Packed*> source)))
    else:
        return _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(_mm_loadl_epi64(<const Packed*> source)))


cdef inline Batch load_first(const real* source, Py_ssize_t count) noexcept nogil:
    if real is float:
        return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(first(count), source))
    else:
        return _mm512_maskz_loadu_pd(first(count), source)


cdef inline void store_first(double* target, Batch value, Py_ssize_t count) noexcept nogil:
    _mm512_mask_storeu_pd(target, first(count), value)


include "assemble.pxi"
