"""The categories of an ordinal outcome, and their order."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_consistent_length

from fastlogreg.estimators import inputs


class Categories(NamedTuple):
    classes: np.ndarray  # sorted, as scikit-learn's metrics expect
    ordered: np.ndarray  # the same, from lowest to highest
    weighed: np.ndarray  # whether each of `ordered` has any weight

    @property
    def cuts(self) -> np.ndarray:
        """The thresholds that lie just above a category with weight, the last such category aside."""
        return np.flatnonzero(self.weighed)[:-1]


def _declared_order(y: Any) -> list | None:
    """That of an ordered pandas categorical or a polars Enum."""
    dtype = getattr(y, "dtype", None)
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        return list(dtype.categories)  # type: ignore[union-attr]
    return None


def read_ordered_labels(y: Any, X: Any, estimator: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted classes, each row's position among them, and each class's rank."""
    if len(getattr(y, "columns", ())) == 1:  # keep the dtype, which may hold the order
        y = y[y.columns[0]]
    order = _declared_order(y) if estimator.categories is None else list(estimator.categories)
    if order is not None and any(isinstance(label, float | np.floating) for label in order):
        classes, labels = np.unique(inputs.read_numeric_targets(y, estimator), return_inverse=True)
        check_consistent_length(X, labels)  # steps such as half stars are not a continuous target
    else:
        classes, labels = inputs.read_labels(y, X, estimator)
    seen = classes.tolist()
    if order is None:
        if isinstance(seen[0], str | bytes):
            raise ValueError(
                f"The labels {seen[:10]} are text, which has no order. List them from lowest to highest, "
                "as in categories=['low', 'medium', 'high'], or pass y as an ordered categorical."
            )
        return classes, labels, np.arange(len(classes))
    places = {label: place for place, label in enumerate(order)}
    if len(places) < len(order):
        raise ValueError(f"categories lists a label twice: {order}.")
    if unlisted := [label for label in seen if label not in places]:
        raise ValueError(f"y holds {unlisted[:10]}, which categories={order} does not list.")
    return classes, labels, np.argsort(np.argsort([places[label] for label in seen]))
