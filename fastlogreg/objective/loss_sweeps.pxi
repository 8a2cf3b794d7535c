# The passes over X that involve a loss.


cdef class GradientSweep(Sweep):
    """Sums the gradient and then the value or, as `product`, the Hessian times a direction."""

    cdef Loss loss
    cdef const double* intercepts
    cdef double* state
    cdef double blend
    cdef bint product

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        if self.loss.weight_data and not all_finite(block.values, block.outputs * block.stride):
            clear_weightless(block, self.loss.weight_data + block.start)
        if self.product:
            self.loss.multiply(block, self.intercepts, sums + self.n_coefs, self.state)
        else:
            sums[self.n_sums - 1] += self.loss.evaluate(
                block, self.intercepts, sums + self.n_coefs, self.blend, self.state
            )
        self.add_transposed(block, sums)


cdef void clear_weightless(RowBlock block, const double* weights) noexcept nogil:
    """Zero the margins of rows without weight, where an overflow would turn 0 * loss into NaN."""
    cdef Py_ssize_t k, i
    for k in range(block.outputs):
        for i in range(block.count):
            if not weights[i]:
                block.values[k * block.stride + i] = 0


cdef class MomentSweep(Sweep):
    """Sums curvature times (x - shift), times its square, and times 1."""

    cdef Loss loss
    cdef const double* state
    cdef const double* shift

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        cdef double* curvature
        cdef Py_ssize_t k, i
        for k in range(block.outputs):
            curvature = block.values + k * block.stride
            self.loss.curvature(k, block.start, block.count, self.state, curvature)
            for i in range(block.count):
                curvature[i] = fabs(curvature[i])
        self.loss.sum_intercepts(block, sums + 2 * self.n_coefs)
        self.design.add_moments(block, self.shift, sums, sums + self.n_coefs)
