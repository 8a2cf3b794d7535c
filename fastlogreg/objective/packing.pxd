from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Column
from fastlogreg.objective.design cimport Design


cdef class ColumnStore:
    cdef Design design
    cdef vector[Column] columns
    cdef ndarray slots
    cdef list owners

    cdef bint holds(self, ndarray features) noexcept
    cdef int require(self, ndarray features) except -1
    cdef Column column(self, Py_ssize_t feature) noexcept
