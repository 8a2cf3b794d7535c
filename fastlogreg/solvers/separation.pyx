"""Find the unpenalised features that separate some rows, so that the objective has no minimum.

Albert and Anderson (1984), "On the existence of maximum likelihood estimates in logistic regression models". Near the
infimum, such rows have no curvature left. A separating direction moves them, and moves no other row.
"""

from libc.math cimport INFINITY
from numpy cimport ndarray

from fastlogreg.objective.arrays cimport dot
from fastlogreg.objective.objective cimport Objective
from fastlogreg.solvers.descent cimport ROUNDING
from fastlogreg.solvers.newton_system cimport NewtonSystem
from fastlogreg.solvers.proofs cimport face_of, system_cost

import numpy as np


cdef bint is_separable(Descent descent, double gap) except -1:
    """At a point within a relative `gap` of the infimum, look for separation, and record any in the descent."""
    cdef ndarray features = separating_features(descent, 100 * max(gap, ROUNDING) * descent.value)
    if len(features):
        descent.status, descent.blamed = "separable", features
    return len(features) > 0


cdef ndarray features_in(ndarray step, ndarray norms, Py_ssize_t n_features):
    sizes = (np.abs(step[:len(norms)]) * norms).reshape(n_features, -1).sum(axis=1)
    return sizes > 1e-6 * sizes.max()


cdef ndarray separating_features(Descent descent, double least):
    """They come in the order of their numbers. Rows count as separated if their curvature is under `least`."""
    cdef Objective objective = descent.objective
    penalty = descent.penalty
    strengths = penalty.l2 if penalty.smooth else penalty.l2 + penalty.l1
    cdef ndarray face = face_of(descent, 1.0 * (strengths[:objective.n_coefs:objective.n_outputs] == 0))
    if not (face < objective.n_coefs).any() or system_cost(descent, face) == INFINITY:
        return face[:0]
    cdef NewtonSystem system = NewtonSystem(objective.trusted(1e-300, least, 1), descent, face, True)
    cdef ndarray direction, product, other, other_product
    cdef list flat = system.flat_directions(), separating = []
    if not flat:
        return face[:0]

    # With all margins near zero every row has curvature. Directions of few features go first, and a later one counts
    # only if it moves rows in a new way. So a dummy is named alone, and not with the other dummies of its set.
    cdef ndarray norms = objective.column_norms(), named = np.zeros(objective.n_features, bool)

    cdef list involved = [features_in(direction, norms, objective.n_features) for direction in flat]
    order = np.argsort(np.sum(involved, axis=1), kind="stable")
    for a in order:
        direction = flat[a]
        product = objective.hessian_product(direction)
        floor = 1e-6 * dot(direction, product) + (1e-12 * dot(np.abs(direction[:objective.n_coefs]), norms)) ** 2
        for other, other_product in separating:
            share = dot(other, product) / dot(other, other_product)
            direction, product = direction - share * other, product - share * other_product
        if dot(direction, product) > floor:
            named |= involved[a]
            separating.append((direction, product))
    descent.move_to(descent.point)
    return np.flatnonzero(named)
