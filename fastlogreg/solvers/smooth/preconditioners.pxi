# Approximate inverse Hessians, from a diagonal to the exact matrix.

cdef double WEAK_PIVOT = 1e-8  # a share of its diagonal entry, which a column far from its centre would leave
cdef double VERY_STIFF = 1e7  # times the ridge: the curvature of a column in large units, such as a time
cdef Py_ssize_t MOST_STIFF = 32  # such columns get a factor of their own, as they are often nearly collinear


cdef Preconditioner new_preconditioner(Objective objective, Penalty penalty, Plan plan):
    """A preconditioner at the objective's last evaluation."""
    cdef Preconditioner result = (Whole if plan.whole else ByOutput)(objective, penalty, plan)
    cdef bint off_centre = result.may_be_constant and objective.constant is None or not result.least_pivot > WEAK_PIVOT
    if off_centre and penalty.free_intercept and (objective.recentre() or result.blind):
        result = Whole(objective, penalty, plan)
    if result.blind and plan.rows < objective.loss.n_rows:  # the sample missed a column
        return Whole(objective, penalty, whole_plan(objective, INFINITY))
    return result


cdef Py_ssize_t reference_class(Objective objective) except -2:
    """Softmax ignores a change common to all classes. Holding the heaviest one still removes that freedom."""
    if not objective.loss.coupled:
        return -1
    cdef const double* totals = data(objective.loss.class_totals())
    cdef Py_ssize_t heaviest = 0, k
    for k in range(objective.n_outputs):
        if totals[k] > totals[heaviest]:
            heaviest = k
    return heaviest


cdef class Preconditioner:
    """Subclasses `solve` in the coordinates where X has had `centres` subtracted and the intercepts absorb it."""

    cdef Objective objective
    cdef Penalty penalty
    cdef Plan plan
    cdef ndarray centres, indices, diagonal
    cdef bint blind, may_be_constant
    cdef double scale, least_pivot, apply_cost

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.objective, self.penalty, self.scale = objective, penalty, 1
        self.least_pivot = 1

    cdef ndarray centred(self, ndarray gradient):
        cdef ndarray result = copy_of(gradient)
        self.objective.centre_gradient(data(result), data(self.centres))
        return result

    cdef ndarray apply(self, ndarray gradient):
        cdef Objective objective = self.objective
        cdef ndarray result = self.centred(gradient)
        cdef double* values = data(result)
        self.solve(values)
        objective.uncentre_step(values, data(self.centres))
        if objective.loss.coupled:
            self.penalty.balance(result, objective.n_outputs)
        if self.scale != 1:
            result *= self.scale
        return result

    cdef int solve(self, double* values) except -1:
        raise NotImplementedError

    cdef str route(self):
        if self.plan.whole:
            return "Hessian" if self.plan.rows >= self.objective.loss.n_rows else "sampled Hessian"
        return "blocks" if self.plan.block else "diagonal"


cdef class Whole(Preconditioner):
    """The Cholesky factor of the Hessian of all rows or a sample.

    With a reference class held still and the result centred, softmax's ridge becomes l2 (I - 1 1' / K).
    """

    cdef ndarray factor, gathered

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.plan = plan
        cdef Py_ssize_t reference = reference_class(objective), outputs = objective.n_outputs, count = 0, i, a, b
        cdef ndarray indices = empty_indices(objective.size)
        cdef Py_ssize_t* chosen = index_data(indices)
        if objective.fit_intercept:
            for i in range(objective.n_coefs, objective.size):
                chosen[count] = i
                count += i % outputs != reference
        for i in range(objective.n_coefs):
            chosen[count] = i
            count += i % outputs != reference
        self.indices, self.gathered, self.apply_cost = indices[:count], empty(count), 0.25 * count * count
        cdef ndarray shift = objective.shift() if penalty.free_intercept else None
        self.centres = None if shift is None else objective.per_coefficient(shift)
        self.factor = objective.hessian(self.indices, self.plan.rows, shift)
        self.diagonal = empty(count)
        cdef ndarray gradient = self.centred(objective.gradient)
        cdef double* row
        for a in range(count):
            row = data(self.factor) + a * row_stride(self.factor)
            if row[a] == 0:  # the column is constant, or the sample has missed the rows where it varies
                self.blind |= data(gradient)[chosen[a]] != 0 and not data(penalty.l2)[chosen[a]]
                if shift is not None and chosen[a] < objective.n_coefs:
                    self.may_be_constant |= data(self.centres)[chosen[a]] != 0
            row[a] += data(penalty.l2)[chosen[a]]
            data(self.diagonal)[a] = row[a]
            if not isfinite(row[a]):
                raise FloatingPointError("The Hessian is not finite.")
            b = a
            while reference >= 0 and b < count and chosen[b] // outputs == chosen[a] // outputs:
                row[b] -= data(penalty.l2)[chosen[a]] / outputs
                b += 1
        self.least_pivot = factorise(self.factor, objective.design.threads_for(factor_cost(count)))

    cdef int solve(self, double* values) except -1:
        cdef const Py_ssize_t* chosen = index_data(self.indices)
        cdef double* gathered = data(self.gathered)
        cdef Py_ssize_t a
        for a in range(length(self.indices)):
            gathered[a] = values[chosen[a]]
        solve_factored(self.factor, gathered)
        for a in range(self.objective.size):
            values[a] = 0
        for a in range(length(self.indices)):
            values[chosen[a]] = gathered[a]
        return 0


