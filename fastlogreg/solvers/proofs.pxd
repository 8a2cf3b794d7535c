from numpy cimport ndarray

from fastlogreg.solvers.certificate cimport Certificate
from fastlogreg.solvers.descent cimport Descent


cdef class Proposal:
    cdef ndarray face
    cdef Py_ssize_t step
    cdef double cost, gain
    cdef bint conditions, too_large

    cdef int consider(self, Descent descent, ndarray face, bint has_ridge) except -1


cdef class Prover:
    cdef Descent descent, subject
    cdef Certificate certificate
    cdef ndarray proven_point
    cdef double gap, waiting_since
    cdef int failures

    cdef str examine(self, Descent subject, bint may_wait)
    cdef bint is_resolved(self) noexcept
    cdef bint meets_conditions(self, Proposal proposal) noexcept
    cdef bint wait(self, double cost, double shortfall) except -1
    cdef int prove(self, ndarray face, Py_ssize_t step) except -1
    cdef double last_word(self) except? -1
    cdef ndarray blamed(self)


cdef ndarray face_of(Descent descent, ndarray chosen)
cdef ndarray largest(ndarray values, Py_ssize_t count)
cdef double system_cost(Descent descent, ndarray face) except -1
