"""The passes over X that involve a loss."""

from libc.math cimport fabs

from fastlogreg.objective.arrays cimport kernels
from fastlogreg.objective.design cimport RowBlock


cdef class GradientSweep(Sweep):
    """Sums the gradient and then the value or, as `product`, the Hessian times a direction."""

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        if self.product:
            self.loss.multiply(block, self.intercepts, sums + self.n_coefs, self.state)
        else:
            sums[self.n_sums - 1] += self.loss.evaluate(
                block, self.intercepts, sums + self.n_coefs, self.lean, self.state
            )
        self.design.add_transposed(block, sums)


cdef class MomentSweep(Sweep):
    """Sums curvature times (x - shift), times its square, and times 1.

    With a `limit`, it counts only rows whose curvature is below that and, if there is an `earlier` state, has fallen
    by a third since. They count with their earlier curvature.
    """

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        cdef double* curvature
        cdef double* before = block.scratch
        cdef Py_ssize_t k, i
        for k in range(block.outputs):
            curvature = block.values + k * block.stride
            self.loss.curvature(k, block.start, block.count, self.state, curvature)
            for i in range(block.count):
                curvature[i] = fabs(curvature[i])
            if self.limit:
                self.loss.curvature(k, block.start, block.count, self.earlier or self.state, before)
                keep_fading(curvature, before, block.count, self.limit, 1.5 if self.earlier else 0)
        self.loss.sum_intercepts(block, sums + 2 * self.n_coefs)
        for k in range(block.outputs):
            if kernels.shift_and_sum(block.values + k * block.stride, 0, block.count):
                self.design.add_moments(block, self.shift, sums, sums + self.n_coefs)
                break


cdef void keep_fading(double* now, const double* before, Py_ssize_t count, double limit, double drop) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        now[i] = before[i] * ((now[i] < limit) & (before[i] > drop * now[i]))
