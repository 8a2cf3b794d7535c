# Cholesky factors U'U = A of semidefinite matrices, in place in the upper triangle, with U's diagonal inverted.
#
# LAPACK stops at the first pivot that is not positive, and collinear columns make those routine here; its
# threads would also spin against ours. This is the recursive algorithm of Gustavson (1997), "Recursion leads to
# automatic variable blocking for dense linear-algebra algorithms", on the `combine` kernel.

# A pivot is at least this share of its diagonal entry: just above the rounding error of a Gram matrix.
DAMPING = 1e-13

cdef Py_ssize_t STRIP = 96  # columns updated by one item


cdef class Factorisation(Task):
    """As a task: subtract rows first:middle, which are finished, from rows middle:last."""

    cdef double* matrix
    cdef const double* floors
    cdef bint drop
    cdef int threads
    cdef Py_ssize_t stride, columns, first, middle, last

    def __cinit__(self, ndarray matrix, ndarray floors, bint drop, int threads):
        self.matrix, self.stride, self.columns = data(matrix), row_stride(matrix), matrix.shape[1]
        self.floors, self.drop, self.threads = data(floors), drop, threads

    cdef void subtract(self, Py_ssize_t left, Py_ssize_t right) noexcept nogil:
        cdef double* finished = self.matrix + self.first * self.stride
        kernels.combine(
            Lines(finished + left, False, self.middle - self.first, right - left, self.stride, 0),
            Strided(finished + self.middle, 1, self.stride), self.last - self.middle, -1,
            self.matrix + self.middle * self.stride + left, self.stride, left - self.middle,
        )

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t left = (self.middle // STRIP + item) * STRIP
        self.subtract(max(left, self.middle), min(left + STRIP, self.columns))

    cdef int update(self, Py_ssize_t first, Py_ssize_t middle, Py_ssize_t last) except -1:
        cdef double cost = <double> (middle - first) * (last - middle) * (self.columns - middle) / 50
        self.first, self.middle, self.last = first, middle, last
        if not worth_threads(cost):
            self.subtract(middle, self.columns)
            return 0
        self.plan(pieces(self.columns, STRIP) - middle // STRIP, cost, self.threads)
        return self.run()

    cdef int finish(self, Py_ssize_t first, Py_ssize_t last) except -1:
        cdef Py_ssize_t half = min((last - first) // 2, 384), middle = first + (half // 6 * 6 or half), j
        cdef double* row = self.matrix + first * self.stride
        cdef double pivot, inverse
        if half:
            self.finish(first, middle)
            self.update(first, middle, last)
            return self.finish(middle, last)
        if self.drop:
            pivot = row[first] if row[first] > self.floors[first] else 0
        else:
            pivot = max(row[first], 0) + self.floors[first]
        inverse = 1 / sqrt(pivot) if pivot else 0
        for j in range(first + 1, self.columns):
            row[j] *= inverse
        row[first] = inverse
        return 0


cdef ndarray damping(ndarray matrix, Py_ssize_t count):
    cdef ndarray floors = empty(count)
    cdef Py_ssize_t i
    for i in range(count):
        data(floors)[i] = DAMPING * max(data(matrix)[i * row_stride(matrix) + i], 0)
    return floors


cdef double factor_cost(double size) noexcept:
    return size * (60 + size * (0.3 + size / 200))


cdef int factorise_with(ndarray matrix, ndarray floors, bint drop, int threads) except -1:
    """Add `floors` to the pivots or, with `drop`, zero each row whose pivot is below its floor."""
    return Factorisation(matrix, floors, drop, threads).finish(0, length(matrix)) if length(matrix) else 0


cdef double factorise(ndarray matrix, int threads) except -1:
    """Factor with damping. A zero on the diagonal gives a zero row, and solves leave that unknown at zero.

    Returns the least share of its diagonal entry that a pivot kept, or 0 if the matrix is not finite.
    """
    cdef ndarray floors = damping(matrix, length(matrix))
    cdef double least = 1, inverse, share
    cdef Py_ssize_t i
    factorise_with(matrix, floors, False, threads)
    for i in range(length(matrix)):
        inverse = data(matrix)[i * row_stride(matrix) + i]
        share = DAMPING / (inverse * inverse * data(floors)[i]) if data(floors)[i] else 1
        least = min(least, share) if share >= 0 else 0
    return least


cdef int eliminate(ndarray matrix, Py_ssize_t count, int threads) except -1:
    """Factor the first `count` rows only, leaving their Schur complement in any rows below."""
    if not count:
        return 0
    cdef ndarray floors = damping(matrix, count)
    cdef Factorisation factorisation = Factorisation(matrix, floors, False, threads)
    factorisation.finish(0, count)
    return factorisation.update(0, count, length(matrix))


cdef void solve_columns(double* factor, Py_ssize_t size, double* columns, Py_ssize_t count) noexcept nogil:
    """Solve U'U x = b in place for `count` columns b. The rows of both matrices are `padded`."""
    substitute(Strided(factor, 1, padded(size)), size, columns, count, True)
    substitute(Strided(factor, padded(size), 1), size, columns, count, False)


cdef void substitute(Strided triangle, Py_ssize_t size, double* columns, Py_ssize_t count, bint lower) noexcept nogil:
    """Solve for one half of the unknowns, take them out of the other half's equations, and solve those."""
    cdef Py_ssize_t half = size // 12 * 6 or size // 2, stride = padded(count), step, a
    if size == 1:
        for a in range(count):
            columns[a] *= triangle.data[0]
        return
    cdef Py_ssize_t early = 0 if lower else half, late = half - early, n_early = half if lower else size - half
    cdef Strided part = triangle
    step = triangle.vector_step + triangle.line_step
    part.data = triangle.data + early * step
    substitute(part, n_early, columns + early * stride, count, lower)
    part.data = triangle.data + late * triangle.vector_step + early * triangle.line_step
    kernels.combine(Lines(columns + early * stride, False, n_early, count, stride, 0), part, size - n_early, -1,
                    columns + late * stride, stride, size)
    part.data = triangle.data + late * step
    substitute(part, size - n_early, columns + late * stride, count, lower)
