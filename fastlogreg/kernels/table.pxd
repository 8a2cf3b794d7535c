# The kernels as the layers above see them: plain structs, and one table of functions per instruction set.
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t


# A dense matrix as contiguous lines: the rows of a C-ordered matrix or the columns of a Fortran one.
cdef struct Lines:
    const void* data
    bint single  # float32 rather than float64
    Py_ssize_t count, length, stride
    Py_ssize_t ahead  # with each entry, products prefetch the one this much further on

# The types of dense entry that only the kernels of narrow.pxi read.
cdef enum Narrow:
    NARROW_BOOL
    NARROW_INT8
    NARROW_UINT8
    NARROW_INT16
    NARROW_FLOAT16

# A sparse matrix as lines: the rows of CSR or the columns of CSC. Line i holds entries begin[i]:end[i].
cdef struct SparseLines:
    const void* values
    const void* indices
    const int64_t* begin
    const int64_t* end
    bint single, wide  # float32 values; 64-bit indices
    Py_ssize_t count

# A float64 matrix whose entry (vector, line) is data[vector * vector_step + line * line_step].
cdef struct Strided:
    double* data
    Py_ssize_t vector_step, line_step

# A float32 matrix whose row r starts at data[r * stride].
cdef struct Panel:
    float* data
    Py_ssize_t stride

cdef enum:
    PADDING = 16  # a panel's rows have room for a multiple of this many entries
    TILE_ROWS = 6  # and their number is a multiple of this

# A block of rows, with the margin of output k and row i at margins[k * stride + i]. The stride is padded
# to whole vectors. A null `weights` means all ones.
cdef struct Block:
    double* margins
    Py_ssize_t count, outputs, stride
    const double* targets
    const double* weights

# One packed column of X. A null `rows` means a dense one.
cdef struct Column:
    const double* values
    const int32_t* rows
    Py_ssize_t count

# One output's view of a step: its curvature and margin changes per row and, for softmax alone, its
# probabilities and the probability-weighted mean change over all outputs.
cdef struct Response:
    const double* curvature
    double* change
    const double* probability
    double* mean_change

cdef enum:
    MOST_GROUPS = 64

# A run of SAG or SAGA steps. Parameters and penalties are laid out (features + 1, outputs), and `memory` and
# `offset` (rows, outputs). Any of weights, offset, boosts, and l1 with lower and upper, may be null.
cdef struct Steps:
    Py_ssize_t features, outputs, count
    const Py_ssize_t* order
    const double* targets
    const double* weights
    const double* offset
    const double* boosts
    const double* step
    const int32_t* groups  # of features with equal step and l2, the intercept's last; null if there are kinks
    const double* centres
    const double* l2
    const double* l1
    const double* lower
    const double* upper
    bint bounded
    double* coef
    double* average
    double* memory
    double* workspace  # (features + 16) * (24 + 2 * outputs) zeros

# A run of dual coordinate ascent. The intercept acts as a feature whose square is `intercept_norm`.
# With several outputs, `coef` and `duals` are float32 and each run of outputs is padded to `width`.
cdef struct Ascent:
    Py_ssize_t features, outputs, width, count
    const Py_ssize_t* order
    const double* targets
    const double* weights
    const double* offset
    const double* norms  # each row's sum of squares
    double inverse_ridge, threshold, intercept_norm
    void* coef
    void* duals  # per row: each output's logit or log of q, then each output's q
    float* scratch  # 2 * width
    double* gains  # for each step, an estimate of the rise in the dual objective


cdef struct Kernels:
    # vectors.pxi
    double (*dot)(const double*, const double*, Py_ssize_t) noexcept nogil
    void (*add_scaled)(double*, double, const double*, Py_ssize_t) noexcept nogil
    double (*shift_and_sum)(double*, double, Py_ssize_t) noexcept nogil
    void (*thin)(double*, const double*, double, const double*, double, double, Py_ssize_t) noexcept nogil
    void (*solve_factored)(const double*, Py_ssize_t, Py_ssize_t, double*, bint) noexcept nogil
    # dense.pxi
    void (*dots)(Lines, const double*, Py_ssize_t, Py_ssize_t, double*, Py_ssize_t) noexcept nogil
    void (*combine)(Lines, Strided, Py_ssize_t, double, double*, Py_ssize_t, Py_ssize_t) noexcept nogil
    void (*moments)(Lines, bint, const double*, const double*, double*, double*) noexcept nogil
    void (*pack)(Lines, bint, const Py_ssize_t*, const double*, Py_ssize_t,
                 const Py_ssize_t*, const double*, Py_ssize_t, Strided) noexcept nogil
    # narrow.pxi
    void (*widen)(Narrow, const void*, const Py_ssize_t*, Py_ssize_t, Py_ssize_t, float*) noexcept nogil
    void (*integer_product)(Narrow, Lines, bint, const double*, double*) noexcept nogil
    # singles.pxi
    void (*fill_panel)(Lines, bint, const Py_ssize_t*, Py_ssize_t, const double*, Panel) noexcept nogil
    void (*multiply_panels)(Panel, bint, Py_ssize_t, Py_ssize_t, Panel, Py_ssize_t, Panel) noexcept nogil
    bint (*finish_row)(float*, Py_ssize_t, bint) noexcept nogil
    double (*row_residuals)(float*, Py_ssize_t, Py_ssize_t, double) noexcept nogil
    Py_ssize_t (*draw_classes)(const float*, Py_ssize_t, float, float, const float*, float, const float*,
                               int32_t*) noexcept nogil
    void (*dot_chosen)(const float*, Py_ssize_t, Panel, const int32_t*, Py_ssize_t, float*) noexcept nogil
    void (*add_to_chosen)(const float*, Py_ssize_t, Panel, const int32_t*, Py_ssize_t, const float*) noexcept nogil
    # sparse.pxi
    void (*gather)(SparseLines, const double*, Py_ssize_t, double*) noexcept nogil
    void (*scatter)(SparseLines, const double*, Py_ssize_t, double*) noexcept nogil
    void (*gather_squares)(SparseLines, const double*, Py_ssize_t, double*) noexcept nogil
    void (*scatter_squares)(SparseLines, const double*, Py_ssize_t, double*) noexcept nogil
    void (*outer_products)(SparseLines, const double*, const int32_t*, double*, Py_ssize_t) noexcept nogil
    # links.pxi
    double (*sigmoid_loss)(Block, double, double*) noexcept nogil
    double (*softmax_loss)(Block, double, double*, Py_ssize_t) noexcept nogil
    void (*softmax_product)(Block, const double*, Py_ssize_t) noexcept nogil
    void (*softmax)(Block, bint) noexcept nogil
    # columns.pxi
    double (*column_gradient)(Column, Response) noexcept nogil
    void (*column_move)(Column, Response, double) noexcept nogil
    void (*column_moments)(Column, const double*, double*) noexcept nogil
    # stochastic.pxi
    void (*dense_steps)(Lines, const Steps*) noexcept nogil
    void (*dense_row_norms)(Lines, const double*, const double*, double*) noexcept nogil
    void (*sparse_steps)(SparseLines, const Steps*) noexcept nogil
    # dual.pxi
    void (*ascend)(SparseLines, const Ascent*) noexcept nogil


cdef inline const Kernels* load_kernels(capsule) except NULL:
    return <const Kernels*> PyCapsule_GetPointer(capsule, "fastlogreg.kernels")
