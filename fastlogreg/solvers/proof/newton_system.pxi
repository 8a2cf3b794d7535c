# Newton's equations (H + ridge) d = -gradient in chosen parameters, solved to the precision of X itself.
#
# Forming H squares the condition number, so H loses any direction in which columns cancel to seven digits, as start and
# end times do. A weak pivot of its Cholesky factor still shows roughly where such a direction z lies. Real products
# with X, which keep twice the digits, then make z conjugate to the other directions and measure its curvature z' H z.
# This is the second round of CholeskyQR2 (Fukaya et al. 2014), applied to the weak directions alone.

cdef double WEAK = 1e-9  # a pivot's share of its diagonal entry, below which the Gram matrix is not believed
cdef double COLLINEAR = 1e-14  # the share of their size that columns leave when they cancel to rounding error
cdef int MOST_REFINEMENTS = 4  # each gains about seven digits


cdef bint is_absent(Objective objective, Py_ssize_t index) noexcept:
    """Whether a parameter belongs to a softmax class that has no weight, and so an intercept without a minimum."""
    return (
        objective.loss.coupled and objective.fit_intercept
        and not data(objective.loss.known_totals)[index % objective.n_outputs]
    )


cdef Py_ssize_t n_present(Objective objective) noexcept:
    cdef Py_ssize_t count = 0, k
    for k in range(objective.n_outputs):
        count += not is_absent(objective, k)
    return count


cdef void subtract_radial(ndarray matrix, ndarray radial, ndarray groups) noexcept:
    """Take the outer product of each group's part of `radial` from the upper triangle."""
    cdef Py_ssize_t a, b
    for a in range(length(radial)):
        for b in range(a, length(radial)):
            if index_data(groups)[a] == index_data(groups)[b]:
                data(matrix)[a * row_stride(matrix) + b] -= data(radial)[a] * data(radial)[b]


cdef NewtonSystem solved_system(Objective curvature, Descent descent, ndarray face, bint thorough, double small):
    """Solve on the face, leaving out any parameters that are blocked, unless the step's energy is `small` anyway."""
    cdef NewtonSystem system
    while True:
        system = NewtonSystem(curvature, descent, face, thorough)
        system.solve()
        if system.energy <= small:
            return system
        face = system.unblocked()
        if length(face) == length(system.face):
            return system


