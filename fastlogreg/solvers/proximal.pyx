"""Proximal Newton on working sets, for L1 terms and bounds.

Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions"; the working sets
follow Johnson and Guestrin (2015), "Blitz", but rank by the violation of optimality.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libcpp.algorithm cimport nth_element
from libcpp.vector cimport vector

from fastlogreg.objective.arrays cimport data, empty_indices, index_data, length, zeros
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.column_model cimport ColumnModel
from fastlogreg.solvers.descent cimport LEAN, knob, memory_allowance, require_memory
from fastlogreg.solvers.gram_model cimport GramModel
from fastlogreg.solvers.preconditioners cimport sample_rows

import numpy as np

cdef double TRACE = knob("TRACE", 0), GROW = knob("GROW", 1), LEAST = knob("LEAST", 50), PDENS = knob("PDENS", 40)
cdef double OGROW = knob("OGROW", 1.5), OLEAST = knob("OLEAST", 100), INNER = knob("INNER", 0.25), ICOEF = knob("ICOEF", 2), IMIN = knob("IMIN", 0.01), SWEEPS = knob("SWEEPS", 8)
cdef Py_ssize_t AHEAD = <Py_ssize_t> knob("AHEAD", 8)
cdef double LDIV = knob("LDIV", 10)
cdef double ITOL = knob("ITOL", 0.02), FRAC = knob("FRAC", 0.3)


cdef inline double urge(double value, double slope, double l1, double lower, double upper) noexcept:
    """Above 1 if a parameter that sits at zero or on a bound would gain by moving; infinite if it is free."""
    if value == 0 and l1:
        return max(-slope if upper > 0 else 0, slope if lower < 0 else 0) / l1
    slope += l1 if value > 0 else -l1
    return 0 if value <= lower and slope >= 0 or value >= upper and slope <= 0 else INFINITY


cdef tuple working_set(Descent descent, double growth, Py_ssize_t least, bint lasting):
    """The free parameters, and up to max(growth * their number, least) of those most eager to move.

    A `lasting` set also takes all that are not zero, and fills any room with near misses. Returns the indices, and
    whether they cover every violation of optimality.
    """
    cdef Objective objective = descent.objective
    cdef Penalty penalty = descent.penalty
    cdef Py_ssize_t count = objective.n_coefs + (objective.fit_intercept and not penalty.free_intercept), i, free = 0
    cdef const double* point = data(descent.point)
    cdef const double* gradient = data(descent.gradient)
    cdef const double* l1 = data(penalty.l1)
    cdef double cut = 0.5 if lasting else 1 + 1e-12, score
    cdef vector[double] scores, ranked
    cdef vector[Py_ssize_t] candidates
    for i in range(count):
        if (point[i] == 0) & (fabs(gradient[i]) < cut * l1[i]):
            continue
        score = urge(point[i], gradient[i], l1[i], data(penalty.lower)[i], data(penalty.upper)[i])
        if lasting and point[i]:
            score = INFINITY
        if score > cut:
            candidates.push_back(i)
            scores.push_back(score)
            free += score == INFINITY
    cdef Py_ssize_t room = free + max(<Py_ssize_t> (growth * free), least), chosen = 0
    if <Py_ssize_t> scores.size() > room:
        ranked = scores
        nth_element(ranked.begin(), ranked.end() - room, ranked.end())
        cut = ranked[ranked.size() - room]
    cdef ndarray indices = empty_indices(scores.size())
    for i in range(<Py_ssize_t> scores.size()):
        index_data(indices)[chosen] = candidates[i]
        chosen += scores[i] >= cut
    return indices[:chosen], cut <= 1 + 1e-12 or chosen == <Py_ssize_t> scores.size()


cdef class ProximalNewton(Method):
    """Each step minimises a quadratic model over a working set, and searches along the result."""

    def __cinit__(self, Descent descent, str requested):
        self.descent, self.requested, self.density, self.column_sweeps = descent, requested, PDENS, SWEEPS
        self.name, self.last_decrease = "newton-cd-gram" if requested == "auto" else requested, INFINITY

    cdef int assess(self) except -1:
        cdef Descent descent = self.descent
        cdef ndarray indices
        cdef bint complete
        cdef Py_ssize_t least = <Py_ssize_t> max(LEAST, min(descent.objective.size, descent.objective.loss.n_rows) / LDIV)
        indices, complete = working_set(descent, GROW, least, False)
        cdef Quadratic model = self.minimised_model(indices, complete)
        cdef double gap = descent.gap_from(model.decrease, indices, model.diagonal())
        if TRACE:
            print("   ", self.name, descent.objective.n_features, length(indices), model.face.size(), complete, descent.value, "%.1e drop %.1e sweeps %.0f" % (model.decrease / descent.value, descent.objective.curvature_drop(), model.spent / (model.sweep_cost + 1)))
        if self.last_decrease / 5 < model.decrease < 1e-2 * descent.value or self.backtracked:
            self.density *= 3
        descent.spent += model.spent
        self.model = model
        return descent.judge(gap if complete else max(gap, 2 * descent.promise * fabs(descent.value)))

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        self.model = None  # its memory is needed
        self.assess()
        if descent.status != "running":
            return 0
        descent.objective.mark_curvature()
        self.last_decrease = self.model.decrease
        cdef double share = descent.search(descent.balanced(self.model.destination()))
        self.backtracked = share < 0.3
        if not share:
            if self.density == INFINITY:
                descent.settle()
            self.density = INFINITY
        return 0

    cdef Quadratic minimised_model(self, ndarray indices, bint complete):
        """Use whichever model looks cheaper, and turn to the matrix if sweeps on columns come to cost more."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef double size = length(indices) + objective.n_intercepts, terms = objective.loss.n_terms
        cdef double features = min(objective.n_features, size * (2.0 / objective.n_outputs if terms > 1 else 1))
        cdef double rows = sample_rows(objective, features, terms, self.density)
        cdef double gram_cost = objective.hessian_cost(rows, features, terms) + size * size * (3 + size / 200)
        # Features on the face tend to be the frequent ones.
        cdef double share = length(indices) / <double> objective.n_features
        cdef double sweep_cost = objective.design.pass_cost(1) * (2 * share if objective.design.dense else 2 * sqrt(share))
        cdef double certify_below = descent.target() if complete else 0
        cdef double tolerance = min(INNER, max(ICOEF * sqrt(self.last_decrease / fabs(descent.value)), IMIN))
        if self.requested == "newton-cd-gram" or objective.remote:
            require_memory(self.requested, size)
        elif 24 * size * size > memory_allowance(objective):
            gram_cost = INFINITY
        if self.requested == "auto" and not objective.remote:
            self.name = "newton-cd" if gram_cost > self.column_sweeps * sweep_cost else "newton-cd-gram"
        cdef ColumnModel columns = None
        if self.name == "newton-cd":
            if not objective.design.dense and not objective.columns().holds(objective.features_of(indices)):
                # Each packing scans all of X, so take those likely to be needed next as well.
                objective.columns().require(objective.features_of(working_set(descent, 3, AHEAD * length(indices), True)[0]))
            columns = ColumnModel(descent, indices, self.crawled)
            if columns.minimise(tolerance, certify_below, gram_cost):
                self.column_sweeps = max(SWEEPS, columns.spent / sweep_cost) if sweep_cost else SWEEPS
                self.crawled = columns.crawling
                return columns
            self.column_sweeps = 2 * columns.spent / sweep_cost
        cdef GramModel gram = GramModel(descent, indices, rows)
        if rows < INFINITY and not gram.diagonal().all():  # the sample missed a column
            gram = GramModel(descent, indices, INFINITY)
        if columns is not None:
            gram.resume(columns)
        gram.minimise(3e-4, certify_below, INFINITY)
        return gram


