from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport Descent
from fastlogreg.solvers.preconditioners cimport Preconditioner


cdef ndarray null_point(Descent descent)
cdef bint start_near(Descent descent, ndarray guess) except -1
cpdef double sampling_gap(Objective sample) except -1
cdef Descent coarse_descent(Descent descent)
cdef Preconditioner coarse_preconditioner(Descent coarse)
