"""Probabilities for new rows. Their limits are Wald limits of the log odds, so they stay inside (0, 1)."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.pipeline import Pipeline

from fastlogreg.inference.estimates import Estimates, explain_gaps
from fastlogreg.inference.fitted import read_rows
from fastlogreg.inference.link import Link
from fastlogreg.inference.wald import wald_limits
from fastlogreg.inputs import validation
from fastlogreg.inputs.parameters import MIRRORED
from fastlogreg.likelihood.rows import products, row_blocks
from fastlogreg.matrix import Design, as_design


class NewRows(NamedTuple):
    X: Any
    offset: np.ndarray | None  # as the objective takes it
    complete: np.ndarray | None = None  # which of the given rows these are, if some had missing values


def _snapshot(model: Any) -> Any:
    """A copy that fitting the model again leaves as it is."""
    snapshot = copy(model)
    if isinstance(model, Pipeline):
        snapshot.steps = [(name, _snapshot(step)) for name, step in model.steps]
    return snapshot


class ModelReader:
    """Reads new rows as an estimator or a Pipeline would."""

    def __init__(self, model: Any) -> None:
        self.model = _snapshot(model)

    def __call__(self, rows: Any, offset: Any) -> NewRows:
        rows, _, _, offset = validation.in_memory(rows, None, None, offset)
        estimator, features, _ = read_rows(self.model, rows)
        X = features.matrix
        if offset is not None or estimator._needs_offset:
            offset = estimator._offset_for(offset, X.shape[0], len(np.atleast_2d(estimator.coef_)))
            offset = offset * (2 if getattr(estimator, "_scheme", None) == MIRRORED else 1)
        return NewRows(X, offset)


def predict_rows(estimates: Estimates, link: Link, rows: NewRows, confidence: float) -> dict[str, np.ndarray]:
    """Columns of shape (rows, reported classes)."""
    n_rows = 0 if rows.X is None else rows.X.shape[0]
    shape = n_rows, len(link.reported)
    log_odds, errors, arbitrary = np.empty(shape), np.empty(shape), np.empty(shape, bool)
    try:
        for block, design in row_blocks(as_design(rows.X), len(estimates.coef)) if n_rows else ():
            margins = link.margins(
                design, estimates.coef, None if rows.offset is None else rows.offset[block]
            )
            for place, position in enumerate(link.reported):
                log_odds[block, place], slopes = link.log_odds(margins, position)
                errors[block, place], arbitrary[block, place] = _errors(estimates, link, design, slopes)
    except FloatingPointError:
        raise validation.non_finite_error(rows.X) from None
    explain_gaps(errors, arbitrary, "probabilities")
    log_odds[arbitrary] = np.nan
    lower, upper = expit(wald_limits(log_odds.ravel(), errors.ravel(), confidence)).T.reshape(2, *shape)
    columns = {
        "probability": expit(log_odds),
        "std_err": expit(log_odds) * expit(-log_odds) * errors,
        "lower": lower,
        "upper": upper,
    }
    return columns if rows.complete is None else {k: _spread(v, rows.complete) for k, v in columns.items()}


def _errors(estimates: Estimates, link: Link, design: Design, slopes: np.ndarray) -> tuple[np.ndarray, ...]:
    def along(directions: np.ndarray) -> np.ndarray:
        parts = enumerate(link.by_equation(directions))
        return np.asarray(sum(slopes[:, [k]] * products(design, part) for k, part in parts))

    return estimates.errors(along)


def _spread(values: np.ndarray, complete: np.ndarray) -> np.ndarray:
    spread = np.full((len(complete), values.shape[1]), np.nan)
    spread[complete] = values
    return spread
