# An objective whose rows lie elsewhere, in chunks. Every sum over them is a round of communication.
#
# Chunks keep no state: each round tells them the point, so any of them can be lost and read again.

cdef Py_ssize_t LARGEST_FUSED = 512  # parameters: a Hessian of 2 MB
cdef double FEWEST_ROWS = 100  # that a chunk adds to a sample


cdef class ChunkedObjective(Objective):
    """The sum of the chunks' objectives.

    `total(question, combine)` must return `combine` of `question(objective)` over all chunks. `summary` is a loss
    on a few rows that has the class totals and the lightest weight of the whole; this objective takes it over.

    Where the Hessian is cheap beside a round, it is `fused`: it comes with every evaluation until the solver is
    settling, so that a Newton step takes one round.
    """

    cdef object total
    cdef readonly bint fused
    cdef tuple trust
    cdef ndarray known_hessian, hessian_shift

    def __init__(self, total, Design design not None, Loss summary not None, bint fit_intercept=True):
        summary.class_totals(), summary.lightest_weight()  # both are remembered
        summary.n_rows = design.n_rows
        Objective.__init__(self, design, summary, None, fit_intercept)
        self.total, self.remote = total, True
        self.hessian_shift = self.shift() if fit_intercept else None
        self.fused = self.size <= LARGEST_FUSED and (
            Objective.hessian_cost(self, INFINITY, self.n_features, summary.n_terms) <= 2 * self.pass_cost()
        )

    cdef list ask(self, question, tuple arguments):
        """One round. Return the sums of the chunks' answers at the current point."""
        place = self.point, self.blend, self.loss.barrier, self.trust
        return self.total(partial(answer, place, question, arguments), combine)

    cdef ChunkedObjective variant(self, Loss loss):
        cdef ChunkedObjective result = ChunkedObjective(self.total, self.design, loss, self.fit_intercept)
        result.known_shift, result.constant, result.fused = self.shift(), self.constant, False
        return result

    cpdef Objective with_barrier(self, double strength):
        return self.variant(TailBarrier(self.loss, strength))

    cpdef Objective trusted(self, double budget, double least, Py_ssize_t step):
        """A round costs as much for some rows as for all, so `step` is not used."""
        cdef ChunkedObjective view = self.variant(self.loss)
        view.point, view.trust, view.partial = self.point, (budget, least), True
        return view

    cpdef double evaluate(self, ndarray parameters, double blend=0) except? -1:
        if self.point is not None and blend == self.blend and np.array_equal(self.point, parameters):
            return self.value
        self.point, self.blend, self.known_hessian = parameters, blend, None
        cdef bint with_hessian = self.fused and not self.settling
        try:
            sums = self.ask(evaluation, (with_hessian, self.hessian_shift))
        except BaseException:
            self.point = None
            raise
        self.value, self.gradient = sums[0], as_vector(sums[1])
        if with_hessian:
            self.known_hessian = sums[2] + np.triu(sums[2], 1).T
        return self.value

    cpdef ndarray hessian_product(self, ndarray direction):
        return as_vector(self.ask(chunk_product, (direction,))[0])

    cpdef ndarray hessian(self, ndarray indices, double rows, ndarray shift):
        if self.known_hessian is not None and shift is self.hessian_shift:
            return as_matrix(np.triu(self.known_hessian[np.ix_(indices, indices)]))
        self.hessian_shift = shift
        return as_matrix(self.ask(chunk_hessian, (indices, rows / self.design.n_rows, shift))[0])

    cpdef ndarray output_gram(self, Py_ssize_t output, ndarray features, double rows, ndarray shift):
        return as_matrix(self.ask(chunk_gram, (output, features, rows / self.design.n_rows, shift))[0])

    cpdef tuple moments(self, ndarray shift):
        return tuple([as_vector(sums) for sums in self.ask(chunk_moments, (shift,))])

    cpdef tuple weighted_moments(self, ndarray shift):
        return tuple([as_vector(sums) for sums in self.total(partial(chunk_weighted_moments, shift), combine)])

    cdef double hessian_cost(self, double rows, double features, double terms) noexcept:
        if self.known_hessian is not None:
            return 0
        return self.pass_cost() + Objective.hessian_cost(self, rows, features, terms)


cdef ndarray as_vector(values):
    """A copy that the kernels can use, wherever the values came from."""
    return None if values is None else copy_of(as_doubles(values))


cdef ndarray as_matrix(values):
    cdef ndarray matrix = new_matrix(len(values), len(values))
    matrix[...] = values
    return matrix


def answer(tuple place, question, tuple arguments, Objective objective not None):
    """Bring a chunk's objective to the solver's state, and return its terms of the sums."""
    point, blend, barrier, trust = place
    if barrier:
        objective = objective.with_barrier(barrier)
    objective.evaluate(as_vector(point), blend)
    return question(objective if trust is None else objective.trusted(trust[0], trust[1], 1), *arguments)


def combine(*answers):
    with np.errstate(all="ignore"):  # the solvers notice what is not finite
        return [sum(column) for column in zip(*answers)]


def evaluation(Objective objective not None, bint with_hessian, shift):
    terms = [objective.value, objective.gradient]
    return terms + chunk_hessian(objective, np.arange(objective.size), INFINITY, shift) if with_hessian else terms


def chunk_product(Objective objective not None, direction):
    return [objective.hessian_product(as_vector(direction))]


cdef double sample_size(Objective objective, double share) noexcept:
    return max(share * objective.design.n_rows, FEWEST_ROWS)


def chunk_hessian(Objective objective not None, indices, double share, shift):
    return [objective.hessian(np.array(indices, np.intp), sample_size(objective, share), as_vector(shift))]


def chunk_gram(Objective objective not None, Py_ssize_t output, features, double share, shift):
    features = np.array(features, np.intp)
    return [objective.output_gram(output, features, sample_size(objective, share), as_vector(shift))]


def chunk_moments(Objective objective not None, shift):
    return list(objective.moments(as_vector(shift)))


def chunk_weighted_moments(shift, Objective objective not None):
    return list(objective.weighted_moments(as_vector(shift)))
