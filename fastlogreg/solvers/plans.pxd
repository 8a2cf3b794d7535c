from fastlogreg.objective.objective cimport Objective


cdef struct Plan:
    bint whole  # the whole Hessian; otherwise one block of `head` features for each output
    Py_ssize_t head
    double rows, cost


cdef double sample_rows(Objective objective, double features, double terms, double density) noexcept
cdef Plan whole_plan(Objective objective, double rows) noexcept
cdef Plan choose_plan(Objective objective, double budget, double density) noexcept