cdef class ByOutput(Preconditioner):
    """For each output: a Cholesky factor for the features where curvature most outweighs the ridge, and the
    diagonal for the rest, all centred on their curvature-weighted means.
    """

    cdef ndarray inverse, block, intercept_factor
    cdef list factors
    cdef double boost
    cdef Py_ssize_t n_in_block

    def __cinit__(self, Objective objective, Penalty penalty, plan):
        self.plan = plan
        cdef ndarray diagonal, totals
        cdef Py_ssize_t outputs = objective.n_outputs, j, k, i
        cdef const double* l2 = data(penalty.l2)
        cdef double square
        self.centres, diagonal, totals = objective.centred_moments(penalty.free_intercept)
        # With more features than rows, most directions have the ridge alone, and the diagonal would distort them.
        self.factors, self.boost = [], 20 if objective.n_features > objective.loss.n_rows else 1
        self.n_in_block = self.plan.block
        if not self.plan.block and penalty.smooth:
            for j in range(objective.n_features):
                self.n_in_block += data(diagonal)[j * outputs] > VERY_STIFF * l2[j * outputs]
            self.n_in_block *= 2 <= self.n_in_block <= MOST_STIFF
            self.plan.rows = INFINITY
        if self.n_in_block:
            self.factor_block(diagonal, objective.shift() if penalty.free_intercept else None)
        self.diagonal, self.inverse = diagonal, zeros(objective.size)
        for i in range(objective.n_coefs):
            square = data(diagonal)[i] + l2[i] * self.boost
            data(self.inverse)[i] = 1 / square if square else 0
        if objective.loss.shared_output:
            intercepts = np.arange(objective.n_coefs, objective.size, dtype=np.intp)
            self.intercept_factor = objective.hessian(intercepts, INFINITY, None)
            factorise(self.intercept_factor, 1)
        elif objective.fit_intercept:
            for k in range(outputs):
                square = data(totals)[k] + l2[objective.n_coefs + k]
                data(self.inverse)[objective.n_coefs + k] = 1 / square if square else 0
        self.apply_cost = 3.0 * objective.size + 0.25 * outputs * self.n_in_block * self.n_in_block

    cdef int factor_block(self, ndarray diagonal, ndarray shift) except -1:
        cdef Objective objective = self.objective
        cdef Py_ssize_t outputs = objective.n_outputs, count = self.n_in_block, k, c
        cdef int threads = objective.design.threads_for(factor_cost(count))
        cdef const double* l2 = data(self.penalty.l2)
        cdef ndarray gram
        stiffness = diagonal.reshape(-1, outputs).sum(axis=1)
        stiffness /= self.penalty.l2[:objective.n_coefs:outputs] + 1e-100 * (1 + stiffness.max())
        self.block = np.sort(np.argpartition(stiffness, -count)[-count:])
        if stiffness[self.block].sum() < 0.01 * stiffness.sum():  # the block would cover too little to help
            return 0
        cdef const Py_ssize_t* block = index_data(self.block)
        for k in range(outputs):
            gram = objective.output_gram(k, self.block, self.plan.rows, shift)
            for c in range(count):
                data(gram)[(c + 1) * (row_stride(gram) + 1)] += l2[block[c] * outputs + k] * self.boost
            factorise(gram[1:, 1:] if shift is None else gram, threads)
            self.factors.append(gram[1:, 1:])
        return 0

    cdef int solve(self, double* values) except -1:
        cdef Objective objective = self.objective
        cdef Py_ssize_t outputs = objective.n_outputs, count = self.n_in_block, i, k, c
        cdef const double* inverse = data(self.inverse)
        cdef const Py_ssize_t* block = index_data(self.block)
        cdef ndarray solved = empty(count * outputs)
        cdef double* gathered
        for k in range(len(self.factors)):
            gathered = data(solved) + k * count
            for c in range(count):
                gathered[c] = values[block[c] * outputs + k]
            solve_factored(self.factors[k], gathered)
        for i in range(objective.n_coefs):
            values[i] *= inverse[i]
        for k in range(len(self.factors)):
            for c in range(count):
                values[block[c] * outputs + k] = data(solved)[k * count + c]
        for i in range(objective.n_coefs, objective.size):
            values[i] *= inverse[i] if self.intercept_factor is None else 1
        if self.intercept_factor is not None:
            solve_factored(self.intercept_factor, values + objective.n_coefs)
        return 0
