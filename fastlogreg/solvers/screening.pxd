from numpy cimport ndarray

from fastlogreg.solvers.descent cimport Descent


cdef tuple working_set(Descent descent, double growth, Py_ssize_t least, bint lasting)
cdef bint contains(ndarray ascending, ndarray wanted) noexcept
