"""A matrix of numeric columns and one-hot fields, in which each field is held as one integer per row."""

from typing import Any

import numpy as np
from scipy import sparse


def code_type(most_levels: int) -> type[np.unsignedinteger]:
    return np.uint16 if most_levels < 2**16 else np.uint32


class Table:
    """Column places[j] is numbers[j]. Column firsts[f] + k is 1 where codes[f] is k, for k below counts[f].

    A code equal to the count leaves the row with no level in that field. `places` and `firsts` ascend, and
    no count is zero. `numbers` is float64, and like `codes` it has one contiguous line for each column.
    """

    __slots__ = ("codes", "counts", "firsts", "numbers", "places", "shape")
    dtype, ndim = np.dtype(np.float64), 2

    def __init__(
        self,
        numbers: np.ndarray,
        codes: np.ndarray,
        places: np.ndarray,
        firsts: np.ndarray,
        counts: np.ndarray,
        n_columns: int,
    ) -> None:
        self.numbers, self.places = numbers, places
        self.codes, self.firsts, self.counts = codes, firsts, counts
        self.shape = codes.shape[1], n_columns

    @property
    def size(self) -> int:
        """The stored entries, as for a sparse matrix."""
        return self.numbers.size + self.codes.size

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + self.codes.nbytes

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """`table[rows]` is a table, for a slice or for positions. `table[rows, column]` is a vector."""
        if isinstance(key, tuple):
            return self._column(key[1])[key[0]]
        if isinstance(key, slice) and key.step in (None, 1):
            numbers, codes = self.numbers[:, key], self.codes[:, key]
        else:
            rows = np.arange(*key.indices(len(self))) if isinstance(key, slice) else key
            numbers, codes = self.numbers.take(rows, axis=1), self.codes.take(rows, axis=1)
        return Table(numbers, codes, self.places, self.firsts, self.counts, self.shape[1])

    def _column(self, column: int) -> np.ndarray:
        if column in self.places:
            return self.numbers[self.places.searchsorted(column)]
        field = self.firsts.searchsorted(column, "right") - 1
        return (self.codes[field] == column - self.firsts[field]).astype(np.float64)

    def take_columns(self, columns: np.ndarray) -> "Table | np.ndarray":
        """A copy of some ascending columns, which is an array if they are all numeric."""
        numeric = np.isin(columns, self.places)
        numbers = self.numbers[self.places.searchsorted(columns[numeric])]
        firsts = columns.searchsorted(self.firsts)
        counts = columns.searchsorted(self.firsts + self.counts) - firsts
        if not (kept := np.flatnonzero(counts)).size:
            return numbers.T
        codes = np.empty((len(kept), len(self)), code_type(counts.max()))
        for line, field in zip(codes, kept, strict=True):
            first, count = firsts[field], counts[field]
            recoded = np.full(self.counts[field] + 1, count, codes.dtype)
            recoded[columns[first : first + count] - self.firsts[field]] = np.arange(count)
            recoded.take(self.codes[field], out=line, mode="clip")
        return Table(numbers, codes, np.flatnonzero(numeric), firsts[kept], counts[kept], len(columns))

    def spread_out(self) -> tuple["Table", np.ndarray]:
        """The same rows with a level for each row of each field, and the columns that the new ones were."""
        (n_fields, n_rows), n_numeric, counts = self.codes.shape, len(self.places), self.counts[:, None]
        codes = np.where(self.codes < counts, np.arange(n_rows), n_rows).astype(code_type(n_rows), order="C")
        columns = np.append(self.places, self.firsts[:, None] + np.minimum(self.codes, counts - 1))
        fields = np.arange(n_numeric, len(columns), n_rows), np.full(n_fields, n_rows, np.intp)
        return Table(self.numbers, codes, np.arange(n_numeric), *fields, len(columns)), columns

    def tocsr(self) -> sparse.csr_array:
        """The one-hot copy."""
        order = np.argsort(np.append(self.places, self.firsts))
        places = np.broadcast_to(self.places[:, None], self.numbers.shape)
        values = np.vstack([self.numbers, self.codes < self.counts[:, None]])[order].T
        columns = np.vstack([places, self.firsts[:, None] + self.codes])[order].T
        stored = values != 0
        pointers = np.append(0, stored.sum(axis=1).cumsum())
        return sparse.csr_array((values[stored], columns[stored], pointers), self.shape)
