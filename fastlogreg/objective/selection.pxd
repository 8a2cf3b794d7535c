from numpy cimport ndarray

from fastlogreg.kernels.table cimport SparseLines

cdef ndarray places_of(ndarray chosen, Py_ssize_t size, Py_ssize_t first)
cdef tuple select(SparseLines lines, double entries, ndarray places, Py_ssize_t n_places, bint transposed,
                  int threads)
