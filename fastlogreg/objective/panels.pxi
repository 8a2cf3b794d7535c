# float32 matrices, padded for the kernels of singles.pxi.

cdef enum:
    ROWS_PER_PANEL = 32 * TILE_ROWS


cdef inline Py_ssize_t padded_singles(Py_ssize_t count) noexcept nogil:
    return pieces(count, PADDING) * PADDING


cdef class Panels:
    """`count` float32 matrices of zeros, with the room that `multiply_panels` needs."""

    cdef ndarray memory
    cdef float* start
    cdef Py_ssize_t rows, stride

    def __cinit__(self, Py_ssize_t count, Py_ssize_t rows, Py_ssize_t columns):
        self.rows = pieces(rows, TILE_ROWS) * TILE_ROWS
        self.memory = new_matrix(count * self.rows + 1, pieces(columns, 2))
        self.start, self.stride = <float*> data(self.memory), 2 * row_stride(self.memory)

    cdef Panel at(self, Py_ssize_t index) noexcept nogil:
        return Panel(self.start + index * self.rows * self.stride, self.stride)

    cdef Panel cleared(self, Py_ssize_t index) noexcept nogil:
        memset(self.at(index).data, 0, self.rows * self.stride * sizeof(float))
        return self.at(index)

    cdef int load(self, const double* values, Py_ssize_t rows, Py_ssize_t columns, bint transposed) except -1:
        """Copy a (rows, columns) array, or its transpose, into the first matrix."""
        cdef Py_ssize_t down = 1 if transposed else self.stride, across = self.stride if transposed else 1, band, i, j
        for band in range(0, rows, 16):
            for j in range(columns):
                for i in range(band, min(band + 16, rows)):
                    self.start[i * down + j * across] = <float> values[i * columns + j]
        return 0

    cdef ndarray total(self, int count, Py_ssize_t rows, Py_ssize_t columns, bint transposed):
        """The reverse of `load`, for the sum of the first `count` matrices."""
        cdef Py_ssize_t down = 1 if transposed else self.stride, across = self.stride if transposed else 1, band, i, j
        cdef ndarray result = empty(rows * columns)
        cdef double* values = data(result)
        cdef const float* other
        for band in range(1, count):
            other = self.at(band).data
            for i in range(self.rows * self.stride):
                self.start[i] += other[i]
        for band in range(0, rows, 16):
            for j in range(columns):
                for i in range(band, min(band + 16, rows)):
                    values[i * columns + j] = self.start[i * down + j * across]
        return result
