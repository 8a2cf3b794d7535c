from numpy cimport ndarray

from fastlogreg.objective.design cimport Design

cdef enum:
    SPIKES = 6  # that are sought first: one register tile of the dense products


cdef ndarray spike_loadings(Design design, ndarray weights, ndarray centres, ndarray variances, Py_ssize_t count)
