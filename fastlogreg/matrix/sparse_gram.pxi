# Gram matrices of sparse rows: by outer products or, where the chosen columns are full enough, by dense panels.

cdef Py_ssize_t PROBED_ROWS = 32  # to see how full the chosen columns are


cdef double products_cost(double rows, double columns, double square_length) noexcept:
    """The cost of outer products, for rows whose number of chosen entries has this mean square."""
    return rows * (15 + 4 * sqrt(square_length) + square_length / 4) + 2 * columns * columns


cdef ndarray sparse_gram(Design design, SparseLines lines, ndarray weights, double rows, ndarray columns,
                         ndarray shift):
    """As `Design.gram`. A shifted column has no zeros, so it needs panels."""
    cdef ndarray places = places_of(columns, design.n_columns, 1)
    cdef Py_ssize_t probes = min(PROBED_ROWS, lines.count), probe, line, e
    cdef double square_length = 0, count
    for probe in range(probes):
        line, count = probe * lines.count // probes, 0
        for e in range(lines.begin[line], lines.end[line]):
            count += (<int32_t*> data(places))[index_at(&lines, e)] >= 0
        square_length += count * count / probes
    cdef double cost = products_cost(rows, length(columns), square_length)
    cdef SparsePanels panels
    shift = zeros(length(columns)) if shift is None else shift.take(columns)
    if dot(shift, shift) or panel_cost(rows, length(columns)) < cost:
        panels = SparsePanels(design, weights, rows, columns)
        panels.lines, panels.places, panels.shift = lines, <int32_t*> data(places), data(shift)
        return panels.total()
    cdef OuterProducts products = OuterProducts()
    products.lines, products.places, products.weights = lines, <int32_t*> data(places), data(weights)
    products.size, products.item_rows = length(columns) + 1, max(1, min(256, <Py_ssize_t> (1e7 / (1 + square_length))))
    cost += rows * design.n_entries / design.n_rows
    # A lane's own matrix must be repaid by its share of the products.
    cdef double entries = <double> products.size * products.size
    products.plan(pieces(lines.count, products.item_rows), cost + lines.count,
                  <int> max(1, min(design.threads_for(cost, 8 * entries), cost / (2 * entries))))
    return products.total()


cdef class SparsePanels(PanelGram):
    cdef SparseLines lines
    cdef const int32_t* places
    cdef const double* shift

    cdef void fill(self, double* panel, const Py_ssize_t* rows, const double* scales, Py_ssize_t count) noexcept nogil:
        cdef SparseLines lines = self.lines
        cdef const int32_t* places = self.places
        cdef Py_ssize_t r, e
        for r in range(count):
            memset(panel, 0, self.size * sizeof(double))
            for e in range(lines.begin[rows[r]], lines.end[rows[r]]):  # the first column takes those not chosen
                panel[max(places[index_at(&lines, e)], 0)] += value_at(&lines, e)
            for e in range(1, self.size):
                panel[e] = scales[r] * (panel[e] - self.shift[e - 1])
            panel[0] = scales[r]
            panel += self.stride


cdef class OuterProducts(Task):
    cdef SparseLines lines
    cdef LaneMatrices sums
    cdef const double* weights
    cdef const int32_t* places
    cdef Py_ssize_t size, item_rows

    cdef ndarray total(self):
        self.sums = LaneMatrices(self.lanes, self.size, self.size)
        self.run()
        cdef ndarray total = self.sums.total()
        cdef Py_ssize_t stride = padded(self.size), band, i, j
        for band in range(0, self.size, 8):
            for j in range(band, self.size):
                for i in range(band, min(band + 8, j + 1)):
                    data(total)[i * stride + j] += data(total)[j * stride + i]
        return total

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t start = item * self.item_rows, stride = padded(self.size)
        kernels.outer_products(
            line_range(self.lines, start, min(self.item_rows, self.lines.count - start)), self.weights + start,
            self.places, self.sums.starts[lane], stride,
        )
