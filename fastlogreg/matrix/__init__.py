"""X, read where it lies: dense, sparse or a table of codes and numbers. A matrix holds no loss or solver."""

from fastlogreg.matrix._matrix import ChunkedDesign, Design, as_design, check_compressed
from fastlogreg.matrix.table import Table, code_type

__all__ = ["ChunkedDesign", "Design", "Table", "as_design", "check_compressed", "code_type"]
