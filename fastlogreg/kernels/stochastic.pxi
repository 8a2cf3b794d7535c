# Steps of SAG and SAGA. With r the row's residuals now, m those stored for it, and G the sum of x m' over rows:
#
#   G += x (r - m)',   w = prox(w - step * (G + boost * x (r - m)')),   m = r
#
# SAGA has boost = 1 / (the row's chance of being drawn) - 1, and SAG has 0. Each feature has its own step, and
# prox(v) = clip(soft_threshold(v, step * l1) / (1 + step * l2)). The intercept is a last feature, always 1.
from libc cimport math

from fastlogreg.kernels.table cimport Steps

cdef extern from "xsimd/xsimd.hpp" nogil:
    Batch expm1 "xsimd::expm1"(Batch)
    bint any_of "xsimd::any"(Mask)

cdef enum:
    CACHE_LINE = 64
    LOOKAHEAD = 4  # rows between a prefetch and its use


cdef inline void prefetch_span(const void* start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(size, 32 * CACHE_LINE) // CACHE_LINE + 1):  # the processor follows longer ones itself
        prefetch(<const char*> start + line * CACHE_LINE)


cdef inline void prefetch_row(const real* values, const index* indices, SparseLines rows, const Py_ssize_t* order,
                              Py_ssize_t left) noexcept nogil:
    cdef Py_ssize_t row = order[min(LOOKAHEAD, left - 1)], begin = rows.begin[row]
    prefetch(rows.begin + order[min(2 * LOOKAHEAD, left - 1)])
    prefetch_span(values + begin, (rows.end[row] - begin) * sizeof(real))
    prefetch_span(indices + begin, (rows.end[row] - begin) * sizeof(index))


cdef inline void prefetch_row_state(const Steps* steps, Py_ssize_t row) noexcept nogil:
    prefetch_span(steps.memory + row * steps.outputs, 8 * steps.outputs)
    prefetch(steps.targets + row)
    if steps.boosts:
        prefetch(steps.boosts + row)
    if steps.weights:
        prefetch(steps.weights + row)


cdef inline void residual_changes(const Steps* steps, Py_ssize_t row, double* margins) noexcept nogil:
    """Replace one row's margins by r - m, and store r."""
    cdef double* memory = steps.memory + row * steps.outputs
    cdef double weight = steps.weights[row] if steps.weights else 1, top, scale, residual
    cdef Py_ssize_t outputs = steps.outputs, k
    for k in range(outputs if steps.offset else 0):
        margins[k] += steps.offset[row * outputs + k]
    if outputs == 1:
        residual = weight * (1 / (1 + math.exp(-margins[0])) - steps.targets[row])
        margins[0], memory[0] = residual - memory[0], residual
        return
    top, scale = margins[0], 0
    for k in range(outputs):
        top = max(top, margins[k])
    for k in range(batches(outputs)):
        decay(load(margins + k * WIDTH) - splat(top)).store(margins + k * WIDTH)
    for k in range(outputs):
        scale += margins[k]
    scale = weight / scale
    for k in range(outputs):
        residual = margins[k] * scale - (weight if k == steps.targets[row] else 0)
        margins[k], memory[k] = residual - memory[k], residual


cdef inline Batch soft_threshold(Batch value, Batch threshold) noexcept nogil:
    return value - minimum(maximum(value, -threshold), threshold)


# Dense rows. The workspace holds vectors over the features, padded with zeros to whole batches.
cdef enum:
    ROW
    STEP
    THRESHOLD
    DECAY
    LOWER
    UPPER
    FIRST_OUTPUT  # then each output's w and G


cdef inline void centre_row(const real* source, const double* centres, Py_ssize_t length, double* row) noexcept nogil:
    cdef Py_ssize_t j = 0
    while j < length:
        (load_up_to(source + j, length - j) - load_up_to(centres + j, length - j)).store(row + j)
        j += WIDTH
    row[length] = 1


cdef inline void update_output(double* space, Py_ssize_t stride, Py_ssize_t output, double change, double boost,
                               bint kinks) noexcept nogil:
    cdef double* coef = space + (FIRST_OUTPUT + 2 * output) * stride
    cdef Batch pull, average, value
    cdef Py_ssize_t j = 0
    while j < stride:
        pull = splat(change) * load(space + ROW * stride + j)
        average = load(coef + stride + j) + pull
        average.store(coef + stride + j)
        value = load(coef + j) - load(space + STEP * stride + j) * fma(splat(boost), pull, average)
        if kinks:
            value = soft_threshold(value, load(space + THRESHOLD * stride + j)) * load(space + DECAY * stride + j)
            value = minimum(maximum(value, load(space + LOWER * stride + j)), load(space + UPPER * stride + j))
        else:
            value = value * load(space + DECAY * stride + j)
        value.store(coef + j)
        j += WIDTH


cdef void dense_steps_typed(const real* data, Lines rows, const Steps* steps) noexcept nogil:
    cdef Py_ssize_t outputs = steps.outputs, stride = batches(rows.length + 1) * WIDTH, j, k, t, row
    cdef double* space = steps.workspace
    cdef double* margins = space + (FIRST_OUTPUT + 2 * outputs) * stride
    cdef double* coef = space + FIRST_OUTPUT * stride
    for j in range(rows.length + 1):
        space[STEP * stride + j], space[DECAY * stride + j] = steps.step[j], 1 / (1 + steps.step[j] * steps.l2[j * outputs])
        if steps.l1:
            space[THRESHOLD * stride + j] = steps.step[j] * steps.l1[j * outputs]
            space[LOWER * stride + j], space[UPPER * stride + j] = steps.lower[j * outputs], steps.upper[j * outputs]
        for k in range(outputs):
            coef[2 * k * stride + j] = steps.coef[j * outputs + k]
            coef[(2 * k + 1) * stride + j] = steps.average[j * outputs + k]
    for t in range(steps.count):
        row = steps.order[min(t + LOOKAHEAD, steps.count - 1)]
        prefetch_span(data + row * rows.stride, rows.length * sizeof(real))
        prefetch_row_state(steps, row)
        row = steps.order[t]
        centre_row(data + row * rows.stride, steps.centres, rows.length, space + ROW * stride)
        for k in range(outputs):
            margins[k] = dot_line(space + ROW * stride, coef + 2 * k * stride, stride)
        residual_changes(steps, row, margins)
        for k in range(outputs):
            update_output(space, stride, k, margins[k], steps.boosts[row] if steps.boosts else 0, steps.l1 != NULL)
    for j in range(rows.length + 1):
        for k in range(outputs):
            steps.coef[j * outputs + k] = coef[2 * k * stride + j]
            steps.average[j * outputs + k] = coef[(2 * k + 1) * stride + j]


cdef void dense_steps(Lines rows, const Steps* steps) noexcept nogil:
    if rows.single:
        dense_steps_typed(<const float*> rows.data, rows, steps)
    else:
        dense_steps_typed(<const double*> rows.data, rows, steps)


cdef void dense_row_norms(Lines rows, const double* centres, const double* weights, double* out) noexcept nogil:
    """out[i] += sum(weights * (rows[i] - centres)^2)"""
    cdef Py_ssize_t i, j, rest
    cdef Batch sums, entry
    for i in range(rows.count):
        sums, j = splat(0), 0
        while j < rows.length:
            rest = rows.length - j
            if rows.single:
                entry = load_up_to(<const float*> rows.data + i * rows.stride + j, rest)
            else:
                entry = load_up_to(<const double*> rows.data + i * rows.stride + j, rest)
            entry = entry - load_up_to(centres + j, rest)
            sums = fma(entry * entry, load_up_to(weights + j, rest), sums)
            j += WIDTH
        out[i] += total(sums)


# Sparse rows. A feature that a row lacks keeps its G, so its steps are put off until it is next needed. On one
# side s of zero, m of them come to
#
#   w_m = exp(-m rate) w - (1 - exp(-m rate)) / l2 * (G + s l1),   rate = log(1 + step * l2)
#
# The path is monotone, so it changes side at most once and meets the bounds only at its end. The workspace holds
# one record per feature, so that each entry of X touches as few cache lines as may be.
cdef struct Record:
    double updated  # the number of steps applied
    double step, rate, l1
    double drive  # rate / l2, or the step if there is no ridge
    double values[1]  # each output's w, then each output's G


cdef inline Record* record_at(const Steps* steps, Py_ssize_t feature) noexcept nogil:
    return <Record*> (steps.workspace + feature * (6 + 2 * steps.outputs))


cdef double slide(const Record* record, double value, double slope, double count) noexcept nogil:
    cdef double lost = -math.expm1(-count * record.rate)
    return value - lost * value - record.drive * (lost / record.rate if record.rate else count) * slope


cdef double catch_up_slowly(const Steps* steps, Py_ssize_t feature, double value, double average,
                            double count) noexcept nogil:
    """Any case: one true step, a slide up to the step before the side changes, and the same again."""
    cdef const Record* record = record_at(steps, feature)
    cdef double lower = steps.lower[feature * steps.outputs], upper = steps.upper[feature * steps.outputs]
    cdef double threshold = record.step * record.l1, slope, run
    while count > 0:
        value -= record.step * average
        value = (value - min(max(value, -threshold), threshold)) * math.exp(-record.rate)
        value, count = min(max(value, lower), upper), count - 1
        if value == 0 and (math.fabs(average) <= record.l1 or (lower if average > 0 else upper) == 0):
            break
        if value:
            slope, run = average + math.copysign(record.l1, value), count
            if slope * value > 0 and lower <= 0 <= upper:
                run = value / (slope * record.drive)
                run = min(count, math.floor(math.log1p(run * record.rate) / record.rate if record.rate else run))
            value, count = min(max(slide(record, value, slope, run), lower), upper), count - run
    return value


cdef inline void catch_up(const Steps* steps, Py_ssize_t feature, double now, double kept, double reach,
                          bint single_output) noexcept nogil:
    """Apply a feature's missed steps, given kept = exp(-m rate) and reach = (1 - kept) / rate."""
    cdef Record* record = record_at(steps, feature)
    cdef Py_ssize_t outputs = 1 if single_output else steps.outputs, k = 0, rest, i
    cdef double* coef = record.values
    cdef double count = now - record.updated, value, average, side, result
    cdef Batch values, averages, sides, results, l1 = splat(record.l1), zero = splat(0)
    record.updated, reach = now, reach * record.drive
    if single_output and not steps.bounded:
        value, average = coef[0], coef[1]
        if not steps.l1:
            coef[0] = kept * value - reach * average
            return
        side = math.copysign(1, value or -average)
        result = side * (kept * value - reach * average) - reach * record.l1
        coef[0] = side * max(result, 0)
        if (result < 0) & (side * average > record.l1):
            coef[0] = catch_up_slowly(steps, feature, value, average, count)
        return
    while k < outputs:
        rest = outputs - k
        values, averages = load_up_to(coef + k, rest), load_up_to(coef + outputs + k, rest)
        results = splat(kept) * values - splat(reach) * averages
        if steps.l1:
            sides = select(less(select(equal(values, zero), -averages, values), zero), splat(-1), splat(1))
            results = sides * results - splat(reach) * l1
            if steps.bounded or any_of(less(maximum(results, l1 - sides * averages), zero)):
                for i in range(k, min(k + WIDTH, outputs)):
                    coef[i] = catch_up_slowly(steps, feature, coef[i], coef[outputs + i], count)
                k += WIDTH
                continue
            results = sides * maximum(results, zero)
        store_up_to(coef + k, results, rest)
        k += WIDTH


cdef inline void decay_factors(double* rates, double* counts, Py_ssize_t length) noexcept nogil:
    """Turn rates into exp(-count * rate), and counts into (1 - that) / rate."""
    cdef Batch rate, count, lost
    cdef Py_ssize_t e = 0
    while e < length:
        rate, count = load(rates + e), load(counts + e)
        lost = -expm1(-count * rate)
        (splat(1) - lost).store(rates + e)
        select(equal(rate, splat(0)), count, lost / rate).store(counts + e)
        e += WIDTH


cdef inline void catch_up_row(const Steps* steps, const index* features, const real* values, Py_ssize_t count,
                              double now, double* margins, bint single_output) noexcept nogil:
    """Bring some features up to date, and add their part of the margins."""
    cdef double[64] kept, reach
    cdef const Record* record
    cdef Py_ssize_t first = 0, length, e
    cdef double margin = 0
    while first < count:
        length = min(count - first, 64)
        splat(0).store(kept + (length - 1) // WIDTH * WIDTH)
        splat(0).store(reach + (length - 1) // WIDTH * WIDTH)
        for e in range(length):
            record = record_at(steps, features[first + e])
            kept[e], reach[e] = record.rate, now - record.updated
        decay_factors(kept, reach, length)
        for e in range(length):
            catch_up(steps, features[first + e], now, kept[e], reach[e], single_output)
            record = record_at(steps, features[first + e])
            if single_output:
                margin += values[first + e] * record.values[0]
            else:
                add_line(margins, values[first + e], <const double*> record.values, steps.outputs)
        first += length
    margins[0] += margin


cdef inline void push(const Steps* steps, Py_ssize_t feature, double entry, const double* changes, double boost,
                      bint single_output) noexcept nogil:
    """Record a row's effect on one feature. The step itself joins those that are put off."""
    cdef Record* record = record_at(steps, feature)
    cdef double* coef = record.values
    if single_output:
        coef[0] -= record.step * boost * entry * changes[0]
        coef[1] += entry * changes[0]
    else:
        add_line(coef, -record.step * boost * entry, changes, steps.outputs)
        add_line(coef + steps.outputs, entry, changes, steps.outputs)


cdef inline void sparse_rows(const real* values, const index* indices, SparseLines rows, const Steps* steps,
                             bint single_output) noexcept nogil:
    cdef double* margins = <double*> record_at(steps, steps.features + 1)
    cdef Record* intercept = record_at(steps, steps.features)
    cdef double kept = math.exp(-intercept.rate), boost
    cdef double reach = intercept.step * kept / intercept.drive if intercept.step else 0
    cdef Py_ssize_t t, k, e, row, begin, count
    for t in range(steps.count):
        prefetch_row(values, indices, rows, steps.order + t, steps.count - t)
        prefetch_row_state(steps, steps.order[min(t + LOOKAHEAD, steps.count - 1)])
        row = steps.order[t]
        begin, count = rows.begin[row], rows.end[row] - rows.begin[row]
        if t:
            catch_up(steps, steps.features, t, kept, reach, single_output)
        for k in range(steps.outputs):
            margins[k] = (<double*> intercept.values)[k]
        catch_up_row(steps, indices + begin, values + begin, count, t, margins, single_output)
        residual_changes(steps, row, margins)
        boost = steps.boosts[row] if steps.boosts else 0
        push(steps, steps.features, 1, margins, boost, single_output)
        for e in range(begin, begin + count):
            push(steps, indices[e], values[e], margins, boost, single_output)


cdef void sparse_steps_typed(const real* values, const index* indices, SparseLines rows,
                             const Steps* steps) noexcept nogil:
    if steps.outputs == 1:
        sparse_rows(values, indices, rows, steps, True)
    else:
        sparse_rows(values, indices, rows, steps, False)


cdef void sparse_steps(SparseLines rows, const Steps* steps) noexcept nogil:
    """Rows may not repeat an index."""
    cdef Py_ssize_t outputs = steps.outputs, j, k
    cdef double* values
    cdef Record* record
    cdef double l2, lost
    for j in range(steps.features + 1):
        record, l2 = record_at(steps, j), steps.l2[j * outputs]
        record.updated, record.step, record.rate = 0, steps.step[j], math.log1p(steps.step[j] * l2)
        record.l1 = steps.l1[j * outputs] if steps.l1 else 0
        record.drive, values = record.rate / l2 if record.rate else record.step, record.values
        for k in range(outputs):
            values[k], values[outputs + k] = steps.coef[j * outputs + k], steps.average[j * outputs + k]
    if rows.single and rows.wide:
        sparse_steps_typed(<const float*> rows.values, <const int64_t*> rows.indices, rows, steps)
    elif rows.single:
        sparse_steps_typed(<const float*> rows.values, <const int32_t*> rows.indices, rows, steps)
    elif rows.wide:
        sparse_steps_typed(<const double*> rows.values, <const int64_t*> rows.indices, rows, steps)
    else:
        sparse_steps_typed(<const double*> rows.values, <const int32_t*> rows.indices, rows, steps)
    for j in range(steps.features + 1):
        record = record_at(steps, j)
        lost, values = -math.expm1((record.updated - steps.count) * record.rate), record.values
        catch_up(steps, j, steps.count, 1 - lost, lost / record.rate if record.rate else steps.count - record.updated, False)
        for k in range(outputs):
            steps.coef[j * outputs + k], steps.average[j * outputs + k] = values[k], values[outputs + k]
