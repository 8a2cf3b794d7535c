# A fit of a few of the rows, whose result and Hessian start the fit of them all.

cdef Py_ssize_t SAMPLE_STEP = 17  # prime, so that rows which repeat in a cycle are all met
cdef double ROWS_PER_PARAMETER = 20  # in a sample whose optimum is a useful start


cpdef double sampling_gap(Objective sample) except -1:
    """The relative gap that a sample's optimum tends to leave on the whole; 0 if it has too few rows to be of use."""
    cdef ndarray totals = sample.loss.class_totals()
    cdef double rows = sample.loss.n_rows
    if rows < ROWS_PER_PARAMETER * sample.size or not rows * totals.min() > 2.5 * sample.n_features * totals.sum():
        return 0
    return 0.5 * sample.size / rows


cdef class RowSample(Reduction):
    def __cinit__(self, Objective whole):
        self.objective = whole.take_rows(slice(None, None, SAMPLE_STEP))

    cdef Penalty reduced_penalty(self, Descent whole):
        return whole.penalty.derived(None, 1.0 / SAMPLE_STEP)

    cdef Preconditioner preconditioner(self, Penalty penalty):
        """The sample's Hessian, scaled to stand for the full one; None if it is too large or misses a column."""
        cdef Objective objective = self.objective
        cdef Plan plan = whole_plan(objective, INFINITY)
        if 24.0 * objective.size * objective.size > SAMPLE_STEP * memory_allowance(objective):
            return None
        if plan.cost > 4 * SAMPLE_STEP * objective.pass_cost():
            return None
        cdef Preconditioner preconditioner = new_preconditioner(objective, penalty, plan)
        preconditioner.scale = 1.0 / SAMPLE_STEP
        return preconditioner if preconditioner.diagonal.all() else None
