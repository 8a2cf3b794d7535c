# Everything that decides which method runs. Each choice follows estimated costs and measured progress, never the clock
# or the number of threads. Before every iteration, the fit takes the first route that suits it in `ROUTES`, below.

# Careful Newton takes over after this many failed proofs or iterations, or when a small expected decrease falls slowly.
cdef int MOST_FAILURES = 2, MOST_ITERATIONS = 80, PATIENT_ITERATIONS = 12
cdef double SMALL_DECREASE = 1e-3, SLOWEST_GAIN = 0.17  # relative to F; in its logarithm, per iteration
# With fewer columns than this, a Hessian is cheaper than sweeps over fields.
cdef Py_ssize_t LEAST_LEVELS = 400
# Sampled Newton needs this many classes, a costly pass, and a Hessian that would cost more than so many passes.
cdef double LEAST_CLASSES = 8, LEAST_SAMPLED_NEWTON = 500e3, HESSIAN_PASSES = 10
# Dual ascent needs a costly pass, wide X, and a mean of weight * |x|^2 / ridge that is neither low nor high.
cdef double LEAST_ASCENT_PASS = 200e3, LEAST_ASCENT_FEATURES = 1000, SOFTEST_ROWS = 0.15, STIFFEST_ROWS = 100
cdef double STIFFEST_CLASSES = 1e4  # the same limit under softmax, where L-BFGS is a weaker rival
cdef double LEAST_OVERLAP = 0.005  # without overlap, columns are uncorrelated; text and one-hot codes have 0.05 or more
# The row space needs this many features per row and in all, and may cost the passes that a wide fit tends to need.
cdef double WIDE_SHAPE = 1.2, LEAST_WIDE_FEATURES = 100, WIDE_PASSES = 60
# Orthant-wise L-BFGS is tried if proximal Newton would cost this many of its steps, and a margin for small fits.
cdef double LEAST_ORTHANT_STEPS = 40, ORTHANT_MARGIN = 1e6
# A named solver runs this long before its pace is judged, and leaves `auto` these iterations to finish in.
cdef int TRIAL_ITERATIONS = 20, RESERVED_ITERATIONS = 8
# Before the first iteration: a fit of a row sample needs a costly pass, and a copy of the columns that can enter needs
# this many idle coefficients, and one more for each of so many entries.
cdef double LEAST_SAMPLED_PASS = 3e6, LEAST_IDLE = 2000, ENTRIES_PER_IDLE = 8


cdef class Choice:
    """The state of the choice within one fit. `route` is the one that `method` came from."""

    cdef Descent descent
    cdef str solver, route
    cdef object seed
    cdef Method method
    cdef ProximalNewton newton  # kept while other methods run, as it learns about the problem
    cdef Preconditioner inherited
    cdef ndarray guess
    cdef Pace pace
    cdef set abandoned
    cdef Py_ssize_t iterations_left
    cdef double orthant_steps
    cdef bint provable, proof_failed

    def __cinit__(self, Descent descent, str solver, seed, Py_ssize_t iterations):
        self.descent, self.solver, self.seed, self.iterations_left = descent, solver, seed, iterations
        self.pace, self.abandoned, self.orthant_steps = Pace(), set(), LEAST_ORTHANT_STEPS
        self.provable = descent.objective.loss.lightest_weight() > 0

    cdef int begin(self, ndarray guess) except -1:
        """Start at a fit of a row sample, if there is no guess and it pays. Else the first route starts."""
        cdef Descent descent = self.descent, part
        self.guess = guess
        if guess is not None:
            return 0
        cdef RowSample sample = RowSample(descent.objective) if self.suits_row_sample() else None
        cdef double gap = 0 if sample is None else sampling_gap(sample.objective)
        if not gap:
            descent.blend = BLEND if self.solver in ("auto", "lbfgs") else 0
            return 0
        descent.take_route("row sample")
        part = sample.descent_for(descent, gap, gap)
        solve_without_proof(part, 30)
        if start_near(descent, sample.lifted(part, descent)) and descent.penalty.smooth and not is_named(self):
            self.inherited = sample.preconditioner(part.penalty)
        return 0

    cdef bint suits_row_sample(self) except -1:
        cdef Objective objective = self.descent.objective
        return (
            self.provable and not objective.remote and self.solver not in ("sag", "saga")
            and objective.pass_cost() >= LEAST_SAMPLED_PASS
            and objective.loss.n_rows >= SAMPLE_STEP * ROWS_PER_PARAMETER * objective.size
        )

    cdef Descent placed(self):
        if self.descent.point is None and self.guess is not None:
            start_near(self.descent, self.guess)
        elif self.descent.point is None:
            self.descent.start_at(null_point(self.descent))
        return self.descent

    cdef Method next_method(self):
        cdef Method method
        if self.method is not None and self.method.given_up:
            self.abandoned.add(self.route)
            self.method.synchronise()
            self.method = self.route = None
        for route, suits, start in ROUTES:
            if not suits(self):
                continue
            if route != self.route:
                if self.method is not None:
                    self.method.synchronise()
                method = start(self)
                if method is None:
                    self.abandoned.add(route)
                    continue
                self.method, self.route = method, route
                self.descent.take_route(self.solver if route == "named solver" else route)
            return self.method

    cdef int end_iteration(self) except -1:
        """Record the progress, and hand a named solver that will miss the promise over to `auto`."""
        cdef Descent descent = self.descent
        self.iterations_left -= 1
        self.pace.record(self.method.progress())
        if self.solver in ("auto", "lbfgs") or self.pace.steps() + 1 < TRIAL_ITERATIONS:
            return 0
        cdef double needed = self.pace.steps_to_gain(descent.estimate / descent.promise)
        if descent.estimate > descent.promise and not needed < 0.8 * (self.iterations_left - RESERVED_ITERATIONS):
            self.solver, self.pace, self.method.given_up = "auto", Pace(), True
        return 0

    cdef ProximalNewton proximal_newton(self):
        if self.newton is None:
            self.newton = ProximalNewton(self.placed(), "auto")
        return self.newton

    cdef double proximal_cost(self) except -1:
        """Of finishing by proximal Newton. Only a cold start has a blend, and a warm one is taken to be near."""
        cdef ProximalNewton newton = self.proximal_newton()
        cdef double distance = self.descent.value * (1 if self.descent.blend else 1e-3)
        return newton.finishing_cost(length(newton.next_set()[0]), min(newton.last_decrease, distance))


