# Random numbers that are the same on every platform: Steele, Lea and Flood (2014), "Fast splittable pseudorandom
# number generators". Any seed will do, zero included.
from libc.stdint cimport uint64_t

ctypedef uint64_t Random


cdef inline Py_ssize_t draw(Random* state, Py_ssize_t size) noexcept nogil:
    """A number from 0 to size - 1."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = (state[0] ^ state[0] >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return <Py_ssize_t> (<long long> (bits >> 12) * (<double> size / 0x10000000000000ULL))


cdef inline void shuffle(Random* state, Py_ssize_t* items, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, other
    for i in range(count):
        other = draw(state, i + 1)
        items[i], items[other] = items[other], items[i]
