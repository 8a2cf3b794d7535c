# The memory of L-BFGS: Nocedal (1980), "Updating quasi-Newton matrices with limited storage".


cdef class Secant:
    """A step s, the change y in the gradient, and P^-1 y for the preconditioner P, if it is fixed."""

    cdef ndarray step, change, scaled_change
    cdef double curvature, share


cdef class History:
    cdef Descent descent
    cdef list secants
    cdef Py_ssize_t capacity

    def __cinit__(self, Descent descent):
        self.descent, self.secants = descent, []
        # A secant costs about a nanosecond a parameter. The first eight may cost half a pass, and later ones far less.
        cdef double affordable = descent.objective.pass_cost() / descent.objective.size
        self.capacity = <Py_ssize_t> max(3, min(8, affordable / 2), min(24, affordable / 20))

    cdef int add(self, ndarray step, ndarray change, ndarray scaled_change) except -1:
        cdef Secant secant = Secant.__new__(Secant), oldest
        secant.step, secant.change, secant.scaled_change = step, change, scaled_change
        secant.curvature = dot(step, change)
        if secant.curvature > 0 and (scaled_change is None or dot(change, scaled_change) > 0):
            self.secants.append(secant)
            # A long step saw a curvature that has changed since.
            oldest = self.secants[0]
            if len(self.secants) > self.capacity or oldest.curvature > self.descent.value / 10 > secant.curvature:
                del self.secants[0]
        return 0

    cdef ndarray direction(self, ndarray gradient, ndarray scaled_gradient):
        """The two-loop recursion. P^-1 of the reduced gradient is the same combination of stored vectors."""
        if not self.secants:
            return scaled_gradient
        cdef Secant secant = self.secants[len(self.secants) - 1]
        cdef double scale = secant.curvature / dot(secant.change, secant.scaled_change)
        cdef ndarray step = zeros(length(gradient))
        add_scaled(step, scale, scaled_gradient)
        self.reduced(gradient)
        for secant in reversed(self.secants):
            add_scaled(step, -secant.share * scale, secant.scaled_change)
        return self.completed(step)

    cdef ndarray reduced(self, ndarray gradient):
        """The first loop: the part of the gradient that the secants do not account for."""
        cdef ndarray rest = copy_of(gradient)
        cdef Secant secant
        for secant in reversed(self.secants):
            secant.share = dot(secant.step, rest) / secant.curvature
            add_scaled(rest, -secant.share, secant.change)
        return rest

    cdef ndarray completed(self, ndarray step):
        """The second loop: add the secants' part, in place, to a step for the reduced gradient."""
        cdef Secant secant
        for secant in self.secants:
            add_scaled(step, secant.share - dot(secant.change, step) / secant.curvature, secant.step)
        self.descent.spent += 1.0 * len(self.secants) * length(step)
        return step
