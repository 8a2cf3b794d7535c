# Run methods until one ends on a proof.

cdef double TINY = 10_000  # entries of X, below which a default fit is polished


def solve(Objective objective not None, Penalty penalty not None, str solver="auto", double tol=1e-4,
          max_iter=100, start=None, seed=0, monitor=None, bint single_precision=False):
    """Minimise objective + penalty to a relative gap of tol^2.

    `start` is (coef, intercept). `monitor` sees the solution after each iteration, and ends the fit by returning
    True. With `single_precision` the result is float32, unless rounding it would break the promise. Raises
    FloatingPointError if X is not finite or its squares overflow.
    """
    count_fit(1)
    try:
        return minimise(objective, penalty, solver, tol, max_iter, start, seed, monitor, single_precision)
    finally:
        count_fit(-1)


cdef Solution minimise(Objective objective, Penalty penalty, str solver, double tol, max_iter, start, seed, monitor,
                       bint single_precision):
    if length(penalty.l2) != objective.size:
        raise ValueError("The penalty was made for another objective.")
    cdef bint polish = tol <= 1e-8 or (tol <= 1e-4 and objective.design.n_entries < TINY)
    cdef bint provable = objective.loss.lightest_weight() > 0
    cdef double promise = tol * tol * (0.9 if single_precision else 1)  # the rest is for rounding the result
    cdef Descent descent = Descent(objective, penalty, promise, 0 if polish else promise / (2.5 if provable else 100))
    cdef Prover prover = (GroupProver if isinstance(penalty, GroupPenalty) else Prover)(descent)
    cdef ndarray guess = None if start is None else feasible(descent, objective.flatten(start[0], start[1]))
    cdef Py_ssize_t n_iter = 0, limit = min(max_iter, 2**31 - 1)
    if limit == 0 or has_one_class(descent):
        descent.start_at(null_point(descent) if limit else feasible(descent, guess))
        descent.status = "unproved" if limit else "max_iter"
        return conclusion(prover, "lbfgs" if solver == "auto" else solver, 0, single_precision, False)
    cdef Choice choice = Choice(descent, solver, seed, limit)
    cdef Method method
    choice.begin(guess)
    while descent.status == "running":
        method = iterate(choice, prover)
        n_iter += 1
        if monitor is not None:
            method.synchronise()
            solution = report(descent, descent.balanced(copy_of(descent.point)), method.name, n_iter, single_precision)
            if monitor(solution) and descent.status == "running":
                descent.status = "stopped"
        if n_iter == limit and descent.status == "running":
            method.synchronise()
            descent.status = "max_iter"
    if descent.status in ("max_iter", "stalled") and descent.value < 0:
        raise ValueError("The fit diverges: with these negative sample weights the objective has no minimum.")
    return conclusion(prover, method.name, n_iter, single_precision, provable)


cdef Method iterate(Choice choice, Prover prover):
    """One iteration: a step of the chosen method, and any further steps that a proof then asks for."""
    cdef Descent descent = choice.descent
    cdef Method method
    while True:
        method = choice.next_method()
        if descent.status == "running":
            method.step()
        PyErr_CheckSignals()
        if descent.status in ("reached", "stalled"):
            review(choice, prover)
            if descent.status == "running":
                continue
        choice.end_iteration()
        return method


cdef int review(Choice choice, Prover prover) except -1:
    """The method has stopped: end the fit on a proof, or set the descent running again."""
    cdef Descent descent = choice.descent
    cdef bint stalled = descent.status == "stalled", careful = choice.route == "careful Newton"
    choice.method.synchronise()
    if not choice.provable:
        descent.status = "unproved" if descent.estimate <= descent.promise else "stalled"
    elif not (careful and stalled):
        descent.drop_blend()
        descent.status = prover.examine(choice.method.subject(), not (stalled or careful))
        choice.proof_failed = stalled or prover.failures >= MOST_FAILURES
    if descent.status == "converged" and prover.certificate.delicate:
        is_separable(descent, 0)  # rounding error may have hidden the last of a separated row's slope
    return 0


cdef bint has_one_class(Descent descent) except -1:
    """With all the weight on one class, a free intercept drives the loss to zero by itself."""
    cdef ndarray totals = descent.objective.loss.class_totals()
    cdef Py_ssize_t k, present = 0
    for k in range(length(totals)):
        if data(totals)[k] < 0 and descent.penalty.free_intercept:
            raise ValueError("The fit diverges: negative sample weights give a class a negative total weight.")
        present += data(totals)[k] != 0
    return present < 2 and descent.penalty.free_intercept
