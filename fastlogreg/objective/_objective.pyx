"""The function that solvers minimise: a loss summed over the rows of a design, and a penalty."""

from libc.math cimport expm1, log, log1p, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport sort

from fastlogreg.kernels.table cimport PADDING, Panel, TILE_ROWS
from fastlogreg.matrix._matrix cimport checked_offset, as_design
from fastlogreg.runtime._runtime cimport (
    DAMPING, all_finite, as_doubles, copy_of, empty, empty_indices, empty_table, full, index_data, kernels, length,
    moved, new_matrix, pieces, plain_vector, row_stride, transpose, zeros,
)

from functools import partial

import numpy as np

include "losses/base.pxi"
include "losses/binary.pxi"
include "losses/softmax.pxi"
include "losses/ordinal.pxi"
include "losses/barrier.pxi"
include "loss_sweeps.pxi"
include "assembly.pxi"
include "objective.pxi"
include "panels.pxi"
include "approximation.pxi"
include "chunked.pxi"
include "penalty.pxi"
include "group_penalty.pxi"
include "prediction.pxi"
