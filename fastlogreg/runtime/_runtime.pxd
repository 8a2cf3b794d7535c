# What the layers above may use. Each name is described where it is defined, in the .pxi files.
from libcpp.vector cimport vector
from numpy cimport PyArray_DATA, PyArray_DIM, PyArray_STRIDE, ndarray

from fastlogreg.kernels.table cimport Kernels


cdef const Kernels* kernels
cdef void count_fit(int change) noexcept
cdef ndarray empty(Py_ssize_t size)
cdef ndarray plain_vector(Py_ssize_t size)
cdef ndarray zeros(Py_ssize_t size)
cdef ndarray full(Py_ssize_t size, double value)
cdef ndarray empty_indices(Py_ssize_t size)
cdef ndarray empty_table(Py_ssize_t rows, Py_ssize_t columns)
cdef ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns)
cdef ndarray as_doubles(array)
cdef ndarray copy_of(ndarray vector)
cdef ndarray moved(ndarray origin, double scale, ndarray direction)
cdef void transpose(const double* source, Py_ssize_t source_stride, Py_ssize_t rows, Py_ssize_t columns,
                    double* target, Py_ssize_t target_stride) noexcept nogil


cdef bint all_finite(const double* values, Py_ssize_t count) noexcept nogil


cdef inline double* data(ndarray array) noexcept:
    return <double*> PyArray_DATA(array) if array is not None else NULL


cdef inline Py_ssize_t* index_data(ndarray array) noexcept:
    return <Py_ssize_t*> data(array)


cdef inline Py_ssize_t length(ndarray array) noexcept:
    return PyArray_DIM(array, 0)


cdef inline Py_ssize_t row_stride(ndarray matrix) noexcept:
    return PyArray_STRIDE(matrix, 0) // <Py_ssize_t> sizeof(double)


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    """An odd number of cache lines, so that the rows of a matrix spread over the cache's sets."""
    return ((count + 7) // 8 | 1) * 8


cdef inline Py_ssize_t pieces(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


cdef inline double dot(ndarray left, ndarray right) noexcept:
    return kernels.dot(data(left), data(right), length(left))


cdef inline void add_scaled(ndarray target, double scale, ndarray source) noexcept:
    kernels.add_scaled(data(target), scale, data(source), length(target))


cdef class Task:
    cdef Py_ssize_t n_items
    cdef int lanes
    cdef double cost

    cdef void plan(self, Py_ssize_t n_items, double cost, int threads) noexcept
    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil
    cdef int run(self) except -1


cdef bint worth_threads(double cost) noexcept


cpdef int thread_count(n_jobs=*) except -1


cdef class LaneMatrices(Task):
    cdef list matrices
    cdef Py_ssize_t size
    cdef vector[double*] starts

    cdef ndarray total(self)


cdef double DAMPING
cdef double factor_cost(double size) noexcept
cdef double factorise(ndarray matrix, int threads) except -1
cdef int eliminate(ndarray matrix, Py_ssize_t count, int threads) except -1
cdef int factorise_with(ndarray matrix, ndarray floors, bint drop, int threads) except -1
cdef void solve_columns(double* factor, Py_ssize_t size, double* columns, Py_ssize_t count) noexcept nogil


cdef inline void solve_lower(ndarray upper, double* values) noexcept:
    kernels.solve_factored(data(upper), row_stride(upper), length(upper), values, True)


cdef inline void solve_upper(ndarray upper, double* values) noexcept:
    kernels.solve_factored(data(upper), row_stride(upper), length(upper), values, False)


cdef inline void solve_factored(ndarray upper, double* values) noexcept:
    solve_lower(upper, values)
    solve_upper(upper, values)
