from numpy cimport ndarray

from fastlogreg.objective.arrays cimport data, kernels, length, row_stride

cdef double DAMPING

cdef double factor_cost(double size) noexcept
cdef double factor(ndarray matrix, int threads) except -1
cdef int eliminate(ndarray matrix, Py_ssize_t count, int threads) except -1
cdef int factor_with(ndarray matrix, ndarray floors, bint drop, int threads) except -1


cdef inline void solve_lower(ndarray upper, double* vector) noexcept:
    kernels.solve_factored(data(upper), row_stride(upper), length(upper), vector, True)


cdef inline void solve_upper(ndarray upper, double* vector) noexcept:
    kernels.solve_factored(data(upper), row_stride(upper), length(upper), vector, False)


cdef inline void solve(ndarray upper, double* vector) noexcept:
    solve_lower(upper, vector)
    solve_upper(upper, vector)
