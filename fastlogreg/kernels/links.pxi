# Sigmoid and softmax on a block of margins, vectorised across rows and stable at any margin.

cdef inline Batch decay(Batch exponent) noexcept nogil:
    """exp of a value that is at most 0, floored so that no curvature is zero and no product of two is subnormal."""
    return exp(maximum(exponent, splat(-300)))


cdef inline Batch row_weights(const Block* block, Py_ssize_t row) noexcept nogil:
    if block.weights:
        return load_up_to(block.weights + row, block.count - row)
    return first_of(splat(1), block.count - row)


# A running sum of weight * log1p(x). Without weights it needs one logarithm per many rows, as
# log1p(q) + log1p(x) = log1p(q + x + q x), which loses no precision however small the terms are.
cdef struct LogSum:
    Batch finished, pending
    int count


cdef inline void add_log1p(LogSum* sums, Batch value, Batch weight, bint weighted) noexcept nogil:
    if weighted:
        sums.finished = fma(weight, log1p(value), sums.finished)
        return
    value = value * weight
    sums.pending = fma(sums.pending, value, sums.pending + value)
    sums.count += 1
    if sums.count == 32:  # x is below the number of classes, so the product cannot overflow
        sums.finished, sums.pending, sums.count = sums.finished + log1p(sums.pending), splat(0), 0


cdef double sigmoid_loss(Block block, double blend, double* curvature) noexcept nogil:
    """Return the loss, replace the margins by residuals, and store the curvatures. With e = exp(-|z|):

    loss = max(z, 0) - y z + log1p(e),   residual = sigmoid(z) - y,   curvature = e / (1 + e)^2

    With a `blend`, here and for softmax, curvature is taken where the probability has gone that share of the way to y.
    A negative one goes towards equal probabilities instead, which puts a floor under the curvature.
    """
    cdef LogSum sums = LogSum(splat(0), splat(0), 0)
    cdef Batch one = splat(1), margin, target, weight, small, inverse, limit, residual, moved
    cdef Mask negative
    cdef Py_ssize_t i = 0
    while i < block.count:
        margin, weight = load(block.margins + i), row_weights(&block, i)
        target = load_up_to(block.targets + i, block.count - i)
        negative = less(margin, splat(0))
        limit = select(negative, splat(0), one) - target  # the residual far out on this side
        small = decay(-absolute(margin))
        sums.finished = fma(weight * limit, margin, sums.finished)
        add_log1p(&sums, small, weight, block.weights != NULL)
        inverse = one / (one + small)
        small = small * inverse  # the smaller of the two probabilities
        residual = limit + select(negative, small, -small)
        (weight * residual).store(block.margins + i)
        moved = splat(blend) * (select(negative, residual, -residual) if blend > 0 else splat(0.5) - small)
        store_up_to(curvature + i, weight * (small - moved) * (inverse + moved), block.count - i)
        i += WIDTH
    return total(sums.finished + log1p(sums.pending))


cdef inline Batch top_margin(const Block* block, Py_ssize_t row) noexcept nogil:
    cdef Batch top = load(block.margins + row)
    cdef Py_ssize_t k
    for k in range(1, block.outputs):
        top = maximum(top, load(block.margins + k * block.stride + row))
    return top


cdef double softmax_loss(Block block, double blend, double* probabilities, Py_ssize_t stride) noexcept nogil:
    """Return the loss, replace the margins by residuals, and store the probabilities.

    The other classes are summed apart from the true one, so a tiny loss or residual keeps its precision.
    """
    cdef LogSum sums = LogSum(splat(0), splat(0), 0)
    cdef Batch zero = splat(0), label, weight, top, value, deficit, own, others, inverse, residual
    cdef Mask is_label
    cdef double* margins
    cdef Py_ssize_t k, i = 0
    while i < block.count:
        label, weight = load_up_to(block.targets + i, block.count - i), row_weights(&block, i)
        top, deficit, own, others = top_margin(&block, i), zero, zero, zero
        for k in range(block.outputs):
            margins, is_label = block.margins + k * block.stride + i, equal(label, splat(<double> k))
            value = load(margins) - top
            deficit = select(is_label, -value, deficit)
            value = decay(value)
            own, others = select(is_label, value, own), others + select(is_label, zero, value)
            value.store(margins)
        sums.finished = fma(weight, deficit, sums.finished)
        add_log1p(&sums, others + (own - splat(1)), weight, block.weights != NULL)
        inverse = splat(1) / (own + others)
        for k in range(block.outputs):
            margins = block.margins + k * block.stride + i
            value = load(margins) * inverse
            residual = select(equal(label, splat(<double> k)), -others * inverse, value)
            value = value - splat(blend) * (residual if blend > 0 else splat(1.0 / block.outputs) - value)
            store_up_to(probabilities + k * stride + i, value, block.count - i)
            (weight * residual).store(margins)
        i += WIDTH
    return total(sums.finished + log1p(sums.pending))


cdef void softmax_product(Block block, const double* probabilities, Py_ssize_t stride) noexcept nogil:
    """Multiply each row's margins by its Hessian, weight * (diag(p) - p p').

    Margins are taken relative to the likeliest class, whose term would otherwise cancel when its p is nearly 1.
    """
    cdef Batch mean, weight, probability, likeliest, origin
    cdef double* margins
    cdef Py_ssize_t k, i = 0
    while i < block.count:
        mean, likeliest, origin, weight = splat(0), splat(0), splat(0), row_weights(&block, i)
        for k in range(block.outputs):
            probability = load_up_to(probabilities + k * stride + i, block.count - i)
            origin = select(less(likeliest, probability), load(block.margins + k * block.stride + i), origin)
            likeliest = maximum(likeliest, probability)
        for k in range(block.outputs):
            probability = load_up_to(probabilities + k * stride + i, block.count - i)
            mean = fma(probability, load(block.margins + k * block.stride + i) - origin, mean)
        for k in range(block.outputs):
            margins = block.margins + k * block.stride + i
            probability = load_up_to(probabilities + k * stride + i, block.count - i)
            (weight * probability * ((load(margins) - origin) - mean)).store(margins)
        i += WIDTH


cdef void softmax(Block block, bint logarithm) noexcept nogil:
    """Replace the margins by probabilities, or by their logarithms."""
    cdef Batch zero = splat(0), one = splat(1), top, value, ties, rest, scale
    cdef Mask is_top
    cdef double* margins
    cdef Py_ssize_t k, i = 0
    while i < block.count:
        top, ties, rest = top_margin(&block, i), -one, zero
        for k in range(block.outputs):
            margins = block.margins + k * block.stride + i
            value = load(margins) - top
            is_top, scale = equal(value, zero), exp(value)
            ties, rest = ties + select(is_top, one, zero), rest + select(is_top, zero, scale)
            (value if logarithm else scale).store(margins)
        scale = log1p(ties + rest) if logarithm else one / (one + ties + rest)
        for k in range(block.outputs):
            margins = block.margins + k * block.stride + i
            (load(margins) - scale if logarithm else load(margins) * scale).store(margins)
        i += WIDTH
