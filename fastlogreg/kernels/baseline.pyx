"""The kernels for any processor: SSE2 on x86-64, NEON on Arm. Both hold two doubles."""

include "batch.pxi"

cdef extern from *:
    Batch pair "xsimd::batch<double>"(double, double) nogil

cdef enum:
    TILE_BATCHES = 2


cdef inline Batch load_floats(const float* source) noexcept nogil:
    return pair(source[0], source[1])


cdef inline Batch load_integers(const small_integer* source) noexcept nogil:
    return pair(source[0], source[1])


cdef inline Batch load_first(const real* source, Py_ssize_t count) noexcept nogil:
    return pair(source[0], source[1] if count > 1 else 0)


cdef inline void store_first(double* target, Batch value, Py_ssize_t count) noexcept nogil:
    if count > 1:
        value.store(target)
    else:
        target[0] = value.get(0)


include "assemble.pxi"
