from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent, Method
from fastlogreg.solvers.quadratic cimport Quadratic


cdef class ProximalNewton(Method):
    cdef str requested
    cdef double density, last_decrease, column_sweeps
    cdef Quadratic model
    cdef bint backtracked, crawled

    cdef Quadratic minimised_model(self, ndarray indices, bint complete)


cdef class WorkingSets(Method):
    cdef ProximalNewton whole, part
    cdef ndarray features, indices
    cdef bint covered

    cdef int restrict(self, ndarray features) except -1
    cdef bint outsiders(self) except -1


cdef tuple working_set(Descent descent, double growth, Py_ssize_t least, bint lasting)
