# Dual coordinate ascent on sparse rows, for a ridge. Each row keeps probabilities q, and the coefficients are
#
#   w = -sum(weight * x (q - y)') / ridge
#
# A step gives one row the q that equals the softmax of its margins z once w has followed: with c = weight |x|^2 /
# ridge, log q + c (q - q_old) = z + constant. A single output is two classes with margins -z/2 and z/2.
from libc cimport math

from fastlogreg.kernels.table cimport Ascent


cdef inline double newton_round(double* logs, double* q, const double* goal, double stiffness, double ceiling,
                                Py_ssize_t classes, double* room) noexcept nogil:
    """One step on logs + stiffness * q = goal + constant, keeping sum(q) = 1. Return how much q bent."""
    cdef double pull = 0, mass = 0, bend = 0, step, scale = 0
    cdef Py_ssize_t k
    for k in range(classes):
        room[k] = 1 / (1 + stiffness * q[k])
        pull += q[k] * room[k] * (goal[k] - logs[k] - stiffness * q[k])
        mass += q[k] * room[k]
    pull /= mass
    for k in range(classes):  # a small q is flat, so its step is held to where it starts to matter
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


cdef inline void ascend_row(const real* values, const index* indices, Py_ssize_t count, Py_ssize_t row,
                            const Ascent* ascent, bint single_output) noexcept nogil:
    cdef Py_ssize_t outputs = 1 if single_output else ascent.outputs, classes = max(outputs, 2), k
    cdef double* margins = ascent.scratch
    cdef double* q = margins + classes + MAX_WIDTH
    cdef double* logs = ascent.duals + row * 2 * classes
    cdef double* old = logs + classes
    cdef double weight = (ascent.weights[row] if ascent.weights else 1) / ascent.ridge
    cdef double stiffness = weight * (ascent.norms[row] + ascent.intercept_norm) * outputs / classes
    for k in range(outputs):
        margins[k] = ascent.coef[ascent.features * outputs + k] + (ascent.offset[row * outputs + k] if ascent.offset else 0)
    product_line(GATHER, values, indices, count, False, margins, ascent.coef, outputs)
    if single_output:
        margins[0], margins[1] = -margins[0] / 2, margins[0] / 2
    for k in range(classes):
        margins[k], q[k] = margins[k] + stiffness * old[k], old[k]
    cdef double ceiling = 0.5 - math.log(1 + stiffness)
    for _ in range(8):
        if newton_round(logs, q, margins, stiffness, ceiling, classes, q + classes + MAX_WIDTH) < 0.5:
            break
    cdef double gap = 0
    for k in range(classes):
        gap += (q[k] - old[k]) * (q[k] - old[k]) * (1 + stiffness * q[k] * (1 - q[k])) / (q[k] + old[k] + 1e-300)
    ascent.gain[0] += weight * ascent.ridge * gap
    for k in range(classes):
        margins[k], old[k] = weight * (old[k] - q[k]), q[k]
    margins += classes - outputs
    product_line(SCATTER, values, indices, count, False, margins, ascent.coef, outputs)
    for k in range(outputs):
        ascent.coef[ascent.features * outputs + k] += ascent.intercept_norm * margins[k]


cdef void ascend_typed(const real* values, const index* indices, SparseLines rows, const Ascent* ascent) noexcept nogil:
    cdef Py_ssize_t classes = max(ascent.outputs, 2), t, row, begin
    for t in range(ascent.count):
        prefetch_row(values, indices, rows, ascent.order + t, ascent.count - t)
        row = ascent.order[min(t + LOOKAHEAD, ascent.count - 1)]
        prefetch_span(ascent.duals + row * 2 * classes, 16 * classes)
        prefetch(ascent.norms + row)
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
