# Loads, stores and operations on plain vectors.

cdef inline Batch load(const real* source) noexcept nogil:
    if real is float:
        return load_floats(source)
    else:
        return load_doubles(source)


cdef inline Batch load_up_to(const real* source, Py_ssize_t remaining) noexcept nogil:
    """A whole vector, or what remains of an array followed by zeros."""
    if remaining >= WIDTH:
        return load(source)
    return load_first(source, remaining)


cdef inline void store_up_to(double* target, Batch value, Py_ssize_t remaining) noexcept nogil:
    if remaining >= WIDTH:
        value.store(target)
    else:
        store_first(target, value, remaining)


cdef inline Py_ssize_t batches(Py_ssize_t length) noexcept nogil:
    return (length + WIDTH - 1) // WIDTH


cdef double[MAX_WIDTH] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline Mask within(Py_ssize_t remaining) noexcept nogil:
    return less(load_doubles(LANE_NUMBERS), splat(<double> remaining))


cdef inline Batch first_of(Batch value, Py_ssize_t remaining) noexcept nogil:
    """`value` with the lanes past the end of an array set to zero."""
    if remaining >= WIDTH:
        return value
    return select(within(remaining), value, splat(0))


cdef inline double largest(Batch values) noexcept nogil:
    """In place of xsimd's reduce_max, which clang compiles wrongly for AVX-512 before xsimd 14.1."""
    cdef double[MAX_WIDTH] lanes
    cdef Py_ssize_t lane
    values.store(lanes)
    for lane in range(1, WIDTH):
        lanes[0] = max(lanes[0], lanes[lane])
    return lanes[0]


cdef inline double dot_line(const real* left, const double* right, Py_ssize_t length) noexcept nogil:
    cdef Batch[4] sums
    cdef Py_ssize_t i = 0, b
    for b in range(4):
        sums[b] = splat(0)
    while i + 4 * WIDTH <= length:
        for b in range(4):
            sums[b] = fma(load(left + i + b * WIDTH), load(right + i + b * WIDTH), sums[b])
        i += 4 * WIDTH
    while i < length:
        sums[0] = fma(load_up_to(left + i, length - i), load_up_to(right + i, length - i), sums[0])
        i += WIDTH
    return total((sums[0] + sums[1]) + (sums[2] + sums[3]))


cdef inline void add_line(double* target, double scale, const real* source, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i + WIDTH <= length:
        fma(splat(scale), load(source + i), load(target + i)).store(target + i)
        i += WIDTH
    if i < length:
        length -= i
        store_first(
            target + i, fma(splat(scale), load_first(source + i, length), load_first(target + i, length)), length
        )


cdef double dot(const double* left, const double* right, Py_ssize_t length) noexcept nogil:
    return dot_line(left, right, length)


cdef void add_scaled(double* target, double scale, const double* source, Py_ssize_t length) noexcept nogil:
    add_line(target, scale, source, length)


cdef double shift_and_sum(double* values, double shift, Py_ssize_t length) noexcept nogil:
    """Add `shift` to every value, and return the sum of the values as they were."""
    cdef Batch sums = splat(0), value
    cdef Py_ssize_t i = 0
    while i < length:
        value = load_up_to(values + i, length - i)
        sums = sums + value
        if shift:
            store_up_to(values + i, value + splat(shift), length - i)
        i += WIDTH
    return total(sums)


cdef void thin(double* weights, const double* leverages, double rate, const double* priors, double prior_rate,
               double phase, Py_ssize_t length) noexcept nogil:
    """Keep row i with chance c = min(1, rate * weights[i] * leverages[i] + prior_rate * priors[i]).

    Kept weights are divided by c and the rest set to zero, so sums stay unbiased. The draws are the
    golden-ratio sequence started at `phase`, which spreads the kept rows evenly.
    """
    cdef double golden = 0.6180339887498949
    cdef Batch weight, chance, draw = fma(load_doubles(LANE_NUMBERS), splat(golden), splat(phase))
    cdef Py_ssize_t i = 0
    while i < length:
        draw = draw - floor(draw)
        weight = load_up_to(weights + i, length - i)
        chance = splat(rate) * weight * load_up_to(leverages + i, length - i)
        chance = minimum(fma(splat(prior_rate), load_up_to(priors + i, length - i), chance), splat(1))
        store_up_to(weights + i, select(less(draw, chance), weight / chance, splat(0)), length - i)
        draw = draw + splat(golden * WIDTH)
        i += WIDTH


cdef void solve_factored(const double* factor, Py_ssize_t stride, Py_ssize_t size, double* vector,
                         bint transposed) noexcept nogil:
    """Solve U x = vector, or U'x = vector, in place. The diagonal of the upper triangle U is stored inverted."""
    cdef Py_ssize_t i
    cdef const double* row
    if transposed:
        for i in range(size):
            row = factor + i * stride + i
            vector[i] *= row[0]
            if vector[i]:
                add_line(vector + i + 1, -vector[i], row + 1, size - i - 1)
    else:
        for i in range(size - 1, -1, -1):
            row = factor + i * stride + i
            vector[i] = (vector[i] - dot_line(row + 1, vector + i + 1, size - i - 1)) * row[0]
