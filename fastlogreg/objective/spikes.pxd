from numpy cimport ndarray

from fastlogreg.objective.design cimport Design

cdef enum:
    SPIKES = 6  # one register tile of the dense products


cdef ndarray spike_loadings(Design design, ndarray weights, ndarray centres, ndarray variances)
