from numpy cimport ndarray

from fastlogreg.solvers.column_model cimport ColumnModel
from fastlogreg.solvers.descent cimport Method
from fastlogreg.solvers.quadratic cimport Quadratic


cdef class ProximalNewton(Method):
    cdef str requested
    cdef Quadratic model
    cdef double density, tolerance, last_decrease, column_sweeps
    cdef bint reused, crawled

    cdef Quadratic new_model(self, ndarray indices, double certify_below)
    cdef ColumnModel column_model(self, ndarray indices)
