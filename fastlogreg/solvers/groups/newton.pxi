# Newton's method for the group lasso, on the groups in use and those that are about to enter.
#
# The penalty is smooth in a group that is not zero. A group that enters is expanded about its proximal step under the
# Hessian's diagonal. One that Newton's step would carry back through zero is held there, and the rest are solved again.

cdef int MOST_GROUP_PRODUCTS = 100, MOST_HOLDINGS = 6
cdef double HESSIAN_BUDGET = 12  # passes that a matrix may cost, beside what conjugate gradients took the last time
cdef double GROUP_FORCING = 0.02  # conjugate gradients stop when a product adds less than this share to the decrease


cdef class GroupSystem:
    """Newton's equations at a descent's point, for centred columns, in the groups marked `free`.

    `anchor` is where the penalty is expanded, and `proximal_step` is a step that always descends.
    """

    cdef Descent descent
    cdef GroupPenalty penalty
    cdef Penalty local
    cdef ndarray centres, diagonal, gradient, slopes, anchor, proximal_step, free, indices, matrix
    cdef double spent

    def __cinit__(self, Descent descent, double budget, double density):
        cdef Objective objective = descent.objective
        cdef GroupPenalty penalty = descent.penalty
        self.descent, self.penalty, self.gradient = descent, penalty, copy_of(descent.gradient)
        self.centres, squares, totals = objective.centred_moments(penalty.free_intercept)
        objective.centre_gradient(data(self.gradient), data(self.centres))
        self.diagonal = np.append(squares, np.resize(totals, objective.n_intercepts)) + penalty.l2
        target = penalty.proximal(self.diagonal * descent.point - self.gradient, self.diagonal)
        self.proximal_step = (target - descent.point) * (self.diagonal > 0)
        used = penalty.in_use(descent.point)
        pulls = penalty.pulls(self.gradient) * ~used
        # Correlated groups would all enter at once, so only the most eager do: at most as many as are in use.
        self.free = used | (pulls > 1 + 1e-12) & (pulls >= np.sort(pulls)[-min(used.sum() + 8, len(pulls))])
        self.anchor = np.where(used[penalty.groups], descent.point, target * self.free[penalty.groups])
        self.local = penalty.expanded_at(self.anchor)
        self.slopes = self.gradient + (self.local.l2 - penalty.l2) * self.anchor
        self.indices = np.flatnonzero(self.movable())
        descent.spent += 1.5 * objective.pass_cost() + 100.0 * objective.size
        self.form(budget, density)

    cdef ndarray movable(self):
        cdef ndarray movable = self.free[self.penalty.groups] & (self.diagonal > 0)
        movable[self.descent.objective.n_coefs:] = self.descent.objective.fit_intercept
        return movable

    cdef int form(self, double budget, double density) except -1:
        """Build the matrix, from `density` rows per feature, if it is within the budget."""
        cdef Objective objective = self.descent.objective
        cdef double size = length(self.indices), features = length(objective.features_of(self.indices))
        cdef double rows = sample_rows(objective, features, objective.loss.n_terms, density)
        cdef double cost = objective.hessian_cost(rows, features, objective.loss.n_terms)
        cost += MOST_HOLDINGS / 2.0 * (factor_cost(size) + 10 * size * size)  # it is factored again for each holding
        if cost > budget or 32 * size * size > memory_allowance(objective):
            return 0
        cdef ndarray shift = objective.shift() if self.penalty.free_intercept else None
        if shift is not None:  # the matrix has one centre for all outputs
            self.centres, self.gradient = objective.per_coefficient(shift), copy_of(self.descent.gradient)
            objective.centre_gradient(data(self.gradient), data(self.centres))
            self.slopes = self.gradient + (self.local.l2 - self.penalty.l2) * self.anchor
        upper = objective.hessian(self.indices, rows, shift)
        self.matrix = np.triu(upper) + np.triu(upper, 1).T
        # A sample may miss the rows of a rare column.
        lost = np.maximum(self.diagonal[self.indices] - self.penalty.l2[self.indices] - 2 * self.matrix.diagonal(), 0)
        self.matrix[np.diag_indices(length(self.indices))] += lost * (self.indices < objective.n_coefs) / 2
        self.descent.spent += cost
        self.descent.take_route("Gram matrix")
        return 0

    cdef ndarray uncentred(self, ndarray step):
        cdef ndarray result = copy_of(step)
        self.descent.objective.uncentre_step(data(result), data(self.centres))
        return result

    cdef ndarray product(self, ndarray direction):
        cdef Objective objective = self.descent.objective
        cdef ndarray result = objective.hessian_product(self.uncentred(direction))
        objective.centre_gradient(data(result), data(self.centres))
        self.spent += objective.pass_cost() + 20.0 * objective.size
        radial = self.local.radial * self.penalty.sums(self.local.radial, direction)[self.penalty.groups]
        return self.local.add_ridge(result, direction) - radial

    cdef ndarray solve(self, ndarray earlier):
        """The step in which the groups that are not `free` go to zero. `earlier` is a guess at it."""
        movable = self.movable()
        cdef ndarray step = np.where(self.free[self.penalty.groups], earlier * movable, -self.descent.point)
        if self.matrix is None:
            return self.conjugate_gradients(step, movable)
        places = np.flatnonzero(movable[self.indices])
        cdef ndarray chosen = self.indices[places], factor = new_matrix(len(places), len(places))
        step[chosen] = 0
        cdef ndarray values = -self.slopes[chosen] - (self.matrix[places] * step[self.indices]).sum(axis=1)
        factor[...] = self.matrix[np.ix_(places, places)]
        factor[np.diag_indices(len(places))] += self.local.l2[chosen]
        subtract_radial(factor, self.local.radial[chosen], self.penalty.groups[chosen])
        factorise(factor, self.descent.objective.design.threads_for(factor_cost(len(places))))
        solve_factored(factor, data(values))
        step[chosen] = values
        return step

    cdef ndarray conjugate_gradients(self, ndarray step, ndarray movable):
        """The preconditioner is the diagonal plus the penalty's Hessian, inverted by the Sherman-Morrison formula."""
        cdef GroupPenalty penalty = self.penalty
        cdef ndarray inverse = movable / (self.diagonal + self.local.l2 - penalty.l2 + 1e-300)
        cdef ndarray radial = self.local.radial * inverse, residual = -self.slopes, scaled, product
        # 1 - a' P^-1 a, in a form that does not cancel
        rest = penalty.sums(self.anchor * self.diagonal, radial) / np.sqrt(penalty.norms(self.anchor) + 1e-300) + 1e-300
        if step.any():
            residual -= self.product(step)
        cdef ConjugateGradients solver = ConjugateGradients(step, residual)
        cdef double decrease = max(-dot(self.slopes, step) / 2, 0), recent = 0, curvature, gain
        for _ in range(MOST_GROUP_PRODUCTS):
            scaled = residual * inverse + radial * (penalty.sums(radial, residual) / rest)[penalty.groups]
            solver.aim(scaled)
            product = self.product(solver.direction)
            curvature = dot(solver.direction, product)
            if not curvature > 1e-14 * solver.size > 0:
                break
            gain = solver.move(product, curvature)
            decrease, recent = decrease + gain, recent / 2 + gain
            if recent < GROUP_FORCING * decrease * (1 if decrease > 1e-3 * self.descent.value else 0.1):
                break
        return step

    cdef ndarray crossing(self, ndarray step):
        """Marks the groups that this step carries through zero."""
        cdef ndarray crossed = self.penalty.sums(self.local.radial, self.descent.point + step) <= 0
        crossed[self.penalty.n_groups - 1] = False
        return crossed & self.free

    cdef ndarray stopped(self, ndarray step):
        return np.where(self.crossing(step)[self.penalty.groups], -self.descent.point, step)

    cdef double slope(self, ndarray step) except? -1:
        """A bound on the slope of F along a step."""
        return dot(self.gradient, step) + self.penalty.l1_change(self.descent.point, self.descent.point + step)

    cdef ndarray best_step(self):
        cdef ndarray first = self.solve(zeros(length(self.slopes))), step = first, free = self.free
        for _ in range(MOST_HOLDINGS if self.matrix is not None else 1):
            crossed = self.crossing(step)
            if not crossed.any():
                break
            self.free = self.free & ~crossed
            step = self.solve(step)
        step, self.free = self.stopped(step), free
        cdef double reach = 1, promised = dot(self.slopes, first), safe = self.slope(self.proximal_step)
        if self.slope(step) < max(0.1 * promised, 0.1 * safe):
            return step
        while reach > 1e-6:
            step = self.stopped(reach * first)
            if self.slope(step) < 0.1 * reach * promised < 0:
                return step
            reach /= 4
        return self.proximal_step * self.free[self.penalty.groups]


