"""Which coefficients the data determine, and which columns are to blame for the rest.

A coefficient is undetermined if it changes along a direction that leaves the likelihood as it is. The
columns are collinear if that direction moves no row's margins. They separate (Albert and Anderson 1984, "On
the existence of maximum likelihood estimates in logistic regression models") if it moves only margins that
the fit has driven beyond doubt. The other coefficients have their usual errors, from the other directions.
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastlogreg.inference.columns import separate_alone
from fastlogreg.inference.equations import Equations
from fastlogreg.inference.fitted import ORDINAL, Fitted
from fastlogreg.inference.reduction import over_rows
from fastlogreg.inference.span import Span, find_span, span_of_columns
from fastlogreg.path import Model


class Determination(NamedTuple):
    span: Span
    factor: np.ndarray  # factor @ factor.T is the inverse Hessian in the rows of the summary
    undetermined: np.ndarray  # by row of the summary
    rank: int
    redundant: list[int]  # as in `Span`
    collinear: set[int]
    separating: set[int]
    wholly_separated: bool  # so that no row is left in doubt


def determine(equations: Equations, columns: np.ndarray) -> Determination:
    """`columns` has the column of X for each row of the summary, or -1."""
    fitted, objective, contrasts = equations.fitted, equations.objective, equations.table_contrasts
    objective.evaluate(objective.flatten(*equations.model))
    least = _settled_curvature(equations)
    span = find_span(objective, fitted, least)
    undetermined = span.undetermined(contrasts)
    if least and len(span.flat):
        of_all_rows, n_equations = span_of_columns(fitted), len(equations.outputs)
        rank = len(of_all_rows.root)
        rank = rank + n_equations - 1 if fitted.kind == ORDINAL else rank * n_equations
        if rank > len(span.root):  # the settled rows resolve more directions than the others do
            is_collinear = of_all_rows.undetermined(sparse.identity(objective.n_features + 1, format="csr"))[
                columns
            ]
            collinear = _columns_of(columns[is_collinear & undetermined])
            separating = _separating(fitted, _columns_of(columns[undetermined]), collinear, all(undetermined))
            return Determination(
                span,
                contrasts @ span.root.T,
                undetermined,
                rank,
                of_all_rows.redundant,
                collinear,
                separating,
                least == np.inf,
            )
    if least:  # the settled rows are mere outliers, and a distant one may still have much of the curvature
        span = find_span(objective, fitted)
    return unseparated(span, equations, columns)


def unseparated(span: Span, equations: Equations, columns: np.ndarray) -> Determination:
    """Where only collinear columns can be to blame."""
    contrasts = equations.table_contrasts
    factor, undetermined = contrasts @ span.root.T, span.undetermined(contrasts)
    collinear = _columns_of(columns[undetermined])
    return Determination(span, factor, undetermined, len(span.root), span.redundant, collinear, set(), False)


def _columns_of(columns: np.ndarray) -> set[int]:
    return set(columns.tolist()) - {-1}


def _settled_curvature(equations: Equations) -> float:
    """The most curvature that a comparison beyond doubt has: 0 if there is none, and infinite if all are."""
    objective, lightest = equations.objective, equations.objective.loss.lightest_weight()
    if objective.value < np.log(2) * lightest and not _has_open_share(equations):
        return np.inf  # every row is on the right side, and the fit stopped there
    # The polished fit is within 1e-14 of its infimum, which bounds the loss that separated rows still have.
    most_loss = max(1e-12 * objective.value, 1e-8 * lightest)
    if lightest * equations.least_probability() >= most_loss:
        return 0.0
    settled = _largest_settled(equations, most_loss)
    return 2 * settled + 1e-15 * lightest if settled >= 0 else 0.0


@over_rows(max)
def _has_open_share(equations: Equations) -> bool:
    """Whether any row is wholly in doubt, as a share strictly between 0 and 1 is."""
    return 1 in equations.doubts()


@over_rows(max)
def _largest_settled(equations: Equations, most_loss: float) -> float:
    """The largest loss of a comparison beyond doubt, or -1 if there is none."""
    doubts = equations.doubts()
    losses = equations.fitted.weights[:, None] * doubts
    return float(losses[(losses < most_loss) & (doubts < 1e-4)].max(initial=-1))


def still_separated(equations: Equations) -> Callable[[np.ndarray], bool]:
    """A test that other parameters leave the comparisons that are beyond doubt with no loss to speak of."""
    return lambda parameters: _settled_loss(equations, equations.objective.unflatten(parameters)) < 1e-4


@over_rows()
def _settled_loss(equations: Equations, model: Model) -> float:
    """The loss under another model of the comparisons that are beyond doubt under this one."""
    weights, moved = equations.fitted.weights[:, None], copy(equations)
    moved.model = model
    return float((weights * moved.doubts())[weights * equations.doubts() < 1e-7].sum())


def _separating(fitted: Fitted, undetermined: set[int], collinear: set[int], nothing_left: bool) -> set[int]:
    """Where more columns are undetermined than are to blame, look for those that separate by themselves."""
    suspects = undetermined if nothing_left else collinear
    alone = separate_alone(fitted, list(suspects)) if suspects else set()
    return (alone | (undetermined - suspects)) or undetermined
