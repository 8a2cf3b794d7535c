"""The kind of standard error that was asked for."""

from typing import Any, NamedTuple

import numpy as np

from fastlogreg.inputs.containers import plain_labels
from fastlogreg.inputs.missing import refuse_missing_labels

HC0, HC1, HC3 = "HC0", "HC1", "HC3"


class Errors(NamedTuple):
    correction: str | None  # None for model-based errors
    # Each row's, numbered from 0 without gaps. Chunks keep their own labels, so there it lists each one once.
    clusters: np.ndarray | None = None

    @property
    def n_clusters(self) -> int | None:
        return None if self.clusters is None else int(self.clusters.max()) + 1


def read_correction(robust: Any, clustered: bool) -> str | None:
    if isinstance(robust, str) and robust.upper() in (HC0, HC1, HC3):
        if clustered and robust.upper() == HC3:
            raise ValueError('Clustered errors take robust="HC0" or "HC1", but not "HC3".')
        return robust.upper()
    if isinstance(robust, str) or np.ndim(robust):
        raise ValueError(f'robust must be True, False, "HC0", "HC1" or "HC3"; got {robust!r}.')
    return HC0 if robust or clustered else None


def read_clusters(cluster: Any, n_rows: int, kept: np.ndarray | None) -> np.ndarray:
    """`kept` marks the rows that have weight."""
    if np.shape(cluster) != (n_rows,):
        raise ValueError(
            f"cluster has shape {np.shape(cluster)}, expected {(n_rows,)}: one label per row."
            + " Only logit takes a column's name." * isinstance(cluster, str)
        )
    encoded = plain_labels(cluster)
    codes = encoded[1] if encoded else _number(cluster)
    codes = codes if kept is None else codes[kept]
    numbers = np.cumsum(np.bincount(codes) > 0) - 1
    if numbers[-1] < 1:
        raise ValueError("Clustered errors need at least 2 clusters, but every row is in the same one.")
    return numbers[codes]


def read_cluster_labels(labels: Any) -> np.ndarray:
    values = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    try:
        refuse_missing_labels(labels)
        complete = (values == values).all()
    except ValueError:
        complete = False
    if not complete:
        raise ValueError("cluster has a missing value. Every row needs a label.")
    return values


def _number(labels: Any) -> np.ndarray:
    """For labels that need not sort."""
    values = read_cluster_labels(labels)
    seen: dict = {}
    return np.array([seen.setdefault(label, len(seen)) for label in values.tolist()], np.intp)
