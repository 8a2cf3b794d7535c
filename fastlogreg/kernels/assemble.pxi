# Builds one instruction set's table. The including module supplies TILE_BATCHES (the width of a register
# tile), load_floats, load_integers, and load_first and store_first, which touch only the first 1 to WIDTH entries.
from cpython.pycapsule cimport PyCapsule_New

include "vectors.pxi"
include "dense.pxi"
include "narrow.pxi"
include "singles.pxi"
include "sparse.pxi"
include "links.pxi"
include "columns.pxi"
include "stochastic.pxi"
include "lazy.pxi"
include "dual.pxi"

cdef Kernels table = Kernels(
    dot=dot, add_scaled=add_scaled, shift_and_sum=shift_and_sum, thin=thin,
    solve_factored=solve_factored,
    dots=dots, combine=combine, moments=moments, pack=pack, widen=widen, integer_product=integer_product,
    fill_panel=fill_panel, multiply_panels=multiply_panels, row_residuals=row_residuals, draw_classes=draw_classes,
    finish_row=finish_row, dot_chosen=dot_chosen, add_to_chosen=add_to_chosen,
    gather=gather, scatter=scatter, gather_squares=gather_squares, scatter_squares=scatter_squares,
    outer_products=outer_products,
    sigmoid_loss=sigmoid_loss, softmax_loss=softmax_loss, softmax_product=softmax_product, softmax=softmax,
    column_gradient=column_gradient, column_move=column_move, column_moments=column_moments,
    dense_steps=dense_steps, dense_row_norms=dense_row_norms, sparse_steps=sparse_steps, ascend=ascend,
)
TABLE = PyCapsule_New(&table, "fastlogreg.kernels", NULL)
