from numpy cimport ndarray

from fastlogreg.solvers.column_sweeps cimport ColumnSweeps


cdef class ColumnModel(ColumnSweeps):
    cdef ndarray head_indices, head_factor
    cdef bint crawling
