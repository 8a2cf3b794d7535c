# When to ask for a certificate, and on which face.
#
# A parameter with a ridge may stay off the face at the price of its term gradient^2 / (2 l2) in the bound. Iterating
# further shrinks those terms, and lets fewer rows serve. So a costly proof is put off until as much has been spent on
# waiting as it would cost, which at most doubles the cost of the better choice.

cdef Py_ssize_t FEW = 32  # features with the largest terms, which a small face takes in
cdef Py_ssize_t LARGE_SUPPORT = 500  # beyond which a pure L1 fit may end on its optimality conditions ...
cdef double LARGEST_SURCHARGE = 0.3  # ... if the proof would add more than this share to its cost
cdef double LEEWAY = 30  # times tol: the relative error that those conditions may have
cdef double ROWS_PER_UNKNOWN = 10  # in a sample


cdef ndarray face_of(Descent descent, ndarray chosen):
    """The parameters that are free to move or would gain by it: the intercepts, and those of features `chosen` > 0."""
    cdef Objective objective = descent.objective
    cdef Py_ssize_t outputs = objective.n_outputs, features = objective.n_features, count = 0, j, i
    cdef ndarray face = empty_indices(objective.size)
    cdef ndarray slopes = descent.gradient
    if objective.constant is not None:
        slopes = copy_of(slopes)
        slopes[objective.indices_of(objective.constant)[:length(objective.constant) * outputs]] = 0
    cdef const double* gradient = data(slopes)
    cdef Py_ssize_t present = n_present(objective) if objective.loss.coupled else -1, first, least
    cdef const double* wanted = data(chosen)
    cdef double w, least_slope
    cdef PenaltyTable table = table_of(descent.penalty)
    cdef PenaltyTerm term
    for j in range(features + objective.fit_intercept):
        if j < features and not wanted[j] > 0:
            continue
        first, least, least_slope = count, -1, INFINITY
        for i in range(j * outputs, (j + 1) * outputs if j < features else objective.size):
            term, w = term_at(table, i), data(descent.point)[i]
            if (is_smooth_at(term, w) or violation(term, w, gradient[i])) and not is_absent(objective, i):
                index_data(face)[count] = i
                count += 1
                if not is_smooth_at(term, w) and fabs(gradient[i]) < least_slope:
                    least, least_slope = count - 1, fabs(gradient[i])
        if count - first == present and least >= 0:  # moving every class of a feature is left to `Penalty.balance`
            count -= 1
            for i in range(least, count):
                index_data(face)[i] = index_data(face)[i + 1]
    return face[:count]


cdef ndarray top_features(ndarray values, Py_ssize_t count):
    """1 for the infinite values and the `count` largest others, and 0 for the rest."""
    count = min(count + np.count_nonzero(values == INFINITY), length(values))
    cdef ndarray chosen = zeros(length(values))
    chosen[np.argpartition(values, -count)[-count:]] = 1
    return chosen


cdef double system_cost(Descent descent, ndarray face) except -1:
    """The cost of Newton's equations on a face, from all rows; infinite if they would take too much memory."""
    cdef Objective objective = descent.objective
    cdef double size = length(face), coefs = size - objective.fit_intercept * objective.n_intercepts
    cdef double features = min(objective.n_features, max(coefs, 0) * min(1, 2.0 / objective.n_outputs))
    if 16 * size * size > memory_allowance(objective) and coefs > 0:
        return INFINITY
    if coefs <= 0 and not objective.remote:
        return panel_cost(objective.loss.n_rows, size) + factor_cost(size)
    return objective.hessian_cost(INFINITY, features, objective.loss.n_terms) + factor_cost(size) + size * size


cdef class Terms:
    """What each feature would add to the bound if it stayed off the face. It is infinite without a ridge.

    With `conditions`, a pure L1 coefficient is judged by its optimality condition instead, and the largest term counts.
    """

    cdef ndarray values, infinite
    cdef double total, greatest  # of the finite ones
    cdef bint conditions
    cdef Py_ssize_t n_lasso, n_unpenalised, n_moving

    def __cinit__(self, Descent descent, bint conditions):
        cdef Objective objective = descent.objective
        cdef ndarray gradient = descent.centred_gradient()
        self.values, self.infinite = zeros(objective.n_features), zeros(objective.n_features)
        self.conditions = conditions
        cdef double total = 0, greatest = 0, value
        cdef const double* slopes = data(gradient)
        cdef const double* point = data(descent.point)
        cdef double* values = data(self.values)
        cdef Py_ssize_t outputs = objective.n_outputs, moving = 0, j, i
        cdef PenaltyTable table = table_of(descent.penalty)
        cdef PenaltyTerm term
        for j in range(objective.n_features):
            term, value = term_at(table, j * outputs), 0
            for i in range(j * outputs, (j + 1) * outputs):
                if (point[i] == 0) & (fabs(slopes[i]) < term.l1):
                    continue
                moving += 1
                if term.l2 and not table.l1:
                    value += slopes[i] * slopes[i] / (2 * term.l2)
                elif term.l2:
                    value += fenchel_gap(term, point[i], term.l2 * point[i] - slopes[i])
                elif term.l1 and conditions:
                    value = max(value, (violation(term, point[i], slopes[i]) / term.l1 / LEEWAY) ** 2 * descent.value)
                else:
                    value, data(self.infinite)[j] = INFINITY, 1
                    self.n_lasso += term.l1 > 0
                    self.n_unpenalised += term.l1 == 0
            values[j] = value
            if 0 < value < INFINITY:
                total, greatest = total + value, max(greatest, value)
        self.total, self.greatest, self.n_moving = greatest if conditions else total, greatest, moving

    cdef double without(self, ndarray chosen) noexcept:
        cdef const double* left_out = data(chosen)
        cdef const double* values = data(self.values)
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(length(chosen)):
            if not left_out[j]:
                total = max(total, values[j]) if self.conditions else total + values[j]
        return total


