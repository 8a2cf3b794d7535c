"""The part of an ONNX graph that turns a model's input columns into its scores.

It computes in float64. On uncentred columns such as dates a score is the small difference of large terms,
which float32 loses.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np
from onnx import numpy_helper

from fastlogreg.export.steps import Steps, tensor
from fastlogreg.inputs.expansion import Expansion, Label
from fastlogreg.path import Model

ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 4  # for LabelEncoder


def input_names(expansion: Expansion) -> list[str]:
    return [label if isinstance(label, str) else f"x{label}" for label in expansion.labels]


def numeric_scores(step: Steps, rows: str, model: Model, expansion: Expansion) -> str:
    """The intercepts and the terms of the numeric columns, which `rows` holds side by side."""
    (coef, intercept), rows = model, step.as_double(rows)
    starts = expansion.starts[~expansion.categorical]
    if not expansion.fill_values:
        return step("Add", step("MatMul", rows, coef[:, starts].T), intercept)
    numeric = [label for label in expansion.labels if label not in expansion.levels]
    flagged = np.array([label in expansion.flagged_columns for label in numeric])
    # A gap adds the term of the fill value, and that of any flag.
    gap_terms = coef[:, starts] * np.array([expansion.fill_values[label] for label in numeric])
    gap_terms += coef[:, starts + flagged] * flagged
    gaps = step("IsNaN", rows)
    known = step("MatMul", step("Where", gaps, 0, rows), coef[:, starts].T)
    return step("Add", step("Add", known, step("MatMul", step.as_double(gaps), gap_terms.T)), intercept)


def table_scores(step: Steps, model: Model, expansion: Expansion, dtype: np.dtype) -> tuple[list, str]:
    """An input for each column, of shape (rows, 1), and the scores."""
    inputs, numeric, terms = [], [], []
    for name, label, start in zip(input_names(expansion), expansion.labels, expansion.starts, strict=True):
        if label in expansion.levels:
            keys = _keys(expansion.levels[label].tolist(), name)
            terms.append(_level_terms(step, name, keys, model[0][:, start:], expansion, label))
        else:
            numeric.append(name)
        inputs.append(tensor(name, keys.dtype if label in expansion.levels else dtype, 1))
    scores: Any = model[1]
    if numeric:
        scores = numeric_scores(step, step("Concat", *numeric, axis=1), model, expansion)
    for term in terms:
        scores = step("Add", term, scores)
    return inputs, scores


def _keys(levels: list, name: str) -> np.ndarray:
    """The levels in a type that ONNX has. A missing value is NaN among numbers, and "" among text."""
    if all(isinstance(level, Integral) for level in levels):
        keys = np.array(levels, np.int64)
    elif all(level is None or isinstance(level, Real) for level in levels):
        keys = np.array([np.nan if level is None else level for level in levels], np.float64)
    else:
        keys = np.array(["" if level is None else str(level) for level in levels], object)
    if len(set(keys.tolist())) < len(levels):
        raise ValueError(
            f"ONNX cannot tell the levels of column {name!r} apart. It holds them as one type, "
            'with "" for missing text. Rename the levels that clash.'
        )
    return keys


def _level_terms(
    step: Steps, name: str, keys: np.ndarray, coef: np.ndarray, expansion: Expansion, label: Label
) -> str:
    """`coef` starts at the column's first coefficient.

    An unseen level gets the row after the last level's. An unpenalised column has no such row, so there the
    runtime fails, as the model does.
    """
    padding = int(label in expansion.reference_levels), int(label not in expansion.unpenalised_columns)
    table = np.pad(coef[:, : len(expansion.kept_levels(label))].T, [padding, (0, 0)])
    places = step(
        "LabelEncoder",
        step("Reshape", name, step.constant(np.array([-1], np.int64))),
        domain=ML_DOMAIN,
        keys_tensor=numpy_helper.from_array(keys),
        values_tensor=numpy_helper.from_array(np.arange(len(keys), dtype=np.int64)),
        default_tensor=numpy_helper.from_array(np.array([len(keys)], np.int64)),
    )
    return step("Gather", table, places)
