"""The kernels for AVX2 with FMA: four doubles, sixteen registers."""

from libc.string cimport memcpy

include "batch.pxi"

cdef extern from "immintrin.h" nogil:
    ctypedef struct Floats "__m128":
        pass
    ctypedef struct Integers "__m128i":
        pass
    ctypedef struct WideMask "__m256i":
        pass
    Integers _mm_set1_epi32(int)
    Integers _mm_setr_epi32(int, int, int, int)
    Integers _mm_cmpgt_epi32(Integers, Integers)
    WideMask _mm256_cvtepi32_epi64(Integers)
    Floats _mm_loadu_ps(const float*)
    Floats _mm_maskload_ps(const float*, Integers)
    Batch _mm256_cvtps_pd(Floats)
    Integers _mm_cvtsi32_si128(int)
    Integers _mm_loadl_epi64(const Integers*)
    Integers _mm_cvtepi8_epi32(Integers)
    Integers _mm_cvtepu8_epi32(Integers)
    Integers _mm_cvtepi16_epi32(Integers)
    Batch _mm256_cvtepi32_pd(Integers)
    Batch _mm256_maskload_pd(const double*, WideMask)
    void _mm256_maskstore_pd(double*, WideMask, Batch)

cdef enum:
    TILE_BATCHES = 2


cdef inline Integers first(Py_ssize_t count) noexcept nogil:
    return _mm_cmpgt_epi32(_mm_set1_epi32(<int> count), _mm_setr_epi32(0, 1, 2, 3))


cdef inline Batch load_floats(const float* source) noexcept nogil:
    return _mm256_cvtps_pd(_mm_loadu_ps(source))


cdef inline Batch load_integers(const small_integer* source) noexcept nogil:
    cdef int32_t packed
    memcpy(&packed, source, 4)
    if small_integer is int16_t:
        return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadl_epi64(<const Integers*> source)))
    elif small_integer is int8_t:
        return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(packed)))
    else:
        return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(packed)))


cdef inline Batch load_first(const real* source, Py_ssize_t count) noexcept nogil:
    if real is float:
        return _mm256_cvtps_pd(_mm_maskload_ps(source, first(count)))
    else:
        return _mm256_maskload_pd(source, _mm256_cvtepi32_epi64(first(count)))


cdef inline void store_first(double* target, Batch value, Py_ssize_t count) noexcept nogil:
    if count == WIDTH:  # masked stores are slow on AMD processors
        value.store(target)
    else:
        _mm256_maskstore_pd(target, _mm256_cvtepi32_epi64(first(count)), value)


include "assemble.pxi"
