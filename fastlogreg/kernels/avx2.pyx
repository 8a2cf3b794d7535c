"""The kernels for AVX2 with FMA: four doubles, sixteen registers."""

include "batch.pxi"

cdef extern from "immintrin.h" nogil:
    ctypedef struct Floats "__m128":
        pass
    ctypedef struct NarrowMask "__m128i":
        pass
    ctypedef struct WideMask "__m256i":
        pass
    NarrowMask _mm_set1_epi32(int)
    NarrowMask _mm_setr_epi32(int, int, int, int)
    NarrowMask _mm_cmpgt_epi32(NarrowMask, NarrowMask)
    WideMask _mm256_cvtepi32_epi64(NarrowMask)
    Floats _mm_loadu_ps(const float*)
    Floats _mm_maskload_ps(const float*, NarrowMask)
    Batch _mm256_cvtps_pd(Floats)
    Batch _mm256_maskload_pd(const double*, WideMask)
    void _mm256_maskstore_pd(double*, WideMask, Batch)

cdef enum:
    TILE_BATCHES = 2


cdef inline NarrowMask first(Py_ssize_t count) noexcept nogil:
    return _mm_cmpgt_epi32(_mm_set1_epi32(<int> count), _mm_setr_epi32(0, 1, 2, 3))


cdef inline Batch load_floats(const float* source) noexcept nogil:
    return _mm256_cvtps_pd(_mm_loadu_ps(source))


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
