from fastlogreg.objective.objective cimport Objective


cdef struct Plan:
    bint whole  # the whole Hessian; otherwise one block of `head` features for each output
    Py_ssize_t head
    double rows, cost
    bint spikes  # instead of a head, a few directions in which all features are correlated


cdef double sample_rows(Objective objective, double features, double terms, double density) noexcept
cdef bint may_be_rough(Objective objective, double features) noexcept
cdef Plan whole_plan(Objective objective, double rows) noexcept
cdef Plan head_plan(Objective objective, Py_ssize_t head) noexcept
cdef Plan with_spikes(Objective objective, Plan plan) noexcept
cdef Plan choose_plan(Objective objective, double budget, double density) noexcept
