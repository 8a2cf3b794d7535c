# A proof of how far a point w is from the optimum.
#
# Let p be the model's probabilities, and g_j the penalty on parameter j. For any probabilities q, with
# v = -X' (weights * (q - y)), Fenchel's inequality gives
#
#     F(w) - F*  <=  sum_i weight_i KL(q_i || p_i)  +  sum_j [g_j(w_j) + g_j*(v_j) - v_j w_j].
#
# With q = p, the term of a parameter without a ridge is infinite, and that of a column in large units is huge. So q is
# p moved by a Newton step d in those parameters, the `face`: weights * (q - p) = W X d, for some curvatures W. That
# makes v the penalty's own slope on the face, and the sum of divergences at most d' X' W X d. The W of `Loss.trusted`
# keep q within [0, 1], and ignore rows whose margin is so large that their curvature is about to vanish. W may be zero
# on any rows, so a sample will do for a point that is near enough.

cdef double FORGIVEN = 1e-14  # a change in a column, relative to its norm, that counts as rounding error


cdef class Certificate:
    """`gap` is the bound, and `duals` is v.

    `violation` is the largest error in the optimality conditions of a pure L1 term, relative to its threshold.
    `offenders` lists parameters that would have done better on the face.
    """

    cdef Descent descent
    cdef NewtonSystem system
    cdef ndarray duals, offenders
    cdef double gap, violation
    cdef bint delicate  # it took some slope for rounding error, or may have

    cdef Certificate completed(self, ndarray face, Py_ssize_t step, bint thorough):
        """Bound F - F* at the descent's point, from the curvature of every `step`-th row in the parameters `face`.

        The face must hold every free intercept. A `thorough` proof takes more passes to allow for rounding error.
        """
        self.gap = self.total(self.correct(face, step, thorough))
        return self

    cdef double correct(self, ndarray face, Py_ssize_t step, bint thorough) except? -1:
        """Set `duals`. Return a bound on the sum of divergences, or infinity if q may leave [0, 1]."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        if not length(face) and not thorough:
            self.duals = -objective.gradient
            return 0
        # A step in the intercepts alone moves every row alike, so it can be checked without limiting the curvature.
        cdef bint alike = objective.loss.has_row_kernel and not thorough and index_data(face)[0] >= objective.n_coefs
        cdef double budget = descent.promise * fabs(descent.value)
        cdef Objective trusted = objective.trusted(1e-300 if alike else budget, 0, step)
        cdef NewtonSystem system = solved_system(trusted, descent, face, thorough, budget if thorough else INFINITY)
        cdef Py_ssize_t a, i
        cdef double lowest = 0, highest = 0
        self.system, self.delicate, face = system, system.delicate or thorough, system.face
        if length(face) < objective.size - (0 if objective.fit_intercept else objective.n_intercepts):
            self.duals = trusted.hessian_product(system.step)
            add_scaled(self.duals, 1, objective.gradient)
            np.negative(self.duals, out=self.duals)
            if thorough:
                self.forgive_rounding(trusted.moments(None)[1])
        else:
            self.duals = zeros(objective.size)
        if objective.constant is not None:  # v is a multiple of the intercepts', which is zero
            self.duals[objective.indices_of(objective.constant)] = 0
        for a in range(length(face)):
            i = index_data(face)[a]
            data(self.duals)[i] = data(system.duals)[a]
            lowest, highest = min(lowest, data(system.step)[i]), max(highest, data(system.step)[i])
        if not (highest - lowest <= 1 if alike else system.energy <= budget):
            return INFINITY
        return (sqrt(max(system.energy, 0)) + system.rounding) ** 2

    cdef int forgive_rounding(self, ndarray squares) except -1:
        """Set each v that is within rounding error of the penalty's slope to that slope."""
        cdef Descent descent = self.descent
        cdef double* duals = data(self.duals)
        cdef double w, error
        cdef PenaltyTable table = table_of(descent.penalty)
        cdef PenaltyTerm term
        cdef Py_ssize_t i
        for i in range(descent.objective.n_coefs):
            term, w = term_at(table, i), data(descent.point)[i]
            error = fabs(violation(term, w, term.l2 * w - duals[i]))
            if 0 < error <= FORGIVEN * sqrt(data(squares)[i] * fabs(descent.value)):
                duals[i] = term.l2 * w + slope_towards(term, w, duals[i])
        return 0

    cdef double bound(self, double divergence, double share) noexcept:
        """The bound after q has moved towards y, so that v is only `share` of what it was.

        The divergence is convex in q, so it is then at most share * divergence + (1 - share) * loss.
        """
        cdef Objective objective = self.descent.objective
        cdef Py_ssize_t count = objective.size if objective.fit_intercept else objective.n_coefs, i
        cdef const double* point = data(self.descent.point)
        cdef const double* duals = data(self.duals)
        cdef PenaltyTable table = table_of(self.descent.penalty)
        cdef double terms = 0, other = 0, slope
        if self.descent.penalty.smooth:
            for i in range(count):
                slope = table.l2[i] * point[i] - share * duals[i]
                terms, other = other, terms + (slope * slope / (2 * table.l2[i]) if slope else 0)
        else:
            for i in range(count):
                if not (point[i] == 0) & (fabs(duals[i]) <= table.l1[i]):
                    terms += fenchel_gap(term_at(table, i), point[i], share * duals[i])
        return share * divergence + (1 - share) * max(objective.value, 0) + terms + other

    cdef double largest_share(self) except? -1:
        """Of v, that exceeds no pure L1 term's threshold. This also finds the `violation` and the `offenders`."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef const double* point = data(descent.point)
        cdef const double* duals = data(self.duals)
        cdef double share = 1
        cdef vector[Py_ssize_t] offenders
        cdef PenaltyTable table = table_of(descent.penalty)
        cdef PenaltyTerm term
        cdef Py_ssize_t i
        if descent.penalty.smooth:
            return 1
        for i in range(objective.size if objective.fit_intercept else objective.n_coefs):
            if (point[i] == 0) & (fabs(duals[i]) <= table.l1[i]) or table.l2[i]:
                continue
            term = term_at(table, i)
            if term.l1:
                self.violation = max(self.violation, fabs(violation(term, point[i], -duals[i])) / term.l1)
            if fenchel_gap(term, point[i], duals[i]) == INFINITY:
                offenders.push_back(i)
                share = min(share, (1 - 1e-15) * term.l1 / fabs(duals[i]))
        if offenders.size():
            self.offenders = np.array(offenders, np.intp)
        return share

    cdef double total(self, double divergence) except? -1:
        """The best bound. v must shrink to its `largest_share`, and should shrink further if w is far off."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective
        cdef Py_ssize_t i
        if divergence == INFINITY:
            self.violation = INFINITY
            return INFINITY
        for i in range(objective.n_outputs):
            if is_absent(objective, i):  # q gives the class nothing, which costs the sum of its probabilities
                divergence += data(objective.gradient)[objective.n_coefs + i]
                self.duals[i::objective.n_outputs] = 0
        cdef double share = self.largest_share(), bound = self.bound(divergence, share), better
        while descent.value / 2 < bound < INFINITY:
            share /= 4
            better = self.bound(divergence, share)
            if not better < bound:
                break
            bound = better
        return bound
