# The result of a fit, as it will be stored.


cdef class Solution:
    """`gap` is a proven bound on (F - F*) / F*, and `estimate` the method's own guess. `status` is one of:

    "converged"   `gap` is within tol^2
    "stationary"  a large pure L1 model meets its optimality conditions closely
    "unproved"    the method is done, but negative weights or a lone class leave nothing to prove
    "separable"   there is no minimum, because of the features `blamed`
    "stalled"     rounding error in the features `blamed` prevents a proof
    "max_iter", "stopped" (by the monitor) or, for the monitor alone, "running"

    `routes` names what ran: rows of the table in choice.pxi, reductions, preconditioners and models.
    """

    cdef readonly ndarray coef, intercept, blamed
    cdef readonly Py_ssize_t n_iter
    cdef readonly str solver, status
    cdef readonly tuple routes
    cdef readonly double gap, estimate

    def widen(self, Reduction columns not None):
        """Restate a solution on `ChosenColumns` or `MergedColumns` for all the columns."""
        self.coef, self.intercept = columns.up((self.coef, self.intercept))
        self.blamed = columns.features[self.blamed] if length(self.blamed) else self.blamed
        self.routes = ("chosen columns" if type(columns) is ChosenColumns else "merged columns", *self.routes)
        return self


cdef Solution report(Descent descent, ndarray point, str solver, Py_ssize_t n_iter, bint single_precision):
    cdef Solution solution = Solution.__new__(Solution)
    solution.n_iter, solution.solver, solution.status = n_iter, solver, descent.status
    solution.gap, solution.estimate, solution.routes = INFINITY, descent.estimate, tuple(descent.routes)
    solution.blamed = empty_indices(0) if descent.blamed is None else descent.blamed
    solution.coef, solution.intercept = descent.objective.unflatten(point)
    if single_precision:
        solution.coef, solution.intercept = solution.coef.astype(np.float32), solution.intercept.astype(np.float32)
    return solution


cdef Solution conclusion(Prover prover, str solver, Py_ssize_t n_iter, bint single_precision, bint provable):
    """The result as it will be stored: balanced and rounded, as far as that keeps the promise, and with its bound."""
    cdef Descent descent = prover.descent
    if provable and descent.status not in ("converged", "stationary"):
        descent.drop_blend()
        if not prover.last_word() <= descent.promise and descent.status in ("max_iter", "stopped"):
            prover.gap = min(prover.gap, gap_from_ahead(descent))
        if prover.gap <= descent.promise and descent.status in ("max_iter", "stalled"):
            descent.status = "converged"
        if descent.status == "stalled":
            descent.blamed = prover.blamed()
        elif descent.status == "separable" and descent.blamed is None:
            descent.blamed = wholly_separating_features(descent)
    cdef double gap = INFINITY if descent.status == "separable" else prover.gap, rise = 0
    cdef double room = descent.promise / 9 if single_precision else descent.promise - gap
    cdef ndarray point = descent.balanced(copy_of(descent.point)), rounded
    if single_precision:
        with np.errstate(over="ignore"):
            rounded = point.astype(np.float32).astype(np.float64)
        rise = relative_rise(descent, rounded)
        single_precision = fabs(rise) <= max(room, 1e-12)
    if not single_precision:
        rise = relative_rise(descent, point)
        if not fabs(rise) <= (room if descent.status == "converged" else descent.promise):
            point, rise = descent.point, 0
    cdef Solution solution = report(descent, point, solver, n_iter, single_precision)
    solution.gap = gap + fabs(rise) * (1 + gap) if gap < INFINITY else gap
    return solution


cdef double gap_from_ahead(Descent descent) except? -1:
    """If it is cheap, bound an unfinished fit's gap by proving a better point. Far from the optimum that is tighter."""
    cdef Descent ahead = Descent(descent.objective, descent.penalty, 1e-8, 1e-9)
    if isinstance(descent.penalty, GroupPenalty):  # careful steps know only a penalty on single coefficients
        return INFINITY
    if not 5 * system_cost(descent, face_of(descent, full(descent.objective.n_features, 1))) < 1e6 + descent.spent:
        return INFINITY
    ahead.start_at(descent.point)
    cdef CarefulNewton method = CarefulNewton(ahead, solve_without_proof)
    method.step()
    cdef double gap = Prover(ahead).last_word(), total = descent.objective.loss.class_totals().sum()
    # Both values of F have rounding error, which the Cauchy-Schwarz inequality bounds from that of the margins.
    cdef double error = ROUNDING * descent.value + 4 * method.steps.rounding * sqrt(total)
    return gap + (1 + gap) * (max(descent.value - ahead.value, 0) + error) / ahead.value


cdef double relative_rise(Descent descent, ndarray point) except? -1:
    """How far F at `point` is above the descent's, as a share of it; infinite outside the bounds."""
    cdef size_t n_bytes = length(point) * sizeof(double)
    if not memcmp(data(point), data(descent.point), n_bytes):
        return 0
    cdef ndarray clipped = copy_of(point)
    descent.penalty.clip(clipped)
    if not np.array_equal(point, clipped):
        return INFINITY
    cdef double bound = rise_bound(descent, point) if descent.objective.n_outputs > 4 else INFINITY
    if bound < descent.promise / 100:
        return bound
    return (descent.objective.evaluate(point) + descent.penalty.value(point) - descent.value) / fabs(descent.value)


cdef double rise_bound(Descent descent, ndarray point) except? -1:
    """A bound on `relative_rise` without a pass over every class: softmax's curvature is at most half the weight."""
    cdef Objective objective = descent.objective
    if objective.remote or objective.loss.lightest_weight() < 0:
        return INFINITY
    cdef ndarray change = moved(point, -1, descent.point), norms = objective.weighted_norms()
    cdef ndarray sizes = zeros(objective.n_outputs)  # of each class's change in margins
    cdef double ridge = 0, common
    cdef Py_ssize_t j, k, i = 0
    for j in range(objective.n_features + 1):
        common = kernels.shift_and_sum(data(change) + i, 0, objective.n_outputs) / objective.n_outputs
        for k in range(objective.n_outputs):
            data(sizes)[k] += data(norms)[j] * fabs(data(change)[i] - common)
            ridge += data(descent.penalty.l2)[i] * data(change)[i] * data(change)[i]
            i += 1
    cdef double linear = dot(descent.gradient, change) + descent.penalty.l1_change(descent.point, point)
    return max(linear + ridge / 2 + dot(sizes, sizes) / 4, 0) / descent.value
