from fastlogreg.solvers.descent cimport Descent, Method


cdef double rotation_cost(Descent descent) noexcept
cdef Method rotated(Descent descent, method_type)