def solve_without_proof(Descent descent, Py_ssize_t iterations=10):
    """Run the quick methods of `auto`, from the descent's point if it has one."""
    cdef Choice choice = Choice(descent, "auto", 0, iterations)
    choice.abandoned = {"fields", "dual ascent", "row space", "sampled Newton"}
    if descent.point is None:
        choice.begin(None)
    for _ in range(iterations):
        if choice.next_method().descent.status == "running":
            choice.method.step()
        if descent.status != "running":
            break


cdef double least_idle(Objective objective) noexcept:
    """The features that a copy of X must do without."""
    return (LEAST_IDLE + objective.design.n_entries / ENTRIES_PER_IDLE) / objective.n_outputs


cdef bint worth_leaving_out(Objective objective, double features) noexcept:
    return objective.design.skips_zeros and features > least_idle(objective)


cdef bint is_plain(Choice choice) except -1:
    """Whether no weight is negative, all coefficients are penalised alike, and any intercept is not."""
    cdef Penalty penalty = choice.descent.penalty
    return choice.provable and penalty.uniform and choice.descent.objective.fit_intercept == penalty.free_intercept


def has_groups(Choice choice):
    return isinstance(choice.descent.penalty, GroupPenalty)


def needs_care(Choice choice):
    if choice.route == "careful Newton" or choice.proof_failed:
        return True
    cdef Pace pace = choice.pace
    if not choice.provable or choice.solver not in ("auto", "lbfgs") or pace.steps() < PATIENT_ITERATIONS:
        return False
    return pace.steps() >= MOST_ITERATIONS or (
        pace.gain() < SLOWEST_GAIN and pace.best() < SMALL_DECREASE * choice.descent.value
    )


cdef bint is_first(Choice choice, str route) except -1:
    """Whether `auto` has yet to run a method, and no weight is negative."""
    return choice.route is None and route not in choice.abandoned and choice.solver == "auto" and choice.provable


def suits_fields(Choice choice):
    cdef Objective objective = choice.descent.objective
    cdef Penalty penalty = choice.descent.penalty
    return choice.route == "fields" or (
        is_first(choice, "fields") and not (penalty.absent or penalty.bounded) and objective.fit_intercept
        and objective.n_features >= LEAST_LEVELS and objective.size == objective.n_features + 1
        and objective.design.fields() is not None and penalises_levels(objective, penalty)
    )


def suits_dual_ascent(Choice choice):
    cdef Objective objective = choice.descent.objective
    return choice.route == "dual ascent" or (
        is_first(choice, "dual ascent") and choice.descent.point is None and choice.guess is None
        and objective.design.can_ascend() and objective.loss.has_row_kernel and is_plain(choice)
        and data(choice.descent.penalty.l2)[0] > 0 and objective.pass_cost() > LEAST_ASCENT_PASS
        and objective.n_features > max(LEAST_ASCENT_FEATURES, objective.loss.n_rows / 4)
        and objective.loss.class_totals().all()
        and (objective.n_features > 2 * objective.loss.n_rows or row_overlap(objective.design) > LEAST_OVERLAP)
    )


def suits_row_space(Choice choice):
    cdef Descent descent = choice.descent
    cdef Objective objective = descent.objective
    cdef double rows = objective.design.n_rows, budget = WIDE_PASSES * objective.pass_cost() + descent.spent
    if objective.n_features < max(WIDE_SHAPE * rows, LEAST_WIDE_FEATURES) or "row space" in choice.abandoned:
        return False
    if choice.method is not None:
        budget = min(budget, choice.method.remaining_cost())
    return choice.route == "row space" or (
        choice.solver in ("auto", "lbfgs", "newton-cg") and descent.penalty.smooth and not descent.penalty.absent
        and 3 * 8 * rows * rows <= memory_allowance(objective) and row_space_cost(objective) <= budget
        and objective.design.transposed() is not None
    )


