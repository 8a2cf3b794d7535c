"""Approximate inverse Hessians, from a diagonal to the exact matrix, and the best one that a budget buys."""

from libc.math cimport INFINITY, isfinite
from libcpp.vector cimport vector

from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport (
    all_finite, copy_of, data, empty, empty_indices, index_data, kernels, length, row_stride, zeros,
)
from fastlogreg.solvers.descent cimport knob, memory_allowance

import numpy as np

cdef double FEWEST_ROWS = knob("FEW", 4)  # per feature, for a sample to be of use
cdef Py_ssize_t SMALLEST_HEAD = <Py_ssize_t> knob("HEAD", 32)
cdef double HEAD_ROWS = knob("HEADROWS", 8)
cdef double ROWPASS = knob("ROWPASS", 0.3)


cdef double sample_rows(Objective objective, double features, double terms, double density) noexcept:
    """`density` rows per feature, or more if they cost little beside a pass; infinity if sampling saves little."""
    cdef double n_rows = objective.loss.n_rows
    cdef double exact = objective.hessian_cost(INFINITY, features, terms) - objective.hessian_cost(0, features, terms)
    cdef double rows = max(density * (features + 1), n_rows * ROWPASS * objective.pass_cost() / exact)
    return rows if objective.rows_per_term(rows, terms) < n_rows / 2 and exact > 100e3 else INFINITY


cdef Plan whole_plan(Objective objective, double rows) noexcept:
    cdef double features = objective.n_features, terms = objective.loss.n_terms
    cdef double cost = objective.hessian_cost(rows, features, terms) + cholesky.factor_cost(whole_size(objective))
    cost += terms * features * features * (2 if objective.loss.coupled else 0.5)
    return Plan(True, objective.n_features, rows, cost)


cdef double whole_size(Objective objective) noexcept:
    return objective.size - objective.loss.coupled * (objective.n_features + 1)


cdef Plan choose_plan(Objective objective, double budget, double density) noexcept:
    cdef double memory = memory_allowance(objective), outputs = objective.n_outputs
    cdef double features = objective.n_features, diagonal = 1.5 * objective.pass_cost()
    cdef double working = 8 * features * features * objective.design.allowed_threads
    cdef Plan plan
    if 8 * whole_size(objective) ** 2 + working <= memory:
        plan = whole_plan(objective, sample_rows(objective, features, objective.loss.n_terms, density))
        while plan.cost > budget and min(plan.rows, objective.loss.n_rows) > WFEW * features > 0:
            plan = whole_plan(objective, max(min(plan.rows, objective.loss.n_rows) * 0.7, WFEW * features))
        if plan.cost <= budget:
            return plan
    plan = Plan(False, objective.n_features, 0, 0)
    while plan.head >= min(SMALLEST_HEAD, objective.n_features) and plan.head:
        features = plan.head
        if outputs == 1 and objective.design.dense and "graded" not in objective.cache:
            break
        plan.rows = sample_rows(objective, features, outputs, FEWEST_ROWS if objective.design.dense else HEAD_ROWS)
        plan.cost = diagonal + objective.hessian_cost(plan.rows, features, outputs)
        plan.cost += outputs * cholesky.factor_cost(features)
        if plan.cost <= budget and 8 * features * features * (outputs + 2) <= memory and (
            objective.design.dense or plan.cost <= budget / 10 or head_is_light(objective, features)
        ):
            return plan
        if objective.design.dense and "graded" not in objective.cache:
            break  # the tail would be as tangled as the head
        plan.head = plan.head * 3 // 4
    return Plan(False, 0, 0, diagonal)


cdef bint head_is_light(Objective objective, double head) noexcept:
    """Whether a head of sparse features is cheap to form and to apply. Otherwise it seldom repays its cost."""
    cdef double pass_cost = objective.design.pass_cost(1), rows = objective.loss.n_rows
    cdef double forming = objective.design.gram_cost(rows, head) - objective.design.gram_cost(0, head)
    return forming <= FORM * pass_cost and 0.25 * head * head <= APPLY * pass_cost


