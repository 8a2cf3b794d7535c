"""What a collection's task graph tells about the order of its rows. Nothing is computed here.

A shuffle, which most joins and sorts need, gives its rows in the order in which they happen to arrive.
Dask also divides its input differently according to the columns that are wanted. So two runs of one
shuffle seldom agree.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dask.core import flatten, get_dependencies, istask

from fastlogreg.inputs.containers import is_dask

_SHUFFLES = ("diskshuffle", "taskshuffle", "simpleshuffle", "p2pshuffle", "hashjoinp2p", "broadcastjoin")
_READERS = ("read", "from")  # as in read_parquet and frompandas


class Lineage(NamedTuple):
    """Sets of task keys, and the columns of any persisted frames that the collection is taken from."""

    tasks: frozenset = frozenset()
    shuffled: frozenset = frozenset()  # blocks that a shuffle makes anew each time
    persisted: frozenset = frozenset()  # blocks that are held in memory, and may have come from a shuffle
    chosen: frozenset = frozenset()  # held blocks that a join did not make, though a plain shuffle may have
    held_columns: frozenset = frozenset()

    @property
    def doubtful(self) -> frozenset:
        return self.shuffled | self.persisted

    def without_choices(self) -> "Lineage":
        """The lineage, if columns are known to have been chosen from a table that kept its order."""
        persisted = frozenset(key for key in self.persisted if not _is_choice(key))
        return self._replace(persisted=persisted, chosen=frozenset())


def trace(values: Any) -> Lineage:
    """Values in memory have an empty lineage."""
    if not is_dask(values):
        return Lineage()
    tasks, blocks = dict(values.__dask_graph__()), list(flatten(values.__dask_keys__()))
    sources = _sources(tasks, blocks)
    # A source that the first and last blocks both use, beside rows of their own, feeds a mean or the like.
    first, last = _sources(tasks, blocks[:1]), _sources(tasks, blocks[-1:])
    if first != last:
        sources -= first & last
    frames = list(_persisted_frames(values))
    frame_keys = {key for frame in frames for key in frame.operand("keys")}
    converted = not frames and any("values" in _steps(key) for key in tasks)  # an array made from a frame
    held = {key for key in sources if (converted or key in frame_keys) and _may_hide_a_shuffle(key, tasks)}
    # A join would show beside a choice of columns, except on a cluster, where it is a task of its own.
    chosen = {key for key in held if _is_choice(key) and hasattr(tasks.get(key), "shape")}
    tables = [*frames, *(tasks[key] for key in held if hasattr(tasks.get(key), "columns"))]
    return Lineage(
        frozenset(tasks),
        frozenset(key for key in sources if _is_shuffle(key, tasks)),
        frozenset(held - chosen),
        frozenset(chosen),
        frozenset(column for table in tables for column in table.columns),
    )


def _sources(tasks: dict, blocks: list) -> set:
    """The keys that the blocks are made from, going no further back than a shuffle."""
    sources, seen, waiting = set(), set(blocks), list(blocks)
    while waiting:
        key = waiting.pop()
        needed = (
            set() if key not in tasks or _is_shuffle(key, tasks) else get_dependencies(tasks, key) - {key}
        )
        if not needed:
            sources.add(key)
        waiting.extend(needed - seen)
        seen |= needed
    return sources


def _steps(key: Any) -> list[str]:
    """Dask names a task after the steps that it merged into it, earliest first, and then a token."""
    return str(key[0] if isinstance(key, tuple) else key).split("-")[:-1]


def _is_choice(key: Any) -> bool:
    return set(_steps(key)) <= {"getitem", "values"}


def _is_shuffle(key: Any, tasks: dict) -> bool:
    """Persisted blocks, and the aliases that Dask gives them, keep the name of the task that made them."""
    task = tasks.get(key)
    return any(step in _SHUFFLES for step in _steps(key)) and not (
        _is_held(task) or type(task).__name__ == "Alias"
    )


def _is_held(task: Any) -> bool:
    """Whether this is a finished block, or on a cluster its future, rather than work to be done."""
    return not istask(task) or type(task).__name__ in ("Future", "TaskRef")


def _persisted_frames(values: Any) -> Iterator[Any]:
    if hasattr(values, "divisions"):
        yield from (step for step in values.expr.walk() if type(step).__name__ == "FromGraph")


def _may_hide_a_shuffle(key: Any, tasks: dict) -> bool:
    """Persisting discards the graph, but a block's name tells if it came straight from a reader."""
    steps = _steps(key)
    return steps not in ([], ["values"]) and _is_held(tasks.get(key)) and not steps[0].startswith(_READERS)
