# Dual coordinate ascent on sparse rows. Each row keeps probabilities q, and the coefficients are
#
#   w = soft_threshold(v, l1 / l2),   v = -sum(weight * x (q - y)') / l2
#
# A step gives one row the q that its margins z would predict once w has followed. With c = weight |x|^2 / l2:
#
#   logit(q) + c (q - q_old) = z   or, for softmax,   log q + c (q - q_old) = z + constant
#
# c is taken at 0.6 of that, which over-relaxes the step; any share above a half still ascends.
# Newton's method solves the equation. It is flat where q is tiny, so steps stop where q starts to matter.
from libc cimport math

from fastlogreg.kernels.table cimport Ascent, PADDING

cdef enum:
    MOST_ROUNDS = 8
    CACHED_BYTES = 1_200_000  # of coefficients; more are worth prefetching


cdef inline double sigmoid_ascent(double* dual, double margin, double stiffness, double* gain) noexcept nogil:
    """Update one row's (logit(q), q), and return q - q_old."""
    cdef double logit = dual[0], old = dual[1], q = old, step, reach
    cdef double rise = margin - logit, run = 1 + stiffness * q * (1 - q)
    if math.fabs(rise) < 0.25 * run and 1e-6 < q < 1 - 1e-6:
        # Most steps are short. Scaling the odds by (2 + step) / (2 - step) then spares the wait for exp.
        q *= (2 * run + rise) / (2 * run + rise * (2 * q - 1))
        step = rise / run
        reach = step * step
        logit += step * (1 + reach * (1 / 12.0 + reach * (1 / 80.0 + reach * (1 / 448.0 + reach / 2304))))
    else:
        for _ in range(MOST_ROUNDS):
            step = (margin - logit - stiffness * (q - old)) / (1 + stiffness * q * (1 - q))
            if math.fabs(step) > 1.5 and step * logit < 0:
                reach = max(1.5, math.fabs(logit) + 0.5 - math.log(1 + stiffness))
                step = min(max(step, -reach), reach)
            logit += step
            q = 1 / (1 + math.exp(-logit))
            if stiffness * q * (1 - q) * step * step < 0.5 and math.fabs(step) < 1.5:
                break
    gain[0] = (q - old) * (logit - dual[0] + stiffness * (q - old)) / 2
    dual[0], dual[1] = logit, q
    return q - old


