"""Dask collections brought into memory, for the work that needs all the rows at once."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from dask.array.dispatch import concatenate_lookup
from dask.sizeof import sizeof

from fastlogreg.dask.graph import Graph
from fastlogreg.dask.problem import NEED_ROWS
from fastlogreg.dask.projection import narrowed
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs.caller import warn
from fastlogreg.inputs.containers import is_dask
from fastlogreg.runtime.memory import require_memory

_WHAT_GATHERS = (
    "These need all the rows at once: the solvers 'sag', 'saga' and 'newton-cd'; a splitter or scoring "
    "function of your own; loss_and_gradient; Firth's model; logit; the summary of a Pipeline; compare; and "
    "a summary's predict, influence and proportional_odds_test."
)


def runs_in_chunks(estimator: Any, metadata: Iterable[str] = ()) -> bool:
    """Whether a fit can leave X where it lies. Users' own splitters and scorers may read X."""
    cv = getattr(estimator, "cv", None)
    plain_splits = cv is None or isinstance(cv, Integral | Iterable)
    return (
        estimator.solver not in NEED_ROWS
        and (plain_splits or type(cv).__module__.startswith("sklearn."))
        and reads_only_predictions(getattr(estimator, "scoring", None))
        and set(metadata) <= {"groups"}
    )


def reads_only_predictions(scoring: Any) -> bool:
    """True of a name, and of what `make_scorer` returns."""
    return not callable(scoring) or hasattr(scoring, "_score_func")


def load_together(X: Any, y: Any, sample_weight: Any, offset: Any, **others: Any) -> tuple[Any, ...]:
    """The same values, in memory. Gathering X gives a warning."""
    check_row_order(X, y=y, sample_weight=sample_weight, offset=offset, **others)
    return gathered(
        narrowed(X, y, sample_weight, offset, *others.values()), _WHAT_GATHERS if is_dask(X) else ""
    )


def gathered(given: tuple[Any, ...], reason: str = "") -> tuple[Any, ...]:
    """One graph computes them all, so that they share any shuffle. With a `reason`, it gives a warning.

    A round comes first to measure them. Joining the blocks takes as much memory again.
    """
    graph = Graph()
    keys = [graph.blocks(values) if is_dask(values) else [] for values in given]
    size = sum(map(sum, graph.compute(*(graph.map(_size, blocks) for blocks in keys))))
    require_memory(2 * size, f"The Dask input must be gathered into memory. {reason}")
    if reason:
        warn(f"The Dask input, {size / 1e6:,.1f} MB, is being gathered into memory. {reason}")
    computed = zip(given, graph.compute(*keys), strict=True)
    return tuple(stacked(blocks) if blocks else values for values, blocks in computed)


def _size(block: Any) -> int:
    return int(sizeof(block))


def stacked(blocks: list) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if hasattr(blocks[0], "loc"):
        from dask.dataframe.dispatch import concat  # Dask arrays need no pandas

        return concat(blocks)
    return concatenate_lookup.dispatch(type(blocks[0]))(blocks, axis=0)