cdef class WorkingSets(Method):
    """Where few features are in play, each step solves the problem on a copy of just those columns."""

    def __cinit__(self, Descent descent, str requested):
        self.descent, self.whole = descent, ProximalNewton(descent, requested)
        self.name = self.whole.name

    cdef int step(self) except -1:
        cdef Descent descent = self.descent, inner
        cdef Objective objective = descent.objective
        cdef ndarray indices, features = None, point
        cdef bint complete = False
        if objective.design.dense and objective.n_features > 4 * OLEAST:
            indices, complete = working_set(descent, OGROW, <Py_ssize_t> max(OLEAST, min(objective.n_features / 16, objective.loss.n_rows / 8)), True)
            features = objective.features_of(indices)
        if features is None or not 0 < length(features) <= FRAC * objective.n_features:
            self.part = None
            self.whole.step()
            self.name = self.whole.name
            return 0
        if self.part is None or not self.covered:
            self.restrict(features)
        inner = self.part.descent
        inner.status, inner.goal = "running", descent.goal
        self.part.step()
        if not complete:  # the set will change, so a rough answer is enough
            inner.goal = max(descent.goal, ITOL * inner.gap)
        self.part.run(50)
        point = zeros(objective.size)
        point[self.indices] = inner.point
        cdef double before = descent.value
        descent.lean = LEAN if descent.lean and before > 1.01 * inner.value else 0
        descent.move_to(point)
        self.name, self.covered = self.part.name, not self.outsiders()
        descent.gap = inner.gap if self.covered else max(before / descent.value - 1, inner.gap, 2 * descent.promise)
        if inner.status == "separable" or self.covered and inner.goal == descent.goal:
            descent.status = inner.status
        return 0

    cdef int restrict(self, ndarray features) except -1:
        cdef Descent descent = self.descent
        self.part, self.features, self.indices = None, features, descent.objective.indices_of(features)
        cdef Objective objective = descent.objective.on_design(descent.objective.design.take_columns(features))
        cdef Descent inner = Descent(objective, descent.penalty.derived(self.indices, 1), descent.promise, descent.goal)
        inner.lean = descent.lean
        inner.start_at(descent.point[self.indices])
        self.part = ProximalNewton(inner, self.whole.requested)
        return 0

    cdef bint outsiders(self) except -1:
        """Whether a feature outside the copy would gain by moving."""
        indices, _ = working_set(self.descent, 0, self.descent.objective.size, False)
        features = self.descent.objective.features_of(indices)
        return not np.array_equal(self.features.take(self.features.searchsorted(features), mode="clip"), features)
