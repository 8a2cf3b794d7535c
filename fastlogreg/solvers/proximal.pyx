"""Proximal Newton, for L1 terms and bounds.

Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".
"""

from libc.math cimport INFINITY, fabs, log, sqrt

from fastlogreg.objective.arrays cimport length
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.descent cimport Descent, memory_allowance, require_hessian_memory
from fastlogreg.solvers.gram_model cimport GramModel
from fastlogreg.solvers.orthants cimport iteration_cost
from fastlogreg.solvers.plans cimport sample_rows
from fastlogreg.solvers.screening cimport contains, working_set

cdef double USUAL_SWEEPS = 8  # that a model on columns needs
cdef double SHORTEST_SPRINT = 40  # steps of L-BFGS that models must be expected to cost before it is tried
cdef double SPRINT_SETUP = 1e6  # a margin that keeps small fits on models
cdef double GRAM_TOLERANCE = 3e-4  # tight, as its sweeps are cheap


cdef class ProximalNewton(Method):
    """Each step minimises a quadratic model over a working set, and searches along the result.

    Models start rough: from `density` rows per feature, or solved to `tolerance`. Both tighten if progress is slow.
    Where models are large and columns are not very correlated, a `sprint` of L-BFGS steps takes their place.
    """

    def __cinit__(self, Descent descent, str requested):
        self.descent, self.requested = descent, "newton-cd-gram" if descent.objective.remote else requested
        self.name = "newton-cd-gram" if self.requested == "auto" else self.requested
        self.density, self.tolerance, self.column_sweeps, self.last_decrease = 40, 0.25, USUAL_SWEEPS, INFINITY
        cdef Penalty penalty = descent.penalty
        cdef bint may_sprint = (
            requested == "auto" and penalty.uniform and descent.objective.fit_intercept == penalty.free_intercept
            and descent.objective.loss.lightest_weight() > 0
        )
        self.sprint_steps = SHORTEST_SPRINT if may_sprint else INFINITY

    cdef tuple next_set(self):
        cdef Objective objective = self.descent.objective
        return working_set(self.descent, 1, max(50, min(objective.size, objective.loss.n_rows) // 10), False)

    cdef int assess(self) except -1:
        indices, complete = self.next_set()
        return self.solve_model(indices, complete)

    cdef int solve_model(self, ndarray indices, bint complete) except -1:
        cdef Descent descent = self.descent
        cdef double certify_below = descent.target() if complete and descent.goal <= descent.promise else 0
        self.reused = self.reusable and type(self.model) is GramModel and contains(self.model.indices, indices)
        if self.reused:
            self.model.linearise()
            self.model.minimise(GRAM_TOLERANCE, certify_below, INFINITY)
        else:
            self.model = None  # its memory is needed
            self.model = self.new_model(indices, certify_below)
        descent.spent += self.model.spent
        cdef double decrease = self.model.decrease
        return descent.judge(decrease if complete else max(decrease, 2 * descent.promise * fabs(descent.value)))

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        cdef ndarray point = descent.point
        if point is self.paused_at:  # a proof was tried here, and the model's step is still to be taken
            complete = True
        else:
            indices, complete = self.next_set()
            if self.sprint(length(indices)):
                return 0
            if descent.point is not point:
                indices, complete = self.next_set()
            if self.solve_model(indices, complete):
                self.paused_at = descent.point
                return 0
        self.paused_at = None
        cdef double decrease = self.model.decrease
        cdef bint exact = self.density == INFINITY and not self.reused
        cdef double share = descent.search(descent.balanced(self.model.destination()))
        if share < 0.3 or self.last_decrease / 5 < decrease < 1e-2 * descent.value:
            self.density *= 3
        if decrease > self.last_decrease / 2:
            self.tolerance = max(self.tolerance / 4, GRAM_TOLERANCE)
        cdef bint dense_columns = type(self.model) is ColumnModel and descent.objective.design.dense
        if dense_columns and complete and decrease > self.last_decrease / 5:  # rough models are not enough
            self.column_sweeps *= 2
        # After a small, whole step a matrix is still good, and it serves for as long as it gains quickly.
        self.reusable = share == 1 and decrease < 1e-2 * descent.value and (
            decrease < self.last_decrease / 4 or not self.reused and decrease < 3e-4 * descent.value
        )
        # Where a full proof will follow, it can confirm the end in place of another model.
        cdef double expected = 2 * decrease * decrease / self.last_decrease
        if complete and share == 1 and 0 < expected < min(descent.target(), decrease / 2) and self.model.size < 400:
            descent.judge(expected)
        self.last_decrease = decrease
        if not share:
            self.density, self.model = INFINITY, None
            if exact:
                descent.settle()
        return 0

    cdef double remaining_cost(self, Py_ssize_t size, double decrease) noexcept:
        """Of finishing by models of this size. Each gains a factor of about e^3, and the last costs double."""
        cdef Descent descent = self.descent
        cdef double orders = log(max(min(decrease, descent.value) / descent.target(), 1))
        return self.step_cost(size) * (2.5 + orders / 3)

    cdef bint sprint(self, Py_ssize_t size) except -1:
        """Run L-BFGS for a hundredfold gain, while it looks set to finish before models would.

        Returns False if the step is left to a model, perhaps from a new point.
        """
        cdef Descent descent = self.descent
        cdef OrthantWise method = self.sprinter
        cdef double unit = iteration_cost(descent.objective), rival_cost, distance
        if method is None:
            distance = descent.value if descent.lean else 1e-3 * descent.value  # only a cold start has a lean
            rival_cost = self.remaining_cost(size, min(self.last_decrease, distance))
            if not rival_cost > self.sprint_steps * unit + SPRINT_SETUP or self.crawled:
                return False
            self.sprinter = method = OrthantWise(descent)
            self.sprint_steps = max(2 * rival_cost, method.remaining_cost()) / unit  # before another try
        cdef double enough = method.least_decrease() / 100
        while descent.status == "running" and not method.least_decrease() < enough:
            rival_cost = self.remaining_cost(method.n_free, method.least_decrease())
            if not (method.outruns(rival_cost) and method.advance()):
                self.sprinter = None
                if method.n_free > 2 * size and descent.point is not method.origin:
                    descent.move_to(method.origin)  # an inflated support would make the next model costly
                    descent.best_estimate = INFINITY
                return False
        self.name, self.model = "lbfgs", None
        return True

    cdef Costs costs(self, double count) noexcept:
        cdef Objective objective = self.descent.objective
        cdef double size = count + objective.n_intercepts, terms = objective.loss.n_terms
        cdef double features = min(objective.n_features, size * min(1, 2.0 / objective.n_outputs))
        cdef double rows = sample_rows(objective, features, terms, self.density)
        cdef double gram = objective.hessian_cost(rows, features, terms) + size * size * (3 + size / 200)
        cdef double share = size / objective.n_features  # of sparse features, the full ones tend to be chosen
        cdef double sweep = 2 * objective.design.pass_cost(1) * (share if objective.design.dense else sqrt(share))
        if self.requested != "newton-cd-gram" and 24 * size * size > memory_allowance(objective):
            gram = INFINITY
        return Costs(rows, gram, sweep)

    cdef double step_cost(self, double count) noexcept:
        cdef Costs costs = self.costs(count)
        cdef double measuring = self.descent.objective.n_intercepts * 0.12  # in sweeps
        return min(costs.gram, (USUAL_SWEEPS + measuring) * costs.sweep)

    cdef Quadratic new_model(self, ndarray indices, double certify_below):
        """Use whichever model looks cheaper, and turn to the matrix if sweeps on columns come to cost more."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef double size = length(indices) + objective.n_intercepts
        cdef Costs costs = self.costs(length(indices))
        cdef double rows = costs.rows, gram_cost = costs.gram, sweep_cost = costs.sweep
        if self.requested == "newton-cd-gram":
            require_hessian_memory(self.requested, size)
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
