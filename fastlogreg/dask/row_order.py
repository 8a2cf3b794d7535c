"""The check that y, weights and offsets are in the order of X, since rows are paired by position."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastlogreg.dask.graph import Graph
from fastlogreg.dask.lineage import Lineage, trace
from fastlogreg.dask.projection import narrowed
from fastlogreg.inputs.containers import is_dask

_MODULUS = 2**64


class Labels(NamedTuple):
    """A digest of a pandas index."""

    n_rows: int
    any_order: int  # the sum of the labels' hashes
    in_order: int  # the same, with each hash multiplied by its position
    distinct: bool  # they tell the rows apart, unlike the count from zero that a join gives each block
    rising: bool  # they are distinct and sorted, so the rows can have no other order
    blocks_rising: bool  # that holds within each block, as it does after reading files
    first: Any
    last: Any


def check_row_order(X: Any, **companions: Any) -> None:
    """Refuse any of the named values whose rows may be in another order than those of X."""
    lineage = trace(X)
    for name, values in companions.items():
        if values is None or np.isscalar(values) or not (is_dask(X) or is_dask(values)):
            continue
        other = trace(values)
        if (lineage.doubtful, lineage.chosen) == (
            other.doubtful,
            other.chosen,
        ) and lineage.tasks & other.tasks:
            continue  # columns of one table
        if is_dask(X) and not (lineage.doubtful or lineage.chosen):
            other = other.without_choices()
        if _read_from_persisted(X, lineage, values) or _read_from_persisted(values, other, X):
            _check_pair(name, (X, values), (Lineage(), Lineage()))
        else:
            _check_pair(name, (X, values), (lineage, other))


def _read_from_persisted(lazy: Any, lineage: Lineage, loaded: Any) -> bool:
    """Whether `loaded` is in memory, and may be other columns of the persisted table that `lazy` is from."""
    if is_dask(loaded) or lineage.shuffled:
        return False
    n_columns = len(lazy.expr.columns) if _has_index(lazy) else np.prod(lazy.shape[1:])
    name = getattr(loaded, "name", None)
    return len(lineage.held_columns) > n_columns and (name is None or name in lineage.held_columns)


def _check_pair(name: str, pair: tuple[Any, Any], lineages: tuple[Lineage, Lineage]) -> None:
    if not all(map(_has_index, pair)) and not any(lineage.doubtful or lineage.chosen for lineage in lineages):
        return
    ours, theirs = labels = _read_labels(pair)
    if ours and theirs and (ours.n_rows, ours.any_order) == (theirs.n_rows, theirs.any_order):
        if ours.in_order != theirs.in_order:
            raise ValueError(
                f"X and {name} have the same index labels in a different order, and rows are paired by "
                f"position. Take both from one Dask DataFrame, or if the positions are right, pass {name} "
                "as an array. (dask.dataframe.from_pandas sorts by the index unless sort=False.)"
            )
        if not any(lineage.shuffled or (lineage.persisted and not ours.distinct) for lineage in lineages):
            return
    if not all(map(_is_settled, lineages, labels)):
        raise ValueError(
            f"The rows of X and {name} may be in a different order: they were persisted, converted or "
            "computed apart, and Dask orders the rows of a join, shuffle or sort anew each time. "
            "Pass columns of one Dask DataFrame, as in fit(table[features], table[target]). To keep it "
            "in memory, call table = table.persist() before choosing the columns."
        )


def _is_settled(lineage: Lineage, labels: Labels | None) -> bool:
    """Whether nothing suggests that the rows could have come in another order."""
    if lineage.doubtful:
        return labels is not None and labels.rising
    return not lineage.chosen or (labels is not None and labels.blocks_rising)


def _has_index(values: Any) -> bool:
    return hasattr(values, "loc")


def _read_labels(pair: tuple[Any, ...]) -> list[Labels | None]:
    """One round. Values without an index, or without rows, have no labels."""
    graph, pair = Graph(), narrowed(*pair)
    keys = [graph.blocks(values) if is_dask(values) and _has_index(values) else [] for values in pair]
    digests = graph.compute(*(graph.map(_digest, blocks) for blocks in keys))
    for position, values in enumerate(pair):
        if _has_index(values) and not is_dask(values):
            digests[position] = [_digest(values)]
    return [_combined([block for block in blocks if block is not None]) for blocks in digests]


def _digest(block: Any) -> Labels | None:
    from pandas.util import hash_pandas_object  # Dask arrays need no pandas

    index = block.index
    if not len(index):
        return None
    hashes = hash_pandas_object(index).to_numpy()
    in_order = hashes @ np.arange(len(index), dtype=np.uint64)
    rising = index.is_unique and index.is_monotonic_increasing
    return Labels(
        len(index), int(hashes.sum()), int(in_order), index.is_unique, rising, rising, index[0], index[-1]
    )


def _combined(blocks: list[Labels]) -> Labels | None:
    if not blocks:
        return None
    n_rows = any_order = in_order = 0
    for block in blocks:
        in_order += block.in_order + n_rows * block.any_order
        n_rows, any_order = n_rows + block.n_rows, any_order + block.any_order
    first, last = blocks[0].first, blocks[-1].last
    only_counts = len(blocks) == 1 and blocks[0].rising and (first, last) == (0, n_rows - 1)
    starts_differ = len({block.first for block in blocks}) == len(blocks)
    distinct = starts_differ and not only_counts and all(block.distinct for block in blocks)
    blocks_rising = all(block.rising for block in blocks)
    rising = (
        distinct and blocks_rising and all(before.last < after.first for before, after in pairwise(blocks))
    )
    return Labels(
        n_rows, any_order % _MODULUS, in_order % _MODULUS, distinct, rising, blocks_rising, first, last
    )