cdef Preconditioner build(Objective objective, Penalty penalty, Plan plan):
    """A preconditioner at the objective's last evaluation."""
    if not plan.whole:
        return ByOutput(objective, penalty, plan)
    cdef Preconditioner whole = Whole(objective, penalty, plan)
    if whole.blind and plan.rows < objective.loss.n_rows:
        return Whole(objective, penalty, whole_plan(objective, INFINITY))
    return whole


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
    """Subclasses `solve` in the coordinates where X has had `centres` subtracted and the intercepts absorb it.

    `apply` may also set `bound`, an upper bound on F - F* that needs no trust in the approximation.
    """

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.objective, self.penalty, self.scale, self.bound = objective, penalty, 1, INFINITY

    cdef ndarray apply(self, ndarray gradient):
        cdef Objective objective = self.objective
        cdef ndarray result = copy_of(gradient)
        cdef double* values = data(result)
        cdef Py_ssize_t i
        if self.centres is not None:
            objective.centre_gradient(values, data(self.centres))
        self.solve(values)
        if self.centres is not None:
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
        cdef double* row
        for a in range(count):
            row = data(self.factor) + a * row_stride(self.factor)
            row[a] += data(penalty.l2)[chosen[a]]
            data(self.diagonal)[a] = row[a]
            self.blind |= row[a] == 0 and data(objective.gradient)[chosen[a]] != 0
            if not isfinite(row[a]):
                raise FloatingPointError("The Hessian is not finite.")
            b = a
            while reference >= 0 and b < count and chosen[b] // outputs == chosen[a] // outputs:
                row[b] -= data(penalty.l2)[chosen[a]] / outputs
                b += 1
        cholesky.factor(self.factor, objective.design.threads_for(cholesky.factor_cost(count)))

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
    diagonal for the rest, all centred on their curvature-weighted means.

    Its `bound` is the duality gap, sum(g^2 / (2 l2)), once the intercepts are at their best.
    """

    cdef ndarray inverse, head, gathered, intercept_factor
    cdef list factors
    cdef double boost

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.plan = plan
        cdef ndarray shift = objective.shift() if penalty.free_intercept else None, firsts, diagonal, totals
        cdef Py_ssize_t outputs = objective.n_outputs, j, k, i
        cdef const double* l2 = data(penalty.l2)
        cdef double mean, square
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
        self.factors, self.boost = [], BOOST if objective.n_features > objective.loss.n_rows else 1
        if self.plan.head:
            self.factor_head(diagonal, shift)
        self.inverse = zeros(objective.size)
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
        self.apply_cost = 3.0 * objective.size + 0.25 * outputs * self.plan.head * self.plan.head

    cdef int factor_head(self, ndarray diagonal, ndarray shift) except -1:
        cdef Objective objective = self.objective
        cdef Py_ssize_t outputs = objective.n_outputs, count = self.plan.head, k, c
        cdef int threads = objective.design.threads_for(cholesky.factor_cost(count))
        cdef const double* l2 = data(self.penalty.l2)
        cdef ndarray gram
        stiffness = diagonal.reshape(-1, outputs).sum(axis=1)
        stiffness /= self.penalty.l2[:objective.n_coefs:outputs] + 1e-100 * (1 + stiffness.max())
        self.head, self.gathered = np.sort(np.argpartition(stiffness, -count)[-count:]), empty(count)
        cdef const Py_ssize_t* head = index_data(self.head)
        for k in range(outputs):
            gram = objective.output_gram(k, self.head, self.plan.rows, shift)
            for c in range(count):
                data(gram)[(c + 1) * (row_stride(gram) + 1)] += l2[head[c] * outputs + k] * self.boost
            cholesky.factor(gram[1:, 1:] if shift is None else gram, threads)
            self.factors.append(gram[1:, 1:])
        return 0

    cdef int solve(self, double* values) except -1:
        cdef Objective objective = self.objective
        cdef Py_ssize_t outputs = objective.n_outputs, count = self.plan.head, i, k, c
        cdef const double* inverse = data(self.inverse)
        cdef const double* l2 = data(self.penalty.l2)
        cdef const Py_ssize_t* head = index_data(self.head)
        cdef ndarray solved = empty(count * outputs), intercepts = empty(objective.n_intercepts)
        cdef double* gathered
        cdef double bound = 0
        for k in range(len(self.factors)):
            gathered = data(solved) + k * count
            for c in range(count):
                gathered[c] = values[head[c] * outputs + k]
            cholesky.solve(self.factors[k], gathered)
        for i in range(objective.n_coefs):
            bound += values[i] * values[i] / (2 * l2[i] + 1e-300)
            values[i] *= inverse[i]
        for k in range(len(self.factors)):
            for c in range(count):
                values[head[c] * outputs + k] = data(solved)[k * count + c]
        for i in range(objective.n_coefs, objective.size):
            data(intercepts)[i - objective.n_coefs] = values[i]
            values[i] *= inverse[i] if self.intercept_factor is None else 1
        if self.intercept_factor is not None:
            cholesky.solve(self.intercept_factor, values + objective.n_coefs)
        self.bound = bound + 2 * kernels.dot(data(intercepts), values + objective.n_coefs, objective.n_intercepts)
        return 0


cdef double WFEW = knob("WFEW", 10), BOOST = knob("BOOST", 20), FORM = knob("FORM", 4), APPLY = knob("APPLY", 0.07)
