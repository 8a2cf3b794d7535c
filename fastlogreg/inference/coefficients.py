"""A summary's table of coefficients: its labels, units and estimates."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastlogreg.inference.fitted import BINARY, FRACTIONAL, MULTINOMIAL, ONE_VS_REST, ORDINAL, Fitted
from fastlogreg.inference.reduction import over_rows
from fastlogreg.inference.report import Summary
from fastlogreg.inference.weighting import FREQUENCY, TRIALS, Weighting
from fastlogreg.path import Model


def empty_summary(fitted: Fitted, order: list[int], confidence: float) -> Summary:
    """A summary with its title and the labels of its rows."""
    classes, outcomes = [fitted.classes[position] for position in order], None
    constants, subject = ["intercept"] * fitted.objective.fit_intercept, "odds of the share"
    if fitted.kind == ORDINAL:
        constants = [f"{classes[k]}|{classes[k + 1]}" for k in range(len(classes) - 1)]
        subject = "odds of a higher category"
    elif fitted.kind == MULTINOMIAL:
        outcomes, subject = classes[1:], f"odds against {classes[0]}"
    elif fitted.kind == ONE_VS_REST:
        outcomes, subject = classes, "odds against all other classes"
    elif classes:
        subject = f"odds of {classes[1]} against {classes[0]}"
    names, repeats = constants + fitted.names, len(outcomes or [None])
    return Summary(
        title=f"{'Firth' if fitted.firth else fitted.kind.capitalize()} logistic regression: {subject}",
        names=names * repeats,
        outcomes=outcomes and [outcome for outcome in outcomes for _ in names],
        columns=np.tile(np.arange(-len(constants), len(fitted.names)).clip(-1), repeats),
        undetermined=np.zeros(len(names) * repeats, bool),
        n_rows=fitted.objective.design.n_rows,
        confidence=confidence,
        penalised=fitted.penalised or fitted.averaged,
        firth=fitted.firth,
    )


def read_units(units: Any, names: list[str], columns: np.ndarray) -> np.ndarray:
    """The rise in its feature that each row's odds ratio is for."""
    if not isinstance(units, Mapping):
        raise TypeError(f"units must be a dict, such as {{{names[-1]!r}: 10}}; got {type(units).__name__}.")
    features = list(dict.fromkeys(names[row] for row in np.flatnonzero(columns >= 0)))
    for name, unit in units.items():
        if name not in features:
            raise ValueError(f"units names {name!r}, which is not one of the features {features[:30]}.")
        if len({column for own, column in zip(names, columns, strict=True) if own == name} - {-1}) > 1:
            raise ValueError(f"units names {name!r}, but several features have that name. Rename one.")
        if not (isinstance(unit, Real) and 0 < float(unit) < np.inf):
            raise ValueError(f"units must be positive numbers; got {unit!r} for {name!r}.")
    return np.where(columns >= 0, [float(units.get(name, 1)) for name in names], 1.0)


def count_outcomes(fitted: Fitted, order: list[int], weighting: Weighting) -> dict:
    """The observations of each class. Weights count only if they are frequencies or trials."""
    if weighting.meaning == TRIALS:
        failures, events = fitted.objective.loss.class_totals().tolist()
        return {"failure": round(failures + events) - round(events), "success": round(events)}
    if fitted.kind in (FRACTIONAL, ONE_VS_REST):
        return {}
    totals = _class_counts(fitted, weighting.meaning == FREQUENCY)
    return {fitted.classes[position]: totals[position].item() for position in order}


@over_rows()
def _class_counts(fitted: Fitted, weighted: bool) -> np.ndarray:
    labels = fitted.objective.loss.targets.astype(np.intp)
    return np.bincount(labels, fitted.sample_weight if weighted else None, len(fitted.classes))


def table_signs(fitted: Fitted, order: list[int], columns: np.ndarray) -> np.ndarray:
    """A threshold is minus an intercept, and a binary model's event may be the loss's class 0."""
    flipped = columns < 0 if fitted.kind == ORDINAL else fitted.kind == BINARY and order[0] == 1
    return np.where(flipped, -1.0, np.ones(len(columns)))


def table_coefficients(fitted: Fitted, model: Model, order: list[int], columns: np.ndarray) -> np.ndarray:
    coef, intercept = model
    if fitted.kind == ORDINAL:
        rows = np.append(intercept, coef)
    else:
        rows = np.column_stack([intercept, coef]) if fitted.objective.fit_intercept else coef
        if fitted.kind == MULTINOMIAL:
            rows = rows[order[1:]] - rows[order[0]]
    return table_signs(fitted, order, columns) * rows.ravel()
