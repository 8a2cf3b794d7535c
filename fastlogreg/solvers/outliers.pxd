from fastlogreg.solvers.descent cimport Descent


cdef bint escape(Descent descent) except -1
