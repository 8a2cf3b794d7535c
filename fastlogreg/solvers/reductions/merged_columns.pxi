# Under a uniform ridge, columns with their only entry in the same row get coefficients in proportion to those entries.
# So one column of their total norm stands for them all, with the same margins, the same penalty and the same proof.


cdef class MergedColumns(Reduction):
    """Column j is shares[j] times the smaller problem's column places[j]."""

    cdef ndarray places, shares

    def __cinit__(self, Objective whole, Design design, ndarray places, ndarray shares):
        self.objective, self.places, self.shares = whole.on_design(design), places, shares

    @property
    def features(self):
        """For each column of the smaller problem, one that it stands for."""
        features, members = np.zeros(self.objective.n_features, np.intp), np.flatnonzero(self.shares)
        features[self.places[members]] = members
        return features

    cpdef tuple down(self, tuple model):
        size = self.objective.n_features
        return np.array([np.bincount(self.places, self.shares * row, size) for row in model[0]]), model[1]

    cpdef tuple up(self, tuple model):
        cdef ndarray small = as_doubles(model[0]), coef = empty_table(len(small), length(self.places))
        cdef const int32_t* places = <int32_t*> data(self.places)
        cdef const double* shares = data(self.shares)
        cdef const double* source
        cdef double* target
        cdef Py_ssize_t k, j
        for k in range(len(small)):
            source, target = data(small) + k * row_stride(small), data(coef) + k * row_stride(coef)
            for j in range(length(self.places)):
                target[j] = shares[j] * source[places[j]] + 0.0
        return coef, model[1]


def merged(Objective objective not None):
    """The `MergedColumns` of an objective whose penalty is a uniform ridge, or None if they save too little."""
    if "merged" not in objective.cache:
        parts = None
        if worth_leaving_out(objective, objective.n_features - objective.design.n_rows):
            parts = objective.design.merge_lone_columns(least_idle(objective))
        objective.cache["merged"] = parts and MergedColumns(objective, *parts)
    return objective.cache["merged"]
