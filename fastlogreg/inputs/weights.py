"""Each row's weight in the objective: its sample weight times its class weight."""

from typing import Any

import numpy as np

from fastlogreg.inputs import validation
from fastlogreg.inputs.containers import Encoded


def row_weights(class_weight: Any, encoded: Encoded, sample_weight: np.ndarray | None) -> np.ndarray:
    """The weights of a fit of all classes at once."""
    weights = _spread(_class_weights(class_weight, encoded, sample_weight), encoded[1], sample_weight)
    if not weights.any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return weights


def one_vs_rest_weights(
    class_weight: Any, encoded: Encoded, sample_weight: np.ndarray | None, positive: int, positive_only: bool
) -> np.ndarray:
    """The weights of the fit of class `positive` against the others."""
    labels = encoded[1]
    if positive_only:
        weight = _class_weights(class_weight, encoded, sample_weight)[positive]
        return _spread(np.array([1.0, weight]), labels == positive, sample_weight)
    if isinstance(class_weight, dict):
        return row_weights(class_weight, encoded, sample_weight)
    return row_weights(class_weight, (np.arange(2), labels == positive), sample_weight)


def _class_weights(class_weight: Any, encoded: Encoded, sample_weight: np.ndarray | None) -> np.ndarray:
    classes, labels = encoded
    if isinstance(class_weight, dict):
        return validation.read_class_weights(class_weight, classes)
    # Balanced: total / (K * the class's total). A class that weighs nothing counts as absent.
    totals = np.bincount(labels, sample_weight, len(classes))
    present = totals != 0
    return np.divide(totals.sum(), present.sum() * totals, out=np.zeros(len(totals)), where=present)


def _spread(by_class: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None) -> np.ndarray:
    weights = by_class.take(labels)
    if sample_weight is not None:
        weights *= sample_weight
    return weights
