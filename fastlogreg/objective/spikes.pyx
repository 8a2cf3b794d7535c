"""The few directions in which dense columns are most correlated, such as brightness in images.

One power step from random signs, and then Nystrom's approximation C ~ C V (V' C V)^-1 V' C, which never exceeds C:
Halko, Martinsson and Tropp (2011), "Finding structure with randomness", section 5.4.
"""

from libcpp.vector cimport vector

from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport data, empty_table, kernels, length, new_matrix
from fastlogreg.objective.design cimport RowBlock
from fastlogreg.objective.shuffling cimport Random, draw
from fastlogreg.objective.sweep cimport Sweep

import numpy as np

cdef Py_ssize_t ROWS_TO_AIM = 500  # for the power step, which need not be exact


cdef class CovarianceProduct(Sweep):
    """C V, for the weighted sums of squares and products C about `centres`. Vectors lie in rows."""

    cdef vector[double] shifts
    cdef const double* weights

    cdef void visit(self, RowBlock block, double* sums) noexcept nogil:
        cdef double* values
        cdef Py_ssize_t k, i
        for k in range(block.outputs):
            values = block.values + k * block.stride
            for i in range(block.count):
                values[i] = self.weights[block.start + i] * (values[i] - self.shifts[k])
            sums[self.n_coefs + k] += kernels.shift_and_sum(values, 0, block.count)
        self.design.add_transposed(block, sums)

    cdef ndarray times(self, Design design, ndarray weights, ndarray centres, ndarray vectors):
        cdef Py_ssize_t count = length(vectors), width = design.n_columns, k, j
        self.prepare(design, count, None, count * (width + 1))
        self.coef, self.weights = data(vectors), data(weights)
        for k in range(count):
            self.shifts.push_back(kernels.dot(self.coef + k * width, data(centres), width))
        cdef const double* sums = self.total()
        cdef ndarray product = empty_table(count, width)
        for k in range(count):
            for j in range(width):
                data(product)[k * width + j] = sums[k * width + j] - data(centres)[j] * sums[self.n_coefs + k]
        return product


cdef ndarray spike_loadings(Design design, ndarray weights, ndarray centres, ndarray variances, Py_ssize_t count):
    """L, of shape (count, columns), such that L' L holds the leading part of C. `variances` is C's diagonal."""
    cdef ndarray inverse = np.divide(1, variances, out=np.zeros_like(variances), where=variances > 1e-150)
    cdef ndarray vectors = empty_table(count, design.n_columns), both
    cdef Py_ssize_t step = max(design.n_rows // ROWS_TO_AIM, 1) | 1, i
    cdef Random random = 0
    for i in range(count * design.n_columns):
        data(vectors)[i] = 2 * draw(&random, 2) - 1
    vectors *= np.sqrt(inverse)
    vectors = inverse * CovarianceProduct().times(design.every_nth_row(step), weights[::step].copy(), centres, vectors)
    both = new_matrix(count, count + design.n_columns)
    both[:, count:] = CovarianceProduct().times(design, weights, centres, vectors)
    both[:, :count] = np.einsum("kj,mj->km", vectors, both[:, count:])
    cholesky.factor_with(both, 1e-9 * both.diagonal(), True, 1)
    return np.ascontiguousarray(both[:, count:])
