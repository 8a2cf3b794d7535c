from fastlogreg.objective.losses cimport Loss
from fastlogreg.objective.sweep cimport Sweep


cdef class GradientSweep(Sweep):
    cdef Loss loss
    cdef const double* intercepts
    cdef double* state
    cdef double lean
    cdef bint product


cdef class MomentSweep(Sweep):
    cdef Loss loss
    cdef const double* state
    cdef const double* shift
