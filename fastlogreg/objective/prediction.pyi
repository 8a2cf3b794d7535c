import numpy as np

from fastlogreg.objective.design import Design

def predict(
    design: Design,
    coef: np.ndarray,
    intercept: np.ndarray,
    offset: np.ndarray | None = None,
    link: str = "margin",
) -> np.ndarray: ...
