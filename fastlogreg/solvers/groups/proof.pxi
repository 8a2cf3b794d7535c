# The certificate of a group lasso.
#
# Without a ridge, v must be scaled until no group's pull exceeds 1. With only the unpenalised parameters on the face,
# that costs the first power of the error, so the fit must go further than its gap needs. With the groups in use on the
# face as well it costs the second power, but their Hessian may be costly.

cdef int MOST_GROUP_PROOFS = 8


cdef class GroupCertificate(Certificate):
    """Its descent has the `penalty` expanded about the point."""

    cdef GroupPenalty penalty

    cdef double bound(self, double divergence, double share) noexcept:
        cdef double terms = self.penalty.fenchel_gap(self.descent.point, share * self.duals)
        return share * divergence + (1 - share) * max(self.descent.objective.value, 0) + terms

    cdef double largest_share(self) except? -1:
        return 1 if self.penalty.l2.any() else 1 / max(self.penalty.pulls(self.duals).max() * (1 + 1e-15), 1)


cdef class GroupProver(Prover):
    cdef GroupCertificate unfinished_certificate(self):
        cdef Descent descent = self.descent
        cdef GroupCertificate certificate = GroupCertificate.__new__(GroupCertificate)
        certificate.penalty = descent.penalty
        cdef Penalty expanded = certificate.penalty.expanded_at(descent.point)
        cdef Descent local = Descent(descent.objective, expanded, descent.promise, 0)
        local.point, local.value, certificate.descent = descent.point, descent.value, local
        local.gradient = local.penalty.add_ridge(descent.objective.gradient, descent.point)
        return certificate

    cdef Certificate certify(self, ndarray face, Py_ssize_t step):
        with np.errstate(all="ignore"):
            return self.unfinished_certificate().completed(face, step, self.failures > 1)

    cdef list faces(self):
        """The unpenalised parameters; and those with the groups in use."""
        cdef Objective objective = self.descent.objective
        cdef GroupPenalty penalty = self.descent.penalty
        used = penalty.in_use(self.descent.point)[penalty.groups[:objective.n_coefs:objective.n_outputs]]
        return [face_of(self.descent, chosen) for chosen in (penalty.unpenalised(objective.n_outputs), 1.0 * used)]

    cdef str examine(self, Descent subject, bint may_wait):
        cdef Descent descent = self.descent
        cdef GroupCertificate guess = self.unfinished_certificate()
        self.subject, guess.duals = descent, descent.penalty.l2 * descent.point - descent.centred_gradient()
        small, whole = self.faces()
        with np.errstate(all="ignore"):
            shortfall = guess.bound(0, guess.largest_share()) / (0.7 * descent.promise * descent.value)
        cdef double cost = system_cost(descent, whole)
        may_wait &= descent.estimate > POLISHED
        if shortfall <= 1 and not self.failures or cost == INFINITY and not may_wait:
            self.prove(small, 1)
        elif cost <= 100e3 + 0.2 * descent.spent or not may_wait:
            self.failures = max(self.failures, 2 * (not may_wait))  # which allows for rounding error
            self.prove(whole, 1)
        elif shortfall <= 0.5 ** self.failures:
            self.prove(small, 1)
        else:
            descent.tighten(min(max(shortfall * shortfall, 4), 1e4))
            return "running"
        if self.gap <= descent.promise:
            return "converged" if self.is_resolved() else "stalled"
        self.failures += 1
        descent.tighten(100)
        if may_wait and self.failures < MOST_GROUP_PROOFS:
            return "running"
        return "separable" if is_separable(descent, descent.promise) else "stalled"
