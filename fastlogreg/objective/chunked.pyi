from collections.abc import Callable
from typing import Any

import numpy as np

from fastlogreg.objective.design import Design
from fastlogreg.objective.losses import Loss
from fastlogreg.objective.objective import Objective

class ChunkedDesign(Design):
    def __init__(
        self, n_rows: int, n_entries: int, n_chunks: int, centre: np.ndarray, n_jobs: int | None = None
    ) -> None: ...

class ChunkedObjective(Objective):
    fused: bool
    def __init__(
        self,
        total: Callable[[Callable, Callable], Any],
        design: ChunkedDesign,
        summary: Loss,
        fit_intercept: bool = True,
    ) -> None: ...
