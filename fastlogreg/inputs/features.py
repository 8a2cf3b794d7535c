"""An estimator's X as a matrix with a column for each coefficient, and what that took."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlogreg.inputs import validation
from fastlogreg.inputs.columns import read_categorical, read_penalty_factor
from fastlogreg.inputs.containers import plain_matrix
from fastlogreg.inputs.expansion import CoefNames, Expansion, Label, fitted_expansion
from fastlogreg.inputs.frames import as_frame
from fastlogreg.inputs.tables import assemble, learn_table


class Features:
    """`names` are those of the input columns. Without an `expansion`, the matrix has the same columns."""

    __slots__ = ("expansion", "matrix", "names")

    def __init__(self, matrix: Any, names: list[str] | None, expansion: Expansion | None = None) -> None:
        self.matrix, self.names, self.expansion = matrix, names, expansion

    @property
    def labels(self) -> Sequence[Label]:
        """Each input column's name or, without names, its position."""
        return self.expansion.labels if self.expansion else self.names or range(self.matrix.shape[1])

    @property
    def coef_names(self) -> Sequence[str] | None:
        return CoefNames(self.expansion) if self.expansion else self.names

    @property
    def numeric(self) -> np.ndarray:
        """Marks the columns of the matrix that hold measurements, rather than levels or flags."""
        if not self.expansion:
            return np.ones(self.matrix.shape[1], bool)
        marks = np.zeros(self.matrix.shape[1], bool)
        marks[self.expansion.starts[~self.expansion.categorical]] = True
        return marks

    def spread(self, per_column: np.ndarray) -> np.ndarray:
        """A value for each input column, repeated for each of its coefficients."""
        return per_column.repeat(self.expansion.widths) if self.expansion else per_column


def read_training_features(X: Any, estimator: Any, sample_weight: Any, penalised: bool) -> Features:
    """Find the levels and the gaps in X. `penalised` says whether the penalty has any strength."""
    chosen, fill_gaps = estimator.categorical_features, estimator.missing == "indicator"
    expands_numbers = fill_gaps or not (isinstance(chosen, str) or chosen is None or not len(chosen))
    if not expands_numbers and (plain := plain_matrix(X)):
        return Features(*plain)
    if (frame := as_frame(X, expands_numbers)) is None:
        features = Features(*validation.read_features(X, estimator))
        if expands_numbers:
            raise validation.not_a_table_error(X)
        return features
    labels = frame.names or range(frame.n_columns)
    weights = validation.read_optional_weights(sample_weight, frame.n_rows)
    expansion, columns = learn_table(
        frame,
        read_categorical(chosen, labels),
        penalised_columns(estimator, labels, penalised),
        bool(estimator.fit_intercept),
        fill_gaps,
        None if weights is None else np.abs(weights),
    )
    plain = None if expansion.levels or expansion.flagged_columns else plain_matrix(X)
    matrix = plain[0] if plain else assemble(frame, expansion, columns)
    return Features(matrix, frame.names, expansion if expansion.levels or fill_gaps else None)


def penalised_columns(estimator: Any, labels: Sequence[Label], penalised: bool) -> np.ndarray:
    mask = np.full(len(labels), penalised)
    if estimator.penalty_factor is not None:
        mask &= read_penalty_factor(estimator.penalty_factor, labels) > 0
    return mask


def read_fitted_features(X: Any, estimator: Any) -> Features:
    """X under the levels and the fill values of a fitted estimator."""
    names = getattr(estimator, "feature_names_in_", None)
    matrix = validation.read_new_features(X, estimator, np.shape(estimator.coef_)[-1])
    return Features(matrix, None if names is None else list(names), fitted_expansion(estimator))
