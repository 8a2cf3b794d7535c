# Copy part of a sparse matrix, in its own orientation or transposed, by a threaded counting sort.

cdef enum:
    RUN = 256  # entries filtered at a time, without a branch on each
    ITEM_ENTRIES = 30_000_000  # between checks for Ctrl-C


cdef ndarray places_of(ndarray chosen, Py_ssize_t size, Py_ssize_t first):
    """Map chosen[c] to first + c, and every other index to -1."""
    cdef ndarray places = np.full(size, -1, np.int32)
    cdef Py_ssize_t c
    for c in range(length(chosen)):
        (<int32_t*> data(places))[index_data(chosen)[c]] = <int32_t> (first + c)
    return places


cdef class Selection(Task):
    """Run twice: first `cursors` count the entries of each output line, then they say where each one goes."""

    cdef SparseLines lines
    cdef const int32_t* places
    cdef int64_t* cursors
    cdef double* values
    cdef int32_t* indices
    cdef Py_ssize_t n_places
    cdef bint transposed

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t line
        for line in range(self.lines.count * item // self.n_items, self.lines.count * (item + 1) // self.n_items):
            if self.lines.wide:
                select_line(self, <const int64_t*> self.lines.indices, line, item)
            else:
                select_line(self, <const int32_t*> self.lines.indices, line, item)


cdef inline void select_line(Selection task, const index* indices, Py_ssize_t line, Py_ssize_t item) noexcept nogil:
    cdef int64_t[RUN] entries
    cdef int32_t[RUN] kept
    cdef const int32_t* places = task.places
    cdef SparseLines lines = task.lines
    cdef int64_t* cursors = task.cursors + (item * task.n_places if task.transposed else line)
    cdef int64_t start = task.lines.begin[line], end = task.lines.end[line], e, position
    cdef bint transposed = task.transposed
    cdef double* values = task.values
    cdef int32_t* out = task.indices
    cdef Py_ssize_t count, c, slot
    while start < end:
        count = 0
        for e in range(start, min(start + RUN, end)):
            entries[count], kept[count] = e, places[indices[e]]
            count += kept[count] >= 0
        for c in range(count):
            slot = kept[c] if transposed else 0
            position = cursors[slot]
            cursors[slot] = position + 1
            if values:
                values[position] = value_at(&lines, entries[c])
                out[position] = <int32_t> line if transposed else kept[c]
        start += RUN


cdef tuple select(SparseLines lines, double entries, ndarray places, Py_ssize_t n_places, bint transposed,
                  Py_ssize_t threads):
    """(values, indices, pointers) of the entries whose index has a place, with indices renamed to places."""
    if max(n_places, lines.count if transposed else 0) >= 2.0 ** 31:
        raise ValueError("This solver takes sparse X of fewer than 2**31 rows.")
    cdef Selection task = Selection()
    task.lines, task.places, task.n_places, task.transposed = lines, <int32_t*> data(places), n_places, transposed
    task.plan(threads * pieces(<Py_ssize_t> entries + 1, threads * ITEM_ENTRIES), 2 * entries, <int> threads)
    cdef ndarray cursors = np.zeros([task.n_items, n_places] if transposed else [1, lines.count], np.int64)
    task.cursors = <int64_t*> data(cursors)
    task.run()
    cdef ndarray pointers = np.zeros(cursors.shape[1] + 1, np.int64)
    cdef int64_t total = 0, count
    cdef Py_ssize_t line, item, n_lines = cursors.shape[1]
    for line in range(n_lines):
        for item in range(cursors.shape[0]):
            count, task.cursors[item * n_lines + line] = task.cursors[item * n_lines + line], total
            total += count
        (<int64_t*> data(pointers))[line + 1] = total
    cdef ndarray values = empty(total), indices = np.empty(total, np.int32)
    task.values, task.indices = data(values), <int32_t*> data(indices)
    task.run()
    return values, indices, pointers
