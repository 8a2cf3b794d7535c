# Sparse products. CSC is transposed CSR, so `gather` gives X @ coef on CSR and X.T @ r on CSC, and `scatter`
# the other two. The dense operands hold `width` contiguous values per line or index, one for each output.
# Indices may be unsorted or repeated.
from libcpp.vector cimport vector

cdef enum Product:
    GATHER
    SCATTER


cdef inline double entry_power(const real* values, Py_ssize_t position, bint squared) noexcept nogil:
    cdef double value = values[position]
    return min(value * value, 1e308) if squared else value  # finite, so that a weight of zero cancels it


cdef inline double gather_one(const real* values, const index* indices, Py_ssize_t count, bint squared,
                              const double* source) noexcept nogil:
    cdef double even = 0, odd = 0
    cdef Py_ssize_t e
    for e in range(0, count - 1, 2):
        even += entry_power(values, e, squared) * source[indices[e]]
        odd += entry_power(values, e + 1, squared) * source[indices[e + 1]]
    if count & 1:
        even += entry_power(values, count - 1, squared) * source[indices[count - 1]]
    return even + odd


cdef inline void scatter_one(const real* values, const index* indices, Py_ssize_t count, bint squared,
                             double factor, double* target) noexcept nogil:
    cdef Py_ssize_t e
    for e in range(count):
        target[indices[e]] += entry_power(values, e, squared) * factor


cdef inline void product_tile(Product product, const real* values, const index* indices, Py_ssize_t count,
                              bint squared, double* per_line, double* per_index, Py_ssize_t width,
                              Py_ssize_t length, Py_ssize_t n_batches) noexcept nogil:
    """One line's product with `length` outputs, which stay in registers on the line's side."""
    cdef Py_ssize_t e, tail = length - (n_batches - 1) * WIDTH
    cdef Strip held = Strip(splat(0), splat(0), splat(0), splat(0))
    if product == GATHER:
        for e in range(count):
            held = add_strip(held, entry_power(values, e, squared),
                             load_strip(<const double*> per_index + indices[e] * width, n_batches, tail))
        finish_strip(per_line, 1, held, n_batches, tail)
    else:
        held = load_strip(<const double*> per_line, n_batches, tail)
        for e in range(count):
            finish_strip(per_index + indices[e] * width, entry_power(values, e, squared), held, n_batches, tail)


cdef inline void product_line(Product product, const real* values, const index* indices, Py_ssize_t count,
                              bint squared, double* per_line, double* per_index, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k = 0, length
    if width == 1:
        if product == GATHER:
            per_line[0] += gather_one(values, indices, count, squared, per_index)
        else:
            scatter_one(values, indices, count, squared, per_line[0], per_index)
        return
    while k < width:
        length = min(width - k, 3 * WIDTH)
        if length <= WIDTH:
            product_tile(product, values, indices, count, squared, per_line + k, per_index + k, width, length, 1)
        elif length <= 2 * WIDTH:
            product_tile(product, values, indices, count, squared, per_line + k, per_index + k, width, length, 2)
        else:
            product_tile(product, values, indices, count, squared, per_line + k, per_index + k, width, length, 3)
        k += length


cdef inline void product_typed(Product product, const real* values, const index* indices, SparseLines matrix,
                               bint squared, double* per_line, double* per_index,
                               Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t line, begin
    for line in range(matrix.count):
        begin = matrix.begin[line]
        product_line(product, values + begin, indices + begin, matrix.end[line] - begin,
                     squared, per_line + line * width, per_index, width)


cdef inline void sparse_product(Product product, SparseLines matrix, bint squared, double* per_line,
                                double* per_index, Py_ssize_t width) noexcept nogil:
    cdef const float* singles = <const float*> matrix.values
    cdef const double* doubles = <const double*> matrix.values
    cdef const int32_t* narrow = <const int32_t*> matrix.indices
    cdef const int64_t* wide = <const int64_t*> matrix.indices
    if matrix.single and matrix.wide:
        product_typed(product, singles, wide, matrix, squared, per_line, per_index, width)
    elif matrix.single:
        product_typed(product, singles, narrow, matrix, squared, per_line, per_index, width)
    elif matrix.wide:
        product_typed(product, doubles, wide, matrix, squared, per_line, per_index, width)
    else:
        product_typed(product, doubles, narrow, matrix, squared, per_line, per_index, width)


cdef void gather(SparseLines matrix, const double* source, Py_ssize_t width, double* out) noexcept nogil:
    """out[line] += sum over the line's entries of value * source[index]"""
    sparse_product(GATHER, matrix, False, out, <double*> source, width)


cdef void scatter(SparseLines matrix, const double* source, Py_ssize_t width, double* out) noexcept nogil:
    """out[index] += value * source[line], for every entry"""
    sparse_product(SCATTER, matrix, False, <double*> source, out, width)


cdef void gather_squares(SparseLines matrix, const double* source, Py_ssize_t width, double* out) noexcept nogil:
    sparse_product(GATHER, matrix, True, out, <double*> source, width)


cdef void scatter_squares(SparseLines matrix, const double* source, Py_ssize_t width, double* out) noexcept nogil:
    sparse_product(SCATTER, matrix, True, <double*> source, out, width)


cdef void outer_products_typed(const real* values, const index* indices, SparseLines matrix,
                               const double* weights, const int32_t* places, double* out,
                               Py_ssize_t stride) noexcept nogil:
    cdef vector[double] kept_values
    cdef vector[int32_t] kept_places
    cdef double* kept
    cdef int32_t* where
    cdef double* row
    cdef double weighted
    cdef Py_ssize_t line, begin, end, e, count
    for line in range(matrix.count):
        if weights[line] == 0:
            continue
        begin, end = matrix.begin[line], matrix.end[line]
        if <Py_ssize_t> kept_values.size() <= end - begin:
            kept_values.resize(end - begin + 1)
            kept_places.resize(end - begin + 1)
        kept, where, count = kept_values.data(), kept_places.data(), 0
        for e in range(begin, end):
            kept[count], where[count] = values[e], places[indices[e]]
            count += where[count] >= 0
        kept[count], where[count] = 1, 0
        for e in range(count + 1):
            weighted, row = weights[line] * kept[e], out + where[e] * stride
            row[where[e]] += 0.5 * weighted * kept[e]
            scatter_one(kept + e + 1, where + e + 1, count - e, False, weighted, row)


cdef void outer_products(SparseLines matrix, const double* weights, const int32_t* places,
                         double* out, Py_ssize_t stride) noexcept nogil:
    """Add A to `out`, where A + A' is the weighted sum of x x' over the lines x.

    Index j goes to places[j], or nowhere if that is negative, and a constant 1 goes to place 0.
    """
    cdef const float* singles = <const float*> matrix.values
    cdef const double* doubles = <const double*> matrix.values
    cdef const int32_t* narrow = <const int32_t*> matrix.indices
    cdef const int64_t* wide = <const int64_t*> matrix.indices
    if matrix.single and matrix.wide:
        outer_products_typed(singles, wide, matrix, weights, places, out, stride)
    elif matrix.single:
        outer_products_typed(singles, narrow, matrix, weights, places, out, stride)
    elif matrix.wide:
        outer_products_typed(doubles, wide, matrix, weights, places, out, stride)
    else:
        outer_products_typed(doubles, narrow, matrix, weights, places, out, stride)