def suits_sampled_newton(Choice choice):
    cdef Objective objective = choice.descent.objective
    cdef Penalty penalty = choice.descent.penalty
    return choice.route == "sampled Newton" or (
        is_first(choice, "sampled Newton") and can_approximate(objective) and objective.n_outputs >= LEAST_CLASSES
        and objective.pass_cost() > LEAST_SAMPLED_NEWTON and penalty.smooth and penalty.l2[:objective.n_coefs].all()
        and objective.fit_intercept == penalty.free_intercept and objective.loss.class_totals().all()
        and whole_plan(objective, 20 * objective.n_features).cost > HESSIAN_PASSES * objective.pass_cost()
        and 32.0 * objective.n_features ** 2 < memory_allowance(objective)
    )


def is_named(Choice choice):
    """Whether a solver other than L-BFGS was asked for, and can take the loss and the penalty."""
    if choice.solver in ("sag", "saga"):
        return choice.descent.objective.loss.has_row_kernel
    if choice.solver in ("newton-cg", "newton-cholesky"):
        return choice.descent.penalty.smooth
    return choice.solver in ("newton-cd", "newton-cd-gram")


def is_smooth(Choice choice):
    return choice.descent.penalty.smooth


def suits_orthants(Choice choice):
    if choice.route == "orthant-wise L-BFGS":
        return True
    cdef double least = choice.orthant_steps * iteration_cost(choice.descent.objective) + ORTHANT_MARGIN
    return is_plain(choice) and not choice.proximal_newton().slow_sweeps and choice.proximal_cost() > least


def is_any(Choice choice):
    return True


def start_groups(Choice choice):
    return GroupNewton(choice.placed())


def start_careful_newton(Choice choice):
    return CarefulNewton(choice.descent, solve_without_proof)


def start_fields(Choice choice):
    cdef Descent descent = choice.descent if choice.guess is None else choice.placed()
    return FieldSweeps(descent, null_point(descent) if descent.point is None else descent.point)


def start_dual_ascent(Choice choice):
    cdef Descent descent = choice.descent
    cdef ndarray norms = squared_row_norms(descent.objective.design.without_duplicates())
    weights = descent.objective.loss.weights
    stiffness = (norms if weights is None else norms * weights).mean() / data(descent.penalty.l2)[0]
    if not SOFTEST_ROWS <= stiffness <= (STIFFEST_CLASSES if descent.objective.loss.coupled else STIFFEST_ROWS):
        return None
    descent.blend = 0
    return DualAscent(descent, null_intercepts(descent), norms)


def start_row_space(Choice choice):
    cdef RowSpace space = row_space_of(choice.placed())
    return space and InRowSpace(choice.descent, space, NewtonCG if choice.solver == "newton-cg" else QuasiNewton)


def start_sampled_newton(Choice choice):
    cdef SampledNewton method = SampledNewton(choice.descent)
    return method if method.begin(choice.guess) else None


def start_named(Choice choice):
    cdef Descent descent = choice.placed()
    if choice.solver in ("sag", "saga"):
        if descent.penalty.smooth:
            return Stochastic(descent, choice.solver, QuasiNewton(descent), choice.seed)
        return Stochastic(descent, "saga", choice.proximal_newton(), choice.seed)
    if choice.solver in ("newton-cd", "newton-cd-gram"):
        descent.penalty = descent.penalty.with_kinks()
        return ProximalNewton(descent, choice.solver)
    return NewtonCG(descent) if choice.solver == "newton-cg" else NewtonCholesky(descent)


def start_quasi_newton(Choice choice):
    cdef QuasiNewton method = QuasiNewton(choice.placed())
    if choice.inherited is not None:
        method.inherit(choice.inherited)
        choice.inherited = None
    return method


def start_orthant_wise(Choice choice):
    cdef double rival_cost = choice.proximal_cost()
    cdef OrthantWise method = OrthantWise(choice.descent, choice.newton)
    choice.orthant_steps = max(2 * rival_cost, method.remaining_cost()) / iteration_cost(choice.descent.objective)
    if choice.descent.status == "running" and not method.outruns(rival_cost):
        return None
    return method


def start_proximal_newton(Choice choice):
    return choice.proximal_newton()


ROUTES = [
    # name                  whether it suits      the method, or None if it turns out not to
    ("groups",              has_groups,           start_groups),
    ("careful Newton",      needs_care,           start_careful_newton),
    ("fields",              suits_fields,         start_fields),
    ("dual ascent",         suits_dual_ascent,    start_dual_ascent),
    ("row space",           suits_row_space,      start_row_space),
    ("sampled Newton",      suits_sampled_newton, start_sampled_newton),
    ("named solver",        is_named,             start_named),
    ("L-BFGS",              is_smooth,            start_quasi_newton),
    ("orthant-wise L-BFGS", suits_orthants,       start_orthant_wise),
    ("proximal Newton",     is_any,               start_proximal_newton),
]
