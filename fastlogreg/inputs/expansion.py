"""How the columns of a table become the columns of `coef_`, and the fitted attributes that record it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Number
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

Label = str | int  # a column's name or, if X has no names, its position

# Each fitted model's expansion, with the lookup tables that it builds. The model itself holds plain values.
_REMEMBERED: WeakKeyDictionary = WeakKeyDictionary()


@dataclass(eq=False)
class Expansion:
    """Each field but `labels` is a fitted attribute, with a trailing underscore; see `TableMixin`.

    A numeric column gives itself and then any flag. A categorical one gives each level but its reference.
    """

    labels: Sequence[Label]
    levels: dict[Label, np.ndarray] = field(default_factory=dict)
    reference_levels: dict[Label, Any] = field(default_factory=dict)
    unpenalised_columns: tuple[Label, ...] = ()
    fill_values: dict[Label, float] = field(default_factory=dict)
    flagged_columns: tuple[Label, ...] = ()

    @cached_property
    def widths(self) -> np.ndarray:
        """How many columns of `coef_` each input column has."""
        flagged = set(self.flagged_columns)
        widths = [
            len(self.kept_levels(label)) if label in self.levels else 1 + (label in flagged)
            for label in self.labels
        ]
        return np.array(widths, np.intp)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each input column's first column of `coef_`."""
        return self.widths.cumsum() - self.widths

    @cached_property
    def categorical(self) -> np.ndarray:
        return np.array([label in self.levels for label in self.labels], bool)

    def kept_levels(self, label: Label) -> np.ndarray:
        return self.levels[label][int(label in self.reference_levels) :]

    @cached_property
    def layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """The `places`, `firsts`, `counts` and `n_columns` of a `Table`."""
        fields = self.categorical & (self.widths > 0)
        places = np.flatnonzero(~self.categorical.repeat(self.widths))
        return places, self.starts[fields], self.widths[fields], int(self.widths.sum())

    @cached_property
    def lookups(self) -> dict[Label, dict[Any, int]]:
        """Each level's code. A reference level has the code after the last, which stands for no column."""
        lookups = {}
        for label in self.levels:
            kept = self.kept_levels(label).tolist()
            lookups[label] = dict(zip(kept, range(len(kept)), strict=True))
            if label in self.reference_levels:
                lookups[label][self.reference_levels[label]] = len(kept)
        return lookups

    @cached_property
    def level_kinds(self) -> dict[Label, set[str]]:
        """For each categorical column, the `level_kind` of its levels."""
        return {
            label: set(map(level_kind, set(map(type, lookup)) - {type(None)}))
            for label, lookup in self.lookups.items()
        }

    @cached_property
    def rounded_levels(self) -> dict[Label, set[float]]:
        """For each categorical column, its levels that are fractions, rounded to float32."""
        return {
            label: {as_float32(level) for level in lookup if is_fraction(level)}
            for label, lookup in self.lookups.items()
        }

    @cached_property
    def coef_names(self) -> list[str]:
        names, flagged = [], set(self.flagged_columns)
        for label in self.labels:
            name = label if isinstance(label, str) else f"x{label}"
            if label in self.levels:
                shown = _level_names(self.levels[label])[int(label in self.reference_levels) :]
                names += [f"{name}[{level}]" for level in shown]
            else:
                names += [name, f"{name}[missing]"] if label in flagged else [name]
        return names


def level_kind(kind: type) -> str:
    """Values of different kinds are never equal."""
    if issubclass(kind, str):
        return "text"
    return "numbers" if issubclass(kind, Number | np.bool_) else f"of type {kind.__name__}"


def is_fraction(value: Any) -> bool:
    return isinstance(value, float | np.floating) and bool(np.isfinite(value)) and bool(value % 1)


def as_float32(value: float) -> float:
    return float(np.float32(value))


class CoefNames(Sequence):
    """An expansion's `coef_names`, which are spelt out only if a message needs one."""

    def __init__(self, expansion: Expansion) -> None:
        self._expansion = expansion

    def __len__(self) -> int:
        return self._expansion.layout[-1]

    def __getitem__(self, column: Any) -> Any:
        return self._expansion.coef_names[column]


def _level_names(levels: np.ndarray) -> list[str]:
    """A whole number has the same name as an integer or a float, since gaps turn one into the other."""
    values, missing = levels.tolist(), "missing"
    while missing in values:
        missing = f"<{missing}>"
    return [
        missing if level is None else str(level).removesuffix(".0" if isinstance(level, float) else "")
        for level in values
    ]


def store_columns(target: Any, names: list[str] | None, n_coefs: int, expansion: Expansion | None) -> None:
    """Give `target` the attributes that describe the columns. Without an expansion, each is a number."""
    if names is not None:
        target.feature_names_in_ = np.array(names, dtype=object)
    else:
        vars(target).pop("feature_names_in_", None)
    if expansion is None:
        target.n_features_in_, target.levels_, target.reference_levels_ = n_coefs, {}, {}
        target.unpenalised_columns_, target.fill_values_, target.flagged_columns_ = (), {}, ()
        return
    target.n_features_in_, target.levels_ = len(expansion.labels), expansion.levels
    target.reference_levels_ = expansion.reference_levels
    target.unpenalised_columns_ = expansion.unpenalised_columns
    target.fill_values_, target.flagged_columns_ = expansion.fill_values, expansion.flagged_columns


def fitted_labels(estimator: Any, n_columns: int) -> Sequence[Label]:
    names = getattr(estimator, "feature_names_in_", None)
    return range(n_columns) if names is None else list(names)


def fitted_expansion(estimator: Any) -> Expansion | None:
    """None if the model reads each column as it is: as one number, with no gaps."""
    if not (getattr(estimator, "levels_", None) or getattr(estimator, "fill_values_", None)):
        return None
    known = _REMEMBERED.get(estimator)
    if (
        known is None
        or known.levels is not estimator.levels_
        or known.fill_values is not estimator.fill_values_
    ):
        known = _REMEMBERED[estimator] = Expansion(
            fitted_labels(estimator, estimator.n_features_in_),
            estimator.levels_,
            estimator.reference_levels_,
            estimator.unpenalised_columns_,
            estimator.fill_values_,
            estimator.flagged_columns_,
        )
    return known


def fitted_coef_names(estimator: Any) -> Sequence[str] | None:
    """For messages. None if the columns of `coef_` are the input's, and have no names."""
    expansion = fitted_expansion(estimator)
    return CoefNames(expansion) if expansion else getattr(estimator, "feature_names_in_", None)


def carried_over(estimator: Any, expansion: Expansion | None, coef: np.ndarray) -> np.ndarray:
    """The fitted `coef` as a start under another expansion of the same columns. New levels start at zero."""
    earlier = fitted_expansion(estimator)
    if expansion is None or earlier is None or earlier is expansion:
        return coef
    if list(earlier.labels) != list(expansion.labels) or coef.shape[1] != earlier.layout[-1]:
        return coef
    columns = {name: column for column, name in enumerate(earlier.coef_names)}
    return np.pad(coef, [(0, 0), (0, 1)])[:, [columns.get(name, -1) for name in expansion.coef_names]]
