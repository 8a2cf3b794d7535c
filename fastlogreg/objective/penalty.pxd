from libc.math cimport INFINITY, fabs
from numpy cimport ndarray

from fastlogreg.objective.arrays cimport data


# The penalty on one parameter: g(w) = l1 |w| + l2 w^2 / 2, for lower <= w <= upper.
cdef struct Cost:
    double l1, l2, lower, upper

# The same for every parameter, as pointers that a loop can keep in registers.
cdef struct Costs:
    const double* l1
    const double* l2
    const double* lower
    const double* upper


cdef class Penalty:
    cdef readonly ndarray l2, l1, lower, upper
    cdef readonly bint smooth, free_intercept, absent, uniform

    cdef double value(self, ndarray parameters) noexcept
    cdef ndarray add_ridge(self, ndarray gradient, ndarray parameters)
    cdef Penalty derived(self, ndarray indices, double scale)
    cdef double l1_change(self, ndarray origin, ndarray destination) noexcept
    cdef Penalty with_kinks(self)
    cdef void balance(self, ndarray parameters, Py_ssize_t outputs, double negligible=*) noexcept
    cdef void clip(self, ndarray parameters) noexcept


cdef inline double shrink(double value, double threshold, double lower, double upper) noexcept nogil:
    """The proximal map: move towards zero by `threshold`, then into the bounds."""
    return min(max(value - min(max(value, -threshold), threshold), lower), upper)


cdef inline Costs costs_of(Penalty penalty) noexcept:
    return Costs(data(penalty.l1), data(penalty.l2), data(penalty.lower), data(penalty.upper))


cdef inline Cost cost_at(Costs costs, Py_ssize_t i) noexcept nogil:
    if not costs.l1:
        return Cost(0, costs.l2[i], -INFINITY, INFINITY)
    return Cost(costs.l1[i], costs.l2[i], costs.lower[i], costs.upper[i])


cdef inline bint is_smooth_at(Cost cost, double w) noexcept:
    return cost.lower < w < cost.upper and (w != 0 or cost.l1 == 0)


cdef inline double violation(Cost cost, double w, double slope) noexcept:
    """The least subgradient of F in size, given the slope of its smooth part. It is zero at the optimum."""
    cdef double rising = slope + (cost.l1 if w >= 0 else -cost.l1), falling = slope + (cost.l1 if w > 0 else -cost.l1)
    return rising if rising < 0 and w < cost.upper else falling if falling > 0 and w > cost.lower else 0


cdef inline double fenchel_gap(Cost cost, double w, double v) noexcept:
    """g(w) + g*(v) - v w, through the x that maximises v x - g(x). Infinite if there is none."""
    cdef double excess = shrink(v, cost.l1, -INFINITY, INFINITY)
    cdef double x = shrink(excess / cost.l2 if excess else 0, 0, cost.lower, cost.upper)
    if fabs(x) == INFINITY:
        return INFINITY
    return (w - x) * (cost.l2 * (w + x) / 2 - v) + cost.l1 * (fabs(w) - fabs(x))
