from libc.stdint cimport int32_t, int64_t

from fastlogreg.kernels.table cimport SparseLines


cdef tuple checked_structure(X)
cdef bint ascending(SparseLines lines) noexcept
cdef bint repeats(SparseLines lines, Py_ssize_t line_length) except -1


cdef inline int64_t index_at(const SparseLines* lines, int64_t entry) noexcept nogil:
    return (<const int64_t*> lines.indices)[entry] if lines.wide else (<const int32_t*> lines.indices)[entry]


cdef inline double value_at(const SparseLines* lines, int64_t entry) noexcept nogil:
    return (<const float*> lines.values)[entry] if lines.single else (<const double*> lines.values)[entry]


cdef inline SparseLines line_range(SparseLines lines, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    lines.begin, lines.end, lines.count = lines.begin + start, lines.end + start, count
    return lines
