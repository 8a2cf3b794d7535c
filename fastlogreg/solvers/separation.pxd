from fastlogreg.solvers.descent cimport Descent


cdef bint is_separable(Descent descent, double gap) except -1
