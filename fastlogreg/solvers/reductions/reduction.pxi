# A smaller problem that stands in for a larger one.


cdef class Reduction:
    """`objective` is the smaller one. `down` and `up` convert a model, (coef, intercept), to and from its terms."""

    cdef readonly Objective objective

    cpdef tuple down(self, tuple model):
        return model

    cpdef tuple up(self, tuple model):
        return model

    cdef Penalty reduced_penalty(self, Descent whole):
        raise NotImplementedError

    cdef Descent descent_for(self, Descent whole, double promise, double goal):
        """A descent on the smaller problem, not yet started, whose routes count as the whole's."""
        cdef Descent part = Descent(self.objective, self.reduced_penalty(whole), promise, goal)
        part.routes = whole.routes
        return part

    cdef ndarray lifted(self, Descent part, Descent whole):
        coef, intercept = self.up(self.objective.unflatten(part.point))
        return whole.objective.flatten(coef, intercept)
