from numpy cimport ndarray

from fastlogreg.objective.design cimport Design


cdef class RowSampler:
    cdef Design design
    cdef ndarray row_weights, covered, leverages, priors

    cdef ndarray gram(self, ndarray weights, double rows, ndarray columns, ndarray shift, bint rough)
    cdef int cover(self, double rows, ndarray columns) except -1
    cdef int thin(self, ndarray weights, double rows, ndarray leverages, ndarray priors) except -1
