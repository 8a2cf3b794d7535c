"""Dask collections brought into memory, for the estimators and functions that need all the rows at once."""

from typing import Any

from dask.array.dispatch import concatenate_lookup

from fastlogreg.dask.graph import Graph
from fastlogreg.dask.row_order import check_row_order
from fastlogreg.inputs.containers import is_dask


def load_together(X: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Any, ...]:
    """The same four, in memory. One graph computes them all, so that they share any shuffle."""
    check_row_order(X, y=y, sample_weight=sample_weight, offset=offset)
    graph, given = Graph(), (X, y, sample_weight, offset)
    computed = graph.compute(*(graph.blocks(values) if is_dask(values) else [] for values in given))
    return tuple(
        _stacked(blocks) if blocks else values for values, blocks in zip(given, computed, strict=True)
    )


def _stacked(blocks: list) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if hasattr(blocks[0], "loc"):
        from dask.dataframe.dispatch import concat  # Dask arrays need no pandas

        return concat(blocks)
    return concatenate_lookup.dispatch(type(blocks[0]))(blocks, axis=0)
