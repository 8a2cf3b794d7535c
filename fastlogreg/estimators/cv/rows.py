"""Which rows of X one side of a fold reads, so that it pays for few others and copies little.

CSR rows and a range of dense rows are views. Other rows are copied if they are a small share of X.
Failing that, the fold reads rows that it does not list as well, and ignores them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

_MOST_COPIED = 0.25  # as a share of X


class Cover(NamedTuple):
    """Rows of X in ascending order that include all those listed."""

    rows: slice | np.ndarray
    n_rows: int
    places: np.ndarray  # of each listed row among them
    copied: float  # the share of X that taking them copies


def cover(X: Any, listed: np.ndarray) -> Cover:
    """The cheapest cover of `listed`, which may be in any order and repeat rows."""
    first, stop = int(listed.min()), int(listed.max()) + 1
    present = np.zeros(stop - first, bool)
    present[listed - first] = True
    count = int(np.count_nonzero(present))
    layout = X.format if sparse.issparse(X) else "dense"
    copied = 0.0 if layout == "csr" else count / X.shape[0]
    if layout != "csc" and (count == len(present) or copied > _MOST_COPIED):
        return Cover(slice(first, stop), len(present), listed - first, 0.0)
    if copied > _MOST_COPIED:
        return Cover(slice(None), X.shape[0], listed, 0.0)
    return Cover(first + np.flatnonzero(present), count, present.cumsum()[listed - first] - 1, copied)
