"""Approximate inverse Hessians, from a diagonal to the exact matrix."""

from libc.math cimport INFINITY, isfinite

from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport (
    all_finite, copy_of, data, empty, empty_indices, index_data, length, row_stride, zeros,
)
from fastlogreg.solvers.deflation cimport Deflation
from fastlogreg.solvers.plans cimport may_be_rough, whole_plan

import numpy as np

cdef double WEAK_PIVOT = 1e-8  # a share of its diagonal entry, which a column far from its centre would leave
cdef double VERY_STIFF = 1e7  # times the ridge: the curvature of a column in large units, such as a time
cdef Py_ssize_t MOST_STIFF = 32  # such columns get a factor of their own, as they are often nearly collinear


cdef Preconditioner build(Objective objective, Penalty penalty, Plan plan, bint rough):
    """A preconditioner at the objective's last evaluation. A `rough` one tries float32 products first."""
    kind = Whole if plan.whole else ByOutput
    cdef Preconditioner result = None
    if rough and may_be_rough(objective, plan.head):
        objective.rough = True
        try:
            result = kind(objective, penalty, plan)
        except FloatingPointError:  # float32 overflows early
            pass
        finally:
            objective.rough = False
        if result is None or not result.least_pivot > 1e-3:
            objective.cache["collinear"], result = True, None
    if result is None:
        result = kind(objective, penalty, plan)
    if plan.whole and (result.blind or not result.least_pivot > WEAK_PIVOT) and penalty.free_intercept:
        if objective.recentre() or result.blind and objective.constant is not None:
            result = Whole(objective, penalty, plan)
    if result.blind and plan.rows < objective.loss.n_rows:  # the sample missed a column
        return Whole(objective, penalty, whole_plan(objective, INFINITY))
    return result


cdef Py_ssize_t reference_class(Objective objective) except -2:
    """Softmax ignores a change common to all classes. Holding the heaviest one still removes that freedom."""
    if not objective.loss.coupled:
        return -1
    cdef const double* totals = data(objective.loss.class_totals())
    cdef Py_ssize_t heaviest = 0, k
    for k in range(objective.n_outputs):
        if totals[k] > totals[heaviest]:
            heaviest = k
    return heaviest


cdef class Preconditioner:
    """Subclasses `solve` in the coordinates where X has had `centres` subtracted and the intercepts absorb it."""

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.objective, self.penalty, self.scale = objective, penalty, 1
        self.least_pivot = 1

    cdef ndarray centred(self, ndarray gradient):
        cdef ndarray result = copy_of(gradient)
        self.objective.centre_gradient(data(result), data(self.centres))
        return result

    cdef ndarray apply(self, ndarray gradient):
        cdef Objective objective = self.objective
        cdef ndarray result = self.centred(gradient)
        cdef double* values = data(result)
        cdef Py_ssize_t i
        self.solve(values)
        objective.uncentre_step(values, data(self.centres))
        if objective.loss.coupled:
            self.penalty.balance(result, objective.n_outputs)
        for i in range(objective.size if self.scale != 1 else 0):
            values[i] *= self.scale
        return result

    cdef int solve(self, double* values) except -1:
        raise NotImplementedError


cdef class Whole(Preconditioner):
    """The Cholesky factor of the Hessian of all rows or a sample.

    With a reference class held still and the result centred, softmax's ridge becomes l2 (I - 1 1' / K).
    """

    cdef ndarray factor, gathered

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.plan = plan
        cdef Py_ssize_t reference = reference_class(objective), outputs = objective.n_outputs, count = 0, i, a, b
        cdef ndarray indices = empty_indices(objective.size)
        cdef Py_ssize_t* chosen = index_data(indices)
        for i in range(objective.n_coefs, objective.size if objective.fit_intercept else 0):
            chosen[count] = i
            count += i % outputs != reference
        for i in range(objective.n_coefs):
            chosen[count] = i
            count += i % outputs != reference
        self.indices, self.gathered, self.apply_cost = indices[:count], empty(count), 0.25 * count * count
        cdef ndarray shift = objective.shift() if penalty.free_intercept else None
        self.centres = None if shift is None else objective.per_coefficient(shift)
        self.factor = objective.hessian(self.indices, self.plan.rows, shift)
        self.diagonal = empty(count)
        cdef ndarray gradient = self.centred(objective.gradient)
        cdef double* row
        cdef double centre
        for a in range(count):
            row = data(self.factor) + a * row_stride(self.factor)
            if row[a] == 0 and data(gradient)[chosen[a]]:  # a constant column's gradient is its centre's rounding error
                centre = data(self.centres)[chosen[a]] if shift is not None and chosen[a] < objective.n_coefs else 0
                self.blind |= data(penalty.l2)[chosen[a]] <= 1e-6 * centre * centre
            row[a] += data(penalty.l2)[chosen[a]]
            data(self.diagonal)[a] = row[a]
            if not isfinite(row[a]):
                raise FloatingPointError("The Hessian is not finite.")
            b = a
            while reference >= 0 and b < count and chosen[b] // outputs == chosen[a] // outputs:
                row[b] -= data(penalty.l2)[chosen[a]] / outputs
                b += 1
        self.least_pivot = cholesky.factor(self.factor, objective.design.threads_for(cholesky.factor_cost(count)))

    cdef int solve(self, double* values) except -1:
        cdef const Py_ssize_t* chosen = index_data(self.indices)
        cdef double* gathered = data(self.gathered)
        cdef Py_ssize_t a
        for a in range(length(self.indices)):
            gathered[a] = values[chosen[a]]
        cholesky.solve(self.factor, gathered)
        for a in range(self.objective.size):
            values[a] = 0
        for a in range(length(self.indices)):
            values[chosen[a]] = gathered[a]
        return 0


