from typing import Any

from fastlogreg.objective.design import Design

def as_design(X: Any, n_jobs: int | None = None) -> Design: ...
