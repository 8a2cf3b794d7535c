from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent
from fastlogreg.solvers.newton_system cimport NewtonSystem


cdef class Certificate:
    cdef Descent descent
    cdef NewtonSystem system
    cdef ndarray duals, offenders
    cdef double gap, violation

    cdef double correct(self, ndarray face, Py_ssize_t step, bint thorough) except? -1
    cdef int forgive_rounding(self, ndarray squares) except -1
    cdef double bound(self, double divergence, double share) noexcept
    cdef double total(self, double divergence) except? -1


cdef Certificate certify(Descent descent, ndarray face, Py_ssize_t step, bint thorough)
