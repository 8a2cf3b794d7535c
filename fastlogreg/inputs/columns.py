"""Parameters that say something about each input column: by position, by name or as a mask."""

from collections.abc import Mapping, Sequence
from math import inf
from numbers import Integral
from typing import Any

import numpy as np

from fastlogreg.inputs.expansion import Label
from fastlogreg.inputs.missing import is_missing
from fastlogreg.inputs.validation import read_numbers


def positions_of(keys: Any, labels: Sequence[Label], name: str) -> list[int]:
    """The position of each column that the parameter `name` lists, by its name or its position."""
    places = {} if isinstance(labels, range) else {label: place for place, label in enumerate(labels)}
    positions = []
    for key in keys:
        if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(labels):
            positions.append(int(key))
        elif isinstance(key, str) and key in places:
            positions.append(places[key])
        else:
            known = (
                f"are {list(labels[:20])}{' and more' * (len(labels) > 20)}" if places else "have no names"
            )
            raise ValueError(
                f"{name} lists {key!r}, which is not the name or the position of a column of X. "
                f"Its {len(labels)} columns {known}."
            )
    return positions


def read_categorical(features: Any, labels: Sequence[Label]) -> np.ndarray | None:
    """`categorical_features` as a mask, or None for "from_dtype"."""
    if isinstance(features, str):
        return None
    listed = [] if features is None else list(features)
    if listed and all(isinstance(entry, bool | np.bool_) for entry in listed):
        if len(listed) != len(labels):
            raise ValueError(
                f"categorical_features is a mask of {len(listed)} entries, but X has {len(labels)} columns."
            )
        return np.array(listed)
    mask = np.zeros(len(labels), bool)
    mask[positions_of(listed, labels, "categorical_features")] = True
    return mask


def _per_column(values: Any, labels: Sequence[Label], name: str, default: float | None) -> Any:
    """A dict, or a Series indexed by name, as a list with an entry per column. Others stay as they are."""
    if getattr(values, "ndim", 0) == 1 and hasattr(values, "to_dict") and not isinstance(labels, range):
        values = values if set(labels).isdisjoint(values.index) else values.to_dict()
    if not isinstance(values, Mapping):
        return values
    listed = [default] * len(labels)
    for position, value in zip(positions_of(values, labels, name), values.values(), strict=True):
        listed[position] = value
    return listed


def read_penalty_factor(factor: Any, labels: Sequence[Label]) -> np.ndarray:
    factor = _per_column(factor, labels, "penalty_factor", 1.0)
    factor = read_numbers(factor, "penalty_factor", (len(labels),), "one number per column of X", finite=True)
    if factor.min() < 0:
        label = labels[factor.argmin()]
        raise ValueError(f"penalty_factor must not be negative; it is {factor.min()} for feature {label!r}.")
    return factor


def read_groups(groups: Any, labels: Sequence[Label]) -> np.ndarray:
    """A number for each column's group. A column without a label, or with a missing one, is by itself."""
    if isinstance(groups, str):
        return np.arange(len(labels))
    listed = np.array(_per_column(groups, labels, "groups", None), dtype=object)
    if listed.shape != (len(labels),):
        raise ValueError(
            f"groups needs one label for each of the {len(labels)} columns of X; its shape is {listed.shape}."
        )
    firsts: dict[Any, int] = {}
    try:
        return np.array(
            [at if is_missing(label) else firsts.setdefault(label, at) for at, label in enumerate(listed)]
        )
    except TypeError as error:
        raise ValueError(f"The labels in groups must be numbers or text ({error}).") from None


def read_bounds(lower: Any, upper: Any, labels: Sequence[Label]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lower and upper bound, infinite where there is none."""
    lower = _read_bound(lower, labels, "lower_bounds", -inf)
    upper = _read_bound(upper, labels, "upper_bounds", inf)
    possible = (lower <= upper) & (lower < inf) & (upper > -inf)
    if not possible.all():
        feature = possible.argmin()
        raise ValueError(
            f"No finite coefficient lies between lower_bounds ({lower[feature]}) and "
            f"upper_bounds ({upper[feature]}) for feature {labels[feature]!r}."
        )
    return lower, upper


def _read_bound(bound: Any, labels: Sequence[Label], name: str, default: float) -> np.ndarray:
    bound = default if bound is None else _per_column(bound, labels, name, default)
    bound = np.full(len(labels), bound) if np.ndim(bound) == 0 else bound
    return read_numbers(bound, name, (len(labels),), "a scalar or one number per column of X", finite=False)
