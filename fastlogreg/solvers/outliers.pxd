from fastlogreg.solvers.descent cimport Descent


cdef Descent escaped(Descent descent)
