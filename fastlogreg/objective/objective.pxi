# The summed, weighted loss of a linear model, as solvers see it.

cdef double OFF_CENTRE = 1e4  # a squared mean over its variance, beyond which a column's centre is renewed
cdef double VANISHED = 1e-70  # curvature whose square would underflow in products


cdef class Objective:
    """The unpenalised loss as a function of one flat vector of parameters.

    The vector holds the coefficients, laid out (features, outputs), and then the intercepts. Without
    `fit_intercept` those are still there, with a zero gradient. Curvature always refers to the last evaluation,
    at `point`. Matrices take negative weights at their absolute value, so that they stay semidefinite.

    `cache` is for whatever solvers can reuse from one penalty to the next. An objective serves one thread.
    A `remote` one has its rows elsewhere: it offers sums over them, but no rows or columns.
    """

    def __init__(self, Design design not None, Loss loss not None, offset=None, bint fit_intercept=True):
        if design.n_rows != loss.n_rows:
            raise ValueError(f"X has {design.n_rows} rows, but there are {loss.n_rows} targets.")
        self.design, self.loss, self.fit_intercept, self.cache = design, loss, fit_intercept, {}
        self.offset = checked_offset(offset, design.n_rows, loss.n_outputs)
        self.n_features, self.n_outputs, self.n_intercepts = design.n_columns, loss.n_outputs, loss.n_intercepts
        self.n_coefs = self.n_features * self.n_outputs
        self.size = self.n_coefs + self.n_intercepts
        self.couplings, self.sampler = zeros(self.n_intercepts), RowSampler(design, loss.weights)

    cpdef ndarray flatten(self, coef, intercept):
        """The parameters for coef of shape (outputs, features)."""
        cdef ndarray table = as_doubles(coef), intercepts = as_doubles(intercept), parameters = empty(self.size)
        if table.ndim != 2 or table.shape[0] != self.n_outputs or table.shape[1] != self.n_features:
            raise ValueError(f"coef must have shape {self.n_outputs, self.n_features}, not {np.shape(coef)}.")
        if intercepts.ndim != 1 or length(intercepts) != self.n_intercepts:
            raise ValueError(f"intercept must have shape ({self.n_intercepts},), not {np.shape(intercept)}.")
        transpose(data(table), self.n_features, self.n_outputs, self.n_features, data(parameters), self.n_outputs)
        memcpy(data(parameters) + self.n_coefs, data(intercepts), self.n_intercepts * sizeof(double))
        return parameters

    cpdef tuple unflatten(self, ndarray parameters):
        cdef ndarray coef = empty_table(self.n_outputs, self.n_features), intercept = plain_vector(self.n_intercepts)
        transpose(data(parameters), self.n_outputs, self.n_features, self.n_outputs, data(coef), self.n_features)
        memcpy(data(intercept), data(parameters) + self.n_coefs, self.n_intercepts * sizeof(double))
        return coef, intercept

    def loss_and_gradient(self, coef, intercept):
        """The loss, its gradient for coef and its gradient for the intercept."""
        cdef double value = self.evaluate(self.flatten(coef, intercept))
        if not (all_finite(&value, 1) and all_finite(data(self.gradient), self.size)):
            raise FloatingPointError("The loss or its gradient is not finite.")
        return value, *self.unflatten(self.gradient)

    cdef ndarray sweep_with(self, ndarray vector, bint product):
        cdef GradientSweep sweep = <GradientSweep> self.sweep
        cdef Py_ssize_t i = 0
        if sweep is None:
            sweep = GradientSweep.__new__(GradientSweep)
            sweep.prepare(self.design, self.n_outputs, None, self.size + 1, True)
            if self.state is None:
                self.state = empty(self.loss.n_states * self.loss.n_rows)
            self.sweep, sweep.loss, sweep.state = sweep, self.loss, data(self.state)
        while i < self.n_coefs and data(vector)[i] == 0:
            i += 1
        sweep.multiply_by(data(vector) if i < self.n_coefs else NULL)
        sweep.intercepts, sweep.product, sweep.blend = data(vector) + self.n_coefs, product, self.blend
        sweep.offset_data = data(None if product else self.offset)
        cdef const double* sums = sweep.total()
        cdef ndarray result = empty(self.size)
        sweep.unstage(sums, data(result))
        if not product:
            self.value = sums[self.size]
        for i in range(self.n_coefs, self.size):
            data(result)[i] = sums[i] if self.fit_intercept else 0
        return result

    cpdef double evaluate(self, ndarray parameters, double blend=0) except? -1:
        """Return the loss, and set `point`, `value` and `gradient`. Neither array may be changed afterwards.

        With a `blend`, curvature is taken as if each row's probabilities had gone that share of the way to its target
        or, if it is negative, to equal probabilities.
        """
        if self.point is not None and blend == self.blend and not memcmp(
            data(self.point), data(parameters), self.size * sizeof(double)
        ):
            return self.value
        self.point, self.blend = None, blend
        self.gradient = self.sweep_with(parameters, False)
        self.value += self.loss.order_barrier(
            data(parameters) + self.n_coefs, data(self.gradient) + self.n_coefs, data(self.couplings)
        )
        self.point = parameters
        return self.value

    cpdef ndarray hessian_product(self, ndarray direction):
        cdef ndarray product = self.sweep_with(direction, True)
        cdef double pull
        cdef Py_ssize_t i
        for i in range(self.n_coefs, self.size - 1):
            pull = data(self.couplings)[i - self.n_coefs] * (data(direction)[i] - data(direction)[i + 1])
            data(product)[i] += pull
            data(product)[i + 1] -= pull
        return product

    cpdef ndarray shift(self):
        """What to subtract from X's columns, for precision, wherever free intercepts can absorb it."""
        if self.known_shift is None:
            self.known_shift = self.design.typical_row(self.loss.weights)
        return self.known_shift

    cdef bint recentre(self, tuple moments=None, int rounds=4) except -1:
        """Move the shift to the curvature-weighted mean, in columns where it is so far off that digits are lost.

        Under softmax that is the mean in the class where the column varies least. `moments` are those about the present
        shift, if the caller has them. Returns whether the shift changed. This also finds the `constant` columns.
        """
        cdef ndarray firsts, squares, totals, shift = self.shift(), moved = None
        cdef Py_ssize_t outputs = self.n_outputs, j, k
        cdef double mean, variance, offset = 0, least, spread
        cdef list constant = []
        firsts, squares, totals = moments or self.moments(shift)
        for j in range(self.n_features):
            least, spread = INFINITY, 0
            for k in range(outputs):
                mean = data(firsts)[j * outputs + k] / data(totals)[k]
                variance = max(data(squares)[j * outputs + k] / data(totals)[k] - mean * mean, 1e-14 * mean * mean)
                spread += data(squares)[j * outputs + k]
                if variance < least:
                    least, offset = variance, mean
            if not spread and fabs(data(shift)[j]) > 1e-50 and not self.partial:
                constant.append(j)
            if offset * offset > OFF_CENTRE * least and data(shift)[j] + offset != data(shift)[j]:
                moved = copy_of(shift) if moved is None else moved
                data(moved)[j] += offset
        if constant:
            self.constant = np.array(constant, np.intp)
        if moved is None:
            return False
        self.known_shift = moved
        if rounds:  # a mean taken about a distant shift has few correct digits
            self.recentre(None, rounds - 1)
        return True

    cdef tuple centred_moments(self, bint centred):
        """Eliminate the intercepts from the Hessian's diagonal: (means, sums of squares about them, totals).

        The means are weighted by curvature, one for each coefficient. They are None unless `centred`.
        """
        cdef ndarray means, squares, totals
        cdef Py_ssize_t outputs = self.n_outputs, j, k, i
        cdef double offset
        means, squares, totals = moments = self.moments(self.shift() if centred else None)
        if centred and self.recentre(moments):
            means, squares, totals = self.moments(self.known_shift)
        if not all_finite(data(squares), self.n_coefs):
            raise FloatingPointError("The Hessian is not finite.")
        if not centred:
            return None, squares, totals
        cdef double* firsts = data(means)
        cdef double* seconds = data(squares)
        cdef const double* shift = data(self.known_shift)
        for j in range(self.n_features):
            for k in range(outputs):
                i = j * outputs + k
                offset = firsts[i] / (data(totals)[k] or 1)
                seconds[i] = max(seconds[i] - offset * firsts[i], DAMPING * seconds[i])
                firsts[i] = shift[j] + offset
        return means, squares, totals

    cpdef Objective with_barrier(self, double strength):
        """The same rows under the loss of barrier.pxi."""
        cdef Loss loss = TailBarrier(self.loss, strength)
        cdef Objective result = Objective(self.design, loss, self.offset, self.fit_intercept)
        result.known_shift, result.constant = self.shift(), self.constant
        return result

    cpdef Objective trusted(self, double budget, double least, Py_ssize_t step):
        """Every `step`-th row, with the curvature of `Loss.trusted`. Only its curvature may be asked for."""
        cdef Objective view = self.take_rows(slice(None, None, step)) if step > 1 else self.on_design(self.design)
        view.state = copy_of(self.state) if step == 1 else self.state.reshape(-1, self.loss.n_rows)[:, ::step].flatten()
        view.loss = view.loss.trusted(data(view.state), budget, max(least, VANISHED * self.loss.lightest_weight()))
        view.couplings, view.known_shift, view.constant = copy_of(self.couplings), self.shift(), self.constant
        view.partial = True
        self.loss.trust_couplings(data(view.couplings), budget)
        return view

    cdef ndarray weighted_gram(self, ndarray weights, double rows, ndarray features, ndarray shift):
        if self.loss.lightest_weight() < 0:
            np.abs(weights, out=weights)
        return self.sampler.gram(weights, rows, features, shift)

    cpdef ndarray hessian(self, ndarray indices, double rows, ndarray shift):
        """The upper triangle of the Hessian in the given parameters, for X - shift, from about `rows` rows."""
        if self.n_outputs > 4 and not self.loss.barrier and length(indices) > 4 and indices.min() >= self.n_coefs:
            return self.class_hessian(indices)
        cdef Assembly assembly = Assembly(indices, self.n_features, self.n_outputs, self.n_intercepts)
        cdef ndarray weights = empty(self.loss.n_rows), features
        cdef Py_ssize_t index
        cdef Term term
        rows = self.rows_per_term(rows, self.loss.n_terms)
        if rows < self.loss.n_rows and self.n_outputs > 1:  # once for all terms, though each has its own features
            self.sampler.cover(rows, self.features_of(indices))
        for index in range(self.loss.n_terms):
            term = self.loss.term(index)
            self.loss.term_weights(term, data(self.state), data(weights))
            features = assembly.features_of(term)
            assembly.add(self.weighted_gram(weights, rows, features, shift), term, features)
        assembly.add_couplings(data(self.couplings))
        return assembly.matrix

    cdef ndarray class_hessian(self, ndarray indices):
        """`hessian` in softmax's intercepts alone, where one Gram matrix of the probabilities holds every term."""
        cdef ndarray weights = np.ones(self.loss.n_rows) if self.loss.weights is None else np.abs(self.loss.weights)
        cdef Design probabilities = as_design(self.state.reshape(self.n_outputs, -1).T, self.design.n_jobs)
        cdef ndarray matrix = new_matrix(length(indices), length(indices)), classes = indices - self.n_coefs
        pairs = probabilities.gram(weights, self.loss.n_rows, np.arange(self.n_outputs, dtype=np.intp), None)
        pairs = np.triu(pairs[1:, 1:], 1)
        pairs = pairs + pairs.T
        matrix[...] = (np.diag(pairs.sum(axis=0)) - pairs)[np.ix_(classes, classes)]
        return matrix

    cpdef ndarray output_gram(self, Py_ssize_t output, ndarray features, double rows, ndarray shift):
        """As `hessian`, for a constant and then some features within one output."""
        cdef ndarray weights = empty(self.loss.n_rows)
        self.loss.curvature(output, 0, self.loss.n_rows, data(self.state), data(weights))
        return self.weighted_gram(weights, rows, features, shift)

    cpdef tuple moments(self, ndarray shift):
        """Sums of curvature times (X - shift) and times its square, (features, outputs), and times 1, (outputs,)."""
        cdef MomentSweep sweep = MomentSweep.__new__(MomentSweep)
        if shift is None:
            shift = zeros(self.n_features)
        sweep.prepare(self.design.without_duplicates(), self.n_outputs, None, 2 * self.n_coefs + self.n_outputs)
        sweep.loss, sweep.state, sweep.shift = self.loss, data(self.state), data(shift)
        cdef const double* sums = sweep.total()
        cdef ndarray firsts = empty(self.n_coefs), seconds = empty(self.n_coefs), totals = empty(self.n_outputs)
        sweep.unstage(sums, data(firsts))
        sweep.unstage(sums + self.n_coefs, data(seconds))
        memcpy(data(totals), sums + 2 * self.n_coefs, self.n_outputs * sizeof(double))
        cdef Py_ssize_t k
        if self.design.skips_zeros and shift.any():  # such kernels cannot apply every shift
            shifted = self.design.ignored_shifts(shift)
            for k in range(self.n_outputs if len(shifted) else 0):
                gram, places = self.output_gram(k, shifted, INFINITY, shift), shifted * self.n_outputs + k
                firsts[places], seconds[places] = gram[0, 1:], gram.diagonal()[1:]
        return firsts, seconds, totals

    cdef ndarray column_norms(self):
        """Per coefficient, with every row counting. It leaves the objective evaluated where all classes are alike."""
        cdef ndarray origin = zeros(self.size)
        origin[self.n_coefs:] = self.loss.null_intercepts(np.ones(len(self.loss.class_totals())))
        self.evaluate(origin)
        return np.sqrt(self.moments(None)[1])

    cpdef tuple weighted_moments(self, ndarray shift):
        """As `moments`, for one output, with the rows' weights in place of their curvature."""
        cdef Objective single = Objective(self.design, BinaryLoss(zeros(self.loss.n_rows), self.loss.weights))
        single.state = full(self.loss.n_rows, 1) if self.loss.weights is None else self.loss.weights
        return single.moments(shift)

    cdef ndarray weighted_norms(self):
        """Each column's norm under the rows' weights, and then that of the intercept's column."""
        if "norms" not in self.cache:
            self.cache["norms"] = np.sqrt(np.concatenate(self.weighted_moments(None)[1:]))
        return self.cache["norms"]

    cdef ndarray curvatures(self):
        """Each output's curvature per row or, for softmax, its weighted probability, which is the first factor."""
        cdef Loss loss = self.loss
        cdef ndarray result = self.state
        if loss.coupled and loss.weights is not None:
            result = (result.reshape(self.n_outputs, -1) * loss.weights).ravel()
        elif loss.n_states > self.n_outputs:
            result = empty(loss.n_rows)
            loss.curvature(0, 0, loss.n_rows, data(self.state), data(result))
        return np.abs(result) if loss.lightest_weight() < 0 else result

    cdef ndarray per_coefficient(self, ndarray per_feature):
        if self.n_outputs == 1:
            return per_feature
        cdef ndarray result = empty(self.n_coefs)
        cdef Py_ssize_t j, k
        for j in range(self.n_features):
            for k in range(self.n_outputs):
                data(result)[j * self.n_outputs + k] = data(per_feature)[j]
        return result

    cdef ndarray indices_of(self, ndarray features):
        """The parameters of a model that has only these features."""
        cdef Py_ssize_t outputs = self.n_outputs, count = length(features) * outputs, i
        cdef ndarray indices = empty_indices(count + self.n_intercepts)
        for i in range(length(indices)):
            index_data(indices)[i] = (
                index_data(features)[i // outputs] * outputs + i % outputs if i < count else self.n_coefs + i - count
            )
        return indices

    cdef ndarray features_of(self, ndarray indices):
        """The features that ascending parameters belong to."""
        cdef ndarray result = empty_indices(length(indices))
        cdef Py_ssize_t* features = index_data(result)
        cdef Py_ssize_t count = 0, a, feature
        for a in range(length(indices)):
            feature = index_data(indices)[a] // self.n_outputs
            if feature < self.n_features and (count == 0 or features[count - 1] != feature):
                features[count] = feature
                count += 1
        return result[:count]

    cdef void centre_gradient(self, double* gradient, const double* centres) noexcept:
        """Turn a gradient into that for X - centres, (features, outputs), with the intercepts absorbing the rest.

        A column known to be `constant` gets zero, in place of rounding error that may be huge. Here and in
        `uncentre_step`, null centres stand for zeros.
        """
        if not centres:
            return
        cdef Py_ssize_t outputs = self.n_outputs, j, k
        cdef double* pulls = gradient + self.n_coefs
        if outputs == 1:
            kernels.add_scaled(gradient, -kernels.shift_and_sum(pulls, 0, self.n_intercepts), centres, self.n_coefs)
        else:
            for j in range(self.n_features):
                for k in range(outputs):
                    gradient[j * outputs + k] -= centres[j * outputs + k] * pulls[k]
        if self.constant is not None:
            for j in range(length(self.constant)):
                memset(gradient + index_data(self.constant)[j] * outputs, 0, outputs * sizeof(double))

    cdef void uncentre_step(self, double* step, const double* centres) noexcept:
        """Turn a step for X - centres into that for X."""
        if not centres:
            return
        cdef Py_ssize_t outputs = self.n_outputs, j, k
        cdef double* intercepts = step + self.n_coefs
        if outputs == 1:
            kernels.shift_and_sum(intercepts, -kernels.dot(step, centres, self.n_coefs), self.n_intercepts)
            return
        for j in range(self.n_features):
            for k in range(outputs):
                intercepts[k] -= centres[j * outputs + k] * step[j * outputs + k]

    cdef double pass_cost(self) noexcept:
        return 1000 + self.design.pass_cost(self.n_outputs)

    cdef double rows_per_term(self, double rows, double terms) noexcept:
        """Each class is in many of softmax's terms, so each term needs fewer rows."""
        return rows * 2 * self.n_outputs / terms if terms > 2 * self.n_outputs and self.loss.coupled else rows

    cdef double hessian_cost(self, double rows, double features, double terms) noexcept:
        """The cost of that many Gram matrices."""
        rows = self.rows_per_term(rows, terms)
        cdef double n_rows = self.design.n_rows
        return terms * (1500 + 1.5 * n_rows + self.design.gram_cost(min(rows, n_rows), features))

    cdef Objective on_design(self, Design design):
        return Objective(design, self.loss, self.offset, self.fit_intercept)

    cpdef Objective take_rows(self, rows):
        weights = None if self.loss.weights is None else self.loss.weights[rows]
        return Objective(
            self.design.take_rows(rows), self.loss.with_rows(self.loss.targets[rows], weights),
            None if self.offset is None else self.offset[rows], self.fit_intercept,
        )

    cdef ColumnStore columns(self):
        if self.store is None:
            self.store = ColumnStore(self.design)
        return self.store
