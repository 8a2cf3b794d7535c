# Preconditioned conjugate gradients: Nocedal and Wright (2006), "Numerical Optimization", algorithm 5.3.


cdef class ConjugateGradients:
    """Improves a step for H step = b, and its residual b - H step, in place. Callers `aim` and `move` in turn."""

    cdef ndarray step, residual, direction
    cdef double size

    def __cinit__(self, ndarray step, ndarray residual):
        self.step, self.residual = step, residual

    cdef int aim(self, ndarray scaled_residual) except -1:
        """Set the direction from P^-1 residual, and `size` to residual' P^-1 residual."""
        cdef double previous = self.size
        self.size = dot(self.residual, scaled_residual)
        self.direction = moved(scaled_residual, self.size / previous, self.direction) if previous else scaled_residual
        return 0

    cdef double move(self, ndarray product, double curvature) noexcept:
        """Given H direction and direction' H direction, go to the line's minimum. Return the gain."""
        add_scaled(self.step, self.size / curvature, self.direction)
        add_scaled(self.residual, -self.size / curvature, product)
        return self.size * self.size / (2 * curvature)
