# Proximal Newton, for L1 terms and bounds.
#
# Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".

cdef double USUAL_SWEEPS = 8  # that a model on columns needs
cdef double GRAM_TOLERANCE = 3e-4  # tight, as its sweeps are cheap


# Of a model: the rows that its matrix would sample, that matrix's cost, and the cost of a sweep on columns.
cdef struct ModelCosts:
    double rows, gram, sweep


cdef class ProximalNewton(Method):
    """Each step minimises a quadratic model over a working set, and searches along the result.

    Models start inexact: from `density` rows per feature, or solved to `tolerance`. Both tighten if progress is slow.
    """

    cdef str requested
    cdef Quadratic model
    cdef ndarray paused_at, chosen_at
    cdef tuple chosen
    cdef double density, tolerance, last_decrease, column_sweeps
    cdef bint reusable, reused, slow_sweeps

    def __cinit__(self, Descent descent, str requested):
        self.descent, self.requested = descent, "newton-cd-gram" if descent.objective.remote else requested
        self.name = "newton-cd-gram" if self.requested == "auto" else self.requested
        self.density, self.tolerance, self.column_sweeps, self.last_decrease = 40, 0.25, USUAL_SWEEPS, INFINITY

    cdef tuple next_set(self):
        cdef Objective objective = self.descent.objective
        if self.chosen_at is not self.descent.point:
            self.chosen = working_set(self.descent, 1, max(50, min(objective.size, objective.loss.n_rows) // 10), False)
            self.chosen_at = self.descent.point
        return self.chosen

    cdef int assess(self) except -1:
        indices, complete = self.next_set()
        return self.solve_model(indices, complete)

    cdef int solve_model(self, ndarray indices, bint complete) except -1:
        cdef Descent descent = self.descent
        cdef double confirm_below = descent.target() if complete and descent.goal <= descent.promise else 0
        self.reused = self.reusable and type(self.model) is GramModel and contains(self.model.indices, indices)
        if self.reused:
            self.model.linearise()
            self.model.minimise(GRAM_TOLERANCE, confirm_below, INFINITY)
        else:
            self.model = None  # its memory is needed
            self.model = self.new_model(indices, confirm_below)
        descent.spent += self.model.spent
        descent.take_route("Gram matrix" if type(self.model) is GramModel else "packed columns")
        cdef double decrease = self.model.decrease
        return descent.judge(decrease if complete else max(decrease, 2 * descent.promise * fabs(descent.value)))

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        if descent.point is self.paused_at:  # a proof was tried here, and the model's step is still to be taken
            complete = True
        else:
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
        cdef bint unpreconditioned = type(self.model) is ColumnModel and not descent.objective.design.skewed
        if unpreconditioned and complete and decrease > self.last_decrease / 5:  # inexact models are not enough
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

    cdef double finishing_cost(self, Py_ssize_t size, double decrease) noexcept:
        """Of finishing by models of this size. Each gains a factor of about e^3, and the last costs double."""
        cdef Descent descent = self.descent
        cdef double orders = log(max(min(decrease, descent.value) / descent.target(), 1))
        return self.step_cost(size) * (2.5 + orders / 3)

    cdef ModelCosts costs(self, double count) noexcept:
        cdef Objective objective = self.descent.objective
        cdef double size = count + objective.n_intercepts, terms = objective.loss.n_terms
        cdef double features = min(objective.n_features, size * min(1, 2.0 / objective.n_outputs))
        cdef double rows = sample_rows(objective, features, terms, self.density)
        cdef double gram = objective.hessian_cost(rows, features, terms) + size * size * (3 + size / 200)
        cdef double share = size / objective.n_features  # where columns differ, the fullest tend to be chosen
        cdef double sweep = 2 * objective.design.pass_cost(1) * (sqrt(share) if objective.design.skewed else share)
        if self.requested != "newton-cd-gram" and 24 * size * size > memory_allowance(objective):
            gram = INFINITY
        return ModelCosts(rows, gram, sweep)

    cdef double step_cost(self, double count) noexcept:
        cdef ModelCosts costs = self.costs(count)
        cdef double measuring = self.descent.objective.n_intercepts * 0.12  # in sweeps
        return min(costs.gram, (USUAL_SWEEPS + measuring) * costs.sweep)

    cdef Quadratic new_model(self, ndarray indices, double confirm_below):
        """Use whichever model looks cheaper, and turn to the matrix if sweeps on columns come to cost more."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef double size = length(indices) + objective.n_intercepts
        cdef ModelCosts costs = self.costs(length(indices))
        cdef double rows = costs.rows, gram_cost = costs.gram, sweep_cost = costs.sweep
        if self.requested == "newton-cd-gram":
            require_hessian_memory(self.requested, size)
        if self.requested == "auto":
            # Where most of a large X is in play, packing it would be a copy, and the matrix needs less memory.
            copies = not objective.design.skips_zeros and objective.design.nbytes > 100e6 and gram_cost < INFINITY and (
                8.0 * min(size, objective.n_features) * objective.loss.n_rows > 1.5 * memory_allowance(objective)
            )
            self.name = "newton-cd-gram" if copies or gram_cost <= self.column_sweeps * sweep_cost else "newton-cd"
        cdef ColumnModel columns = self.column_model(indices) if self.name == "newton-cd" else None
        if columns is not None:
            if columns.minimise(self.tolerance, confirm_below, gram_cost):
                self.slow_sweeps = columns.slow_sweeps
                self.column_sweeps = max(USUAL_SWEEPS, columns.spent / sweep_cost)
                return columns
            self.column_sweeps = 2 * gram_cost / sweep_cost
        cdef GramModel gram = GramModel(descent, indices, rows)
        if rows < INFINITY and not gram.diagonal().all():  # the sample missed a column
            gram = GramModel(descent, indices, INFINITY)
        if columns is not None:
            gram.resume(columns)
        gram.minimise(GRAM_TOLERANCE, confirm_below, INFINITY)
        return gram

    cdef ColumnModel column_model(self, ndarray indices):
        cdef Objective objective = self.descent.objective
        if objective.design.skips_zeros and not objective.columns().holds(objective.features_of(indices)):
            # Each packing scans all of X, so take the columns likely to be needed next as well.
            likely, _ = working_set(self.descent, 3, 8 * length(indices), True)
            objective.columns().require(objective.features_of(likely))
        return ColumnModel(self.descent, indices, self.slow_sweeps)
