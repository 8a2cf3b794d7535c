# Where a fit begins: at the model without features, or at a guess.


cdef ndarray null_intercepts(Descent descent):
    cdef Loss loss = descent.objective.loss
    return loss.null_intercepts(loss.class_totals()) if descent.penalty.free_intercept else zeros(loss.n_intercepts)


cdef ndarray null_point(Descent descent):
    cdef Objective objective = descent.objective
    cdef ndarray point = zeros(objective.size), intercepts = null_intercepts(descent)
    memcpy(data(point) + objective.n_coefs, data(intercepts), objective.n_intercepts * sizeof(double))
    descent.penalty.clip(point)
    return point


cdef double null_entropy(Loss loss) except? -1:
    """The loss of the model without features or offsets."""
    cdef ndarray totals = loss.class_totals()
    cdef double total = kernels.shift_and_sum(data(totals), 0, length(totals)), entropy = 0
    cdef Py_ssize_t k
    for k in range(length(totals)):
        entropy -= data(totals)[k] * log(data(totals)[k] / total) if data(totals)[k] > 0 else 0
    return entropy


cdef bint start_near(Descent descent, ndarray guess) except -1:
    """Start at the guess, unless the null model is better. Return whether the guess was taken."""
    cdef double value = INFINITY
    try:
        descent.start_at(guess)
        value = descent.value
    except FloatingPointError:
        pass  # if X is to blame, the null model fails too
    if value <= null_entropy(descent.objective.loss) * (1 + 1e-9):
        return True
    descent.start_at(null_point(descent))
    if descent.value <= value:
        return False
    descent.start_at(guess)
    return True


cdef ndarray feasible(Descent descent, ndarray point):
    """The nearest point that the fit could return; None stands for zero."""
    cdef Objective objective = descent.objective
    if point is None:
        point = zeros(objective.size)
    if not objective.fit_intercept:
        point[objective.n_coefs:] = 0
    descent.penalty.clip(point)
    return descent.balanced(point)
