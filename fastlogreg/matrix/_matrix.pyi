from typing import Any

import numpy as np

class Design:
    n_rows: int
    n_columns: int
    n_entries: int
    nbytes: int
    n_jobs: int | None
    def take_rows(self, rows: slice | np.ndarray) -> Design: ...

class ChunkedDesign(Design):
    def __init__(
        self, n_rows: int, n_entries: int, n_chunks: int, centre: np.ndarray, n_jobs: int | None = None
    ) -> None: ...

def as_design(X: Any, n_jobs: int | None = None) -> Design: ...
def check_compressed(X: Any) -> None: ...
