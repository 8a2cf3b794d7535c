# Checks on the indices of a sparse matrix.

ctypedef fused index:
    int32_t
    int64_t


cdef inline int64_t index_at(const SparseLines* lines, int64_t entry) noexcept nogil:
    return (<const int64_t*> lines.indices)[entry] if lines.wide else (<const int32_t*> lines.indices)[entry]


cdef inline double value_at(const SparseLines* lines, int64_t entry) noexcept nogil:
    return (<const float*> lines.values)[entry] if lines.single else (<const double*> lines.values)[entry]


cdef inline SparseLines line_range(SparseLines lines, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    lines.begin, lines.end, lines.count = lines.begin + start, lines.end + start, count
    return lines


cdef tuple checked_structure(X):
    """X's indices, and a private int64 copy of its indptr, both safe to follow."""
    cdef Py_ssize_t n_lines, line_length, line
    n_lines, line_length = X.shape if X.format == "csr" else X.shape[::-1]
    cdef ndarray indices = np.asarray(X.indices), pointers = np.asarray(X.indptr)
    if indices.ndim != 1 or pointers.ndim != 1 or indices.dtype.kind not in "iu" or pointers.dtype.kind not in "iu":
        raise ValueError("Sparse X is malformed: its indices and indptr must be one-dimensional integer arrays.")
    if length(pointers) != n_lines + 1:
        raise ValueError(f"Sparse X is malformed: indptr has {length(pointers)} entries instead of {n_lines + 1}.")
    if np.shape(X.data) != (length(indices),):
        raise ValueError("Sparse X is malformed: its data and indices differ in length.")
    pointers = pointers.astype(np.int64)
    cdef const int64_t* bounds = <const int64_t*> data(pointers)
    cdef bint falls = False
    for line in range(n_lines):
        falls |= bounds[line] > bounds[line + 1]
    if falls or bounds[0] != 0 or bounds[n_lines] > length(indices):
        raise ValueError("Sparse X is malformed: indptr must rise from 0 to at most the number of stored entries.")
    cdef bint narrow = indices.dtype == np.int32
    indices = cnp.PyArray_FROM_OTF(
        indices, cnp.NPY_INT32 if narrow else cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    )
    if bounds[n_lines] and (
        any_outside(<int32_t*> data(indices), bounds[n_lines], <int32_t> min(line_length - 1, 0x7fffffff)) if narrow
        else any_outside(<int64_t*> data(indices), bounds[n_lines], <int64_t> line_length - 1)
    ):
        raise ValueError(f"Sparse X is malformed: its indices are out of range; they must lie in [0, {line_length}).")
    return indices, pointers


cdef bint any_outside(const index* indices, int64_t count, index last) noexcept:
    cdef index signs = 0  # gains the sign bit from an index below 0 or above `last`
    cdef int64_t e
    for e in range(count):
        signs |= indices[e] | <index> (<uint64_t> last - <uint64_t> indices[e])
    return signs < 0


def check_compressed(X):
    """Raise ValueError unless the indices and indptr of a CSR or CSC matrix are consistent with its shape."""
    checked_structure(X)


cdef bint rising(const index* indices, int64_t count) noexcept:
    cdef index signs = 0
    cdef int64_t e
    for e in range(1, count):
        signs |= indices[e] - indices[e - 1] - 1
    return signs >= 0


cdef bint ascending(SparseLines lines) noexcept:
    """Whether the indices rise strictly within every line."""
    cdef Py_ssize_t line
    cdef int64_t begin, count
    for line in range(lines.count):
        begin, count = lines.begin[line], lines.end[line] - lines.begin[line]
        if not (rising(<int64_t*> lines.indices + begin, count) if lines.wide
                else rising(<int32_t*> lines.indices + begin, count)):
            return False
    return True


cdef bint repeats(SparseLines lines, Py_ssize_t line_length) except -1:
    """Whether some line holds an index twice."""
    cdef ndarray stamps = np.full(line_length, -1, np.int64)
    cdef int64_t* last_line = <int64_t*> data(stamps)
    cdef Py_ssize_t line
    cdef int64_t e
    for line in range(lines.count):
        for e in range(lines.begin[line], lines.end[line]):
            if last_line[index_at(&lines, e)] == line:
                return True
            last_line[index_at(&lines, e)] = line
    return False


cdef ndarray cut_lines(SparseLines lines, ndarray boundaries):
    """Row b holds each ascending line's first entry at or past boundary b - 1; the first and last rows, its ends."""
    cdef Py_ssize_t count = length(boundaries), line, b
    cdef ndarray table = np.empty((count + 2, lines.count), np.int64)
    cdef int64_t* cuts = <int64_t*> data(table)
    cdef int64_t low, high, middle
    for line in range(lines.count):
        low = cuts[line] = lines.begin[line]
        for b in range(count):
            high = lines.end[line]
            while low < high:
                middle = (low + high) // 2
                if index_at(&lines, middle) < index_data(boundaries)[b]:
                    low = middle + 1
                else:
                    high = middle
            cuts[(b + 1) * lines.count + line] = low
        cuts[(count + 1) * lines.count + line] = lines.end[line]
    return table
