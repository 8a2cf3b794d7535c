# Newton's method for many classes, with conjugate gradients on the sampled Hessian of an `Approximation`.
#
# Bollapragada, Byrd and Nocedal (2019), "Exact and inexact subsampled Newton methods for optimization". The
# approximation also supplies the gradients, until a step is expected to be the last: that one is evaluated exactly, for
# the proof. The secants of the last few steps, as in L-BFGS, correct the directions that the sample misjudges.

# A class samples this many pairs for each direction in which its curvature outweighs the ridge. While steps gain more
# than the share FAR of F, a third as many will do, and their secants are of no use later.
cdef double PAIRS_PER_UNKNOWN = 20, FAR = 0.01
cdef double FORCING = 0.03  # conjugate gradients stop when a product adds less than this share to the decrease
cdef double COARSEST_DECREASE = 1e-7  # relative to F: float32 cannot confirm a smaller one
cdef int MOST_SAMPLED_PRODUCTS = 200  # for one step
# After this many steps, L-BFGS goes on if the measure's logarithm falls more slowly than this. That happens on columns
# in large units, whose proof needs a Newton step of its own.
cdef double SAMPLED_PATIENCE = 12, SLOWEST_SAMPLED = 0.7


cdef class SampledNewton(Method):
    """`measure` is what a proof would find at the descent's point, and `fall` the factor by which a step has cut it."""

    cdef Objective exact
    cdef Approximation approximation
    cdef SharedCovariance preconditioner
    cdef History history
    cdef Pace pace
    cdef double measure, fall, spread

    def __cinit__(self, Descent descent):
        cdef Objective exact = descent.objective
        cdef Covariance covariance
        if "approximation" not in exact.cache:
            covariance = Covariance(exact, descent.penalty.free_intercept)
            exact.cache["approximation"] = covariance, Approximation(exact, covariance.mean)
        covariance, self.approximation = exact.cache["approximation"]
        self.descent, self.exact, self.name, self.fall = descent, exact, "newton-cg", 1
        self.preconditioner = SharedCovariance(exact, descent.penalty, covariance)
        self.history, self.pace = History(descent), Pace()
        self.history.capacity = 3
        self.spread = (covariance.matrix.diagonal() / descent.penalty.l2[:exact.n_coefs:exact.n_outputs]).sum()

    cdef bint begin(self, ndarray guess) except -1:
        """Start at the descent's point, a good guess or the null model. Return False if float32 overflows."""
        cdef Descent descent = self.descent
        cdef Approximation approximation = self.approximation
        cdef ndarray start = guess if descent.point is None else descent.point
        cdef bint cold = start is None
        if not 0 < self.spread < INFINITY:
            return False
        start = null_point(descent) if cold else start
        known = not cold and approximation.point is not None  # from the fit before this one on a path
        self.set_thresholds(approximation.totals if known else self.exact.loss.class_totals(), cold)
        cdef double value = approximation.evaluate(start, descent.blend / 2) + descent.penalty.value(start)
        if not all_finite(data(approximation.means), self.exact.n_coefs) or not isfinite(value):
            return False
        if descent.point is None and not (cold or value <= 1.001 * null_entropy(self.exact.loss)):
            descent.blend = BLEND
            return self.begin(None)
        descent.point, descent.value = start, value
        descent.gradient = descent.penalty.add_ridge(approximation.gradient, start)
        self.preconditioner.update(approximation.totals, approximation.means)
        self.measure = self.ridge_bound(descent.gradient)
        return True

    cdef int set_thresholds(self, ndarray totals, bint far) except -1:
        """A class of curvature t has about 1 / (1 / features + 1 / (t trace(S / ridge))) directions to sample."""
        unknowns = 1 + 1 / (1.0 / self.exact.n_features + 1 / (totals * self.spread))
        self.approximation.thresholds = totals / (unknowns * PAIRS_PER_UNKNOWN / (3 if far else 1))
        return 0

    cdef double ridge_bound(self, ndarray gradient) except? -1:
        cdef ndarray centred = self.preconditioner.centred(gradient)
        cdef const double* slopes = data(centred)
        cdef const double* l2 = data(self.descent.penalty.l2)
        cdef double bound = 0
        cdef Py_ssize_t i
        for i in range(self.exact.n_coefs):
            bound += slopes[i] * slopes[i] / l2[i]
        for i in range(self.exact.n_outputs):
            bound += 10 * slopes[self.exact.n_coefs + i] ** 2 / data(self.preconditioner.totals)[i]
        return bound / 2

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        cdef Approximation approximation = self.approximation
        if not descent.steps and descent.judge(self.measure / 2):  # a start that is good enough already
            return 0
        cdef ndarray point = descent.point, gradient = descent.gradient
        cdef ndarray step = self.history.completed(self.conjugate_gradients(self.history.reduced(gradient)))
        cdef double decrease = dot(descent.gradient, step) / 2, before = self.measure
        cdef bint last = self.measure * self.fall < descent.target() or decrease < COARSEST_DECREASE * descent.value
        self.set_thresholds(approximation.totals, decrease > FAR * descent.value)
        descent.objective, descent.blend = (self.exact, 0) if last else (approximation, descent.blend)
        try:
            share = descent.search(moved(descent.point, -1, step))
        finally:
            descent.objective = self.exact
        if share < 0.2 or not all_finite(data(approximation.means), self.exact.n_coefs):
            self.given_up = True
            return 0
        if decrease < FAR * descent.value:
            self.history.add(moved(descent.point, -1, point), moved(descent.gradient, -1, gradient), None)
        self.preconditioner.update(approximation.totals, approximation.means)
        self.measure = self.ridge_bound(descent.gradient)
        self.fall = self.measure / before
        self.pace.record(self.measure)
        if not descent.judge(self.measure / 2):
            self.given_up = self.pace.steps() >= SAMPLED_PATIENCE and self.pace.gain() < SLOWEST_SAMPLED
        return 0

    cdef ndarray conjugate_gradients(self, ndarray gradient):
        cdef Descent descent = self.descent
        cdef ConjugateGradients solver = ConjugateGradients(zeros(self.exact.size), gradient)
        cdef ndarray product
        cdef double decrease = 0, curvature, gain
        for iteration in range(MOST_SAMPLED_PRODUCTS):
            solver.aim(self.preconditioner.apply(solver.residual))
            product = descent.penalty.add_ridge(self.approximation.hessian_product(solver.direction), solver.direction)
            descent.spent += self.approximation.product_cost() + self.preconditioner.apply_cost
            curvature = dot(solver.direction, product)
            if not curvature > 0:
                return solver.step if iteration else solver.direction
            gain = solver.move(product, curvature)
            decrease += gain
            if gain < FORCING * decrease:
                break
        return solver.step

    cdef int synchronise(self) except -1:
        return self.descent.drop_blend()
