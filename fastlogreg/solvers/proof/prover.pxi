# Ask for a certificate when that is worth its cost, and decide what follows from it.


cdef class Prover:
    """`gap` is the latest proven bound on (F - F*) / F*, for `proven_point`."""

    cdef Descent descent, subject
    cdef Certificate certificate
    cdef ndarray proven_point
    cdef double gap, waiting_since
    cdef int failures

    def __cinit__(self, Descent descent):
        self.descent, self.gap, self.waiting_since = descent, INFINITY, -1

    cdef str examine(self, Descent subject, bint may_wait):
        """Try to end the fit at the descent's point. Return its status, having lowered its goal if that is "running".

        `subject` is the descent itself, or one at the same point whose loss has a barrier added.
        """
        cdef Descent descent = self.descent
        self.subject = subject
        cdef Proposal proposal = Proposal(
            subject, descent.spent if self.waiting_since < 0 else self.waiting_since, self.failures > 0
        )
        may_wait &= descent.estimate > (POLISHED if proposal.to_rounding else FINEST)
        if may_wait and proposal.gain > 1 and self.wait(proposal.cost, proposal.gain):
            return "running"
        self.failures += proposal.to_rounding  # which makes the proof allow for rounding error
        self.prove(proposal.face, proposal.step)
        while self.gap > descent.promise and proposal.step > 1 and not self.meets_conditions(proposal):
            proposal.step = proposal.step // 5 | 1  # the sample may have missed a rare column
            self.prove(proposal.face, proposal.step)
        if self.gap <= descent.promise:
            return "converged" if self.is_resolved() else "stalled"
        if self.meets_conditions(proposal):
            return "stationary"
        self.failures += 1
        descent.tighten(min(max(4 * self.gap / descent.promise, 4), 100))
        return "running"

    cdef bint is_resolved(self) noexcept:
        """Whether float64 can evaluate F, and so predict, as closely as the default `tol` promises.

        If it cannot, the rounding error counts towards the gap.
        """
        cdef NewtonSystem system = self.certificate.system
        if system is None:
            return True
        cdef double error = system.rounding / sqrt(self.descent.value * self.descent.objective.loss.n_rows)
        if error <= 4 * max(self.descent.promise, 1e-8):  # the bound on rounding error is about four times too large
            return True
        self.gap += error
        return False

    cdef bint meets_conditions(self, Proposal proposal) noexcept:
        return proposal.conditions and (self.certificate.violation / LEEWAY) ** 2 <= self.descent.promise

    cdef bint wait(self, double cost, double shortfall) except -1:
        """Lower the goal instead of proving, if the proof costs more than a pass and the waiting so far."""
        cdef Descent descent = self.descent
        cdef double unit = descent.objective.pass_cost()
        if self.waiting_since < 0:
            self.waiting_since = descent.spent
        if cost <= 1.5 * unit + 10e3 + descent.spent - self.waiting_since:
            return False
        descent.tighten(min(1.2 * shortfall, 5 * sqrt(shortfall), 1e4 if cost > 8 * unit else 10))
        return True

    cdef Certificate certify(self, ndarray face, Py_ssize_t step):
        cdef Certificate certificate = Certificate.__new__(Certificate)
        certificate.descent = self.subject
        return certificate.completed(face, step, self.failures > 0)

    cdef list faces(self):
        """Those worth trying for a fit that has ended early."""
        cdef Descent descent = self.descent
        cdef list choices = [full(descent.objective.n_features, 1), Terms(descent, True).infinite]
        return [face_of(descent, chosen) for chosen in choices]

    cdef int prove(self, ndarray face, Py_ssize_t step) except -1:
        cdef Descent descent = self.descent, subject = self.subject
        if self.failures and subject.penalty.free_intercept:
            subject.objective.recentre()
        cdef Certificate certificate = self.certify(face, step)
        cdef double allowed = descent.promise * fabs(descent.value)
        if certificate.gap > allowed and certificate.offenders is not None and length(certificate.offenders) <= FEW:
            certificate = self.certify(np.union1d(face, certificate.offenders), step)
        cdef double strength = subject.objective.loss.barrier, gap = max(certificate.gap, 0)
        if strength:  # F* is at least (the subject's minimum) / (1 + strength)
            gap = (gap + descent.value - subject.value + strength * descent.value) / (1 + strength)
        self.certificate, self.proven_point = certificate, descent.point
        self.gap = gap / (descent.value - gap) if gap < descent.value else INFINITY
        return 0

    cdef double last_word(self) except? -1:
        """The best bound that is cheap to prove for a fit that has ended early."""
        cdef Descent descent = self.descent
        if self.proven_point is descent.point and self.gap < INFINITY:
            return self.gap
        cdef double promise = descent.promise, best = INFINITY
        cdef ndarray face
        cdef Certificate earlier = self.certificate
        self.subject, self.failures = descent, 0
        descent.promise = max(promise, 10 * min(descent.estimate, 0.1))
        for face in self.faces():
            if system_cost(descent, face) <= 1e6 + descent.spent + 4 * descent.objective.pass_cost():
                self.prove(face, 1)
                best = min(best, self.gap)
        descent.promise, self.gap, self.certificate = promise, best, earlier or self.certificate
        return best

    cdef ndarray blamed(self):
        """The features that give the largest terms to the margins, now or after the last proof's step."""
        cdef Objective objective = self.descent.objective
        cdef ndarray sizes = np.abs(self.descent.point)
        if self.certificate is not None and self.certificate.system is not None:
            sizes += np.nan_to_num(np.abs(self.certificate.system.step), posinf=0)
        with np.errstate(over="ignore"):
            sizes = (sizes[:objective.n_coefs] * objective.column_norms()).reshape(objective.n_features, -1).sum(axis=1)
        order = np.argsort(-sizes, kind="stable")
        return order[sizes[order] > min(0.2 * sizes.max(), 1e6 * np.median(sizes) + 1e-3 * sizes.max())]
