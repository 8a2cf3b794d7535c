from numpy cimport ndarray

from fastlogreg.solvers.column_model cimport ColumnModel
from fastlogreg.solvers.descent cimport Method
from fastlogreg.solvers.orthants cimport OrthantWise
from fastlogreg.solvers.quadratic cimport Quadratic


# Of a model: the rows that its matrix would sample, that matrix's cost, and the cost of a sweep on columns.
cdef struct Costs:
    double rows, gram, sweep


cdef class ProximalNewton(Method):
    cdef str requested
    cdef Quadratic model
    cdef ndarray paused_at
    cdef double density, tolerance, last_decrease, column_sweeps, sprint_steps
    cdef OrthantWise sprinter
    cdef bint reusable, reused, crawled

    cdef double remaining_cost(self, Py_ssize_t size, double decrease) noexcept
    cdef bint sprint(self, Py_ssize_t size) except -1
    cdef Costs costs(self, double count) noexcept
    cdef double step_cost(self, double count) noexcept
    cdef int solve_model(self, ndarray indices, bint complete) except -1
    cdef tuple next_set(self)
    cdef Quadratic new_model(self, ndarray indices, double certify_below)
    cdef ColumnModel column_model(self, ndarray indices)
