# SAG and SAGA on sparse rows. A feature that a row lacks keeps its G, so its steps are put off until it is needed.
# On one side s of zero, m of them come to
#
#   w_m = exp(-m rate) w - (1 - exp(-m rate)) / l2 * (G + s l1),   rate = log(1 + step * l2)
#
# The path is monotone, so it changes side at most once and meets the bounds only at its end.
#
# Without kinks, and with only a few distinct steps, nothing need be put off: w = A u - B G, where A and B move at
# each step for a whole group of features, and u changes only with G.
#
# The workspace holds each feature's w (or u) and G side by side, padded to whole batches, and then its `Lag`.
from libc cimport math

from fastlogreg.kernels.table cimport MOST_GROUPS, Steps

cdef extern from "xsimd/xsimd.hpp" nogil:
    Batch expm1 "xsimd::expm1"(Batch)
    bint any_of "xsimd::any"(Mask)


cdef struct Lag:
    double updated  # the number of steps applied
    double step, rate, l1
    double drive  # rate / l2, or the step if there is no ridge


cdef struct Features:
    double* data
    Py_ssize_t width, stride
    bint single, kinks, bounded


cdef inline Features features_of(const Steps* steps, bint single) noexcept nogil:
    cdef Py_ssize_t width = 1 if single else batches(steps.outputs) * WIDTH
    cdef Py_ssize_t lag_size = 0 if steps.groups else 6 if single else 8
    return Features(steps.workspace, width, 2 * width + lag_size, single, steps.l1 != NULL, steps.bounded)


cdef inline double* values_of(Features features, Py_ssize_t feature) noexcept nogil:
    return features.data + feature * features.stride


cdef inline Lag* lag_of(Features features, Py_ssize_t feature) noexcept nogil:
    return <Lag*> (values_of(features, feature) + 2 * features.width)


cdef inline void push(Features features, Py_ssize_t feature, double entry, double effect,
                      const double* changes) noexcept nogil:
    """G += entry * changes, and w += effect times as much."""
    cdef double* values = values_of(features, feature)
    cdef double pull
    cdef Batch pulls
    cdef Py_ssize_t k = 0
    if features.single:
        pull = entry * changes[0]
        values[0], values[1] = values[0] + effect * pull, values[1] + pull
        return
    while k < features.width:
        pulls = splat(entry) * load(changes + k)
        fma(splat(effect), pulls, load(values + k)).store(values + k)
        (load(values + features.width + k) + pulls).store(values + features.width + k)
        k += WIDTH


cdef inline void add_margins(Features features, const index* indices, const real* entries, Py_ssize_t count,
                             const int32_t* groups, const double* kept, const double* reach,
                             double* margins) noexcept nogil:
    """margins += the entries times w, which is stored as it is or, by groups, is kept * u - reach * G."""
    cdef const double* values
    cdef double even = 0, odd = 0, value
    cdef Batch sums, batch
    cdef Py_ssize_t k = 0, e, j
    if features.single:
        for e in range(count):
            j = indices[e]
            values = values_of(features, j)
            value = kept[groups[j]] * values[0] - reach[groups[j]] * values[1] if groups else values[0]
            even, odd = odd, even + entries[e] * value
        margins[0] += even + odd
        return
    while k < features.width:
        sums = load(margins + k)
        for e in range(count):
            j = indices[e]
            values = values_of(features, j) + k
            batch = load(values)
            if groups:
                batch = splat(kept[groups[j]]) * batch - splat(reach[groups[j]]) * load(values + features.width)
            sums = fma(splat(entries[e]), batch, sums)
        sums.store(margins + k)
        k += WIDTH


cdef double slide(const Lag* lag, double value, double slope, double count) noexcept nogil:
    cdef double lost = -math.expm1(-count * lag.rate)
    return value - lost * value - lag.drive * (lost / lag.rate if lag.rate else count) * slope


cdef double catch_up_slowly(const Steps* steps, const Lag* lag, Py_ssize_t feature, double value, double average,
                            double count) noexcept nogil:
    """Any case: one true step, a slide up to the step before the side changes, and the same again."""
    cdef double lower = steps.lower[feature * steps.outputs], upper = steps.upper[feature * steps.outputs]
    cdef double threshold = lag.step * lag.l1, slope, run
    while count > 0:
        value -= lag.step * average
        value = (value - min(max(value, -threshold), threshold)) * math.exp(-lag.rate)
        value, count = min(max(value, lower), upper), count - 1
        if value == 0 and (math.fabs(average) <= lag.l1 or (lower if average > 0 else upper) == 0):
            break
        if value:
            slope, run = average + math.copysign(lag.l1, value), count
            if slope * value > 0 and lower <= 0 <= upper:
                run = value / (slope * lag.drive)
                run = min(count, math.floor(math.log1p(run * lag.rate) / lag.rate if lag.rate else run))
            value, count = min(max(slide(lag, value, slope, run), lower), upper), count - run
    return value


