"""Task graphs over blocks of rows, built by hand so that a sum over them is one round of communication."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed

from fastlogreg.inputs.containers import is_dask
from fastlogreg.inputs.missing import unmasked

_FAN_IN = 8  # results that one task combines


class Graph:
    """Tasks on blocks of rows, named by their keys.

    Collections are not optimised one by one: X and y must share a shuffle, or their rows may not match.
    """

    def __init__(self, tasks: dict | None = None) -> None:
        self.tasks = dict(tasks or {})

    def blocks(self, values: Any) -> list:
        """The keys of a collection's blocks. Values in memory become one block, which is sent once."""
        if not is_dask(values):
            values = dask.delayed(values, name=f"values-{uuid4().hex}", traverse=False).persist()
        elif isinstance(values, da.Array) and values.ndim > 1:
            values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
        self.tasks.update(values.__dask_graph__())
        return list(flatten(values.__dask_keys__()))

    def add(self, function: Callable, *keys: Any) -> str:
        key = f"{getattr(function, 'func', function).__name__.strip('_')}-{uuid4().hex}"
        self.tasks[key] = (function, *keys)
        return key

    def map(self, function: Callable, *columns: Sequence) -> list:
        return [self.add(function, *keys) for keys in zip(*columns, strict=True)]

    def compute(self, *columns: Sequence) -> list[list]:
        """One round, which brings back the results of these lists of keys."""
        key = self.add(_listed, *map(list, columns))
        return Delayed(key, self.tasks).compute()

    def total(self, function: Callable, combine: Callable, *columns: Sequence) -> Any:
        """One round, which combines a function of the blocks in a tree of fixed order."""
        graph = Graph(self.tasks)
        keys = graph.map(function, *columns)
        while len(keys) > 1:
            keys = [graph.add(combine, *keys[at : at + _FAN_IN]) for at in range(0, len(keys), _FAN_IN)]
        return Delayed(keys[0], graph.tasks).compute()

    def aligned(self, keys: list, lengths: Sequence[int], wanted: Sequence[int], name: str) -> list:
        """Blocks of NumPy arrays, cut anew to the `wanted` lengths."""
        if sum(lengths) != sum(wanted):
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: "
                f"{name} has {sum(lengths)} rows instead of {sum(wanted)}."
            )
        edges, cuts, result = np.cumsum([0, *lengths]), np.cumsum([0, *wanted]), []
        for start, stop in pairwise(cuts):
            spanned = range(edges.searchsorted(start, "right") - 1, edges.searchsorted(stop))
            used = [block for block in spanned if lengths[block]]
            slices = [slice(max(start - edges[block], 0), stop - edges[block]) for block in used]
            if len(used) == 1 and lengths[used[0]] == stop - start:
                result.append(keys[used[0]])
            else:
                result.append(self.add(partial(_joined, slices), *(keys[block] for block in used)))
        return result

    def column(self, values: Any, wanted: Sequence[int], name: str) -> list:
        """Blocks of the `wanted` lengths, from a value per row, one for all rows, or None."""
        if values is None:
            return [None] * len(wanted)
        if np.isscalar(values):
            return [self.add(partial(np.full, length, values)) for length in wanted]
        keys = self.blocks(values)
        return self.aligned(
            self.map(partial(_as_array, name), keys), self.lengths(values, keys), wanted, name
        )

    def lengths(self, values: Any, keys: list) -> Sequence[int]:
        """The rows in each block, at the cost of a round if Dask does not know them."""
        if not is_dask(values):
            return [len(values)]
        known = known_lengths(values)
        return self.compute(self.map(block_length, keys))[0] if np.isnan(known).any() else known


def known_lengths(values: Any) -> tuple:
    return values.chunks[0] if isinstance(values, da.Array) else (np.nan,) * values.npartitions


def _listed(*results: Any) -> list:
    return list(results)


def block_length(block: Any) -> int:
    return np.shape(block)[0]


def _as_array(name: str, block: Any) -> np.ndarray:
    return np.asarray(unmasked(block, name))


def _joined(slices: list[slice], *blocks: np.ndarray) -> np.ndarray:
    pieces = [block[rows] for block, rows in zip(blocks, slices, strict=True)]
    return np.concatenate(pieces) if pieces else np.empty(0)


def check_features(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D Dask array or DataFrame as X; it has {X.ndim} dimension(s).")
