"""Where a fit begins: at the model without features, at a guess, or at a fit of a few of the rows."""

from libc.math cimport INFINITY, log

from fastlogreg.objective.arrays cimport data, kernels, length, zeros
from fastlogreg.solvers.descent cimport memory_allowance
from fastlogreg.solvers.plans cimport whole_plan
from fastlogreg.solvers.preconditioners cimport build

cdef Py_ssize_t COARSE_STEP = 17  # prime, so that rows which repeat in a cycle are all met
cdef double ROWS_PER_PARAMETER = 20  # in a sample whose optimum is a useful start
cdef double COSTLY_PASS = 3e6  # below this, a coarse fit saves less than it costs


cdef ndarray null_point(Descent descent):
    cdef Objective objective = descent.objective
    cdef ndarray point = zeros(objective.size), intercepts
    cdef Py_ssize_t k
    if descent.penalty.free_intercept:
        intercepts = objective.loss.null_intercepts(objective.loss.class_totals())
        for k in range(objective.n_intercepts):
            data(point)[objective.n_coefs + k] = data(intercepts)[k]
    descent.penalty.clip(point)
    return point


cdef bint start_near(Descent descent, ndarray guess) except -1:
    """Start at the guess, unless the null model is better. Return whether the guess was taken."""
    cdef ndarray totals = descent.objective.loss.class_totals()
    cdef double total = kernels.shift_and_sum(data(totals), 0, length(totals)), entropy = 0, value = INFINITY
    cdef Py_ssize_t k
    for k in range(length(totals)):
        entropy -= data(totals)[k] * log(data(totals)[k] / total) if data(totals)[k] > 0 else 0
    try:
        descent.start_at(guess)
        value = descent.value
    except FloatingPointError:
        pass  # if X is to blame, the null model fails too
    if value <= entropy * (1 + 1e-9):
        return True
    descent.start_at(null_point(descent))
    if descent.value <= value:
        return False
    descent.start_at(guess)
    return True


cpdef double sampling_gap(Objective sample) except -1:
    """The relative gap that a sample's optimum tends to leave on the whole; 0 if it has too few rows to be of use."""
    cdef ndarray totals = sample.loss.class_totals()
    cdef double rows = sample.loss.n_rows
    if rows < ROWS_PER_PARAMETER * sample.size or not rows * totals.min() > 2.5 * sample.n_features * totals.sum():
        return 0
    return 0.5 * sample.size / rows


cdef Descent coarse_descent(Descent descent):
    """The problem on every 17th row, to be solved as closely as its sampling error merits; None if too small."""
    cdef Objective objective = descent.objective
    if objective.remote or objective.pass_cost() < COSTLY_PASS or objective.loss.lightest_weight() < 0:
        return None
    if objective.loss.n_rows < COARSE_STEP * ROWS_PER_PARAMETER * objective.size:
        return None
    cdef Objective part = objective.every_nth_row(COARSE_STEP)
    cdef double gap = sampling_gap(part)
    return Descent(part, descent.penalty.derived(None, 1.0 / COARSE_STEP), gap, gap) if gap else None


cdef Preconditioner coarse_preconditioner(Descent coarse):
    """The coarse problem's Hessian, scaled to stand for the full one; None if it is too large or misses a column."""
    cdef Objective objective = coarse.objective
    if 24.0 * objective.size * objective.size > COARSE_STEP * memory_allowance(objective):
        return None
    if whole_plan(objective, INFINITY).cost > 4 * COARSE_STEP * objective.pass_cost():
        return None
    cdef Preconditioner preconditioner = build(objective, coarse.penalty, whole_plan(objective, INFINITY), True)
    preconditioner.scale, preconditioner.diagonal = 1.0 / COARSE_STEP, COARSE_STEP * preconditioner.diagonal
    return None if not preconditioner.diagonal.all() else preconditioner