cdef inline float softmax_round(float* logs, float* q, const float* margins, const float* before, float stiffness,
                                float ceiling, Py_ssize_t width) noexcept nogil:
    """One step on logs + stiffness * (q - before) = margins + constant, keeping sum(q) = 1. Return how much q bent."""
    cdef Singles one = splat_single(1), c = splat_single(stiffness), pull = splat_single(0), mass = pull, bend = pull
    cdef Singles shares, room, old, step
    cdef Py_ssize_t b, k
    for b in range(width // SINGLES):
        k = b * SINGLES
        shares = load_singles(q + k)
        room = shares / fma_singles(c, shares, one)
        step = load_singles(margins + k) - load_singles(logs + k) - c * (shares - load_singles(before + k))
        pull = fma_singles(room, step, pull)
        mass = mass + room
    pull, mass = splat_single(total_singles(pull) / total_singles(mass)), splat_single(0)
    for b in range(width // SINGLES):
        k = b * SINGLES
        shares, old = load_singles(q + k), load_singles(logs + k)
        step = load_singles(margins + k) - old - c * (shares - load_singles(before + k)) - pull
        step = smaller(step / fma_singles(c, shares, one), larger(one, splat_single(ceiling) - old))
        shares = exp_singles(larger(old + step, splat_single(-30)))
        (old + step).store(logs + k)
        shares.store(q + k)
        mass, bend = mass + shares, larger(bend, shares * step * step)
    cdef float scale = total_singles(mass)
    step, room = splat_single(math.logf(scale)), splat_single(1 / scale)
    for b in range(width // SINGLES):
        k = b * SINGLES
        (load_singles(logs + k) - step).store(logs + k)
        (load_singles(q + k) * room).store(q + k)
    return stiffness * largest_single(bend)


cdef double softmax_ascent(float* logs, float* margins, float stiffness, Py_ssize_t width,
                           Py_ssize_t label) noexcept nogil:
    """Update one row's (log q, q), replace its margins by q - q_old, and return the gain.

    The label's q is often so near 1 that float32 would round its change away, so that is taken from the others'.
    """
    cdef float* q = logs + width
    cdef float* old = margins + width
    cdef float ceiling = 0.5 - math.logf(1 + stiffness)
    cdef Singles one = splat_single(1), c = splat_single(stiffness), gain = splat_single(0), moved = gain, now, change
    cdef Py_ssize_t b, k
    for b in range(width // SINGLES):
        load_singles(q + b * SINGLES).store(old + b * SINGLES)
    for _ in range(MOST_ROUNDS):
        if softmax_round(logs, q, margins, old, stiffness, ceiling, width) < 0.5:
            break
    old[label] = q[label]
    for b in range(width // SINGLES):
        k = b * SINGLES
        now = load_singles(q + k)
        change = now - load_singles(old + k)
        change.store(margins + k)
        moved = moved + change
        gain = fma_singles(change / (now + load_singles(old + k)), change * fma_singles(c * now, one - now, one), gain)
    margins[label] = -total_singles(moved)
    return total_singles(gain) + margins[label] * margins[label] * stiffness / 2


cdef inline void class_strip(Product product, const real* values, const index* indices, Py_ssize_t count, float* table,
                             Py_ssize_t width, float threshold, float* held, Py_ssize_t n_batches) noexcept nogil:
    """A row's product with some classes, as `product_tile`. A gather first applies the soft threshold."""
    cdef Singles[8] strip
    cdef Singles value, entries
    cdef float* line
    cdef Py_ssize_t e, b
    for b in range(n_batches):
        strip[b] = load_singles(held + b * SINGLES)
    for e in range(count):
        value, line = splat_single(<float> values[e]), table + indices[e] * width
        for b in range(n_batches):
            entries = load_singles(line + b * SINGLES)
            if product == SCATTER:
                fma_singles(value, strip[b], entries).store(line + b * SINGLES)
                continue
            if threshold:
                entries = entries - smaller(larger(entries, splat_single(-threshold)), splat_single(threshold))
            strip[b] = fma_singles(value, entries, strip[b])
    for b in range(n_batches):
        strip[b].store(held + b * SINGLES)


cdef inline void class_product(Product product, const real* values, const index* indices, Py_ssize_t count,
                               const Ascent* ascent, float threshold) noexcept nogil:
    cdef float* table = <float*> ascent.coef
    cdef Py_ssize_t width = ascent.width, k = 0
    while k + PADDING < width:
        class_strip(product, values, indices, count, table + k, width, threshold, ascent.scratch + k,
                    2 * PADDING // SINGLES)
        k += 2 * PADDING
    if k < width:
        class_strip(product, values, indices, count, table + k, width, threshold, ascent.scratch + k,
                    PADDING // SINGLES)


cdef inline double ascend_classes(const real* values, const index* indices, Py_ssize_t count, Py_ssize_t row,
                                  double weight, double stiffness, const Ascent* ascent) noexcept nogil:
    cdef Py_ssize_t width = ascent.width, k
    cdef float* margins = ascent.scratch
    cdef float* intercepts = <float*> ascent.coef + ascent.features * width
    cdef float scale = <float> (-weight * ascent.inverse_ridge), norm = <float> ascent.intercept_norm
    for k in range(width):
        margins[k] = intercepts[k]
    if ascent.offset:
        for k in range(ascent.outputs):
            margins[k] += <float> ascent.offset[row * ascent.outputs + k]
    if ascent.threshold:
        class_product(GATHER, values, indices, count, ascent, <float> ascent.threshold)
    else:
        class_product(GATHER, values, indices, count, ascent, 0)
    cdef double gain = softmax_ascent(<float*> ascent.duals + 2 * width * row, margins, <float> stiffness, width,
                                      <Py_ssize_t> ascent.targets[row])
    for k in range(width):
        margins[k] *= scale
        intercepts[k] += norm * margins[k]
    class_product(SCATTER, values, indices, count, ascent, 0)
    return gain


cdef inline double ascend_single(const real* values, const index* indices, Py_ssize_t count, Py_ssize_t row,
                                 double weight, double stiffness, const Ascent* ascent,
                                 Py_ssize_t coming) noexcept nogil:
    cdef double* coef = <double*> ascent.coef
    cdef double margin = 0, other = 0, gain, entry, excess, threshold = ascent.threshold
    cdef Py_ssize_t e
    if threshold:
        for e in range(count):
            entry = coef[indices[e]]
            excess = math.fabs(entry) - threshold  # no branch: the side is too hard to predict
            margin, other = other, margin + values[e] * math.copysign(excess + math.fabs(excess), entry)
        margin = (margin + other) / 2
    else:
        margin = gather_one(values, indices, count, False, coef)
    margin += coef[ascent.features] + (ascent.offset[row] if ascent.offset else 0)
    entry = -weight * ascent.inverse_ridge * sigmoid_ascent(<double*> ascent.duals + 2 * row, margin, stiffness, &gain)
    coef[ascent.features] += ascent.intercept_norm * entry
    for e in range(0, count - 7, 8):  # fetching the coming row in one burst would stall the processor
        prefetch(values + coming + e)
        prefetch(indices + coming + e)
        scatter_one(values + e, indices + e, 8, False, entry, coef)
    e = count // 8 * 8
    scatter_one(values + e, indices + e, count - e, False, entry, coef)
    return gain


cdef void ascend_typed(const real* values, const index* indices, SparseLines rows,
                       const Ascent* ascent) noexcept nogil:
    cdef Py_ssize_t size = 8 if ascent.outputs == 1 else 4 * ascent.width, t, row, begin, count, e, line
    cdef double weight, stiffness, gain
    for t in range(ascent.count):
        row = ascent.order[min(t + LOOKAHEAD, ascent.count - 1)]
        if ascent.outputs == 1:
            prefetch(rows.begin + ascent.order[min(t + 2 * LOOKAHEAD, ascent.count - 1)])
            for line in range(3):
                prefetch(values + rows.begin[row] + 8 * line)
                prefetch(indices + rows.begin[row] + 8 * line)
            prefetch(values + rows.end[row] - 1)
            prefetch(indices + rows.end[row] - 1)
        else:
            prefetch_row(values, indices, rows, ascent.order + t, ascent.count - t)
            prefetch(ascent.targets + row)
        prefetch_span(<char*> ascent.duals + 2 * size * row, 2 * size - 1)
        prefetch(ascent.norms + row)
        if size * ascent.features > CACHED_BYTES:
            row = ascent.order[min(t + 1, ascent.count - 1)]
            for e in range(rows.begin[row], rows.end[row]):
                for line in range((size + CACHE_LINE - 1) // CACHE_LINE):
                    prefetch(<char*> ascent.coef + indices[e] * size + line * CACHE_LINE)
        row = ascent.order[t]
        begin, count = rows.begin[row], rows.end[row] - rows.begin[row]
        weight = ascent.weights[row] if ascent.weights else 1
        stiffness = weight * (ascent.norms[row] + ascent.intercept_norm) * ascent.inverse_ridge * 0.6
        if ascent.outputs == 1:
            gain = ascend_single(values + begin, indices + begin, count, row, weight, stiffness, ascent,
                                 rows.begin[ascent.order[min(t + 2, ascent.count - 1)]] - begin)
        else:
            gain = ascend_classes(values + begin, indices + begin, count, row, weight, stiffness, ascent)
        ascent.gains[t] = weight * gain


cdef void ascend(SparseLines rows, const Ascent* ascent) noexcept nogil:
    if rows.single and rows.wide:
        ascend_typed(<const float*> rows.values, <const int64_t*> rows.indices, rows, ascent)
    elif rows.single:
        ascend_typed(<const float*> rows.values, <const int32_t*> rows.indices, rows, ascent)
    elif rows.wide:
        ascend_typed(<const double*> rows.values, <const int64_t*> rows.indices, rows, ascent)
    else:
        ascend_typed(<const double*> rows.values, <const int32_t*> rows.indices, rows, ascent)
