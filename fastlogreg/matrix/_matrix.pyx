"""X in each layout, behind the one interface of `Design`."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastlogreg.kernels.table cimport (
    NARROW_BOOL, NARROW_FLOAT16, NARROW_INT8, NARROW_INT16, NARROW_UINT8, Lines, Narrow, SparseLines, Strided,
)
from fastlogreg.runtime._runtime cimport (
    as_doubles, copy_of, data, dot, empty, empty_indices, empty_table, factor_cost, factorise, full, index_data,
    kernels, length, new_matrix, padded, pieces, row_stride, solve_upper, thread_count, transpose, worth_threads, zeros,
)
from fastlogreg.runtime.random cimport Random, draw

import numpy as np
from scipy.sparse import csr_array

from fastlogreg.matrix.table import Table

cnp.import_array()

include "design.pxi"
include "sweep.pxi"
include "panels.pxi"
include "dense.pxi"
include "narrow.pxi"
include "structure.pxi"
include "selection.pxi"
include "sparse_gram.pxi"
include "sparse.pxi"
include "column_parts.pxi"
include "merging.pxi"
include "fields.pxi"
include "nesting.pxi"
include "table_products.pxi"
include "table.pxi"
include "table_gram.pxi"
include "chunked.pxi"
include "layouts.pxi"
include "packing.pxi"
include "sampling.pxi"
