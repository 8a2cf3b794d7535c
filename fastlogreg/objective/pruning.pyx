"""Leave out the sparse columns that cannot enter a model, so that no vector of a fit has room for them.

No residual exceeds its row's weight in size, so a column's gradient is at most |x|' |weights|. Where that is within
the L1 term's threshold, its coefficients are zero. Without an L1 term the same holds for empty columns.
"""

from numpy cimport ndarray

from fastlogreg.objective.objective cimport Objective

import numpy as np

cdef double ENTRIES_PER_COEFFICIENT = 8  # that can be copied for what an idle coefficient costs a fit
cdef double FEWEST = 2000  # idle coefficients that repay the calls


cdef bint worth_leaving_out(Objective objective, double features) noexcept:
    return features * objective.n_outputs > FEWEST + objective.design.n_entries / ENTRIES_PER_COEFFICIENT


def pruned(Objective objective not None, double threshold, factor=None, lower=None, upper=None):
    """The features that can enter and the objective on them alone, or None if that saves too little.

    Later calls on one objective may change the threshold, but not the other arguments' contents.
    """
    if objective.design.dense or objective.remote or not worth_leaving_out(objective, objective.n_features):
        return None
    if "column sizes" not in objective.cache:
        objective.cache["column sizes"] = objective.design.column_sizes(objective.loss.weights)
    known_threshold, known = objective.cache.get("pruned", (np.inf, None))
    if threshold >= known_threshold:
        return known
    if known is not None:  # a path is under way, so leave it room
        threshold /= 4
    with np.errstate(over="ignore"):
        idle = objective.cache["column sizes"] <= (threshold if factor is None else threshold * factor)
    if lower is not None:
        idle &= lower <= 0
    if upper is not None:
        idle &= upper >= 0
    idle[0] = False  # a design needs a column
    cdef ndarray features = np.flatnonzero(~idle)
    known = None
    if worth_leaving_out(objective, objective.n_features - len(features)):
        known = features, objective.on_design(objective.design.take_columns(features))
    objective.cache["pruned"] = threshold, known
    return known
