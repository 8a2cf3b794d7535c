# SAG and SAGA, on scaled and, where the kernels can, centred columns, with rows drawn by their smoothness.
#
# Schmidt, Le Roux and Bach (2017), "Minimizing finite sums with the stochastic average gradient"; Defazio, Bach and
# Lacoste-Julien (2014), "SAGA". The kernels state the update.

# Measured on dense and text data. The step is far longer than theory allows: the smoothness is an overestimate, the
# residuals are bounded, and `caution` shortens it wherever the objective rises.
cdef double STEP_SHARE = 0.1, STEP_CAP = 0.03, L1_STIFFNESS = 4


cdef class Stochastic(Method):
    """One step is an epoch. The full gradient is checked every few, and `assessor` confirms the end."""

    cdef Method assessor
    cdef Averages averages
    cdef ndarray point, checked, scales, centres, norms, rows, boosts
    cdef Random random
    cdef Py_ssize_t epochs, last_check, next_check
    cdef double step_size, caution, gap_ratio, checked_value, lowest
    cdef Pace pace

    def __cinit__(self, Descent descent, str name, Method assessor, seed):
        self.descent, self.name, self.assessor, self.random = descent, name, assessor, seed
        self.point = self.checked = descent.point
        self.lowest = self.checked_value = descent.value
        self.caution, self.gap_ratio, self.pace, self.next_check = 1, 3, Pace(), 1
        self.scale_columns()
        self.averages = Averages(descent.objective, descent.penalty, self.centres, self.scales)
        self.norms = full(descent.objective.loss.n_rows, data(self.scales)[descent.objective.n_features])
        self.averages.design.add_row_norms(self.centres, self.scales, self.norms)
        self.schedule()

    cdef int scale_columns(self) except -1:
        """Scale each feature's step by the inverse of its curvature, rounded so that many features share one.

        An L1 term holds a rare feature back as a ridge would: by l1 / |w|, where |w| times an entry is about 1.
        """
        cdef Objective objective = self.descent.objective
        cdef Penalty penalty = self.descent.penalty
        cdef bint lazy = objective.design.skips_zeros
        cdef Py_ssize_t outputs = objective.n_outputs, features = objective.n_features, j
        means, squares, totals = objective.centred_moments(penalty.free_intercept and not lazy)
        cdef double total = totals.sum(), curvature
        cdef ndarray sums = np.append(squares.reshape(features, -1).sum(axis=1), total), entries = zeros(features + 1)
        self.centres, self.scales = zeros(features), zeros(features + 1)
        if means is not None and total:  # the kernels have one centre for all outputs
            means = means.reshape(features, -1)
            self.centres[:] = means[:, 0] + ((means - means[:, :1]) * totals).sum(axis=1) / total
            sums[:features] += ((means - self.centres[:, None]) ** 2 * totals).sum(axis=1)
        if lazy and not penalty.smooth:  # a column's typical entry, from its moments
            firsts = np.append(objective.moments(None)[0].reshape(features, -1).sum(axis=1), total)
            with np.errstate(all="ignore"):
                entries = np.fmin(sums / np.abs(firsts), np.sqrt(sums * objective.loss.n_rows / total))
        cdef PenaltyTerm term
        cdef int exponent
        for j in range(features + objective.fit_intercept):
            term = term_at(table_of(penalty), j * outputs)
            curvature = data(sums)[j] / outputs + term.l2 + L1_STIFFNESS * term.l1 * data(entries)[j]
            if curvature > 0:
                frexp(sqrt(0.5) / curvature, &exponent)
                data(self.scales)[j] = ldexp(1, exponent)
        return 0

    cdef ndarray smoothness(self):
        """Each row's curvature along its own direction, with room for what the coming epoch may bring."""
        cdef Objective objective = self.descent.objective
        cdef Loss loss = objective.loss
        cdef Py_ssize_t n_rows = loss.n_rows, i, k
        cdef ndarray result = zeros(n_rows), part = empty(n_rows)
        cdef double* out = data(result)
        cdef double* curvature = data(part)
        cdef const double* norms = data(self.norms)
        cdef double most = 0.5 if loss.coupled else 0.25, weight
        for k in range(loss.n_outputs):
            loss.curvature(k, 0, n_rows, data(objective.state), curvature)
            for i in range(n_rows):
                out[i] = max(out[i], 4 * most * fabs(curvature[i]))
        cdef double room = kernels.shift_and_sum(out, 0, n_rows) / fabs(loss.class_totals().sum())
        room += most / (self.epochs + 1) ** 2
        for i in range(n_rows):
            weight = fabs(loss.weight_data[i]) if loss.weight_data else 1
            out[i] = norms[i] * min(weight * most, out[i] + weight * room)
        return result

    cdef int schedule(self) except -1:
        """List each row once for each time that its smoothness holds the mean, and set the boosts and the step.

        The step is the inverse of the smoothness per copy, plus a term that caps it where rows far outnumber
        columns: longer steps would only add noise there.
        """
        cdef ndarray smoothness = self.smoothness(), boosts = empty(length(smoothness))
        cdef const double* values = data(smoothness)
        cdef double* copies = data(boosts)
        cdef Py_ssize_t n_rows = length(smoothness), size = 0, i, _copy
        cdef double mean = kernels.shift_and_sum(data(smoothness), 0, n_rows) / n_rows, largest = 0
        cdef ndarray listed = empty_indices(2 * n_rows + 1)
        cdef Py_ssize_t* rows = index_data(listed)
        if not 0 < mean < INFINITY:
            n_rows = 0
        for i in range(n_rows):
            copies[i] = max(<Py_ssize_t> (values[i] / mean), values[i] > 0)
            largest = max(largest, values[i] / (copies[i] or 1))
            for _copy in range(<Py_ssize_t> copies[i]):
                rows[size] = i
                size += 1
        for i in range(n_rows):
            copies[i] = size / (copies[i] or 1) - 1
        self.rows, self.boosts = listed[:size], None if self.name == "sag" else boosts
        self.step_size = 1 / (self.caution * max(size, 1) * (STEP_SHARE * largest + STEP_CAP))
        return 0

    cdef ndarray order(self):
        """SAGA goes through the list in a random order, which beats independent draws. SAG is stable only on those."""
        cdef Py_ssize_t size = length(self.rows), i
        cdef Py_ssize_t* rows = index_data(self.rows)
        if self.name == "saga":
            shuffle(&self.random, rows, size)
            return self.rows
        cdef ndarray drawn = empty_indices(size)
        for i in range(size):
            index_data(drawn)[i] = rows[draw(&self.random, size)]
        return drawn

    cdef double scaled_gap(self) except? -1:
        """What a proximal step would gain if the scaled columns were orthogonal."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef Penalty penalty = descent.penalty
        cdef ndarray gradient = copy_of(descent.gradient), centres = objective.per_coefficient(self.centres)
        cdef const double* point = data(descent.point)
        cdef const double* inverses = data(self.scales)
        cdef double* slopes = data(gradient)
        cdef double gap = 0, inverse, step
        cdef Py_ssize_t outputs = objective.n_outputs, j, i
        objective.centre_gradient(slopes, data(centres))
        for j in range(objective.n_features + 1):
            inverse = inverses[j]
            if not inverse:
                continue
            for i in range(j * outputs, (j + 1) * outputs):
                step = -inverse * slopes[i]
                if not penalty.smooth:
                    step = proximal(term_at(table_of(penalty), i), point[i] + step, inverse) - point[i]
                gap += step * step / (2 * inverse)
        return gap

    cdef double progress(self) noexcept:
        return self.pace.best()

    cdef int step(self) except -1:
        self.point = self.averages.run(self.point, self.order(), self.step_size, self.boosts)
        self.epochs += 1
        return self.check() if self.epochs == self.next_check else 0

    cdef int synchronise(self) except -1:
        cdef Descent descent = self.descent
        if descent.status == "running":
            descent.move_to(descent.balanced(copy_of(self.point)))
            if not descent.value <= 1.5 * fabs(self.lowest):  # the local curvature misled the step size
                descent.move_to(self.checked)
        return 0

    cdef int check(self) except -1:
        cdef Descent descent = self.descent
        self.synchronise()
        if descent.point is self.checked:
            self.caution *= 2
        elif descent.value > self.checked_value + 1e-12 * fabs(self.checked_value):
            self.caution *= 1.2
        self.point = self.checked = descent.point
        self.checked_value, self.lowest = descent.value, min(self.lowest, descent.value)
        cdef double gap = self.scaled_gap(), enough = descent.promise * fabs(descent.value)
        self.pace.record(gap, self.epochs - self.last_check)
        cdef bint audit = self.last_check < 17 <= self.epochs  # a hand-over at 20 should rest on a measured gap
        if self.gap_ratio * gap > enough and not audit:
            descent.judge(self.gap_ratio * gap)
        else:
            self.assessor.assess()
            self.gap_ratio = max(3, descent.estimate * fabs(descent.value) / gap) if gap else 1e6
            if descent.status == "running" and descent.estimate <= descent.promise:  # only polishing is left
                for _ in range(100):
                    if descent.status == "running":
                        self.assessor.step()
                descent.settle()
                self.point = self.checked = descent.point
        cdef double epochs_left = self.pace.steps_to_gain(self.gap_ratio * gap / enough) if self.pace.gain() > 0 else 1
        self.last_check = self.epochs
        self.next_check = self.epochs + (1 if not epochs_left > 2 else 2 if epochs_left < 3 else 3)
        return self.schedule() if descent.status == "running" else 0