cdef class NewtonSystem:
    """The equations at a descent's point, for the ascending parameters `face`, with the Hessian of `curvature`.

    Softmax ignores a change common to all classes. So where the face holds all of a feature's classes, the feature is
    `complete`: one class is held still, and the ridge is taken about the classes' mean. The others are the `unknowns`,
    intercepts first, at `places` in the face. Vectors over them refer to centred columns. `sizes` holds the norms of
    their uncentred columns.
    """

    cdef Objective curvature
    cdef Descent descent
    cdef ndarray face, unknowns, places, centres, matrix, factor, sizes
    cdef ndarray radial, groups  # the penalty's, over the face
    cdef vector[Py_ssize_t] complete, weak
    cdef Py_ssize_t n_present
    cdef list found
    cdef double precision
    cdef bint delicate  # some direction has almost no curvature, beside the size of its columns
    cdef ndarray step, duals
    cdef double energy, rounding

    def __cinit__(self, Objective curvature, Descent descent, ndarray face, bint thorough, double precision=0):
        self.curvature, self.descent, self.face, self.found = curvature, descent, face, []
        self.precision = max(precision, COLLINEAR)
        if thorough and descent.penalty.free_intercept:
            curvature.recentre()
        self.choose_unknowns(thorough)
        if descent.penalty.radial is not None:
            self.radial, self.groups = descent.penalty.radial[face], descent.penalty.groups[face]
            self.remove_means(data(self.radial))
        self.form()
        if self.weak.size() and not thorough and descent.penalty.free_intercept and curvature.recentre():
            self.form()
        if self.weak.size():  # they decide what counts as rounding error, so they must not depend on the centres
            is_coef = self.unknowns < curvature.n_coefs
            self.sizes[is_coef] = np.sqrt(curvature.moments(None)[1][self.unknowns[is_coef]])

    cdef int choose_unknowns(self, bint thorough) except -1:
        """Hold the class with the most curvature still, so that it cannot hide another's."""
        cdef Objective objective = self.descent.objective
        cdef const Py_ssize_t* face = index_data(self.face)
        cdef Py_ssize_t count = length(self.face), outputs = objective.n_outputs, a = 0, b, held, used = 0
        cdef ndarray squares = None, held_still = zeros(count), totals = objective.loss.class_totals()
        cdef const double* curvatures
        self.n_present = n_present(objective)
        if thorough and objective.loss.coupled:
            squares = self.curvature.moments(self.curvature.shift() if self.descent.penalty.free_intercept else None)[1]
        while objective.loss.coupled and a + self.n_present <= count:
            if face[a] // outputs != face[a + self.n_present - 1] // outputs:
                a += 1
                continue
            curvatures, held = data(totals), a
            if squares is not None and face[a] < objective.n_coefs:
                curvatures = data(squares) + face[a] // outputs * outputs
            for b in range(a, a + self.n_present):
                if curvatures[face[b] % outputs] > curvatures[face[held] % outputs]:
                    held = b
            data(held_still)[held] = True
            self.complete.push_back(a)
            a += self.n_present
        self.unknowns = empty_indices(count - self.complete.size())
        self.places = empty_indices(length(self.unknowns))
        for intercepts in (True, False):
            for a in range(count):
                if (face[a] >= objective.n_coefs) == intercepts and not data(held_still)[a]:
                    index_data(self.unknowns)[used], index_data(self.places)[used] = face[a], a
                    used += 1
        return 0

    cdef int form(self) except -1:
        """Set `matrix`, its `factor` without the `weak` pivots, and `sizes`."""
        cdef Objective objective = self.curvature
        cdef bint has_coefs = length(self.face) and index_data(self.face)[0] < objective.n_coefs
        cdef ndarray shift = objective.shift() if has_coefs and self.descent.penalty.free_intercept else None
        cdef const Py_ssize_t* unknowns = index_data(self.unknowns)
        cdef Py_ssize_t count = length(self.unknowns), outputs = objective.n_outputs, a, b, c, first, end, feature
        cdef ndarray floors = empty(count)
        cdef double total = 0, ridge, inverse
        cdef double* row
        self.centres = None if shift is None else objective.per_coefficient(shift)
        self.matrix, self.sizes = objective.hessian(self.unknowns, INFINITY, shift), empty(count)
        for a in range(count):
            row, ridge = data(self.matrix) + a * row_stride(self.matrix), data(self.descent.penalty.l2)[unknowns[a]]
            if not isfinite(row[a]):
                raise FloatingPointError("The Hessian is not finite.")
            data(self.sizes)[a] = sqrt(row[a])
            if unknowns[a] >= objective.n_coefs:
                total += row[a]
            elif shift is not None:
                data(self.sizes)[a] += fabs(data(self.centres)[unknowns[a]]) * sqrt(total)
            row[a] += ridge
            data(floors)[a] = max(WEAK * row[a], (self.precision * data(self.sizes)[a]) ** 2)
        a = 0
        for first in self.complete:  # the ridge about the mean is l2 (I - 1 1' / K)
            feature = index_data(self.face)[first] // outputs
            if feature == objective.n_features:  # the intercepts have none
                break
            while a < count and unknowns[a] // outputs != feature:
                a += 1
            ridge, end = data(self.descent.penalty.l2)[feature * outputs] / self.n_present, a + self.n_present - 1
            for b in range(a, end):
                for c in range(b, end):
                    data(self.matrix)[b * row_stride(self.matrix) + c] -= ridge
        if self.radial is not None:
            subtract_radial(self.matrix, self.radial[self.places], self.groups[self.places])
        self.factor = new_matrix(count, count)
        memcpy(data(self.factor), data(self.matrix), count * row_stride(self.matrix) * sizeof(double))
        factorise_with(self.factor, floors, True, objective.design.threads_for(factor_cost(count)))
        self.weak.clear()
        for a in range(count):
            inverse = data(self.factor)[a * (row_stride(self.factor) + 1)]
            self.delicate |= not 0 < inverse < 1e7 / data(self.sizes)[a]
            if not inverse:
                self.weak.push_back(a)
        return 0

    cdef void remove_means(self, double* values) noexcept:
        """Subtract each complete feature's mean from a vector over the face."""
        cdef Py_ssize_t first
        for first in self.complete:
            mean = kernels.shift_and_sum(values + first, 0, self.n_present) / self.n_present
            kernels.shift_and_sum(values + first, -mean, self.n_present)

    cdef ndarray ridge_slopes(self, ndarray step):
        """How a step in all parameters changes the penalty's slopes on the face."""
        cdef ndarray slopes = empty(length(self.face))
        cdef Py_ssize_t a, i
        for a in range(length(slopes)):
            i = index_data(self.face)[a]
            data(slopes)[a] = data(self.descent.penalty.l2)[i] * data(step)[i]
        self.remove_means(data(slopes))
        if self.radial is not None:
            slopes -= self.radial * np.bincount(self.groups, self.radial * step[self.face])[self.groups]
        return slopes

    cdef ndarray spread(self, ndarray values):
        """A step in the unknowns, as one in all parameters and for uncentred columns."""
        cdef ndarray step = zeros(self.curvature.size)
        cdef Py_ssize_t a
        for a in range(length(values)):
            data(step)[index_data(self.unknowns)[a]] = data(values)[a]
        self.curvature.uncentre_step(data(step), data(self.centres))
        return step

    cdef ndarray gathered(self, ndarray gradient, ndarray penalty_slopes):
        """The reverse for the loss's gradient, plus the penalty's slopes on the face."""
        cdef ndarray values = empty(length(self.unknowns))
        cdef Py_ssize_t a
        if self.centres is not None:
            gradient = copy_of(gradient)
            self.curvature.centre_gradient(data(gradient), data(self.centres))
        for a in range(length(values)):
            data(values)[a] = (
                data(gradient)[index_data(self.unknowns)[a]] + data(penalty_slopes)[index_data(self.places)[a]]
            )
        return values

    cdef ndarray product(self, ndarray direction):
        cdef ndarray step = self.spread(direction)
        return self.gathered(self.curvature.hessian_product(step), self.ridge_slopes(step))

    cdef ndarray weak_direction(self, Py_ssize_t a):
        """A unit step in unknown a, less all of it that the sound unknowns can imitate."""
        cdef ndarray direction = -np.concatenate([self.matrix[:a, a], self.matrix[a, a:]])
        solve_factored(self.factor, data(direction))
        data(direction)[a] = 1
        return direction

    cdef double size_of(self, ndarray direction) except -1:
        """The size that the direction's margins would have if no feature cancelled another.

        Rounding error in X cannot excuse a direction whose classes cancel within a feature, so that counts as nothing.
        """
        cdef ndarray terms = np.abs(direction) * self.sizes
        cdef Py_ssize_t outputs = self.curvature.n_outputs, first = 0, end, a, b
        cdef const double* z = data(direction)
        cdef const double* row
        cdef double crossed, squares
        while first < length(direction) and outputs > 1:
            end, crossed, squares = first, 0, 0
            while end < length(direction) and (
                index_data(self.unknowns)[end] // outputs == index_data(self.unknowns)[first] // outputs
            ):
                end += 1
            for a in range(first, end):
                row = data(self.matrix) + a * row_stride(self.matrix)
                squares += z[a] * z[a] * row[a]
                for b in range(a + 1, end):
                    crossed += 2 * z[a] * z[b] * row[b]
            if crossed + squares < 1e-13 * squares:
                terms[first:end] = 0
            first = end
        return terms.sum()

    cdef tuple refined(self, ndarray direction):
        """(z, H z, z' H z), with z conjugate to the sound unknowns and the directions `found`. Flat ones get 0."""
        cdef ndarray product, correction, other
        cdef double curvature, other_curvature
        for _ in range(MOST_REFINEMENTS):
            product = self.product(direction)
            curvature = dot(direction, product)
            if curvature <= (self.precision * self.size_of(direction)) ** 2:
                return direction, product, 0.0
            correction = copy_of(product)
            solve_factored(self.factor, data(correction))
            for other, _, other_curvature in self.found:
                add_scaled(correction, dot(other, product) / other_curvature, other)
            if dot(correction, product) < 1e-12 * curvature:
                break
            direction = direction - correction
        return direction, product, curvature

    cdef list flat_directions(self):
        """Refine every weak direction. Return those without curvature, and add the others to `found`."""
        cdef list flat = []
        for a in self.weak:
            found = self.refined(self.weak_direction(a))
            if found[2]:
                self.found.append(found)
            else:
                flat.append(self.spread(found[0]))
        return flat

    cdef bint moves_margins(self, ndarray direction, double curvature) except -1:
        """Whether a refined direction has curvature of the loss's, beside the ridge's."""
        cdef ndarray step = self.spread(direction)
        cdef double ridge = dot(step[self.face], self.ridge_slopes(step))
        return curvature - ridge > (self.precision * self.size_of(direction)) ** 2 + 1e-9 * ridge

    cdef int follow_weak_directions(self, ndarray step, ndarray slopes) except -1:
        """Add their part to the step and the energy. Where columns are collinear, a slope may be rounding error."""
        cdef list directions = [self.weak_direction(a) for a in self.weak]
        cdef double scale = sqrt(fabs(self.descent.value)), slope, curvature, size
        cdef ndarray direction, product, mixture
        if not directions:
            return 0
        if all([fabs(dot(z, slopes)) <= COLLINEAR * scale * self.size_of(z) for z in directions]):
            # Duplicate columns are common. If a mixture of the directions moves no margin, none of them does.
            mixture = sum([(1 + fmod(a * 0.618, 1)) * z / (self.size_of(z) or 1) for a, z in enumerate(directions)])
            direction, product, curvature = self.refined(mixture)
            if not self.moves_margins(direction, curvature):
                return 0
        for direction in directions:
            direction, product, curvature = self.refined(direction)
            slope, size = dot(direction, slopes), self.size_of(direction)
            if fabs(slope) <= COLLINEAR * scale * size and not self.moves_margins(direction, curvature):
                continue
            if curvature:
                self.found.append((direction, product, curvature))
                add_scaled(slopes, -slope / curvature, product)
            else:
                curvature = (COLLINEAR * size) ** 2 + 1e-120
            add_scaled(step, -slope / curvature, direction)
            self.energy += slope * slope / curvature
        return 0

    cdef int solve(self) except -1:
        """Set `step` to d, and `energy` to d' (H + ridge) d. `duals` is the penalty's slope on the face after d.

        `rounding` bounds the rounding error of the present margins, in the norm whose square `energy` is.
        """
        cdef Descent descent = self.descent
        cdef const double* point = data(descent.point)
        cdef ndarray gradient = descent.objective.gradient
        cdef Py_ssize_t a, i
        cdef PenaltyTerm term
        cdef PenaltyTable table = table_of(descent.penalty)
        self.duals = empty(length(self.face))
        for a in range(length(self.face)):
            i = index_data(self.face)[a]
            term = term_at(table, i)
            data(self.duals)[a] = term.l2 * point[i] + slope_towards(term, point[i], -data(gradient)[i])
        self.remove_means(data(self.duals))
        cdef ndarray slopes = self.gathered(gradient, self.duals), step = zeros(length(slopes))
        add_scaled(step, -1, slopes)
        solve_factored(self.factor, data(step))
        self.energy = -dot(step, slopes)
        self.follow_weak_directions(step, slopes)
        self.step, self.rounding = self.spread(step), 0
        add_scaled(self.duals, 1, self.ridge_slopes(self.step))
        for a in range(length(self.unknowns)):
            self.rounding += EPSILON * fabs(point[index_data(self.unknowns)[a]]) * data(self.sizes)[a]
        return 0

    cdef ndarray unblocked(self):
        """The face without the parameters that the step would push back against their kink or bound."""
        cdef ndarray kept = np.empty(length(self.face), bool)
        cdef Py_ssize_t a, i
        cdef PenaltyTerm term
        for a in range(length(self.face)):
            i = index_data(self.face)[a]
            term = term_at(table_of(self.descent.penalty), i)
            kept[a] = is_smooth_at(term, data(self.descent.point)[i]) or data(self.step)[i] * violation(
                term, data(self.descent.point)[i], data(self.descent.gradient)[i]
            ) <= 0
        return self.face[kept]

    cdef ndarray shares(self, ndarray values):
        """For each feature, the size of the margins that these values of the parameters give it."""
        is_coef = self.unknowns < self.curvature.n_coefs
        return np.bincount(
            self.unknowns[is_coef] // self.curvature.n_outputs, (np.abs(values[self.unknowns]) * self.sizes)[is_coef],
            self.curvature.n_features,
        )


def conjugate_basis(Objective objective not None, Objective curvature not None, indices, double precision):
    """Directions that span the parameters `indices`, as rows over all parameters: (root, flat).

    With H the Hessian of `curvature`, root H root' is the identity. The flat directions change margins only as much as
    relative errors of `precision` in X would. `curvature` is `objective`, which must have been evaluated, or a view of
    it. `indices` ascend and, with an intercept, include the intercepts of the outputs that they touch.
    """
    cdef Descent descent = Descent(objective, Penalty(objective, 0), 0, 0)
    descent.move_to(objective.point)
    cdef NewtonSystem system = NewtonSystem(curvature, descent, np.array(indices, np.intp), True, precision)
    cdef list flat = system.flat_directions(), root = []
    cdef ndarray direction
    for a in np.flatnonzero(system.factor.diagonal()):
        direction = zeros(length(system.unknowns))
        data(direction)[a] = 1
        solve_upper(system.factor, data(direction))
        root.append(system.spread(direction))
    root += [system.spread(found[0]) / sqrt(found[2]) for found in system.found]
    return np.reshape(root, (-1, objective.size)), np.reshape(flat, (-1, objective.size))
