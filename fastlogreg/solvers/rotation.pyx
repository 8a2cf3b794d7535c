"""Ridge fits of wide dense X, carried out in the space that its rows span.

With the ridge's weights on the diagonal of A, and U'U = X A^-1 X', the optimum is w = A^-1 X' U^-1 v, where v
solves the same problem for the n x n design U' and a unit ridge. Hastie and Tibshirani (2004), "Efficient
quadratic regularization for expression arrays". Columns without a ridge, or so large that they would round the
others out of X A^-1 X', stay as they are.
"""

from libc.math cimport INFINITY, fabs
from numpy cimport ndarray

from fastlogreg.objective cimport cholesky
from fastlogreg.objective.arrays cimport data, dot, empty_table, length, row_stride, transpose
from fastlogreg.objective.dense cimport DenseDesign, dense_design
from fastlogreg.objective.objective cimport Objective
from fastlogreg.objective.penalty cimport Penalty
from fastlogreg.solvers.descent cimport FINEST, memory_allowance

import numpy as np

from fastlogreg.objective.prediction import predict


cdef double rotation_cost(Descent descent) noexcept:
    """Infinite where a rotation cannot help."""
    cdef Objective objective = descent.objective
    cdef double rows = objective.design.n_rows
    if not objective.design.dense or descent.penalty.absent or objective.n_features < max(1.2 * rows, 100):
        return INFINITY
    if 3 * 8 * rows * rows > memory_allowance(objective) or "no rotation" in objective.cache:
        return INFINITY
    if "rotation" in objective.cache:
        return 0
    return objective.design.gram_cost(objective.n_features, rows) + cholesky.factor_cost(rows)


cdef class Rotation:
    """The change of coordinates for a ridge of weights `relative`, or any multiple of them."""

    cdef DenseDesign design, transposed
    cdef Objective objective
    cdef ndarray relative, inverse, kept, factor

    def __cinit__(self, Objective objective, ndarray relative):
        cdef Py_ssize_t n_rows = objective.design.n_rows, i, j
        self.design, self.relative = objective.design, relative
        self.transposed = dense_design(self.design.array.T, self.design.n_jobs)
        self.inverse = np.divide(1, relative, out=np.zeros_like(relative), where=relative > 0)
        sizes = objective.shift() ** 2 * self.inverse
        self.kept = np.flatnonzero((relative == 0) | (sizes > 1e6 * np.partition(sizes, -n_rows)[-n_rows]))
        self.inverse[self.kept] = 0
        every_row = np.arange(n_rows, dtype=np.intp)
        self.factor = self.transposed.gram(self.inverse, len(relative), every_row, None, False)[1:, 1:]
        cdef ndarray floors = 1e-12 * self.factor.diagonal()
        if not floors.max() <= 1e10 * np.median(floors[floors != 0] if floors.any() else floors):
            raise FloatingPointError("A row is so large that it would round the others away.")
        cholesky.factor_with(self.factor, floors, True, self.design.threads_for(cholesky.factor_cost(n_rows)))
        cdef ndarray rotated = empty_table(n_rows, n_rows + length(self.kept))
        cdef double* row
        transpose(data(self.factor), row_stride(self.factor), n_rows, n_rows, data(rotated), row_stride(rotated))
        for i in range(n_rows):
            row = data(rotated) + i * row_stride(rotated)
            row[i] = 1 / row[i] if row[i] else 0
            for j in range(i + 1, n_rows):
                row[j] = 0
        rotated[:, n_rows:] = self.design.array[:, self.kept]
        self.objective = objective.on_design(dense_design(rotated, self.design.n_jobs))
        self.objective.graded = True

    cdef ndarray forward(self, ndarray coef, ndarray intercept):
        cdef ndarray margins = np.zeros((len(coef), self.design.n_rows))
        if coef.any():
            margins[...] = predict(self.design, coef * (self.inverse > 0), np.zeros(len(coef))).T
        for row in margins:
            cholesky.solve_lower(self.factor, data(row))
        return self.objective.flatten(np.hstack([margins, coef[:, self.kept]]), intercept)

    cdef tuple backward(self, ndarray point):
        rotated, intercept = self.objective.unflatten(point)
        duals = rotated[:, :self.design.n_rows].copy()
        for row in duals:
            cholesky.solve_upper(self.factor, data(row))
        coef = np.atleast_2d(predict(self.transposed, duals, np.zeros(len(duals))).T) * self.inverse
        coef[:, self.kept] = rotated[:, self.design.n_rows:]
        return coef, intercept


