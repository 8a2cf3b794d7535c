# Leave out the columns that cannot enter a model, so that no vector of a fit has room for them.
#
# No residual exceeds its row's weight in size, so a column's gradient is at most |x|' |weights|. Where that is within
# the L1 term's threshold, its coefficients are zero. Without an L1 term the same holds for empty columns.


cdef class ChosenColumns(Reduction):
    cdef readonly ndarray features
    cdef Py_ssize_t n_features

    def __cinit__(self, Objective whole, ndarray features):
        self.objective = whole.on_design(whole.design.take_columns(features))
        self.features, self.n_features = features, whole.n_features

    cdef Penalty reduced_penalty(self, Descent whole):
        return whole.penalty.derived(whole.objective.indices_of(self.features), 1)

    cpdef tuple down(self, tuple model):
        return model[0][:, self.features], model[1]

    cpdef tuple up(self, tuple model):
        coef = np.zeros((len(model[0]), self.n_features), model[0].dtype)
        coef[:, self.features] = model[0]
        return coef, model[1]


def pruned(Objective objective not None, double threshold, factor=None, lower=None, upper=None):
    """The `ChosenColumns` that can enter, or None if that saves too little.

    Later calls on one objective may change the threshold, but not the other arguments' contents.
    """
    if not worth_leaving_out(objective, objective.n_features):
        return None
    if "column sizes" not in objective.cache:
        objective.cache["column sizes"] = objective.design.column_sizes(objective.loss.weights)
    known_threshold, known = objective.cache.get("pruned", (np.inf, None))
    if threshold >= known_threshold:
        return known
    if known is not None:  # a path is under way, so leave it room
        threshold /= 4
    with np.errstate(over="ignore"):
        idle = objective.cache["column sizes"] <= (threshold if factor is None else threshold * factor)
    if lower is not None:
        idle &= lower <= 0
    if upper is not None:
        idle &= upper >= 0
    idle[0] = False  # a design needs a column
    cdef ndarray features = np.flatnonzero(~idle)
    known = None
    if worth_leaving_out(objective, objective.n_features - len(features)):
        known = ChosenColumns(objective, features)
    objective.cache["pruned"] = threshold, known
    return known
