# float64 arrays, made and combined without the cost of a Python call, and the chosen kernel table.

cdef extern from "numpy/arrayobject.h":
    int steal_base "PyArray_SetBaseObject"(ndarray, object) except -1

kernels = load_kernels(TABLE)


# The allocator hands arrays of this size back to the system, and faulting their pages in again costs more than
# the arithmetic done on them. So a bounded amount of such memory is kept for reuse. Sizes count doubles.
cdef Py_ssize_t SMALLEST_KEPT = 2**12, LARGEST_KEPT = 2**21, MOST_KEPT = 2**22
cdef list kept = []
cdef Py_ssize_t kept_size = 0


# While a fit runs, a few larger arrays are kept as well: its vectors of parameters all have one size.
cdef Py_ssize_t MOST_LARGE = 3
cdef list large = []
cdef int running_fits = 0


cdef void count_fit(int change) noexcept:
    """Say that a fit begins (1) or ends (-1)."""
    global running_fits
    running_fits += change
    large.clear()


@cython.no_gc
cdef class Lease:
    """The base of an array whose memory goes back to `kept` or `large`."""

    cdef ndarray memory

    def __dealloc__(self):
        global kept_size
        if self.memory is None or kept is None:
            return
        if length(self.memory) > LARGEST_KEPT:
            if running_fits and len(large) < MOST_LARGE:
                large.append(self.memory)
            return
        kept.append(self.memory)
        kept_size += length(self.memory)
        while kept_size > MOST_KEPT:
            kept_size -= length(kept.pop(0))


cdef Lease lease(Py_ssize_t size):
    global kept_size
    cdef Lease result = Lease.__new__(Lease)
    cdef list pool = large if size > LARGEST_KEPT else kept
    cdef Py_ssize_t position
    for position in range(len(pool) - 1, -1, -1):
        if size <= length(pool[position]) <= size + size // 2:
            result.memory = pool.pop(position)
            kept_size -= length(result.memory) if pool is kept else 0
            return result
    if pool is large:  # so that they never add to a fit's peak
        large.clear()
        size += 64  # vectors of nearly this size can then follow
    result.memory = cnp.PyArray_SimpleNew(1, <cnp.npy_intp*> &size, cnp.NPY_DOUBLE)
    return result


cdef ndarray aligned_view(owner, double* memory, int dimensions, cnp.npy_intp* shape, cnp.npy_intp* strides):
    cdef void* start = <void*> ((<size_t> memory + 63) & ~(<size_t> 63))
    cdef ndarray view = cnp.PyArray_New(
        ndarray, dimensions, shape, cnp.NPY_DOUBLE, strides, start, 0, cnp.NPY_ARRAY_WRITEABLE, None
    )
    Py_INCREF(owner)
    steal_base(view, owner)
    return view


cdef ndarray empty(Py_ssize_t size):
    """A vector for internal use. Results for callers come from `plain_vector` or `empty_table`."""
    if size < SMALLEST_KEPT:
        return plain_vector(size)
    cdef Lease owner = lease(size + 8)
    cdef cnp.npy_intp stride = sizeof(double)
    return aligned_view(owner, data(owner.memory), 1, <cnp.npy_intp*> &size, &stride)


cdef ndarray plain_vector(Py_ssize_t size):
    return cnp.PyArray_SimpleNew(1, <cnp.npy_intp*> &size, cnp.NPY_DOUBLE)


cdef ndarray zeros(Py_ssize_t size):
    if size > LARGEST_KEPT and not large:  # fresh pages are zero already
        return cnp.PyArray_ZEROS(1, <cnp.npy_intp*> &size, cnp.NPY_DOUBLE, 0)
    cdef ndarray result = empty(size)
    memset(data(result), 0, size * sizeof(double))
    return result


cdef ndarray full(Py_ssize_t size, double value):
    cdef ndarray result = empty(size)
    cdef double* values = data(result)
    cdef Py_ssize_t i
    for i in range(size):
        values[i] = value
    return result


cdef ndarray empty_indices(Py_ssize_t size):
    return cnp.PyArray_SimpleNew(1, <cnp.npy_intp*> &size, cnp.NPY_INTP)


cdef ndarray empty_table(Py_ssize_t rows, Py_ssize_t columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_SimpleNew(2, shape, cnp.NPY_DOUBLE)


cdef ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns):
    """A zero matrix whose rows start on cache lines and are `padded`."""
    cdef ndarray memory = zeros(rows * padded(columns) + 8)
    cdef cnp.npy_intp[2] shape = [rows, columns]
    cdef cnp.npy_intp[2] strides = [8 * padded(columns), 8]
    return aligned_view(memory, data(memory), 2, shape, strides)


cdef ndarray as_doubles(array):
    """A C-ordered float64 array, copied only if need be; None stays None."""
    if array is None:
        return None
    return cnp.PyArray_FROM_OTF(array, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


cdef ndarray copy_of(ndarray vector):
    cdef ndarray result = empty(length(vector))
    memcpy(data(result), data(vector), length(vector) * sizeof(double))
    return result


cdef ndarray moved(ndarray origin, double scale, ndarray direction):
    """origin + scale * direction"""
    cdef ndarray result = copy_of(origin)
    add_scaled(result, scale, direction)
    return result


cdef void transpose(const double* source, Py_ssize_t source_stride, Py_ssize_t rows, Py_ssize_t columns,
                    double* target, Py_ssize_t target_stride) noexcept nogil:
    cdef Py_ssize_t band, i, j
    for band in range(0, rows, 8):  # a cache line of the target at a time
        for j in range(columns):
            for i in range(band, min(band + 8, rows)):
                target[j * target_stride + i] = source[i * source_stride + j]


cdef bint all_finite(const double* values, Py_ssize_t count) noexcept nogil:
    """False for any NaN or infinity, and for values whose sum overflows."""
    cdef double total = kernels.shift_and_sum(<double*> values, 0, count)
    return total - total == 0
