from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.objective.losses cimport Term


cdef class Assembly:
    cdef ndarray matrix
    cdef vector[vector[Py_ssize_t]] features, places
    cdef vector[Py_ssize_t] intercept_places

    cdef ndarray features_of(self, Term term)
    cdef int add(self, ndarray gram, Term term, ndarray features) except -1
    cdef void add_couplings(self, const double* couplings) noexcept
