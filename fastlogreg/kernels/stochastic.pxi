# Steps of SAG and SAGA. With r the row's residuals now, m those stored for it, and G the sum of x m' over rows:
#
#   G += x (r - m)',   w = prox(w - step * (G + boost * x (r - m)')),   m = r
#
# SAGA has boost = 1 / (the row's chance of being drawn) - 1, and SAG has 0. Each feature has its own step, and
# prox(v) = clip(soft_threshold(v, step * l1) / (1 + step * l2)). The intercept is a last feature, always 1.
from libc cimport math

from fastlogreg.kernels.table cimport Steps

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
    """Replace one row's margins by r - m, padded with zeros to whole batches, and store r."""
    cdef double* memory = steps.memory + row * steps.outputs
    cdef double weight = steps.weights[row] if steps.weights else 1, residual
    cdef Py_ssize_t outputs = steps.outputs, k
    if steps.offset:
        for k in range(outputs):
            margins[k] += steps.offset[row * outputs + k]
    if outputs == 1:
        residual = weight * (1 / (1 + math.exp(-margins[0])) - steps.targets[row])
        margins[0], memory[0] = residual - memory[0], residual
        return
    cdef Batch tops = splat(-math.INFINITY), sums = splat(0), numbers, residuals
    cdef Py_ssize_t rest
    for k in range(batches(outputs)):
        tops = maximum(tops, select(within(outputs - k * WIDTH), load(margins + k * WIDTH), tops))
    tops = splat(largest(tops))
    for k in range(batches(outputs)):
        residuals = first_of(decay(load(margins + k * WIDTH) - tops), outputs - k * WIDTH)
        residuals.store(margins + k * WIDTH)
        sums = sums + residuals
    sums, numbers = splat(weight / total(sums)), load_doubles(LANE_NUMBERS) - splat(steps.targets[row])
    for k in range(batches(outputs)):
        rest = outputs - k * WIDTH
        residuals = load(margins + k * WIDTH) * sums - select(equal(numbers, splat(0)), splat(weight), splat(0))
        (residuals - load_up_to(memory + k * WIDTH, rest)).store(margins + k * WIDTH)
        store_up_to(memory + k * WIDTH, residuals, rest)
        numbers = numbers + splat(WIDTH)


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
        space[STEP * stride + j] = steps.step[j]
        space[DECAY * stride + j] = 1 / (1 + steps.step[j] * steps.l2[j * outputs])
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
        if outputs == 1:
            margins[0] = dot_line(space + ROW * stride, coef, stride)
        else:
            for k in range(batches(outputs)):
                splat(0).store(margins + k * WIDTH)
            dots_typed(<const double*> coef, Lines(coef, False, outputs, stride, 2 * stride, 0), space + ROW * stride,
                       0, 1, margins, 0)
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
