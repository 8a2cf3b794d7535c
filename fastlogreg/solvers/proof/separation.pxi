# Find the unpenalised features that separate some rows, so that the objective has no minimum.
#
# Albert and Anderson (1984), "On the existence of maximum likelihood estimates in logistic regression models". Near the
# infimum, such rows have no curvature left. A separating direction moves them, and moves no other row.


cdef bint is_separable(Descent descent, double gap) except -1:
    """At a point within a relative `gap` of the infimum, look for separation, and record any in the descent."""
    cdef ndarray features = separating_features(descent, 100 * max(gap, ROUNDING) * descent.value)
    if len(features):
        descent.status, descent.blamed = "separable", features
    return len(features) > 0


cdef ndarray features_in(ndarray step, ndarray norms, Py_ssize_t n_features):
    sizes = (np.abs(step[:len(norms)]) * norms).reshape(n_features, -1).sum(axis=1)
    return sizes > 1e-6 * sizes.max()


cdef ndarray separating_features(Descent descent, double least):
    """They come in the order of their numbers. Rows count as separated if their curvature is under `least`."""
    cdef Objective objective = descent.objective
    cdef ndarray face = face_of(descent, descent.penalty.unpenalised(objective.n_outputs))
    if not (face < objective.n_coefs).any():
        return face[:0]
    cdef Objective unseparated = objective.trusted(1e-300, least, 1)
    if system_cost(descent, face) > 1e8 + 3 * descent.spent:  # look only for features that separate by themselves
        face = face[face < objective.n_coefs]
        face = face[unseparated.moments(None)[1][face] == 0]
        face = face[objective.column_norms()[face] > 0]
        descent.move_to(descent.point)
        return objective.features_of(face)
    cdef NewtonSystem system = NewtonSystem(unseparated, descent, face, True)
    cdef ndarray direction, product, other, other_product
    cdef list flat = system.flat_directions(), separating = []
    if not flat:
        return face[:0]

    # With all margins near zero every row has curvature. Directions of few features go first, and a later one counts
    # only if it moves rows in a new way. So a dummy is named alone, and not with the other dummies of its set.
    cdef ndarray norms = objective.column_norms(), named = np.zeros(objective.n_features, bool)

    cdef list involved = [features_in(direction, norms, objective.n_features) for direction in flat]
    order = np.argsort(np.sum(involved, axis=1), kind="stable")
    for a in order:
        direction = flat[a]
        product = objective.hessian_product(direction)
        floor = 1e-6 * dot(direction, product) + (1e-12 * dot(np.abs(direction[:objective.n_coefs]), norms)) ** 2
        for other, other_product in separating:
            share = dot(other, product) / dot(other, other_product)
            direction, product = direction - share * other, product - share * other_product
        if dot(direction, product) > floor:
            named |= involved[a]
            separating.append((direction, product))
    descent.move_to(descent.point)
    return np.flatnonzero(named)


cdef ndarray wholly_separating_features(Descent descent):
    """At a point that puts every row on the right side, the largest terms of its margins that still do so alone."""
    cdef Objective objective = descent.objective
    cdef Py_ssize_t count = 1
    descent.drop_blend()
    cdef ndarray means = objective.centred_moments(descent.penalty.free_intercept)[0], removed
    cdef ndarray coefs = descent.point[:objective.n_coefs]
    objective.column_norms()  # for the variances of all rows, not only those near the boundary
    variances = objective.centred_moments(descent.penalty.free_intercept)[1]
    order = np.argsort(-(coefs * coefs * variances).reshape(objective.n_features, -1).sum(axis=1), kind="stable")
    while count < objective.n_features:
        removed = np.zeros(objective.size)
        removed[:objective.n_coefs] = coefs
        removed[:objective.n_coefs].reshape(objective.n_features, -1)[order[:count]] = 0
        objective.uncentre_step(data(removed), data(means))
        if objective.evaluate(100 * (descent.point - removed)) < log(2) * objective.loss.lightest_weight():
            break
        count += 1 + count // 4
    return order[:count]
