"""Free the features that an extreme entry, such as a code for a missing value, holds still.

Newton's method moves such a row down the loss's exponential tail by one unit of margin a step. Long after its loss
has stopped mattering, its curvature still hides what the other rows could gain from the feature.
"""

from libc.math cimport fabs
from numpy cimport ndarray

from fastlogreg.objective.arrays cimport copy_of, data
from fastlogreg.objective.objective cimport Objective

import numpy as np

cdef double LEAP = 300  # units of margin, beyond which the kernels' curvature falls no further


cdef ndarray centred_gradient(Descent descent, ndarray centres):
    cdef ndarray gradient = copy_of(descent.gradient)
    descent.objective.centre_gradient(data(gradient), data(centres))
    return gradient[:descent.objective.n_coefs]


cdef Descent escaped(Descent descent):
    """A descent from far down the tail, if the other rows pull the same way from there; otherwise None."""
    cdef Objective objective = descent.objective
    cdef Descent trial = Descent(objective, descent.penalty, descent.promise, descent.goal)
    cdef double enough = descent.promise * fabs(descent.value)
    cdef ndarray shift = objective.shift() if descent.penalty.free_intercept else None, origin = descent.point
    cdef ndarray centres = None if shift is None else objective.per_coefficient(shift), step = np.zeros(objective.size)
    trial.move_to(origin)
    slopes, ridge = centred_gradient(trial, centres), descent.penalty.l2[:objective.n_coefs]
    curvature = objective.moments(shift)[1] + ridge
    if descent.penalty.smooth and (slopes * slopes > 2 * enough * curvature).any():
        return trial  # the verdict rested on curvature that has gone since
    held = np.flatnonzero(objective.moments(shift, enough)[1] > curvature / 2)
    if not len(held):
        return None
    step[held] = -LEAP * slopes[held] / curvature[held]
    objective.uncentre_step(data(step), data(centres))
    cdef ndarray landing = origin + step
    descent.penalty.clip(landing)
    trial.move_to(landing)
    slopes = centred_gradient(trial, centres)[held]
    if not descent.penalty.smooth:
        slopes += descent.penalty.l1[held] * np.sign(landing[held])
    pulls = np.maximum(-slopes * np.sign((landing - origin)[held]), 0)
    stiffness = objective.moments(shift)[1][held] + ridge[held]
    return trial if trial.value <= descent.value + enough and (pulls * pulls > enough * stiffness / 2).any() else None