cdef class Rotated(Method):
    """Runs a method in the rotated space. If rounding spoilt that space, it finishes in the original one."""

    cdef Rotation rotation
    cdef Method inner
    cdef double strength
    cdef ndarray synchronised

    cdef int step(self) except -1:
        if self.rotation is None:
            return self.inner.step()
        cdef Descent descent = self.descent, inner = self.inner.descent
        inner.status, inner.goal = "running", min(inner.goal, descent.goal)
        self.inner.step()
        # Leaving this space costs a pass, so stay until the ridge's term in the certificate is small enough.
        cdef ndarray slopes = inner.centred_gradient()[:self.rotation.design.n_rows * inner.objective.n_outputs]
        cdef double shortfall = dot(slopes, slopes) / (2 * self.strength) / (0.6 * descent.promise * inner.value)
        if inner.status == "reached" and shortfall > 1 and inner.estimate > FINEST:
            inner.tighten(min(1.1 * shortfall, 3))
            return self.step()
        descent.estimate = inner.estimate
        if inner.status == "running":
            return 0
        self.synchronise()
        if not fabs(descent.value - inner.value) <= descent.promise * descent.value or (
            inner.status == "stalled" and inner.estimate > descent.promise
        ):
            self.rotation, self.inner = None, type(self.inner)(descent)
        else:
            descent.status = inner.status
        return 0

    cdef int synchronise(self) except -1:
        if self.rotation is not None and self.inner.descent.point is not self.synchronised:
            self.synchronised = self.inner.descent.point
            coef, intercept = self.rotation.backward(self.inner.descent.point)
            earlier, value = self.descent.point, self.descent.value
            self.descent.move_to(self.descent.objective.flatten(coef, intercept))
            if not self.descent.value <= 2 * fabs(value):
                self.descent.move_to(earlier)
        return 0


cdef Method rotated(Descent descent, method_type):
    """The method in the rotated space, or None if too many columns have no ridge."""
    cdef Objective objective = descent.objective
    cdef Py_ssize_t outputs = objective.n_outputs, n_rows = objective.design.n_rows
    ridge = descent.penalty.l2[:objective.n_coefs:outputs]
    if np.count_nonzero(ridge == 0) > n_rows:
        return None
    cdef Rotated method = Rotated()
    method.strength = ridge.max()
    cdef Rotation rotation = objective.cache.get("rotation")
    if rotation is None or not np.allclose(rotation.relative, ridge / method.strength, rtol=1e-14, atol=0):
        try:
            rotation = objective.cache["rotation"] = Rotation(objective, ridge / method.strength)
        except FloatingPointError:  # the other methods can cope with it
            objective.cache["no rotation"] = True
            return None
    features = np.concatenate([np.full(n_rows, ridge.argmax()), rotation.kept])
    cdef Penalty penalty = descent.penalty.derived(objective.indices_of(features), 1)
    cdef Descent inner = Descent(rotation.objective, penalty, descent.promise, descent.goal)
    coef, intercept = objective.unflatten(descent.point)
    inner.lean, descent.lean = descent.lean, 0
    inner.start_at(rotation.forward(coef, intercept))
    method.descent, method.rotation, method.inner = descent, rotation, method_type(inner)
    method.name = method.inner.name
    return method
