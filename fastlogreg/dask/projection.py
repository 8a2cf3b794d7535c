"""Leaving the columns of a Dask DataFrame that nobody uses unread."""

from typing import Any

from dask.base import collections_to_expr

from fastlogreg.dask.lineage import trace


def narrowed(*given: Any) -> tuple[Any, ...]:
    """The same values, with the frames among them reading only the columns that one of them needs.

    The frames are simplified in one go, so that they still share each read and each shuffle. If they would
    no longer share a shuffle their rows might not match, so they are then left as they were. Dask's later
    stages are not run: they merge partitions, and predictions must be chunked like X.
    """
    frames = {place: values for place, values in enumerate(given) if hasattr(values, "divisions")}
    if not frames:
        return given
    from dask.dataframe.dask_expr import new_collection  # Dask arrays need no pandas

    together = collections_to_expr(list(frames.values())).simplify()
    simpler = dict(zip(frames, map(new_collection, together.operands), strict=True))
    result = tuple(simpler.get(place, values) for place, values in enumerate(given))
    same_chunks = all(simpler[place].npartitions == frame.npartitions for place, frame in frames.items())
    return result if same_chunks and _sharing(result) == _sharing(given) else given


def _sharing(collections: tuple[Any, ...]) -> list[int]:
    """For each collection, the position of the first that comes from the same shuffles."""
    shuffles = [trace(values).shuffled for values in collections]
    return [shuffles.index(own) for own in shuffles]