cdef class ByOutput(Preconditioner):
    """For each output: a Cholesky factor for the features where curvature most outweighs the ridge, and the
    diagonal for the rest, all centred on their curvature-weighted means. A plan with spikes deflates instead.
    """

    cdef ndarray inverse, head, intercept_factor
    cdef Deflation deflation
    cdef list factors
    cdef double boost
    cdef Py_ssize_t n_head

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.plan = plan
        cdef ndarray shift = objective.shift() if penalty.free_intercept else None, firsts, diagonal, totals
        cdef Py_ssize_t outputs = objective.n_outputs, j, k, i
        cdef const double* l2 = data(penalty.l2)
        cdef double mean, square
        firsts, diagonal, totals = moments = objective.moments(shift)
        if shift is not None and objective.recentre(moments):
            shift = objective.shift()
            firsts, diagonal, totals = objective.moments(shift)
        if not all_finite(data(diagonal), objective.n_coefs):
            raise FloatingPointError("The Hessian is not finite.")
        if shift is not None:
            for j in range(objective.n_features):
                for k in range(outputs):
                    i = j * outputs + k
                    mean, square = data(firsts)[i] / (data(totals)[k] or 1), data(diagonal)[i]
                    data(diagonal)[i] = max(square - mean * data(firsts)[i], cholesky.DAMPING * square)
                    data(firsts)[i] = data(shift)[j] + mean
            self.centres = firsts
        # With more features than rows, most directions have the ridge alone, and the diagonal would distort them.
        self.factors, self.boost = [], 20 if objective.n_features > objective.loss.n_rows else 1
        self.n_head = self.plan.head
        if not (self.plan.head or self.plan.spikes) and penalty.smooth:
            for j in range(objective.n_features):
                self.n_head += data(diagonal)[j * outputs] > VERY_STIFF * l2[j * outputs]
            self.n_head *= 2 <= self.n_head <= MOST_STIFF
            self.plan.rows = INFINITY
        if self.n_head:
            self.factor_head(diagonal, shift)
        elif self.plan.spikes and totals.all():
            self.deflation = Deflation(objective, diagonal, self.centres, totals)
        self.diagonal, self.inverse = diagonal, zeros(objective.size)
        for i in range(objective.n_coefs):
            square = data(diagonal)[i] + l2[i] * self.boost
            data(self.inverse)[i] = 1 / square if square else 0
        if objective.n_intercepts > outputs:
            intercepts = np.arange(objective.n_coefs, objective.size, dtype=np.intp)
            self.intercept_factor = objective.hessian(intercepts, INFINITY, None)
            cholesky.factor(self.intercept_factor, 1)
        elif objective.fit_intercept:
            for k in range(outputs):
                square = data(totals)[k] + l2[objective.n_coefs + k]
                data(self.inverse)[objective.n_coefs + k] = 1 / square if square else 0
        if self.deflation is not None:
            self.deflation.factor(self.inverse[:objective.n_coefs])
        self.apply_cost = 3.0 * objective.size + 0.25 * outputs * self.n_head * self.n_head

    cdef int factor_head(self, ndarray diagonal, ndarray shift) except -1:
        cdef Objective objective = self.objective
        cdef Py_ssize_t outputs = objective.n_outputs, count = self.n_head, k, c
        cdef int threads = objective.design.threads_for(cholesky.factor_cost(count))
        cdef const double* l2 = data(self.penalty.l2)
        cdef ndarray gram
        stiffness = diagonal.reshape(-1, outputs).sum(axis=1)
        stiffness /= self.penalty.l2[:objective.n_coefs:outputs] + 1e-100 * (1 + stiffness.max())
        self.head = np.sort(np.argpartition(stiffness, -count)[-count:])
        if stiffness[self.head].sum() < 0.01 * stiffness.sum():  # the head would cover too little to help
            return 0
        cdef const Py_ssize_t* head = index_data(self.head)
        for k in range(outputs):
            gram = objective.output_gram(k, self.head, self.plan.rows, shift)
            for c in range(count):
                data(gram)[(c + 1) * (row_stride(gram) + 1)] += l2[head[c] * outputs + k] * self.boost
            pivot = cholesky.factor(gram[1:, 1:] if shift is None else gram, threads)
            self.least_pivot = pivot if not pivot > self.least_pivot else self.least_pivot
            self.factors.append(gram[1:, 1:])
        return 0

    cdef int solve(self, double* values) except -1:
        cdef Objective objective = self.objective
        cdef Py_ssize_t outputs = objective.n_outputs, count = self.n_head, i, k, c
        cdef const double* inverse = data(self.inverse)
        cdef const Py_ssize_t* head = index_data(self.head)
        cdef ndarray solved = empty(count * outputs)
        cdef double* gathered
        for k in range(len(self.factors)):
            gathered = data(solved) + k * count
            for c in range(count):
                gathered[c] = values[head[c] * outputs + k]
            cholesky.solve(self.factors[k], gathered)
        for i in range(objective.n_coefs):
            values[i] *= inverse[i]
        if self.deflation is not None:
            self.deflation.correct(values)
        for k in range(len(self.factors)):
            for c in range(count):
                values[head[c] * outputs + k] = data(solved)[k * count + c]
        for i in range(objective.n_coefs, objective.size):
            values[i] *= inverse[i] if self.intercept_factor is None else 1
        if self.intercept_factor is not None:
            cholesky.solve(self.intercept_factor, values + objective.n_coefs)
        return 0
