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

from fastlogreg.kernels.table cimport Ascent

cdef enum:
    MOST_ROUNDS = 8
    CACHED_FEATURES = 150_000  # more coefficients than this are worth prefetching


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


cdef inline double softmax_round(double* logs, double* q, const double* goal, double stiffness, double ceiling,
                                 Py_ssize_t classes, double* room) noexcept nogil:
    """One step on logs + stiffness * q = goal + constant, keeping sum(q) = 1. Return how much q bent."""
    cdef double pull = 0, mass = 0, bend = 0, step, scale = 0
    cdef Py_ssize_t k
    for k in range(classes):
        room[k] = 1 / (1 + stiffness * q[k])
        pull += q[k] * room[k] * (goal[k] - logs[k] - stiffness * q[k])
        mass += q[k] * room[k]
    pull /= mass
    for k in range(classes):
        step = min((goal[k] - logs[k] - stiffness * q[k] - pull) * room[k], max(1, ceiling - logs[k]))
        logs[k], room[k] = logs[k] + step, step
    for k in range(batches(classes)):
        decay(load_up_to(logs + k * WIDTH, classes - k * WIDTH)).store(q + k * WIDTH)
    for k in range(classes):
        scale += q[k]
        bend = max(bend, q[k] * room[k] * room[k])
    step, scale = math.log(scale), 1 / scale
    for k in range(classes):
        logs[k], q[k] = logs[k] - step, q[k] * scale
    return stiffness * bend


cdef double softmax_ascent(double* logs, double* margins, double stiffness, Py_ssize_t classes) noexcept nogil:
    """Update one row's (log q, q), replace its margins by q - q_old, and return the gain."""
    cdef double* old = logs + classes
    cdef double* q = margins + classes + MAX_WIDTH
    cdef double ceiling = 0.5 - math.log(1 + stiffness), gain = 0
    cdef Py_ssize_t k
    for k in range(classes):
        margins[k], q[k] = margins[k] + stiffness * old[k], old[k]
    for _ in range(MOST_ROUNDS):
        if softmax_round(logs, q, margins, stiffness, ceiling, classes, q + classes + MAX_WIDTH) < 0.5:
            break
    for k in range(classes):
        margins[k] = q[k] - old[k]
        gain += margins[k] * margins[k] * (1 + stiffness * q[k] * (1 - q[k])) / (q[k] + old[k] + 1e-300)
        old[k] = q[k]
    return gain


cdef inline void ascend_row(const real* values, const index* indices, Py_ssize_t count, Py_ssize_t row,
                            const Ascent* ascent, bint single_output) noexcept nogil:
    cdef Py_ssize_t outputs = 1 if single_output else ascent.outputs, k, e
    cdef double margin = 0, gain, entry, excess, even, odd, threshold = ascent.threshold
    cdef double* margins = &margin if single_output else ascent.scratch
    cdef double* intercepts = ascent.coef + ascent.features * outputs
    cdef double weight = ascent.weights[row] if ascent.weights else 1
    cdef double stiffness = weight * (ascent.norms[row] + ascent.intercept_norm) * ascent.inverse_ridge * 0.6
    for k in range(outputs):
        margins[k] = intercepts[k] + (ascent.offset[row * outputs + k] if ascent.offset else 0)
    if threshold:
        for k in range(outputs):
            even = odd = 0
            for e in range(count):
                entry = ascent.coef[indices[e] * outputs + k]
                excess = math.fabs(entry) - threshold  # no branch: the side is too hard to predict
                even, odd = odd, even + values[e] * math.copysign(excess + math.fabs(excess), entry)
            margins[k] += (even + odd) / 2
    else:
        product_line(GATHER, values, indices, count, False, margins, ascent.coef, outputs)
    if single_output:
        margin = sigmoid_ascent(ascent.duals + 2 * row, margin, stiffness, &gain)
    else:
        gain = softmax_ascent(ascent.duals + 2 * outputs * row, margins, stiffness, outputs)
    ascent.gain[0] += weight * gain
    for k in range(outputs):
        margins[k] *= -weight * ascent.inverse_ridge
        intercepts[k] += ascent.intercept_norm * margins[k]
    product_line(SCATTER, values, indices, count, False, margins, ascent.coef, outputs)


cdef void ascend_typed(const real* values, const index* indices, SparseLines rows,
                       const Ascent* ascent) noexcept nogil:
    cdef Py_ssize_t t, row, begin, e
    for t in range(ascent.count):
        prefetch_row(values, indices, rows, ascent.order + t, ascent.count - t)
        row = ascent.order[min(t + LOOKAHEAD, ascent.count - 1)]
        prefetch_span(ascent.duals + 2 * ascent.outputs * row, 16 * ascent.outputs)
        prefetch(ascent.norms + row)
        if ascent.outputs > 2 or ascent.features > CACHED_FEATURES:
            row = ascent.order[min(t + 1, ascent.count - 1)]
            for e in range(rows.begin[row], rows.end[row]):
                prefetch_span(ascent.coef + indices[e] * ascent.outputs, 8 * ascent.outputs)
        row = ascent.order[t]
        begin = rows.begin[row]
        if ascent.outputs == 1:
            ascend_row(values + begin, indices + begin, rows.end[row] - begin, row, ascent, True)
        else:
            ascend_row(values + begin, indices + begin, rows.end[row] - begin, row, ascent, False)


cdef void ascend(SparseLines rows, const Ascent* ascent) noexcept nogil:
    if rows.single and rows.wide:
        ascend_typed(<const float*> rows.values, <const int64_t*> rows.indices, rows, ascent)
    elif rows.single:
        ascend_typed(<const float*> rows.values, <const int32_t*> rows.indices, rows, ascent)
    elif rows.wide:
        ascend_typed(<const double*> rows.values, <const int64_t*> rows.indices, rows, ascent)
    else:
        ascend_typed(<const double*> rows.values, <const int32_t*> rows.indices, rows, ascent)
