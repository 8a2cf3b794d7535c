from numpy cimport ndarray

from fastlogreg.kernels.table cimport SparseLines
from fastlogreg.objective.design cimport Design


cdef double products_cost(double rows, double columns, double square_length) noexcept
cdef ndarray sparse_gram(Design design, SparseLines lines, ndarray weights, double rows, ndarray columns, ndarray shift,
                         bint rough)
