"""A table model's reading of its columns, as a fitted scikit-learn ColumnTransformer."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import KNNImputer
from sklearn.preprocessing import OneHotEncoder

from fastlogreg.inputs.expansion import Expansion, Label


def column_encoder(expansion: Expansion) -> tuple[ColumnTransformer, list[int]]:
    """The transformer, and the column of `coef_` for each of its outputs, or -1 for a reference level."""
    import pandas as pd  # a frame is the only way to give the transformer names, and a type for each column

    starts = dict(zip(expansion.labels, expansion.starts.tolist(), strict=True))
    numeric = [label for label in expansion.labels if label not in expansion.levels]
    columns = [starts[label] for label in numeric]
    columns += [starts[label] + 1 for label in numeric if label in expansion.flagged_columns]
    # Every neighbour holds the fill values. SimpleImputer would do, but skops does not trust its attributes.
    reader = KNNImputer(n_neighbors=1, add_indicator=True) if expansion.fill_values else "passthrough"
    steps = [("numbers", reader, numeric)]
    # Two rows to fit on. They have the fill values, and a gap wherever there is a flag.
    rows: dict[Label, Any] = {}
    for label in numeric:
        fill = expansion.fill_values.get(label, 0.0)
        rows[label] = [fill, np.nan if label in expansion.flagged_columns else fill]
    for name, unknown in ("levels", "ignore"), ("unpenalised", "error"):
        strict = unknown == "error"
        labels = [label for label in expansion.levels if (label in expansion.unpenalised_columns) == strict]
        categories = []
        for label in labels:
            values, places = _categories(expansion.levels[label])
            places -= label in expansion.reference_levels
            columns += np.where(places < 0, -1, starts[label] + places).tolist()
            rows[label] = pd.Series(values[[0, 0]], dtype=values.dtype)
            categories.append(values)
        steps.append((name, OneHotEncoder(categories=categories, handle_unknown=unknown), labels))
    encoder = ColumnTransformer([step for step in steps if step[2]])
    return encoder.fit(pd.DataFrame({label: rows[label] for label in expansion.labels})), columns


def _categories(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels as OneHotEncoder wants them, and the position of each among `levels`.

    Numbers must be sorted, with NaN last. Among other values it tells None from NaN, so both are listed.
    """
    listed = levels.tolist()
    if all(level is None or isinstance(level, Real) for level in listed) and listed != [None]:
        values = np.array([np.nan if level is None else level for level in listed])
        return np.sort(values), values.argsort()
    places = [place for place, level in enumerate(listed) if level is not None]
    others = [listed[place] for place in places]
    if len(places) < len(listed):
        others, places = [*others, None, np.nan], places + [listed.index(None)] * 2
    return np.fromiter(others, object), np.array(places)