cdef inline void catch_up(const Steps* steps, Features features, Py_ssize_t feature, double now, double kept,
                          double reach) noexcept nogil:
    """Apply a feature's missed steps, given kept = exp(-m rate) and reach = (1 - kept) / rate."""
    cdef Lag* lag = lag_of(features, feature)
    cdef double* coef = values_of(features, feature)
    cdef double count = now - lag.updated, value, average, side, result
    cdef Batch values, averages, sides, results, l1 = splat(lag.l1), zero = splat(0)
    cdef Py_ssize_t k = 0, i
    lag.updated, reach = now, reach * lag.drive
    if features.single:
        value, average = coef[0], coef[1]
        side = math.copysign(1, value - 1e-300 * average)
        result = side * (kept * value - reach * average) - reach * lag.l1
        coef[0] = side * (0.5 * (result + math.fabs(result)) if features.kinks else result)
        if features.kinks and (features.bounded | (result < 0) & (side * average > lag.l1)):
            coef[0] = catch_up_slowly(steps, lag, feature, value, average, count)
        return
    while k < features.width:
        values, averages = load(coef + k), load(coef + features.width + k)
        results = splat(kept) * values - splat(reach) * averages
        if features.kinks:
            sides = select(less(values - splat(1e-300) * averages, zero), splat(-1), splat(1))
            results = sides * results - splat(reach) * l1
            if features.bounded or any_of(less(maximum(results, l1 - sides * averages), zero)):
                for i in range(k, min(k + WIDTH, steps.outputs)):
                    coef[i] = catch_up_slowly(steps, lag, feature, coef[i], coef[features.width + i], count)
                k += WIDTH
                continue
            results = sides * maximum(results, zero)
        results.store(coef + k)
        k += WIDTH


cdef inline void catch_up_all(const Steps* steps, Features features, const index* indices, Py_ssize_t count,
                              double now, bint ridge) noexcept nogil:
    """Bring the features `indices`, or the first `count` if that is null, up to date."""
    cdef double[64] kept, reach
    cdef const Lag* lag
    cdef Batch rate, missed, lost
    cdef Py_ssize_t first = 0, length, e, j
    if not ridge:
        for e in range(count):
            j = indices[e] if indices else e
            catch_up(steps, features, j, now, 1, now - lag_of(features, j).updated)
        return
    while first < count:
        length = min(count - first, 64)
        for e in range(batches(length) * WIDTH):
            j = first + min(e, length - 1)
            lag = lag_of(features, indices[j] if indices else j)
            kept[e], reach[e] = lag.rate, now - lag.updated
        for e in range(batches(length)):
            rate, missed = load(kept + e * WIDTH), load(reach + e * WIDTH)
            lost = -expm1(-missed * rate)
            (splat(1) - lost).store(kept + e * WIDTH)
            select(equal(rate, splat(0)), missed, lost / rate).store(reach + e * WIDTH)
        for e in range(length):
            catch_up(steps, features, indices[first + e] if indices else first + e, now, kept[e], reach[e])
        first += length


cdef inline void lagging_rows(const real* values, const index* indices, SparseLines rows, const Steps* steps,
                              Features features) noexcept nogil:
    cdef double* margins = values_of(features, steps.features + 1)
    cdef Lag* lag = lag_of(features, 0)
    cdef Py_ssize_t t, e, j, row, begin, count
    cdef double l2, boost
    cdef bint ridge = False
    for j in range(steps.features + 1):
        lag, l2 = lag_of(features, j), steps.l2[j * steps.outputs]
        lag.updated, lag.step, lag.rate = 0, steps.step[j], math.log1p(steps.step[j] * l2) if l2 else 0
        lag.l1, lag.drive = steps.l1[j * steps.outputs] if steps.l1 else 0, lag.rate / l2 if lag.rate else lag.step
        ridge |= lag.rate > 0
    cdef double kept = math.exp(-lag.rate), reach = lag.step * kept / lag.drive if lag.step else 0  # the intercept's
    for t in range(steps.count):
        prefetch_row(values, indices, rows, steps.order + t, steps.count - t)
        prefetch_row_state(steps, steps.order[min(t + LOOKAHEAD, steps.count - 1)])
        row = steps.order[t]
        begin, count = rows.begin[row], rows.end[row] - rows.begin[row]
        for e in range(features.width):
            margins[e] = values_of(features, steps.features)[e]
        catch_up_all(steps, features, indices + begin, count, t, ridge)
        add_margins(features, indices + begin, values + begin, count, NULL, NULL, NULL, margins)
        residual_changes(steps, row, margins)
        boost = steps.boosts[row] if steps.boosts else 0
        for e in range(begin, begin + count):  # the step itself joins those that are put off
            push(features, indices[e], values[e], -boost * lag_of(features, indices[e]).step, margins)
        push(features, steps.features, 1, -boost * lag.step, margins)
        catch_up(steps, features, steps.features, t + 1, kept, reach)
    catch_up_all(steps, features, <const index*> NULL, steps.features, steps.count, ridge)


