"""Proximal Newton, for L1 terms and bounds.

Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".
"""

from libc.math cimport INFINITY, fabs, sqrt

from fastlogreg.objective.arrays cimport length
from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport Descent, memory_allowance, require_memory
from fastlogreg.solvers.gram_model cimport GramModel
from fastlogreg.solvers.plans cimport sample_rows
from fastlogreg.solvers.screening cimport contains, working_set

cdef double USUAL_SWEEPS = 8  # that a model on columns needs
cdef double GRAM_TOLERANCE = 3e-4  # tight, as its sweeps are cheap


cdef class ProximalNewton(Method):
    """Each step minimises a quadratic model over a working set, and searches along the result.

    Models start rough: from `density` rows per feature, or solved to `tolerance`. Both tighten if progress is slow.
    """

    def __cinit__(self, Descent descent, str requested):
        self.descent, self.requested = descent, "newton-cd-gram" if descent.objective.remote else requested
        self.name = "newton-cd-gram" if self.requested == "auto" else self.requested
        self.density, self.tolerance, self.column_sweeps, self.last_decrease = 40, 0.25, USUAL_SWEEPS, INFINITY

    cdef int assess(self) except -1:
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef ndarray indices
        cdef bint complete
        indices, complete = working_set(descent, 1, max(50, min(objective.size, objective.loss.n_rows) // 10), False)
        cdef double certify_below = descent.target() if complete and descent.goal <= descent.promise else 0
        # After a short step a matrix is still good, so it serves twice.
        self.reused = (
            type(self.model) is GramModel and not self.reused and self.last_decrease < 3e-4 * descent.value
            and contains(self.model.indices, indices)
        )
        if self.reused:
            self.model.linearise()
            self.model.minimise(GRAM_TOLERANCE, certify_below, INFINITY)
        else:
            self.model = None  # its memory is needed
            self.model = self.new_model(indices, certify_below)
        descent.spent += self.model.spent
        cdef double gap = descent.gap_from(self.model.decrease, self.model.indices, self.model.diagonal())
        return descent.judge(gap if complete else max(gap, 2 * descent.promise * fabs(descent.value)))

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        if self.assess():
            return 0
        cdef double decrease = self.model.decrease
        cdef bint exact = self.density == INFINITY and not self.reused
        if not self.reused:
            descent.objective.mark_curvature()
        cdef double share = descent.search(descent.balanced(self.model.destination()))
        if share < 0.3 or self.last_decrease / 5 < decrease < 1e-2 * descent.value:
            self.density *= 3
        if decrease > self.last_decrease / 2:
            self.tolerance = max(self.tolerance / 4, GRAM_TOLERANCE)
        self.last_decrease = decrease
        if not share:
            self.density, self.model = INFINITY, None
            if exact:
                descent.settle()
        return 0

    cdef Quadratic new_model(self, ndarray indices, double certify_below):
        """Use whichever model looks cheaper, and turn to the matrix if sweeps on columns come to cost more."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef double size = length(indices) + objective.n_intercepts, terms = objective.loss.n_terms
        cdef double features = min(objective.n_features, size * min(1, 2.0 / objective.n_outputs))
        cdef double rows = sample_rows(objective, features, terms, self.density)
        cdef double gram_cost = objective.hessian_cost(rows, features, terms) + size * size * (3 + size / 200)
        cdef double share = size / objective.n_features  # of sparse features, the full ones tend to be chosen
        cdef double sweep_cost = 2 * objective.design.pass_cost(1) * (share if objective.design.dense else sqrt(share))
        if self.requested == "newton-cd-gram":
            require_memory(self.requested, size)
        elif 24 * size * size > memory_allowance(objective):
            gram_cost = INFINITY
        if self.requested == "auto":
            # Where most of a large X is in play, packing it would be a copy, and the matrix needs less memory.
            copies = objective.design.dense and objective.design.nbytes > 100e6 and gram_cost < INFINITY and (
                8.0 * min(size, objective.n_features) * objective.loss.n_rows > 1.5 * memory_allowance(objective)
            )
            self.name = "newton-cd-gram" if copies or gram_cost <= self.column_sweeps * sweep_cost else "newton-cd"
        cdef ColumnModel columns = self.column_model(indices) if self.name == "newton-cd" else None
        if columns is not None:
            if columns.minimise(self.tolerance, certify_below, gram_cost):
                self.crawled, self.column_sweeps = columns.crawling, max(USUAL_SWEEPS, columns.spent / sweep_cost)
                return columns
            self.column_sweeps = 2 * gram_cost / sweep_cost
        cdef GramModel gram = GramModel(descent, indices, rows)
        if rows < INFINITY and not gram.diagonal().all():  # the sample missed a column
            gram = GramModel(descent, indices, INFINITY)
        if columns is not None:
            gram.resume(columns)
        gram.minimise(GRAM_TOLERANCE, certify_below, INFINITY)
        return gram

    cdef ColumnModel column_model(self, ndarray indices):
        cdef Objective objective = self.descent.objective
        if not objective.design.dense and not objective.columns().holds(objective.features_of(indices)):
            # Each packing scans all of X, so take the columns likely to be needed next as well.
            likely, _ = working_set(self.descent, 3, 8 * length(indices), True)
            objective.columns().require(objective.features_of(likely))
        return ColumnModel(self.descent, indices, self.crawled)
