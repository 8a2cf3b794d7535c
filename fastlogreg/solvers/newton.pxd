from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Method
from fastlogreg.solvers.plans cimport Plan
from fastlogreg.solvers.preconditioners cimport Preconditioner


cdef class SmoothMethod(Method):
    cdef Preconditioner preconditioner
    cdef ndarray scaled_gradient
    cdef double decrease, last_decrease, share
    cdef double remaining_cost  # at the recent pace; infinite if unknown
    cdef int age

    cdef int rebuild(self, Plan plan) except -1
    cdef int advance(self, ndarray step) except -1
    cdef bint judge(self, double decrease) except -1


cdef class NewtonCholesky(SmoothMethod):
    pass


cdef class NewtonCG(SmoothMethod):
    cdef double last_cost

    cdef ndarray conjugate_gradients(self)
