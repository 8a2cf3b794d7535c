# Gram matrices of a table. The entry of two levels is the total weight of the rows that have both, so it is counted.
#
# Numeric columns go through dense panels, centred. So does a level that has a shift, and so do all the levels if the
# fields are so small that counting their pairs would cost more. A counted level meets the panel's columns in the
# weighted sum of its rows of the panel.


# A numeric column or, if `values` is null, a level of a field.
cdef struct PanelColumn:
    const double* values
    Py_ssize_t field, level
    double shift


cdef double counting_cost(double rows, double columns, double panelled, double fields) noexcept:
    return rows * fields * (2.5 + 0.15 * panelled + 0.25 * fields) + columns * columns


cdef ndarray table_gram(TableDesign design, ndarray weights, double rows, ndarray columns, ndarray shift):
    """As `Design.gram`."""
    table = design.table
    shift = zeros(length(columns)) if shift is None else shift.take(columns)
    cdef ndarray numeric = places_of(table.places, design.n_columns, 0).take(columns)
    cdef ndarray in_panel = (numeric >= 0) | (shift != 0), fields = fields_among(table, columns[~in_panel])
    cdef Py_ssize_t size = length(columns) + 1, width = np.count_nonzero(in_panel)
    cdef double cost = counting_cost(rows, size, width, length(fields))
    if not length(fields) or panel_cost(rows, size - 1) < panel_cost(rows, width) + cost:
        in_panel[:], size, cost = True, 0, 0
    cdef ndarray chosen = np.flatnonzero(in_panel), panelled = columns[chosen]
    cdef TableGram task = TableGram(design, weights, rows, panelled, None, cost, 8.0 * size * (size + width))
    cdef ndarray lines = numeric[chosen], owners = table.firsts.searchsorted(panelled, "right") - 1
    cdef PanelColumn column
    cdef Py_ssize_t c, line
    for c in range(length(chosen)):
        line = (<int32_t*> data(lines))[c]
        column = PanelColumn(NULL, index_data(owners)[c], 0, data(shift)[index_data(chosen)[c]])
        if line >= 0:
            column.values = design.numeric_column(line)
        else:
            column.level = index_data(panelled)[c] - design.coded.firsts[column.field]
        task.panelled.push_back(column)
    if not size:
        return task.total()
    cdef ndarray places = places_of(columns, design.n_columns, 1)
    places[panelled] = -1
    task.count_levels(fields, places, size)
    return task.assemble(np.append(0, chosen + 1), np.flatnonzero(~in_panel) + 1)


cdef class TableGram(PanelGram):
    """`pairs` has the counted levels in their final places. `crossed` has a row of sums of the panel for each place."""

    cdef FieldCodes coded
    cdef vector[PanelColumn] panelled
    cdef vector[Py_ssize_t] fields
    cdef vector[vector[int32_t]] row_places
    cdef const int32_t* places
    cdef LaneMatrices pairs, crossed
    cdef Py_ssize_t pair_stride

    def __cinit__(self, TableDesign design, *_):
        self.coded = design.coded

    cdef int count_levels(self, ndarray fields, ndarray places, Py_ssize_t size) except -1:
        self.fields, self.places, self.pair_stride = fields.tolist(), <int32_t*> data(places), padded(size)
        self.pairs, self.crossed = LaneMatrices(self.lanes, size, size), LaneMatrices(self.lanes, size, self.size)
        self.row_places.assign(self.lanes, vector[int32_t](length(fields) + 32))  # lanes share no cache line
        return 0

    cdef void fill(self, double* panel, const Py_ssize_t* rows, const double* scales, Py_ssize_t count) noexcept nogil:
        cdef Codes codes = self.coded.codes
        cdef Py_ssize_t stride = self.stride, start, r
        cdef PanelColumn column
        for column in self.panelled:
            panel += 1
            if column.values:
                for r in range(count):
                    panel[r * stride] = scales[r] * (column.values[rows[r]] - column.shift)
            else:
                start = column.field * self.coded.stride
                for r in range(count):
                    panel[r * stride] = scales[r] * ((code_at(codes, start + rows[r]) == column.level) - column.shift)

    cdef void add_panel(self, const Py_ssize_t* rows, Py_ssize_t count, int lane) noexcept nogil:
        PanelGram.add_panel(self, rows, count, lane)
        if not self.places:
            return
        cdef const double* panel = self.panel_data + lane * PANEL_ROWS * self.stride
        cdef int32_t* places = self.row_places[lane].data()
        cdef double* pairs = self.pairs.starts[lane]
        cdef double* crossed = self.crossed.starts[lane]
        cdef double* line
        cdef double weight
        cdef Py_ssize_t r, field, found, a, b
        for r in range(count):
            found, weight = 0, self.weights[rows[r]]
            for field in self.fields:
                places[found] = place_at(&self.coded, self.places, field, rows[r])
                found += places[found] >= 0
            for a in range(found):
                line = pairs + places[a] * self.pair_stride
                for b in range(a, found):
                    line[places[b]] += weight
                if self.size > 1:  # the panel's rows are padded with zeros to whole vectors
                    kernels.add_scaled(crossed + places[a] * self.stride, panel[0], panel, pieces(self.size, 8) * 8)
            panel += self.stride

    cdef ndarray assemble(self, ndarray panelled, ndarray counted):
        """Run, and join the three sums. The arguments are the places of the panel's columns and of counted levels."""
        cdef ndarray among_panelled = self.total(), result = self.pairs.total(), crossed = self.crossed.total()
        cdef double* matrix = data(result)
        cdef Py_ssize_t stride = self.pair_stride, a, b, i, j
        for a in range(self.size):
            i = index_data(panelled)[a]
            for b in range(a, self.size):
                matrix[i * stride + index_data(panelled)[b]] = data(among_panelled)[a * self.stride + b]
            for b in range(length(counted)):
                j = index_data(counted)[b]
                matrix[min(i, j) * stride + max(i, j)] = (
                    data(crossed)[j * self.stride + a] if a else matrix[j * stride + j]
                )
        return result
