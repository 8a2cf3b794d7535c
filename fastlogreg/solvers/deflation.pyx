"""A diagonal preconditioner R, plus a term for the directions in which all features are correlated.

An output with the share s of the curvature gets R + s L' L. By Woodbury's identity its inverse is
R^-1 - R^-1 L' (I / s + L R^-1 L')^-1 L R^-1.
"""

from libc.string cimport memset

from fastlogreg.kernels.table cimport Lines, Strided
from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport data, empty, kernels, length, new_matrix, zeros
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.spikes cimport SPIKES, spike_loadings

import numpy as np

cdef double LEAST_SHARE = 0.1  # of a diagonal entry that stays in R, since L fits each output only roughly


cdef class Deflation:
    def __cinit__(self, Objective objective, ndarray diagonal, ndarray centres, ndarray totals):
        """Find L, and take its part out of `diagonal` in place. `totals` holds each output's curvature."""
        cdef ndarray table = diagonal.reshape(-1, objective.n_outputs), variances = table.sum(axis=1)
        self.shares = totals / totals.sum()
        if centres is None:
            centres = zeros(objective.n_features)
        else:
            centres = (centres.reshape(-1, objective.n_outputs) * self.shares).sum(axis=1)
        weights = objective.row_curvatures()
        self.loadings = spike_loadings(objective.design, weights, centres, variances, SPIKES)
        # Chance alone gives correlations up to this eigenvalue (Marchenko and Pastur). Far above it, there are more.
        chance = (1 + (<double> objective.n_features / objective.design.n_rows) ** 0.5) ** 2
        strengths = (self.loadings**2 / (variances + 1e-150)).sum(axis=1)
        if strengths.min() > 3 * chance and objective.n_features > 40 * SPIKES:
            self.loadings = spike_loadings(objective.design, weights, centres, variances, 4 * SPIKES)
        table *= np.maximum(1 - (self.loadings**2).sum(axis=0) / (variances + 1e-300), LEAST_SHARE)[:, None]

    cdef int factor(self, ndarray inverse) except -1:
        """Take R^-1, laid out as the coefficients are."""
        cdef ndarray core
        cdef Py_ssize_t count = length(self.loadings)
        self.inverse, self.factors = inverse, []
        for share, own in zip(self.shares, inverse.reshape(-1, length(self.shares)).T):
            core = new_matrix(count, count)
            core[...] = np.eye(count) / share + np.einsum("kj,mj->km", self.loadings * own, self.loadings)
            cholesky.factor(core, 1)
            self.factors.append(core)
        return 0

    cdef int correct(self, double* values) except -1:
        """Turn R^-1 gradient into the whole solution."""
        cdef Py_ssize_t outputs = length(self.shares), features = self.loadings.shape[1], j, k
        cdef Lines loadings = Lines(data(self.loadings), False, length(self.loadings), features, features, 0)
        cdef ndarray line = empty(features), amounts
        cdef double* entries = data(line)
        cdef const double* inverse = data(self.inverse)
        for k in range(outputs):
            for j in range(features):
                entries[j] = values[j * outputs + k]
            amounts = zeros(loadings.count)
            kernels.dots(loadings, entries, 0, 1, data(amounts), 0)
            cholesky.solve(self.factors[k], data(amounts))
            memset(entries, 0, features * sizeof(double))
            kernels.combine(loadings, Strided(data(amounts), 0, 1), 1, 1, entries, 0, 1)
            for j in range(features):
                values[j * outputs + k] -= inverse[j * outputs + k] * entries[j]
        return 0
