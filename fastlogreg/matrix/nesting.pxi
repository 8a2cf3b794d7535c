# Which fields are nested in which, as towns are in countries.
#
# A level of one field is the child of a level of another if all its rows have that parent. Raising the parent's
# coefficient and lowering its children's then changes few margins or none, so a solver should move them together.

cdef double LEAST_COVER = 0.5  # the share of rows that children must hold, for a pair of fields to be worth a pass
cdef int32_t UNSEEN = -1, MIXED = -2  # in place of a level's parent


cdef class Nest:
    """Some levels of the field `child`, grouped by parent. The parents are the columns from `first_parent` on.

    Parent k has the levels members[starts[k]:starts[k + 1]]. `codes` sorts the rows into `n_slots`: a child's rows have
    its level, and the other rows of parent k have child.count + k.
    """

    def __cinit__(self, Field child, ndarray parents, Py_ssize_t first_parent, Py_ssize_t n_parents):
        cdef const int32_t* parent = <int32_t*> data(parents)
        cdef Py_ssize_t level
        self.child, self.first_parent, self.n_parents = child, first_parent, n_parents
        self.array, self.codes, self.n_slots = child.array, child.codes, child.count + n_parents + 1
        self.starts.resize(n_parents + 2)
        for level in range(child.count):
            if parent[level] != MIXED:
                self.starts[max(parent[level], 0) + 2] += 1
        for level in range(n_parents):
            self.starts[level + 2] += self.starts[level + 1]
        self.members.resize(self.starts.back())
        for level in range(child.count):
            if parent[level] != MIXED:
                self.members[self.starts[max(parent[level], 0) + 1]] = <int32_t> level
                self.starts[max(parent[level], 0) + 1] += 1


cdef double find_parents(Field child, Field parent, Py_ssize_t step, ndarray out) noexcept:
    """From every `step`-th row, write each level's parent. Return the share of repeated levels' rows that agree.

    It gives up, and returns 0, as soon as that share is clearly too small.
    """
    cdef int32_t* parents = <int32_t*> data(out)
    cdef Py_ssize_t repeats = 0, conflicts = 0, row = 0, n_rows = length(child.array), level
    cdef int32_t code, known
    memset(parents, UNSEEN, child.count * sizeof(int32_t))
    parents[child.count] = MIXED
    while row < n_rows:
        level, code = code_at(child.codes, row), <int32_t> code_at(parent.codes, row)
        known = parents[level]
        parents[level] = code if (code < parent.count) & ((known == UNSEEN) | (known == code)) else MIXED
        repeats += known != UNSEEN
        conflicts += parents[level] == MIXED
        if conflicts > 30 + (1 - LEAST_COVER) * repeats:
            return 0
        row += step
    return 1 - conflicts / (repeats + 1.0)


cdef Nest nest_within(Field child, Field parent):
    """None if the children hold too few rows."""
    cdef ndarray parents = np.empty(child.count + 1, np.int32)
    cdef double agreement = find_parents(child, parent, 1, parents)
    if not agreement:
        return None
    cdef Nest nest = Nest(child, parents, parent.first, parent.count)
    if agreement == 1:
        return nest
    cdef const int32_t* parent_of = <int32_t*> data(parents)
    cdef Py_ssize_t n_rows = length(child.array), covered = 0, row, level
    cdef bint has_parent
    nest.array = empty_codes(n_rows, nest.n_slots)
    nest.codes = codes_in(nest.array)
    for row in range(n_rows):
        level = code_at(child.codes, row)
        has_parent = parent_of[level] != MIXED
        covered += has_parent
        set_code(nest.codes, row, level if has_parent else child.count + code_at(parent.codes, row))
    return nest if covered >= LEAST_COVER * n_rows else None


cdef class Fields:
    """`nests` holds every level as a child at least once, smallest fields first. `others` lists the other columns.

    The intercept, as the column after the last, is the parent of each field that lies wholly in no other. There are at
    most twice as many nests as fields.
    """

    def __cinit__(self, list fields, ndarray others, Py_ssize_t n_columns):
        cdef Field child, parent
        cdef Nest nest
        cdef Py_ssize_t step = 1 + len(fields) // 4, a, b  # so that all the pairs cost at most two passes
        cdef list ranked = [], nests
        fields = [fields[a] for a in np.argsort([child.count for child in fields], kind="stable")]
        for a, child in enumerate(fields):
            scratch = np.empty(child.count + 1, np.int32)
            ranked += [(-find_parents(child, fields[b], step, scratch), a, b) for b in range(a)]
        cdef set chosen = {(a, b) for disagreement, a, b in sorted(ranked)[:len(fields)] if disagreement}
        self.nests, self.others = [], others
        for a, child in enumerate(fields):
            nests = [nest_within(child, parent) for b, parent in enumerate(fields) if (a, b) in chosen]
            nests = [nest for nest in nests if nest is not None]
            if not any([nest.array is child.array for nest in nests]):
                nests.insert(0, Nest(child, np.zeros(child.count, np.int32), n_columns, 1))
            self.nests += nests
