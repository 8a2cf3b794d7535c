"""Where few of many dense features are in play, solve on a copy of those columns, then look for more.

Johnson and Guestrin (2015), "Blitz: a principled meta-algorithm for scaling sparse optimization".
"""

from fastlogreg.objective.arrays cimport length, zeros
from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport LEAN, Descent
from fastlogreg.solvers.screening cimport contains, working_set

cdef Py_ssize_t FEWEST = 100  # features in a copy
cdef double LARGEST_SHARE = 0.3  # of the features, beyond which a copy saves too little


cdef class WorkingSets(Method):
    """`part` works on the copy. Without one, a step is that of `whole`."""

    def __cinit__(self, Descent descent, str requested):
        self.descent, self.whole = descent, ProximalNewton(descent, requested)
        self.name = self.whole.name

    cdef int step(self) except -1:
        cdef Descent descent = self.descent
        if self.part is None and not self.restrict():
            self.whole.step()
            self.name = self.whole.name
            return 0
        cdef Descent inner = self.part.descent
        cdef double before = descent.value
        inner.status, inner.goal = "running", descent.goal
        self.part.step()
        if self.growing:  # the set is likely to change, so a rough answer is enough
            inner.goal = max(descent.goal, inner.estimate / 50)
        self.part.run(0 if self.growing and self.part.sprinter is not None else 50)
        self.growing = False
        if self.part.sprinter is None:  # remember any failure of L-BFGS
            self.whole.sprint_steps = self.part.sprint_steps
        cdef ndarray point = zeros(descent.objective.size)
        point[self.indices] = inner.point
        descent.lean = LEAN if descent.lean > 0 and before > 1.01 * inner.value else 0
        descent.move_to(point)
        descent.spent += inner.spent - self.counted
        self.counted = inner.spent
        self.name, descent.estimate = self.part.name, inner.estimate
        if inner.status != "separable" and not self.covers(self.features):
            self.part, descent.estimate = None, max(before / descent.value - 1, inner.estimate, 2 * descent.promise)
        elif inner.status == "separable" or inner.goal == descent.goal:
            descent.status = inner.status
        return 0

    cdef bint resume(self, ndarray guess) except -1:
        """Along a path, choose features by the gradient that the last fit left, which saves a pass over them all."""
        cdef Descent descent = self.descent
        if "working set" not in descent.objective.cache or descent.objective.point is None:
            return False
        descent.start_at(descent.objective.point)
        self.guess = guess
        return self.restrict()

    cdef bint covers(self, ndarray features) except -1:
        """Whether no other feature would gain by moving."""
        indices, _ = working_set(self.descent, 0, self.descent.objective.size, False)
        return contains(features, self.descent.objective.features_of(indices))

    cdef bint restrict(self) except -1:
        """Set up `part`, if that is worthwhile. The last copy, perhaps of an earlier fit, serves while it can."""
        cdef Descent descent = self.descent
        cdef Objective objective = descent.objective, part
        if not objective.design.dense or objective.n_features <= 4 * FEWEST:
            return False
        self.features, part = objective.cache.pop("working set", (None, None))
        cdef Py_ssize_t least = max(FEWEST, min(objective.n_features // 16, objective.loss.n_rows // 8))
        cdef ndarray support = descent.point[:objective.n_coefs].nonzero()[0]
        cdef ndarray eager = working_set(descent, 0, objective.size, False)[0]
        cdef Py_ssize_t newcomers = length(eager) - length(support)
        self.growing = newcomers > 0.3 * length(support) + 10  # many newcomers will call up others
        if part is None or not (
            contains(self.features, objective.features_of(eager))
            and contains(self.features, objective.features_of(support))
        ):
            least = min(max(least, length(support) * 3 // 2), 2 * newcomers + FEWEST)
            part, self.features = None, objective.features_of(working_set(descent, 0, least, True)[0])
            if not 0 < length(self.features) <= LARGEST_SHARE * objective.n_features:
                return False
            part = objective.on_design(objective.design.take_columns(self.features))
        objective.cache["working set"], self.indices = (self.features, part), objective.indices_of(self.features)
        cdef Descent inner = Descent(part, descent.penalty.derived(self.indices, 1), descent.promise, descent.goal)
        inner.lean = descent.lean
        inner.start_at((descent.point if self.guess is None else self.guess)[self.indices])
        self.guess, self.counted = None, 0
        self.part = ProximalNewton(inner, self.whole.requested)
        self.part.sprint_steps = self.whole.sprint_steps
        return True
