from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent


cdef bint dual_start(Descent descent, ndarray start) except -1
