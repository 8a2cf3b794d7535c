# The best preconditioner that a budget buys: the whole Hessian, a block for each output, or a diagonal.

cdef Py_ssize_t SMALLEST_BLOCK = 32
cdef double LEAST_DENSITY = 14  # sampled rows per feature, below which a Hessian is too noisy


cdef struct Plan:
    bint whole  # the whole Hessian; otherwise one block of `block` features for each output
    Py_ssize_t block
    double rows, cost


cdef double sample_rows(Objective objective, double features, double terms, double density) noexcept:
    """`density` rows per feature, or more if they cost little beside a pass; infinity if sampling saves little."""
    cdef double n_rows = objective.loss.n_rows
    cdef double exact = objective.hessian_cost(INFINITY, features, terms) - objective.hessian_cost(0, features, terms)
    cdef double rows = max(density * (features + 1), n_rows * 0.3 * objective.pass_cost() / exact)
    return rows if objective.rows_per_term(rows, terms) < n_rows / 2 and exact > 100e3 else INFINITY


cdef double whole_size(Objective objective) noexcept:
    return objective.size - objective.loss.coupled * (objective.n_features + 1)


cdef Plan whole_plan(Objective objective, double rows) noexcept:
    cdef double features = objective.n_features, terms = objective.loss.n_terms
    cdef double assembly = terms * features * features * (2 if objective.loss.coupled else 0.5)
    cdef double cost = objective.hessian_cost(rows, features, terms) + assembly + factor_cost(whole_size(objective))
    return Plan(True, objective.n_features, rows, cost)


cdef Plan block_plan(Objective objective, Py_ssize_t block) noexcept:
    cdef double outputs = objective.n_outputs, cost = 1.5 * objective.pass_cost(), rows = 0
    if block:
        rows = sample_rows(objective, block, outputs, 8 if objective.design.skewed else 4)
        cost += objective.hessian_cost(rows, block, outputs) + outputs * factor_cost(block)
    return Plan(False, block, rows, cost)


cdef bint block_helps(Objective objective, Plan plan, double budget) noexcept:
    """A block of some features helps only if they hold most of the curvature.

    Where a few columns hold most entries, their block must be light to form and to apply, until the fit is very slow.
    """
    if not objective.design.skewed:
        return objective.design.graded or plan.block == objective.n_features and objective.loss.coupled
    cdef double pass_cost = objective.design.pass_cost(1), rows = objective.loss.n_rows
    cdef double forming = objective.design.gram_cost(rows, plan.block) - objective.design.gram_cost(0, plan.block)
    return plan.cost <= budget / 10 or forming <= 4 * pass_cost and 3.5 * plan.block * plan.block <= pass_cost


cdef Plan choose_plan(Objective objective, double budget, double density) noexcept:
    cdef double memory = memory_allowance(objective), features = objective.n_features, n_rows = objective.loss.n_rows
    cdef Plan plan
    if 8 * (whole_size(objective) ** 2 + features * features * 2) <= memory:
        plan = whole_plan(objective, sample_rows(objective, features, objective.loss.n_terms, density))
        while plan.cost > budget / 2 and min(plan.rows, n_rows) > LEAST_DENSITY * features > 0:
            plan = whole_plan(objective, max(0.7 * min(plan.rows, n_rows), LEAST_DENSITY * features))
        if plan.cost <= budget:
            return plan
    cdef Py_ssize_t block = objective.n_features
    while block and block >= min(SMALLEST_BLOCK, objective.n_features):
        plan = block_plan(objective, block)
        if plan.cost <= budget and 8.0 * block * block * (objective.n_outputs + 2) <= memory:
            if block_helps(objective, plan, budget):
                return plan
        block = block * 3 // 4
    return block_plan(objective, 0)
