# Dense X of bool, int8, uint8, int16 or float16. It is widened to float32 a tile at a time, on the stack, so the
# float32 kernels serve it and no copy outgrows the cache.

cdef enum:
    WIDENED = 8192  # entries in a tile
    LEAST_DIRECT = 32  # entries in a line, for a product that widens in registers and ends on a scalar loop
    GATHERED_COLUMNS = WIDENED // PANEL_ROWS

cdef dict NARROW_KINDS = {
    cnp.NPY_BOOL: NARROW_BOOL, cnp.NPY_BYTE: NARROW_INT8, cnp.NPY_UBYTE: NARROW_UINT8, cnp.NPY_SHORT: NARROW_INT16,
    cnp.NPY_FLOAT16: NARROW_FLOAT16,
}
cdef vector[Py_ssize_t] EVERY_ROW = range(PANEL_ROWS)


cdef class NarrowDesign(DenseDesign):
    cdef Narrow kind

    cdef double pass_cost(self, Py_ssize_t outputs) noexcept:
        return DenseDesign.pass_cost(self, outputs) + 0.1 * self.n_entries

    cdef Py_ssize_t block_rows(self, Py_ssize_t outputs) except -1:
        cdef Py_ssize_t rows = DenseDesign.block_rows(self, outputs)
        return max(rows, 16) if self.row_major else min(max(rows, 512), pieces(self.n_rows + 1, 16) * 8)

    cdef Lines widen_tile(self, Lines lines, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, Py_ssize_t width,
                          float* tile) noexcept nogil:
        """Entries left:left+width of the lines top:top+height, as far as there are any."""
        cdef const char* source = <const char*> lines.data + (top * lines.stride + left) * self.entry_bytes
        cdef Py_ssize_t line
        height, width = min(height, lines.count - top), min(width, lines.length - left)
        if width == lines.stride:
            kernels.widen(self.kind, source, NULL, height * width, lines.ahead, tile)
        else:
            for line in range(height):
                kernels.widen(self.kind, source + line * lines.stride * self.entry_bytes, NULL, width,
                              8 * lines.stride, tile + line * width)
        return Lines(tile, True, height, width, width, 0)

    cdef void product(self, Lines lines, bint along_lines, const double* vectors, Py_ssize_t stride,
                      Py_ssize_t n_vectors, double* out, Py_ssize_t out_stride) noexcept nogil:
        if n_vectors == 1 and self.kind != NARROW_FLOAT16 and lines.length >= LEAST_DIRECT:
            kernels.integer_product(self.kind, lines, along_lines, vectors, out)
            return
        cdef float[WIDENED + 16] memory
        cdef float* tile = <float*> ((<size_t> &memory[0] + 63) & ~(<size_t> 63))
        cdef Py_ssize_t width = min(lines.length, 512 if n_vectors == 1 else 256), down, across, top, left
        cdef Py_ssize_t height = WIDENED // (2 if n_vectors == 1 else 1) // width // 8 * 8
        for down in range(pieces(lines.count, height)):
            for across in range(pieces(lines.length, width)):
                top, left = down * height, across * width
                multiply(self.widen_tile(lines, top, left, height, width, tile), along_lines,
                         vectors + (left if along_lines else top), stride, n_vectors,
                         out + (top if along_lines else left), out_stride)

    cdef void add_moments(self, RowBlock block, const double* shift, double* sums, double* squares) noexcept nogil:
        cdef float[WIDENED] tile
        cdef Lines lines = self.block_lines(block), part
        cdef Py_ssize_t width = min(lines.length, 512), height = WIDENED // width, down, across, row, column, k
        for down in range(pieces(lines.count, height)):
            for across in range(pieces(lines.length, width)):
                row, column = down * height, across * width
                part = self.widen_tile(lines, row, column, height, width, tile)
                if not self.row_major:
                    row, column = column, row
                for k in range(block.outputs):
                    kernels.moments(part, self.row_major, block.values + k * block.stride + row, shift + column,
                                    sums + k * self.n_columns + column, squares + k * self.n_columns + column)

    cdef Lines widen_chosen(self, const Py_ssize_t* rows, Py_ssize_t count, const Py_ssize_t* columns, Py_ssize_t first,
                            Py_ssize_t width, float* tile) noexcept nogil:
        """Some rows, in columns[first:first+width] or, if that is null, in that range. They keep X's order."""
        cdef const char* start = <const char*> self.lines.data
        cdef Py_ssize_t step = self.lines.stride * self.entry_bytes, line
        if not self.row_major:
            for line in range(first, first + width):
                kernels.widen(self.kind, start + (columns[line] if columns else line) * step, rows, count, 0,
                              tile + (line - first) * count)
            return Lines(tile, True, width, count, count, 0)
        for line in range(count):
            kernels.widen(self.kind, start + rows[line] * step + (0 if columns else first * self.entry_bytes),
                          columns + first if columns else NULL, width, 0, tile + line * width)
        return Lines(tile, True, count, width, width, 0)

    cdef void gather(self, const Py_ssize_t* rows, const double* scales, Py_ssize_t count, const Py_ssize_t* columns,
                     Py_ssize_t first, const double* shift, Py_ssize_t width, Strided out) noexcept nogil:
        cdef float[WIDENED] tile
        cdef Py_ssize_t across, left, part
        for across in range(pieces(width, GATHERED_COLUMNS)):
            left = across * GATHERED_COLUMNS
            part = min(GATHERED_COLUMNS, width - left)
            kernels.pack(self.widen_chosen(rows, count, columns, first + left, part, tile), self.row_major,
                         EVERY_ROW.data(), scales, count, NULL, shift + left, part,
                         Strided(out.data + left * out.vector_step, out.vector_step, out.line_step))

    cdef void fill_panel(self, const Py_ssize_t* rows, Py_ssize_t count, const double* shift, Panel out) noexcept nogil:
        cdef float[WIDENED] tile
        cdef Py_ssize_t down, across, top, left, height, width
        for down in range(pieces(count, PANEL_ROWS)):
            for across in range(pieces(self.n_columns, GATHERED_COLUMNS)):
                top, left = down * PANEL_ROWS, across * GATHERED_COLUMNS
                height, width = min(PANEL_ROWS, count - top), min(GATHERED_COLUMNS, self.n_columns - left)
                kernels.fill_panel(self.widen_chosen(rows + top, height, NULL, left, width, tile), self.row_major,
                                   EVERY_ROW.data(), height, shift + left,
                                   Panel(out.data + top * out.stride + left, out.stride))

    cdef Design take_columns(self, ndarray columns):
        return dense_design(self.array[:, columns], self.n_jobs)

    cdef Design by_rows(self):
        """A float32 copy, as the kernels of SAG and SAGA need."""
        return dense_design(self.array.astype(np.float32, "C"), self.n_jobs).by_rows()
