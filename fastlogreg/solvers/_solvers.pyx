"""The solvers, as one module. A file builds on those before it in the list below."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from libc.math cimport INFINITY, copysign, fabs, fmod, frexp, isfinite, ldexp, log, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport nth_element
from libcpp.vector cimport vector
from numpy cimport ndarray

from fastlogreg.kernels.table cimport Ascent, Column, Lines, MOST_GROUPS, PADDING, Response, SparseLines, Steps
from fastlogreg.matrix._matrix cimport Codes, ColumnStore, Design, Fields, Nest, RowBlock, as_design, panel_cost
from fastlogreg.objective._objective cimport (
    Approximation, GroupPenalty, Loss, Objective, Penalty, PenaltyTable, PenaltyTerm, can_approximate, fenchel_gap,
    is_smooth_at, next_edge, proximal, shrink, slope_towards, table_of, term_at, violation,
)
from fastlogreg.runtime._runtime cimport (
    DAMPING, Task, add_scaled, all_finite, as_doubles, copy_of, count_fit, data, dot, eliminate, empty, empty_indices,
    empty_table, factor_cost, factorise, factorise_with, full, index_data, kernels, length, moved, new_matrix, padded,
    pieces, row_stride, solve_columns, solve_factored, solve_lower, solve_upper, transpose, worth_threads, zeros,
)
from fastlogreg.runtime.random cimport Random, draw, shuffle

import numpy as np
from scipy.special import entr

from fastlogreg.objective._objective import predict
from fastlogreg.runtime.memory import require_memory

include "descent.pxi"
include "pace.pxi"
include "starts.pxi"
include "proof/newton_system.pxi"
include "proof/certificate.pxi"
include "proof/proposal.pxi"
include "proof/prover.pxi"
include "proof/separation.pxi"
include "smooth/plans.pxi"
include "smooth/preconditioners.pxi"
include "smooth/secants.pxi"
include "smooth/conjugate.pxi"
include "smooth/newton.pxi"
include "smooth/quasi_newton.pxi"
include "smooth/shared_covariance.pxi"
include "smooth/sampled_newton.pxi"
include "l1/screening.pxi"
include "l1/quadratic.pxi"
include "l1/gram_model.pxi"
include "l1/column_sweeps.pxi"
include "l1/column_model.pxi"
include "l1/proximal.pxi"
include "l1/orthants.pxi"
include "rowwise/averages.pxi"
include "rowwise/stochastic.pxi"
include "rowwise/dual.pxi"
include "careful/steps.pxi"
include "careful/stages.pxi"
include "reductions/reduction.pxi"
include "reductions/chosen_columns.pxi"
include "reductions/merged_columns.pxi"
include "reductions/row_sample.pxi"
include "reductions/row_space.pxi"
include "fieldwise/levels.pxi"
include "fieldwise/rows.pxi"
include "fieldwise/sweeps.pxi"
include "groups/newton.pxi"
include "groups/proof.pxi"
include "choice.pxi"
include "solution.pxi"
include "driver.pxi"
