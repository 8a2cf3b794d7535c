"""X, read where it lies: dense or sparse, in either order and precision. A matrix holds no loss or solver."""

from fastlogreg.matrix._matrix import ChunkedDesign, Design, as_design, check_compressed

__all__ = ["ChunkedDesign", "Design", "as_design", "check_compressed"]
