# Columns of X as contiguous float64, each packed once, when coordinate descent first asks for it.


cdef class ColumnStore:
    """The feature after the last is the intercept's column of ones."""

    def __cinit__(self, Design design):
        self.design, self.owners = design.without_duplicates(), [full(design.n_rows, 1)]
        self.slots = np.full(design.n_columns + 1, -1, np.intp)
        index_data(self.slots)[design.n_columns] = 0
        self.columns.push_back(Column(data(self.owners[0]), NULL, design.n_rows))

    cdef bint holds(self, ndarray features) noexcept:
        cdef Py_ssize_t c
        for c in range(length(features)):
            if index_data(self.slots)[index_data(features)[c]] < 0:
                return False
        return True

    cdef int require(self, ndarray features) except -1:
        """Pack those of the ascending features that are not here yet."""
        if self.holds(features):
            return 0
        cdef ndarray missing = features[self.slots[features] < 0], values, rows, begin, end
        cdef Py_ssize_t c
        cdef int64_t first, last
        cdef const int32_t* row_numbers
        values, rows, begin, end = packed = self.design.pack_columns(missing)
        self.owners.append(packed)
        for c in range(length(missing)):
            first, last = (<int64_t*> data(begin))[c], (<int64_t*> data(end))[c]
            index_data(self.slots)[index_data(missing)[c]] = self.columns.size()
            row_numbers = <int32_t*> data(rows) + first if rows is not None and last <= length(rows) else NULL
            self.columns.push_back(Column(data(values) + first, row_numbers, last - first))
        return 0

    cdef Column column(self, Py_ssize_t feature) noexcept:
        return self.columns[index_data(self.slots)[feature]]