cdef class GroupNewton(Method):
    """Where few columns are in play, the steps run on a copy of them, and all of X is read only to look for more."""

    cdef ChosenColumns columns
    cdef double density, iterative_cost, decrease

    def __cinit__(self, Descent descent):
        self.descent, self.name, self.density, self.decrease = descent, "newton-cd", 40, INFINITY

    cdef int advance(self, Descent descent) except -1:
        """Take one step, and judge the point that it reaches by how the steps have been shrinking."""
        cdef double budget = 300e3 + HESSIAN_BUDGET * descent.objective.pass_cost() + self.iterative_cost
        cdef GroupSystem system = GroupSystem(descent, budget, self.density)
        cdef ndarray step = system.best_step()
        cdef double decrease = max(-system.slope(step) / 2, 0), before = self.decrease
        cdef double share = descent.search(descent.balanced(descent.point + system.uncentred(step)))
        descent.spent += system.spent
        self.iterative_cost, self.decrease = max(self.iterative_cost, system.spent), decrease
        if share < 0.3 or before / 5 < decrease < 1e-2 * descent.value:
            self.density, self.iterative_cost = 3 * self.density, 1.5 * self.iterative_cost
        if not descent.judge(decrease * (min(4 * decrease / before, 1) if share == 1 and 0 < before < INFINITY else 1)):
            if not share and (self.density > 1e4 or descent.estimate < ROUNDING):
                descent.settle()
        return 0

    cdef int step(self) except -1:
        with np.errstate(all="ignore"):  # a step that overflows fails its line search
            if self.choose_columns():
                return self.advance_on_columns()
            return self.advance(self.descent)

    cdef bint choose_columns(self) except -1:
        """Copy the groups in use and twice as many of the most eager, unless the last copy holds all that matter."""
        cdef Objective objective = self.descent.objective
        cdef GroupPenalty penalty = self.descent.penalty
        groups, used = penalty.groups[:objective.n_coefs:objective.n_outputs], penalty.in_use(self.descent.point)
        pulls = np.where(used, INFINITY, penalty.pulls(self.descent.centred_gradient()))
        needed = (pulls > 1)[groups]
        if self.columns is not None and needed[self.columns.features].sum() == needed.sum():
            return True
        cdef double least = max(np.sort(pulls)[-min(3 * used.sum() + 20, len(pulls))], 0.8)
        cdef ndarray features = np.flatnonzero((pulls >= least)[groups])
        self.columns = None
        if 0 < 3 * length(features) < objective.n_features and objective.pass_cost() > 100e3 and not objective.remote:
            self.columns = ChosenColumns(objective, features)
            self.descent.take_route("chosen groups")
        return self.columns is not None

    cdef int advance_on_columns(self) except -1:
        cdef Descent descent = self.descent, part = self.columns.descent_for(descent, descent.promise, descent.goal)
        cdef GroupPenalty penalty = descent.penalty
        cdef double enough = 0
        part.blend = descent.blend
        part.start_at(descent.point[descent.objective.indices_of(self.columns.features)])
        entering = (penalty.pulls(descent.centred_gradient()) > 1) & ~penalty.in_use(descent.point)
        for _ in range(20):
            self.advance(part)
            enough = enough or self.decrease / 300 * entering.any()  # the set is likely to change again
            if part.status != "running" or self.decrease < enough:
                break
        descent.spent, descent.blend = descent.spent + part.spent, 0
        descent.move_to(self.columns.lifted(part, descent))
        entering = (penalty.pulls(descent.centred_gradient()) > 1 + 1e-12)[penalty.groups]
        entering[descent.objective.indices_of(self.columns.features)] = False
        if not entering.any() and not descent.judge(part.estimate * part.value) and part.status == "stalled":
            descent.settle()
        return 0
