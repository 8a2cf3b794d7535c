"""Work on the rows of a fit that can be done a chunk at a time, where the rows lie in Dask collections."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np


def over_rows[Function: Callable](combine: Callable = np.add) -> Callable[[Function], Function]:
    """Mark a function of a `Fitted` or of `Equations` whose results for two sets of rows `combine` into one.

    Only such functions may read the rows of a fit that has `chunks`. Each call is then a round.
    """

    def decorate(function: Function) -> Function:
        @wraps(function)
        def whole(subject: Any, *arguments: Any) -> Any:
            chunks = getattr(subject, "fitted", subject).chunks
            return (
                function(subject, *arguments)
                if chunks is None
                else chunks.reduce(whole, combine, subject, arguments)
            )

        return cast(Function, whole)

    return decorate
