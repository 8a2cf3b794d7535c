# Coordinate descent's work on one packed column x. With d the curvature, u the change in this output's
# margins and m the mean change over outputs (zero unless the loss is softmax), the quadratic model's gradient
# has moved by sum(x d (u - m)).

cdef inline double sparse_term(Column column, Response response, Py_ssize_t e, bint softmax) noexcept nogil:
    cdef Py_ssize_t i = column.rows[e]
    return column.values[e] * response.curvature[i] * (
        response.change[i] - response.mean_change[i] if softmax else response.change[i]
    )


cdef inline double sparse_gradient(Column column, Response response, bint softmax) noexcept nogil:
    cdef double first = 0, second = 0, third = 0, fourth = 0
    cdef Py_ssize_t e
    for e in range(0, column.count - 3, 4):
        prefetch(column.values + e + 128)
        prefetch(column.rows + e + 128)
        first += sparse_term(column, response, e, softmax)
        second += sparse_term(column, response, e + 1, softmax)
        third += sparse_term(column, response, e + 2, softmax)
        fourth += sparse_term(column, response, e + 3, softmax)
    for e in range(column.count // 4 * 4, column.count):
        first += sparse_term(column, response, e, softmax)
    return (first + second) + (third + fourth)


cdef double column_gradient(Column column, Response response) noexcept nogil:
    cdef const double* mean = response.mean_change
    cdef Batch even = splat(0), odd = splat(0), moved
    cdef Py_ssize_t e = 0, rest
    if column.rows:
        return sparse_gradient(column, response, True) if mean else sparse_gradient(column, response, False)
    while e < column.count:
        rest = column.count - e
        prefetch(column.values + e + 256)
        moved = load_up_to(response.change + e, rest)
        if mean:
            moved = moved - load_up_to(mean + e, rest)
        moved = moved * load_up_to(response.curvature + e, rest)
        even, odd = odd, fma(load_up_to(column.values + e, rest), moved, even)
        e += WIDTH
    return total(even + odd)


cdef void column_move(Column column, Response response, double step) noexcept nogil:
    """Record a step in this column's coefficient."""
    cdef double* mean = response.mean_change
    cdef Batch moved
    cdef Py_ssize_t e = 0, rest
    if column.rows:
        scatter_one(column.values, column.rows, column.count, False, step, response.change)
        if mean:
            for e in range(column.count):
                mean[column.rows[e]] += step * column.values[e] * response.probability[column.rows[e]]
        return
    add_line(response.change, step, column.values, column.count)
    while mean and e < column.count:
        rest = column.count - e
        moved = splat(step) * load_up_to(column.values + e, rest)
        moved = fma(moved, load_up_to(response.probability + e, rest), load_up_to(mean + e, rest))
        store_up_to(mean + e, moved, rest)
        e += WIDTH


cdef void column_moments(Column column, const double* weights, double* out) noexcept nogil:
    """out = (sum(weights * x), sum(weights * x^2))"""
    cdef Batch entry, weighted, firsts = splat(0), seconds = splat(0)
    cdef double first = 0, second = 0, product
    cdef Py_ssize_t e = 0, rest
    if column.rows:
        for e in range(column.count):
            product = column.values[e] * weights[column.rows[e]]
            first += product
            second += product * column.values[e]
    else:
        while e < column.count:
            rest = column.count - e
            entry = load_up_to(column.values + e, rest)
            weighted = entry * load_up_to(weights + e, rest)
            firsts, seconds = firsts + weighted, fma(weighted, entry, seconds)
            e += WIDTH
    out[0], out[1] = first + total(firsts), second + total(seconds)
