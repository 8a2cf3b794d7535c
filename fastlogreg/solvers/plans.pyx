"""The best preconditioner that a budget buys: the whole Hessian, a block for each output, or a diagonal."""

from libc.math cimport INFINITY

from fastlogreg.objective.cholesky cimport factor_cost
from fastlogreg.objective.panels cimport ROUGH_SHARE
from fastlogreg.objective.spikes cimport SPIKES
from fastlogreg.solvers.descent cimport memory_allowance

cdef Py_ssize_t SMALLEST_HEAD = 32
cdef double LEAST_DENSITY = 14  # sampled rows per feature, below which a Hessian is too noisy
cdef Py_ssize_t ROUGH_FEATURES = 160  # narrower matrices would waste most of a float32 tile


cdef double sample_rows(Objective objective, double features, double terms, double density) noexcept:
    """`density` rows per feature, or more if they cost little beside a pass; infinity if sampling saves little."""
    cdef double n_rows = objective.loss.n_rows
    cdef double exact = objective.hessian_cost(INFINITY, features, terms) - objective.hessian_cost(0, features, terms)
    cdef double rows = max(density * (features + 1), n_rows * 0.3 * objective.pass_cost() / exact)
    return rows if objective.rows_per_term(rows, terms) < n_rows / 2 and exact > 100e3 else INFINITY


cdef bint may_be_rough(Objective objective, double features) noexcept:
    """Whether a preconditioner of that many features should try float32 products, which only dense panels have."""
    cdef bint full = objective.design.n_entries > 0.15 * objective.design.n_rows * objective.n_features
    return full and features >= ROUGH_FEATURES and not (objective.remote or "collinear" in objective.cache)


cdef double products_cost(Objective objective, double rows, double features, double terms) noexcept:
    return objective.hessian_cost(rows, features, terms) * (ROUGH_SHARE if may_be_rough(objective, features) else 1)


cdef double whole_size(Objective objective) noexcept:
    return objective.size - objective.loss.coupled * (objective.n_features + 1)


cdef Plan whole_plan(Objective objective, double rows) noexcept:
    cdef double features = objective.n_features, terms = objective.loss.n_terms
    cdef double assembly = terms * features * features * (2 if objective.loss.coupled else 0.5)
    cdef double cost = products_cost(objective, rows, features, terms) + assembly + factor_cost(whole_size(objective))
    return Plan(True, objective.n_features, rows, cost, False)


cdef Plan head_plan(Objective objective, Py_ssize_t head) noexcept:
    cdef double outputs = objective.n_outputs, cost = 1.5 * objective.pass_cost(), rows = 0
    if head:
        rows = sample_rows(objective, head, outputs, 4 if objective.design.dense else 8)
        cost += products_cost(objective, rows, head, outputs) + outputs * factor_cost(head)
    return Plan(False, head, rows, cost, False)


cdef Plan with_spikes(Objective objective, Plan plan) noexcept:
    if objective.design.dense and not plan.head and objective.n_features > 10 * SPIKES:
        plan.spikes, plan.cost = True, plan.cost + 1.3 * objective.design.pass_cost(SPIKES)
    return plan


cdef bint head_helps(Objective objective, Plan plan, double budget) noexcept:
    """Dense features outside a head are as entangled as those in it, unless a rotation has graded them.

    A head of sparse features must be light to form and to apply, until the fit has proved very slow.
    """
    if objective.design.dense:
        return objective.graded or plan.head == objective.n_features and objective.loss.coupled
    cdef double pass_cost = objective.design.pass_cost(1), rows = objective.loss.n_rows
    cdef double forming = objective.design.gram_cost(rows, plan.head) - objective.design.gram_cost(0, plan.head)
    return plan.cost <= budget / 10 or forming <= 4 * pass_cost and 3.5 * plan.head * plan.head <= pass_cost


cdef Plan choose_plan(Objective objective, double budget, double density) noexcept:
    cdef double memory = memory_allowance(objective), features = objective.n_features, n_rows = objective.loss.n_rows
    cdef Plan plan
    if 8 * (whole_size(objective) ** 2 + features * features * objective.design.allowed_threads) <= memory:
        plan = whole_plan(objective, sample_rows(objective, features, objective.loss.n_terms, density))
        while plan.cost > budget / 2 and min(plan.rows, n_rows) > LEAST_DENSITY * features > 0:
            plan = whole_plan(objective, max(0.7 * min(plan.rows, n_rows), LEAST_DENSITY * features))
        if plan.cost <= budget:
            return plan
    cdef Py_ssize_t head = objective.n_features
    while head and head >= min(SMALLEST_HEAD, objective.n_features):
        plan = head_plan(objective, head)
        if plan.cost <= budget and 8.0 * head * head * (objective.n_outputs + 2) <= memory:
            if head_helps(objective, plan, budget):
                return plan
        head = head * 3 // 4
    return head_plan(objective, 0)
