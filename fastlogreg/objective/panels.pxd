from numpy cimport ndarray

from fastlogreg.objective.design cimport LaneMatrices
from fastlogreg.objective.threads cimport Task

cdef enum:
    PANEL_ROWS = 64

cdef double ROUGH_SHARE


cdef class PanelGram(Task):
    cdef ndarray panels, float_panels, lane_rows
    cdef LaneMatrices sums
    cdef const double* weights
    cdef double* panel_data
    cdef float* float_data
    cdef Py_ssize_t* waiting  # per lane: a count, then the rows that wait for a full panel
    cdef Py_ssize_t n_rows, size, stride, float_stride, item_rows

    cdef ndarray total(self)
    cdef void fill(self, double* panel, const Py_ssize_t* rows, const double* scales, Py_ssize_t count) noexcept nogil
    cdef void add_panel(self, const Py_ssize_t* rows, Py_ssize_t count, int lane) noexcept nogil


cdef inline double panel_cost(double rows, double columns) noexcept:
    return rows * (6 + columns * (0.6 + columns / 100)) + columns * columns