cdef class Proposal:
    """The cheapest proof that is likely to succeed: its `face`, its `step` between rows and its `cost`.

    An estimate `gain` times smaller would allow a cheaper one. With `conditions`, it only checks the optimality
    conditions of a large pure L1 model. With `to_rounding`, so many features lack a penalty that it is cheaper to
    iterate until their gradient is rounding error.
    """

    cdef ndarray face
    cdef Py_ssize_t step
    cdef double cost, gain
    cdef bint conditions, to_rounding

    def __cinit__(self, Descent descent, double spent, bint cautious):
        cdef Objective objective = descent.objective
        cdef Terms terms = Terms(descent, False)
        cdef ndarray chosen = terms.infinite
        cdef bint has_ridge = not (terms.n_lasso or terms.n_unpenalised)
        self.consider(descent, face_of(descent, chosen), has_ridge)
        self.conditions = terms.n_lasso > LARGE_SUPPORT and self.cost > LARGEST_SURCHARGE * spent
        if self.conditions:
            terms = Terms(descent, True)
            chosen, self.face = terms.infinite, None
            self.consider(descent, face_of(descent, chosen), True)
        cdef double allowed = 0.9 * descent.promise * fabs(descent.value)
        cdef double shortfall = terms.total / allowed, first_shortfall = shortfall
        if shortfall > 1 and objective.n_features > FEW and (terms.greatest > 0.2 * terms.total or cautious):
            chosen, self.face = top_features(terms.values, FEW), None
            shortfall = terms.without(chosen) / allowed
            self.consider(descent, face_of(descent, chosen), has_ridge)
        if shortfall > 1:
            self.cost = INFINITY
        if (shortfall > 1 or cautious or objective.remote) and not self.conditions and terms.n_moving ** 2 < 1e8:
            self.cost = INFINITY if cautious else self.cost
            self.consider(descent, face_of(descent, full(objective.n_features, 1)), has_ridge)
        if cautious:
            self.step = 1
        if self.conditions:  # a little more iterating meets them with no features on the face
            shortfall = first_shortfall
        self.gain = shortfall if shortfall > 1 else self.gain
        cdef double cost = system_cost(descent, self.face)
        self.to_rounding = cost == INFINITY or (
            terms.n_unpenalised > FEW and not (terms.n_lasso or cautious) and cost / self.step > 1e6 + 3 * spent
        )
        if self.to_rounding:
            self.face, self.step = face_of(descent, zeros(objective.n_features)), 1
            self.cost, self.gain = INFINITY, INFINITY

    cdef int consider(self, Descent descent, ndarray face, bint has_ridge) except -1:
        """Take this face if it is the cheapest so far. The bound from every k-th row is about 2 k times the gap."""
        cdef Objective objective = descent.objective
        cdef double cost = system_cost(descent, face)
        if length(face) < objective.size - objective.n_intercepts:
            cost += objective.pass_cost()
        # Without a ridge, a rare column that the sample misses has nothing to hold it.
        cdef double rows = max(ROWS_PER_UNKNOWN * (length(face) + 50), 0 if has_ridge else 10_000)
        cdef double most = 1 if objective.remote or cost < 50e3 else objective.loss.n_rows / rows
        cdef double excess = 3 + 8 * descent.promise * objective.loss.n_rows  # `Loss.trusted` costs the second term
        cdef double affordable = descent.promise / (descent.estimate * excess + 1e-300)
        if not length(face) or index_data(face)[0] >= objective.n_coefs:  # the intercepts hold a small part of the gap
            affordable = descent.promise / (descent.estimate + 1e-300) + 4
            most = most if most == 1 else 3 * most  # and each row tells of them all
        cdef Py_ssize_t step = (<Py_ssize_t> max(min(most, affordable), 1) - 1) | 1
        if self.face is None or cost / step < self.cost:
            self.face, self.step, self.cost = face, step, cost / step
            self.gain = min(most / affordable, 10) * (most > 3 * step)
        return 0
