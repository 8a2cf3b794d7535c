# Join the columns that have their only entry in the same row, as most words and n-grams of a text corpus do.


cdef tuple merged(RowDesign design, double least):
    """As `Design.merge_lone_columns`. The joined columns come after the others, in the order of their rows."""
    cdef SparseLines lines = design.lines
    cdef ndarray places = np.zeros(design.n_columns, np.int32), shares = zeros(design.n_columns)
    cdef int32_t* place = <int32_t*> data(places)
    cdef double* share = data(shares)
    cdef Py_ssize_t n_shared = 0, row, j, e, first, used = 0
    for row in range(lines.count):
        for e in range(lines.begin[row], lines.end[row]):
            place[index_at(&lines, e)] += 1
    for j in range(design.n_columns):
        share[j] = place[j] > 1
        place[j], n_shared = <int32_t> n_shared if share[j] else -place[j], n_shared + (place[j] > 1)
    if design.n_columns - n_shared - design.n_rows < least:
        return None
    cdef ndarray values = empty(design.n_entries + 1), indices = np.empty(design.n_entries + 1, np.int32)
    cdef ndarray pointers = np.zeros(design.n_rows + 1, np.int64)
    cdef double* kept_values = data(values)
    cdef int32_t* kept_places = <int32_t*> data(indices)
    cdef vector[int64_t] lone
    cdef double norm
    for row in range(lines.count):
        lone.resize(lines.end[row] - lines.begin[row] + 1)
        first, norm = 0, 0
        for e in range(lines.begin[row], lines.end[row]):
            kept_values[used], kept_places[used], lone[first] = value_at(&lines, e), place[index_at(&lines, e)], e
            used, first = used + (kept_places[used] >= 0), first + (kept_places[used] < 0)
        for e in range(first):
            norm += value_at(&lines, lone[e]) ** 2
        norm = sqrt(norm)
        for e in range(first):
            j = index_at(&lines, lone[e])
            place[j], share[j] = <int32_t> n_shared * (norm != 0), value_at(&lines, lone[e]) / norm if norm else 0
        if norm:
            kept_values[used], kept_places[used], used, n_shared = norm, <int32_t> n_shared, used + 1, n_shared + 1
        (<int64_t*> data(pointers))[row + 1] = used
    return compressed(RowDesign, (values, indices, pointers), max(n_shared, 1), design.n_jobs), places, shares
