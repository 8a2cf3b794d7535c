"""The categories of an outcome, and their order."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_consistent_length, column_or_1d

from fastlogreg.inputs import validation
from fastlogreg.inputs.containers import Encoded
from fastlogreg.inputs.series import arrow_dictionary, factorise_arrow
from fastlogreg.inputs.weights import row_weights


class Categories(NamedTuple):
    classes: np.ndarray  # sorted, as scikit-learn's metrics expect, if they are all numbers or all text
    ordered: np.ndarray  # the same, from lowest to highest
    weighed: np.ndarray  # whether each of `ordered` has any weight

    @property
    def cuts(self) -> np.ndarray:
        """The thresholds that lie just above a category with weight, the last such category aside."""
        return np.flatnonzero(self.weighed)[:-1]


def declared_levels(y: Any, ordered_only: bool = False) -> list:
    """The categories of a pandas categorical, a polars Enum or an ordered Arrow dictionary, or none."""
    if (chunks := arrow_dictionary(y)) is not None:
        return factorise_arrow(chunks).values.tolist() if chunks.type.ordered else []
    is_frame = hasattr(y, "columns") and hasattr(y, "dtypes")
    dtype: Any = next(iter(y.dtypes), None) if is_frame else getattr(y, "dtype", None)
    if type(dtype).__name__ not in ("CategoricalDtype", "Enum"):
        return []
    return list(dtype.categories) if not ordered_only or getattr(dtype, "ordered", True) else []


def _as_column(y: Any) -> Any:
    """A frame's only column, or y itself. The dtype is kept, as it may hold the order."""
    if hasattr(y, "columns") and y.shape[1:] == (1,):
        return y[getattr(y, "column_names", y.columns)[0]]
    return y


def _read_objects(y: Any) -> np.ndarray:
    """The labels as they are, in one dimension. NumPy alone would turn [0, "1+"] into text."""
    return column_or_1d(np.asarray(y.tolist() if np.ma.is_masked(y) else y, dtype=object), warn=True)


def _sortable(labels: list) -> bool:
    """Whether scikit-learn takes them as classes. It refuses intervals, and levels such as 0, 1, "2+"."""
    return any(all(isinstance(label, kind) for label in labels) for kind in (str, Real | np.bool_))


def _interval_order(y: Any) -> list | None:
    """pandas intervals have an order even outside a categorical."""
    first = next(iter(y), None) if isinstance(y, list) or getattr(y, "ndim", 0) == 1 else None
    if type(first).__name__ != "Interval":
        return None
    return sorted({label for label in y if isinstance(label, type(first))})


def _places(labels: list, order: list) -> np.ndarray:
    """Each label's position in `order`."""
    try:
        places = {label: place for place, label in enumerate(order)}
        found = np.array([places.get(label, -1) for label in labels], np.intp)
    except TypeError as error:
        raise ValueError(f"categories and y must be flat lists of labels: {error}.") from None
    if len(places) < len(order):
        raise ValueError(f"categories lists a label twice: {order}.")
    if unlisted := list(dict.fromkeys(labels[row] for row in np.flatnonzero(found < 0))):
        raise ValueError(
            f"y holds {unlisted[:10]}, which categories={order} does not list. "
            "Every row needs one of those labels, and none may be missing."
        )
    return found


def read_ordered_labels(y: Any, X: Any, estimator: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes, each row's position among them, and each class's rank."""
    y = _as_column(y)
    order = (
        (declared_levels(y, ordered_only=True) or _interval_order(y))
        if estimator.categories is None
        else list(estimator.categories)
    )
    if y is not None and order and not _sortable(order):
        present, labels = np.unique(_places(_read_objects(y).tolist(), order), return_inverse=True)
        check_consistent_length(X, labels)
        order = [order[place] for place in present]
        if not _sortable(order):
            return np.fromiter(order, object), labels, np.arange(len(order))
        y = np.array(order).take(labels)  # the odd levels do not occur
    if order is not None and any(isinstance(label, float | np.floating) for label in order):
        classes, labels = np.unique(validation.read_numeric_targets(y, estimator), return_inverse=True)
        check_consistent_length(X, labels)  # steps such as half stars are not a continuous target
    else:
        classes, labels = validation.read_labels(y, X, estimator)
    seen = classes.tolist()
    if order is None:
        if isinstance(seen[0], str | bytes):
            raise ValueError(
                f"The labels {seen[:10]} are text, which has no order. List them from lowest to highest, "
                "as in categories=['low', 'medium', 'high'], or pass y as an ordered categorical."
            )
        return classes, labels, np.arange(len(classes))
    return classes, labels, np.argsort(np.argsort(_places(seen, order)))


def matches(y: Any, predicted: np.ndarray) -> np.ndarray:
    """Whether each prediction is right, for labels of any kind."""
    truth = _read_objects(_as_column(y))
    check_consistent_length(truth, predicted)
    return truth == predicted


def weigh_rows(class_weight: Any, encoded: Encoded, sample_weight: np.ndarray | None) -> np.ndarray:
    """`row_weights`, which sorts the classes to judge a key that none of them has. Names always sort."""
    classes, labels = encoded
    if isinstance(class_weight, dict) and classes.dtype == object and not _sortable(list(classes)):
        names = {label: repr(label) for label in classes}
        class_weight = {names.get(key, repr(key)): weight for key, weight in class_weight.items()}
        classes = np.array(list(names.values()))
    return row_weights(class_weight, (classes, labels), sample_weight)
