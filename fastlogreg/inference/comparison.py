"""The likelihood-ratio test of one model against another that contains it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fastlogreg.inference.analysis import Analysis
from fastlogreg.inference.fitted import MULTINOMIAL, Fitted
from fastlogreg.inference.report import Summary
from fastlogreg.inference.restricted import Surface
from fastlogreg.inference.span import span_of_columns
from fastlogreg.inference.tables import Displayed, as_frame
from fastlogreg.likelihood.rows import products, transposed_product
from fastlogreg.matrix import Design
from fastlogreg.objective import predict

_MOST_LEFT_OVER = (
    1e-5  # of margins of unit size that the larger model should reproduce; float32 stays under it
)


@dataclass(repr=False, eq=False)
class Comparison(Displayed):
    """The test. A small `p_value` says that the larger model fits better."""

    df: int
    lr_statistic: float
    p_value: float

    def to_frame(self) -> Any:
        """Return the test as a pandas DataFrame of one row."""
        return as_frame([0], self._parts()[1])

    def _parts(self) -> tuple[str, dict[str, Any], int, list[str]]:
        return "Likelihood-ratio test of nested models", {k: [v] for k, v in vars(self).items()}, 0, []


def compare(a: Summary, b: Summary) -> Comparison:
    """Test whether the larger of two nested models fits better than the smaller.

    The rows and the nesting are checked on the data, so a line is nested in a spline, and an offset in a
    model that fits its coefficient. Two Firth models get the penalised test, under the larger one's penalty.

    Parameters
    ----------
    a, b : Summary
        What `logit` or `summary` returned for the same rows, in either order.

    Returns
    -------
    test : Comparison
        It has `df`, `lr_statistic`, `p_value` and ``to_frame()``.

    Examples
    --------
    >>> from fastlogreg import compare, logit
    >>> table = {"dose": [0] * 4 + [1] * 4, "cured": [0, 0, 0, 1, 0, 1, 1, 1]}
    >>> round(compare(logit("cured ~ 1", table), logit("cured ~ dose", table)).p_value, 3)
    0.148
    """
    if not (isinstance(a, Summary) and isinstance(b, Summary)):
        raise TypeError("compare takes two results of logit or summary.")
    needs = [
        one._need_rows("likelihood-ratio test", one._not_likelihood, one._not_independent) for one in (a, b)
    ]
    (small, _), (large, estimates) = sorted(needs, key=lambda need: need[0].rank)
    inner, outer = small.checked(), large.checked()
    _check_same_data(inner, outer)
    degrees = large.rank - small.rank
    if not degrees or not _contains(outer, inner):
        raise ValueError(
            "The models are not nested: one must be able to give every fit that the other can, and more. "
            "Compare their aic or bic instead."
        )
    statistic = 2 * max(small.loss - large.loss, 0.0)
    if outer.firth:
        statistic = _penalised_statistic(large.surface(estimates), outer, small)
        if np.isnan(statistic):
            raise ValueError("The smaller model could not be fitted under the larger one's Firth penalty.")
    return Comparison(degrees, float(statistic), float(chdtrc(degrees, statistic)))


def _penalised_statistic(surface: Surface, outer: Fitted, small: Analysis) -> float:
    """The smaller model is placed in the larger one by its margins, since names need not match."""
    design, root = outer.objective.design, span_of_columns(outer).root
    inner = small.fitted.objective

    def margins(fitted: Fitted) -> np.ndarray:
        objective = fitted.objective
        return predict(objective.design, *fitted.model, objective.offset).ravel()

    def coordinates(change: np.ndarray) -> np.ndarray:
        """Of a change in the margins, in the orthonormal basis that `root` gives them."""
        return np.asarray(root @ transposed_product(design, change))

    def of_directions(rows: Design, directions: np.ndarray) -> list[np.ndarray]:
        return [coordinates(products(rows, direction[None])[:, 0]) for direction in directions]

    moves = [coordinates(margins(small.fitted) - margins(outer)), *of_directions(inner.design, small.root)]
    axes = np.transpose(of_directions(design, surface.root))
    positions = np.linalg.lstsq(axes, np.transpose(moves), rcond=None)[0].T
    return surface.statistic_within(positions[0], positions[1:])


def _same(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other)


def _check_same_data(one: Fitted, other: Fitted) -> None:
    kinds = ["Firth" if fitted.firth else fitted.kind for fitted in (one, other)]
    if kinds[0] != kinds[1]:
        raise ValueError(f"The models must be of one kind, but they are {kinds[0]} and {kinds[1]}.")
    if len(one.weights) != len(other.weights):
        raise ValueError(
            f"The models were fitted on different rows: {len(one.weights):,} and {len(other.weights):,}. "
            "If some have missing values, drop those rows before fitting either."
        )
    if not (
        _same(one.objective.loss.targets, other.objective.loss.targets) and _same(one.weights, other.weights)
    ):
        raise ValueError("The models must have the same outcomes and weights, in the same order of rows.")


def _contains(outer: Fitted, inner: Fitted) -> bool:
    """Whether the outer columns reproduce a random mix of the inner ones, and any difference of offsets."""
    design, root = outer.objective.design, span_of_columns(outer).root
    mixed = span_of_columns(inner).root
    wanted = [products(inner.objective.design, np.random.default_rng(0).normal(size=(1, len(mixed))) @ mixed)]
    first, second = (
        0 if fitted.objective.offset is None else fitted.objective.offset for fitted in (outer, inner)
    )
    if np.ndim(offsets := first - second):
        offsets = np.reshape(offsets, (design.n_rows, -1))
        wanted.append(offsets - offsets[:, :1] if outer.kind == MULTINOMIAL else offsets)
    for margins in np.hstack(wanted).T:
        left = margins
        for _ in range(2):  # the second round removes the first one's rounding error
            left = left - products(design, (root @ transposed_product(design, left) @ root)[None])[:, 0]
        if np.linalg.norm(left) > _MOST_LEFT_OVER * np.linalg.norm(margins):
            return False
    return True
