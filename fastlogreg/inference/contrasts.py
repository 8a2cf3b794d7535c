"""Linear combinations of the coefficients, in the ways that people write them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_array


def read_contrasts(combination: Any, keys: list) -> tuple[np.ndarray, list]:
    """A matrix with a column for each of the summary's rows, which have these keys, and its rows' labels."""
    if isinstance(combination, str | tuple) and combination in keys:
        combination = {combination: 1}
    if hasattr(combination, "to_dict") and getattr(combination, "ndim", 0) == 1:
        combination = combination.to_dict()
    if hasattr(combination, "columns") and list(combination.columns) != keys:
        combination = combination.to_dict("records")
    if isinstance(combination, str):
        raise ValueError(
            f"No coefficient is named {combination!r}. Write a combination as a dict, such as "
            f"{{{keys[-1]!r}: 1, {keys[0]!r}: -1}}."
        )
    named = [combination] if isinstance(combination, Mapping) else combination
    if isinstance(named, list | tuple) and named and all(isinstance(row, Mapping) for row in named):
        return _checked([_by_name(row, keys) for row in named], keys), list(map(_label, named))
    matrix = _checked(np.atleast_2d(combination), keys)
    return matrix, [_label(dict(zip(keys, row, strict=True))) for row in matrix]


def _by_name(weights: Mapping, keys: list) -> list:
    for key in weights:
        if keys.count(key) != 1:
            raise ValueError(f"{key!r} must name one coefficient. They are {keys[:30]}.")
    return [weights.get(key, 0) for key in keys]


def _checked(rows: Any, keys: list) -> np.ndarray:
    matrix = check_array(rows, dtype=np.float64, input_name="combination")
    if matrix.shape[1] != len(keys):
        raise ValueError(
            f"A combination needs {len(keys)} weights, one for each row of the table; got {matrix.shape[1]}."
        )
    if not matrix.any(axis=1).all():
        raise ValueError("A combination needs a weight that is not zero.")
    return matrix


def _label(weights: Mapping) -> str:
    """Such as "a - 2 b"."""
    parts = [
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g} '}"
        + (": ".join(map(str, key)) if isinstance(key, tuple) else key)
        for key, weight in weights.items()
        if weight
    ]
    return " ".join(parts).removeprefix("+ ")
