from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent, Method


cdef Method dual_ascent(Descent descent, ndarray start)