cdef inline void grouped_rows(const real* values, const index* indices, SparseLines rows, const Steps* steps,
                              Features features) noexcept nogil:
    cdef double[MOST_GROUPS] step, growth, kept, reach, effect  # 1 + step * l2, A, B, and du / dG
    cdef double* margins = values_of(features, steps.features + 1)
    cdef double* pair
    cdef const int32_t* groups = steps.groups
    cdef int32_t intercept = <int32_t> steps.features
    cdef double one = 1
    cdef Batch boost, inverse
    cdef Py_ssize_t t, e, g, j, row, begin, count, n_batches = batches(groups[steps.features] + 1)
    for g in range(MOST_GROUPS):
        step[g], growth[g], kept[g], reach[g] = 0, 1, 1, 0
    for j in range(steps.features + 1):
        step[groups[j]], growth[groups[j]] = steps.step[j], 1 + steps.step[j] * steps.l2[j * steps.outputs]
    for t in range(steps.count):
        prefetch_row(values, indices, rows, steps.order + t, steps.count - t)
        prefetch_row_state(steps, steps.order[min(t + LOOKAHEAD, steps.count - 1)])
        row = steps.order[t]
        begin, count = rows.begin[row], rows.end[row] - rows.begin[row]
        for e in range(features.width):
            margins[e] = 0
        add_margins(features, &intercept, &one, 1, groups, kept, reach, margins)
        add_margins(features, indices + begin, values + begin, count, groups, kept, reach, margins)
        boost = splat(steps.boosts[row] if steps.boosts else 0)
        for e in range(n_batches):
            g = e * WIDTH
            ((load(reach + g) - boost * load(step + g)) / load(kept + g)).store(effect + g)
            inverse = splat(1) / load(growth + g)
            (inverse * load(kept + g)).store(kept + g)
            (inverse * (load(reach + g) + load(step + g))).store(reach + g)
        residual_changes(steps, row, margins)
        for e in range(begin, begin + count):
            push(features, indices[e], values[e], effect[groups[indices[e]]], margins)
        push(features, intercept, 1, effect[groups[intercept]], margins)
    for j in range(steps.features + 1):
        pair = values_of(features, j)
        for e in range(features.width):
            pair[e] = kept[groups[j]] * pair[e] - reach[groups[j]] * pair[features.width + e]


cdef void sparse_steps_typed(const real* values, const index* indices, SparseLines rows,
                             const Steps* steps) noexcept nogil:
    cdef Features features = features_of(steps, steps.outputs == 1)
    cdef Py_ssize_t outputs = steps.outputs, j, k
    cdef double* pair
    for j in range(steps.features + 1):
        pair = values_of(features, j)
        for k in range(outputs):
            pair[k], pair[features.width + k] = steps.coef[j * outputs + k], steps.average[j * outputs + k]
    if steps.groups and outputs == 1:
        grouped_rows(values, indices, rows, steps, features_of(steps, True))
    elif steps.groups:
        grouped_rows(values, indices, rows, steps, features_of(steps, False))
    elif outputs == 1:
        lagging_rows(values, indices, rows, steps, features_of(steps, True))
    else:
        lagging_rows(values, indices, rows, steps, features_of(steps, False))
    for j in range(steps.features + 1):
        pair = values_of(features, j)
        for k in range(outputs):
            steps.coef[j * outputs + k], steps.average[j * outputs + k] = pair[k], pair[features.width + k]


cdef void sparse_steps(SparseLines rows, const Steps* steps) noexcept nogil:
    """Rows may not repeat an index."""
    if rows.single and rows.wide:
        sparse_steps_typed(<const float*> rows.values, <const int64_t*> rows.indices, rows, steps)
    elif rows.single:
        sparse_steps_typed(<const float*> rows.values, <const int32_t*> rows.indices, rows, steps)
    elif rows.wide:
        sparse_steps_typed(<const double*> rows.values, <const int64_t*> rows.indices, rows, steps)
    else:
        sparse_steps_typed(<const double*> rows.values, <const int32_t*> rows.indices, rows, steps)
