# A quick stand-in for a softmax objective on dense X: float32 arithmetic, and a Hessian from few (row, class) pairs.
#
# Most of a row's probabilities are tiny. Class k of row i, whose weighted probability is p, is kept with the chance
# min(p / threshold_k, 1) and then counts as q = max(p, threshold_k). The row's own class is always kept. Over the kept
# classes, the row's Hessian is diag(q) - q q' / sum(q). A product then costs a few dot products per row, and not one
# for every class.

cdef enum:
    DRAW_OFFSETS = 4093  # rows start at this many different places in the sequence of draws

cdef double LARGEST_SHARE = 0.1  # of its row's weight, that a threshold may be
cdef double STORED_PANELS = 64e6  # bytes; a larger X is converted again in every pass


cdef struct PairRow:
    int32_t row, count  # its place in the panel, and its number of pairs


cdef class PairPass(Task):
    """An item is a panel: rows of [X - centre, 1] that have weight. The task evaluates or, as `product`, multiplies.

    `coefs` and `gradients` are laid out (features + 1, classes), and `directions` and `sums` the other way.
    """

    cdef Design design
    cdef Loss loss
    cdef ndarray row_memory, draw_memory
    cdef Panels panels, margins, coefs, gradients, directions, sums
    cdef vector[vector[PairRow]] pair_rows
    cdef vector[vector[int32_t]] classes
    cdef vector[vector[float]] shares
    cdef vector[float] thresholds
    cdef vector[double] values
    cdef const Py_ssize_t* rows
    cdef const double* centre
    cdef const double* offset
    cdef const float* draws
    cdef Py_ssize_t n_rows, n_features, n_classes
    cdef double blend
    cdef bint product, stores, stored, has_coefs

    def __cinit__(self, Objective objective, ndarray centre):
        cdef Py_ssize_t features = objective.n_features + 1, classes = objective.n_outputs
        self.design, self.loss, self.centre, self.offset = (
            objective.design, objective.loss, data(centre), data(objective.offset)
        )
        weights = self.loss.weights
        self.row_memory = np.arange(self.loss.n_rows) if weights is None else np.flatnonzero(weights)
        self.rows, self.n_rows = index_data(self.row_memory), length(self.row_memory)
        self.n_features, self.n_classes = objective.n_features, classes
        cdef double cost = objective.pass_cost() / 2, lane_bytes = 8.0 * (features + ROWS_PER_PANEL) * classes
        self.plan(pieces(self.n_rows, ROWS_PER_PANEL), cost, self.design.threads_for(cost, lane_bytes))
        self.stores = 4.0 * self.n_rows * features <= STORED_PANELS
        self.panels = Panels(self.n_items if self.stores else self.lanes, ROWS_PER_PANEL, features)
        self.margins = Panels(self.lanes, ROWS_PER_PANEL, classes)
        self.coefs, self.gradients = Panels(1, features, classes), Panels(self.lanes, features, classes)
        self.directions, self.sums = Panels(1, classes, features), Panels(self.lanes, classes, features)
        # Evenly spread draws would keep the same classes together in every row, and hide their common curvature.
        self.draw_memory = 1 - np.random.default_rng(0).random(DRAW_OFFSETS + padded_singles(classes), np.float32)
        self.draws = <float*> data(self.draw_memory)
        self.pair_rows.resize(self.n_items)
        self.classes.resize(self.n_items)
        self.shares.resize(self.n_items)
        self.values.resize(self.n_items)

    cdef void work(self, Py_ssize_t item, int lane) noexcept nogil:
        cdef Py_ssize_t first = item * ROWS_PER_PANEL, count = min(ROWS_PER_PANEL, self.n_rows - first), r
        cdef Panel panel = self.panels.at(item if self.stores else lane)
        if item == lane:
            self.sums.cleared(lane)
        if not self.stored:
            self.design.fill_panel(self.rows + first, count, self.centre, panel)
            for r in range(count):
                panel.data[r * panel.stride + self.n_features] = 1
        if not self.product:
            self.evaluate(item, lane, panel, count)
        self.visit_pairs(item, lane, panel)

    cdef void evaluate(self, Py_ssize_t item, int lane, Panel panel, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t classes = self.n_classes, width = padded_singles(classes), r, k, row, label
        cdef Py_ssize_t skipped = 0 if self.has_coefs else self.n_features
        cdef Panel margins = self.margins.cleared(lane), coefs = self.coefs.at(0)
        cdef vector[int32_t] kept = vector[int32_t](width + 1)
        cdef double value = 0, weight
        cdef float* own
        kernels.multiply_panels(Panel(panel.data + skipped, panel.stride), False, count, self.n_features + 1 - skipped,
                                Panel(coefs.data + skipped * coefs.stride, coefs.stride), width, margins)
        self.pair_rows[item].clear()
        self.classes[item].clear()
        self.shares[item].clear()
        for r in range(count):
            row, own = self.rows[item * ROWS_PER_PANEL + r], margins.data + r * margins.stride
            label = <Py_ssize_t> self.loss.target_data[row]
            weight = self.loss.weight_data[row] if self.loss.weight_data else 1
            if self.offset:
                for k in range(classes):
                    own[k] += <float> self.offset[row * classes + k]
            for k in range(classes, width):
                own[k] = -INFINITY
            value += kernels.row_residuals(own, width, label, weight)
            self.sample(item, r, own, label, <float> weight, kept.data())
        self.values[item] = value
        kernels.multiply_panels(panel, True, self.n_features + 1, count, margins, width,
                                self.gradients.cleared(lane) if item == lane else self.gradients.at(lane))

    cdef void sample(self, Py_ssize_t item, Py_ssize_t r, const float* residuals, Py_ssize_t label, float weight,
                     int32_t* kept) noexcept nogil:
        """Choose one row's pairs. Its probabilities are first blended, as in the kernels of the loss."""
        cdef const float* draws = self.draws + (item * ROWS_PER_PANEL + r) * 389 % DRAW_OFFSETS
        cdef const float* thresholds = self.thresholds.data()
        cdef float scale = <float> (1 - fabs(self.blend)), cap = <float> LARGEST_SHARE * weight
        cdef float floor = <float> (max(-self.blend, 0) * weight / self.n_classes)
        cdef Py_ssize_t width = padded_singles(self.n_classes), count = 0, a, k
        for a in range(kernels.draw_classes(residuals, width, scale, floor, thresholds, cap, draws, kept)):
            k = kept[a]
            if k != label and k < self.n_classes:
                self.classes[item].push_back(kept[a])
                self.shares[item].push_back(max(scale * residuals[k] + floor, min(thresholds[k], cap)))
                count += 1
        if not count:
            return
        self.classes[item].push_back(<int32_t> label)
        self.shares[item].push_back(max(scale * residuals[label] + weight - floor * (self.n_classes - 1), 0))
        self.pair_rows[item].push_back(PairRow(<int32_t> r, <int32_t> count + 1))

    cdef void visit_pairs(self, Py_ssize_t item, int lane, Panel panel) noexcept nogil:
        """Add the Hessian times `directions` to `sums` or, after evaluating, each class's curvature times the rows."""
        cdef const int32_t* classes = self.classes[item].data()
        cdef const float* shares = self.shares[item].data()
        cdef const float* entries
        cdef float* factors = self.margins.at(lane).data
        cdef Panel directions = self.directions.at(0), sums = self.sums.at(lane)
        cdef Py_ssize_t width = padded_singles(self.n_features + 1), a
        cdef float total, mean
        cdef PairRow row
        for row in self.pair_rows[item]:
            entries, total, mean = panel.data + row.row * panel.stride, 0, 0
            if self.product:
                kernels.dot_chosen(entries, width, directions, classes, row.count, factors)
                for a in range(row.count):
                    total, mean = total + shares[a], mean + shares[a] * factors[a]
                mean /= total
                for a in range(row.count):
                    factors[a] = shares[a] * (factors[a] - mean)
            else:
                for a in range(row.count):
                    total += shares[a]
                for a in range(row.count):
                    factors[a] = shares[a] * (1 - shares[a] / total)
            kernels.add_to_chosen(entries, width, sums, classes, row.count, factors)
            classes, shares = classes + row.count, shares + row.count


cdef class Approximation(Objective):
    """It offers `evaluate` and `hessian_product` alone. Set `thresholds` first.

    After an evaluation, `totals` holds each class's curvature, and `means` its curvature-weighted mean of X.
    """

    def __init__(self, Objective exact not None, ndarray centre not None):
        Objective.__init__(self, exact.design, exact.loss, exact.offset, exact.fit_intercept)
        self.known_shift, self.centres = centre, self.per_coefficient(centre)
        self.opposite, self.task = -self.centres, PairPass(self, centre)

    cdef ndarray run(self, ndarray vector, bint product):
        """Pass over the rows, with the parameters restated for centred columns. Return the sums over the pairs."""
        cdef PairPass task = <PairPass> self.task
        cdef ndarray centred = copy_of(vector)
        self.uncentre_step(data(centred), data(self.opposite))
        (task.directions if product else task.coefs).load(data(centred), self.n_features + 1, self.n_outputs, product)
        task.product = product
        task.run()
        task.stored = task.stores
        return task.sums.total(task.lanes, self.n_features + 1, self.n_outputs, True)

    cdef ndarray uncentred(self, ndarray gradient):
        self.centre_gradient(data(gradient), data(self.opposite))
        if not self.fit_intercept:
            gradient[self.n_coefs:] = 0
        return gradient

    cpdef double evaluate(self, ndarray parameters, double blend=0) except? -1:
        cdef PairPass task = <PairPass> self.task
        self.point, task.blend, task.has_coefs = None, blend, parameters[:self.n_coefs].any()
        task.thresholds = self.thresholds
        task.thresholds.resize(padded_singles(self.n_outputs), INFINITY)
        sums = self.run(parameters, False).reshape(-1, self.n_outputs)
        self.totals = sums[self.n_features] + self.thresholds
        with np.errstate(all="ignore"):  # the solvers notice what is not finite
            self.means = (sums[:self.n_features] / self.totals).ravel() + self.centres
        self.gradient = self.uncentred(task.gradients.total(task.lanes, self.n_features + 1, self.n_outputs, False))
        self.point, self.value = parameters, kernels.shift_and_sum(task.values.data(), 0, task.n_items)
        self.n_pairs = sum([task.classes[item].size() for item in range(task.n_items)])
        return self.value

    cpdef ndarray hessian_product(self, ndarray direction):
        return self.uncentred(self.run(direction, True))

    cdef double pass_cost(self) noexcept:
        return Objective.pass_cost(self) / 2

    cdef double product_cost(self) noexcept:
        return self.n_pairs * (10 + 0.12 * self.n_features) + 5.0 * self.size


cdef bint can_approximate(Objective objective) noexcept:
    return type(objective.loss) is SoftmaxLoss and not (objective.remote or objective.design.skips_zeros)
