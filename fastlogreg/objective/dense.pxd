from numpy cimport ndarray

from fastlogreg.kernels.table cimport Lines
from fastlogreg.objective.design cimport Design, RowBlock


cdef class DenseDesign(Design):
    cdef readonly ndarray array
    cdef Lines lines
    cdef bint row_major

    cdef Lines block_lines(self, RowBlock block) noexcept nogil
    cdef ndarray pack(self, ndarray columns)


cdef DenseDesign dense_design(ndarray X, n_jobs)
