"""The Hosmer-Lemeshow test."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc
from sklearn.utils import check_array, check_consistent_length, check_scalar

from fastlogreg.estimators.logistic import LogisticRegression
from fastlogreg.inference.tables import Displayed, as_frame, chi_squared_text
from fastlogreg.inputs.categories import declared_levels
from fastlogreg.inputs.validation import encode_classes


@dataclass(repr=False, eq=False)
class HosmerLemeshow(Displayed):
    """The test, and a `table` of each group's probabilities, rows, and observed and expected positives."""

    statistic: float
    p_value: float
    df: int
    table: dict[str, np.ndarray]

    def to_frame(self) -> Any:
        """Return `table` as a pandas DataFrame."""
        return as_frame(None, self.table)

    def _parts(self) -> tuple[str, dict[str, Any], int, list[str]]:
        test = chi_squared_text(self.df, self.statistic, self.p_value)
        return f"Hosmer-Lemeshow test: {test}", self.table, 0, []


def hosmer_lemeshow(
    y: ArrayLike, proba: ArrayLike, groups: int = 10, *, held_out: bool = False
) -> HosmerLemeshow:
    """Test whether predicted probabilities match the observed rates. A small p-value says that they do not.

    Rows are grouped by quantiles of `proba`, and the statistic is the sum over groups and both classes of
    ``(observed - expected)**2 / expected`` (Hosmer and Lemeshow 1980, "Goodness of fit tests for the
    multiple logistic regression model").

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Labels of two classes. The later in sorted order is the positive one. Held-out rows may all have one
        outcome, if it is 1 or True (positive), 0, -1 or False, or a level of a categorical that has two.
    proba : array-like of shape (n_samples,) or (n_samples, 2)
        The probability of the positive class, or what `predict_proba` returns.
    groups : int, default=10
        How many groups to aim for. Tied probabilities stay together, which can leave fewer.
    held_out : bool, default=False
        Whether the model never saw these rows. The degrees of freedom are then the number of groups,
        and otherwise two fewer.

    Returns
    -------
    result : HosmerLemeshow
        It has `statistic`, `p_value`, `df`, `table` and ``to_frame()``.

    Examples
    --------
    >>> from fastlogreg import hosmer_lemeshow
    >>> y = [0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1]
    >>> hosmer_lemeshow(y, [0.25] * 4 + [0.5] * 4 + [0.75] * 4).p_value
    1.0
    """
    check_scalar(groups, "groups", Integral, min_val=1 if held_out else 3)
    proba = _read_probabilities(proba)
    labels = _read_outcomes(y, held_out)
    check_consistent_length(labels, proba)
    table = _tabulate(labels, proba, min(groups, len(proba)))
    rows, observed, expected = table["rows"], table["observed"], table["expected"]
    df = len(rows) - (0 if held_out else 2)
    if df < 1:
        raise ValueError(f"The test needs 3 groups, but tied probabilities leave only {len(rows)}.")
    squares = (observed - expected) ** 2
    with np.errstate(divide="ignore"):  # an outcome that was called impossible refutes the model
        terms = np.divide(squares, expected * (1 - expected / rows), np.zeros(len(rows)), where=squares > 0)
    return HosmerLemeshow(float(terms.sum()), float(chdtrc(df, terms.sum())), df, table)


def _read_outcomes(y: ArrayLike, held_out: bool) -> np.ndarray:
    """1 for each row of the positive class, and 0 for the others."""
    classes, labels = encode_classes(y, LogisticRegression())
    if len(classes) > 2:
        raise ValueError(f"The Hosmer-Lemeshow test needs two classes, but y has {len(classes)}.")
    if len(classes) == 2:
        return labels
    only, levels = classes.tolist()[0], declared_levels(y)
    if not held_out:
        raise ValueError(
            f"Every label is {only!r}, so no model was fitted on these rows. Pass held_out=True."
        )
    if len(levels) != 2 and only not in (-1, 0, 1):
        raise ValueError(
            f"Every label is {only!r}, which does not tell whether that is the positive class. "
            "Pass booleans, as in y == model.classes_[1]."
        )
    return np.full(len(labels), only == (max(levels) if len(levels) == 2 else 1), np.intp)


def _read_probabilities(proba: ArrayLike) -> np.ndarray:
    values = check_array(proba, dtype=np.float64, ensure_2d=False, input_name="proba")
    if values.ndim == 2 and values.shape[1] > 2:
        raise ValueError(f"The Hosmer-Lemeshow test needs two classes, but proba has {values.shape[1]}.")
    if values.min() < 0 or values.max() > 1:
        raise ValueError(f"proba must lie in [0, 1], but runs from {values.min():g} to {values.max():g}.")
    return values if values.ndim == 1 else values[:, -1]


def _tabulate(labels: np.ndarray, proba: np.ndarray, groups: int) -> dict[str, np.ndarray]:
    """Each group ends with the last row that ties with its quantile."""
    ascending = np.sort(proba)
    highest = np.unique(ascending[(np.arange(1, groups + 1) * (len(proba) - 1)) // groups])
    group = np.searchsorted(highest, proba)
    rows = np.bincount(group)
    return {
        "lowest": ascending[rows.cumsum() - rows],
        "highest": highest,
        "rows": rows,
        "observed": np.bincount(group, labels).astype(np.intp),
        "expected": np.bincount(group, proba),
    }
