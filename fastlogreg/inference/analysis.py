"""What a summary keeps of its data, for the questions that need the rows again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlogreg.inference.estimates import Estimates
from fastlogreg.inference.fitted import Fitted
from fastlogreg.inference.restricted import Surface
from fastlogreg.objective import Objective


@dataclass(eq=False)
class Analysis:
    """The rows are the caller's own arrays, not copies. A pickle leaves them out."""

    fitted: Fitted  # whose model is the optimum
    root: np.ndarray  # as in `Span`
    rank: int
    loss: float
    model: Any  # it has `terms` and `variables()`
    index: Any = None  # the labels of all the rows, if they have any

    def __reduce__(self) -> tuple:
        return type(None), ()

    def __deepcopy__(self, memo: dict) -> "Analysis":
        return self

    def checked(self) -> Fitted:
        """`in_place`, with any Dask input gathered into memory."""
        if self.fitted.chunks:
            return replace(self, fitted=self.fitted.chunks.gathered(self.fitted)).in_place()
        return self.in_place()

    def in_place(self) -> Fitted:
        """The fit on an objective of its own, since one serves one thread."""
        shared, chunks = self.fitted.objective, self.fitted.chunks
        objective = (
            chunks.objective()
            if chunks
            else Objective(shared.design, shared.loss, shared.offset, shared.fit_intercept)
        )
        loss = objective.evaluate(objective.flatten(*self.fitted.model))
        if not abs(loss - self.loss) <= 1e-12 * self.loss:
            raise ValueError(
                "The data have been changed in place since this summary was made. Make it again."
            )
        return replace(self.fitted, objective=objective)

    def surface(self, estimates: Estimates) -> Surface:
        fitted = self.in_place()
        return Surface(fitted.objective, fitted.objective.point, self.root, estimates, fitted.firth)
