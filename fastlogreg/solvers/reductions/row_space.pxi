# Ridge fits of wide X, carried out in the space that its rows span.
#
# With the ridge's weights on the diagonal of A, and U'U = X A^-1 X', the optimum is w = A^-1 X' U^-1 v, where v
# solves the same problem for the n x n design U' and a unit ridge. Hastie and Tibshirani (2004), "Efficient
# quadratic regularization for expression arrays". Columns without a ridge, or so large that they would round the
# others out of X A^-1 X', stay as they are.


cdef double row_space_cost(Objective objective) noexcept:
    """The cost of the change of coordinates, which a path pays once. Infinite if it has failed."""
    if "row space" in objective.cache:
        return INFINITY if objective.cache["row space"] is None else 0
    cdef double rows = objective.design.n_rows
    return objective.design.gram_cost(objective.n_features, rows) + factor_cost(rows)


cdef class RowSpace(Reduction):
    """The change of coordinates for a ridge of weights `relative`, or any multiple of them."""

    cdef Design design, transposed
    cdef ndarray relative, inverse, kept, factor

    def __cinit__(self, Objective objective, ndarray relative):
        cdef Py_ssize_t n_rows = objective.design.n_rows, i, j
        self.design, self.transposed, self.relative = objective.design, objective.design.transposed(), relative
        self.inverse = np.divide(1, relative, out=np.zeros_like(relative), where=relative > 0)
        sizes = objective.shift() ** 2 * self.inverse
        self.kept = np.flatnonzero((relative == 0) | (sizes > 1e6 * np.partition(sizes, -n_rows)[-n_rows]))
        self.inverse[self.kept] = 0
        every_row = np.arange(n_rows, dtype=np.intp)
        self.factor = self.transposed.gram(self.inverse, len(relative), every_row, None)[1:, 1:]
        cdef ndarray floors = 1e-12 * self.factor.diagonal()
        if not floors.max() <= 1e10 * np.median(floors[floors != 0] if floors.any() else floors):
            raise FloatingPointError("A row is so large that it would round the others away.")
        factorise_with(self.factor, floors, True, self.design.threads_for(factor_cost(n_rows)))
        cdef ndarray rotated = empty_table(n_rows, n_rows + length(self.kept))
        cdef double* row
        transpose(data(self.factor), row_stride(self.factor), n_rows, n_rows, data(rotated), row_stride(rotated))
        for i in range(n_rows):
            row = data(rotated) + i * row_stride(rotated)
            row[i] = 1 / row[i] if row[i] else 0
            for j in range(i + 1, n_rows):
                row[j] = 0
        if length(self.kept):
            kept = self.design.take_columns(self.kept)
            rotated[:, n_rows:] = predict(kept, np.eye(kept.n_columns), np.zeros(kept.n_columns)).reshape(n_rows, -1)
        self.objective = objective.on_design(as_design(rotated, self.design.n_jobs))
        self.objective.design.graded = True

    cpdef tuple down(self, tuple model):
        coef, intercept = model
        cdef ndarray margins = np.zeros((len(coef), self.design.n_rows))
        if coef.any():
            margins[...] = predict(self.design, coef * (self.inverse > 0), np.zeros(len(coef))).T
        for row in margins:
            solve_lower(self.factor, data(row))
        return np.hstack([margins, coef[:, self.kept]]), intercept

    cpdef tuple up(self, tuple model):
        rotated, intercept = model
        duals = rotated[:, :self.design.n_rows].copy()
        for row in duals:
            solve_upper(self.factor, data(row))
        coef = np.atleast_2d(predict(self.transposed, duals, np.zeros(len(duals))).T) * self.inverse
        coef[:, self.kept] = rotated[:, self.design.n_rows:]
        return coef, intercept

    cdef Penalty reduced_penalty(self, Descent whole):
        features = np.concatenate([np.full(self.design.n_rows, self.relative.argmax()), self.kept])
        return whole.penalty.derived(whole.objective.indices_of(features), 1)


cdef RowSpace row_space_of(Descent descent):
    """None if too many columns have no ridge, or if rounding error would spoil it."""
    cdef Objective objective = descent.objective
    ridge = descent.penalty.l2[:objective.n_coefs:objective.n_outputs]
    cdef RowSpace space = objective.cache.get("row space")
    if np.count_nonzero(ridge == 0) > objective.design.n_rows:
        return None
    if space is None or not np.allclose(space.relative, ridge / ridge.max(), rtol=1e-14, atol=0):
        try:
            space = RowSpace(objective, ridge / ridge.max())
        except FloatingPointError:  # the other methods can cope with it
            space = None
        objective.cache["row space"] = space
    return space


cdef class InRowSpace(Method):
    """Runs a method in the row space, and gives up if rounding error has spoilt that space."""

    cdef RowSpace space
    cdef Method inner
    cdef ndarray synchronised

    def __cinit__(self, Descent descent, RowSpace space, method_type):
        cdef Descent part = space.descent_for(descent, descent.promise, descent.goal)
        coef, intercept = space.down(descent.objective.unflatten(descent.point))
        part.blend, descent.blend = descent.blend, 0
        part.start_at(space.objective.flatten(coef, intercept))
        self.descent, self.space, self.inner = descent, space, method_type(part)
        self.name = self.inner.name

    cdef int step(self) except -1:
        cdef Descent descent = self.descent, part = self.inner.descent
        part.goal = min(part.goal, descent.goal)
        while True:
            part.status = "running"
            self.inner.step()
            if part.status != "reached" or part.estimate <= FINEST or self.shortfall() <= 1:
                break
            part.tighten(min(1.1 * self.shortfall(), 3))
        descent.estimate = part.estimate
        if part.status == "running":
            return 0
        self.synchronise()
        self.given_up = not fabs(descent.value - part.value) <= descent.promise * descent.value or (
            part.status == "stalled" and part.estimate > descent.promise
        )
        if not self.given_up:
            descent.status = part.status
        return 0

    cdef double shortfall(self) except? -1:
        """The ridge's term in the certificate, over what it may be. Leaving this space to find out costs a pass."""
        cdef Descent part = self.inner.descent
        cdef ndarray slopes = part.centred_gradient()[:self.space.design.n_rows * part.objective.n_outputs]
        return dot(slopes, slopes) / (2 * data(part.penalty.l2)[0]) / (0.6 * part.promise * part.value)

    cdef int synchronise(self) except -1:
        cdef Descent descent = self.descent
        cdef ndarray earlier = descent.point
        cdef double value = descent.value
        if self.inner.descent.point is not self.synchronised:
            self.synchronised = self.inner.descent.point
            descent.move_to(self.space.lifted(self.inner.descent, descent))
            if not descent.value <= 2 * fabs(value):
                descent.move_to(earlier)
        return 0
