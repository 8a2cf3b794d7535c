from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Method
from fastlogreg.solvers.proximal cimport ProximalNewton


cdef class WorkingSets(Method):
    cdef ProximalNewton whole, part
    cdef ndarray features, indices, guess
    cdef bint growing
    cdef double counted  # of the part's cost, already added to the whole's

    cdef bint resume(self, ndarray guess) except -1
    cdef bint covers(self, ndarray features) except -1
    cdef bint restrict(self) except -1
