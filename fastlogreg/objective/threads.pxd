cdef class Task:
    cdef Py_ssize_t n_items
    cdef int lanes
    cdef double cost

    cdef void plan(self, Py_ssize_t n_items, double cost, int threads) noexcept
    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil
    cdef int run(self) except -1


cdef bint worth_threads(double cost) noexcept
cpdef int thread_count(n_jobs=*) except -1
