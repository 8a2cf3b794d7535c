"""Columns of values, as a table in text, in HTML or in pandas."""

from collections.abc import Mapping
from html import escape
from textwrap import fill
from typing import Any

from fastlogreg.inputs.containers import is_dask


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def chi_squared_text(degrees: Any, statistic: float, p_value: Any) -> str:
    return f"chi-squared({degrees}) = {statistic:.2f}, p = {p_text(p_value)}".replace("= <", "< ")


def _cell(heading: str, value: Any) -> str:
    """NaN is left blank."""
    if not isinstance(value, float):
        return str(value)
    return "" if value != value else p_text(value) if heading == "p_value" else f"{value:.5g}"


def _cells(columns: Mapping[str, Any]) -> list[list[str]]:
    """Each column with its heading."""
    return [[heading, *(_cell(heading, value) for value in values)] for heading, values in columns.items()]


def as_frame(index: Any, columns: Mapping[str, Any]) -> Any:
    """A pandas DataFrame. `index` holds the rows' labels, or is a dict of named levels of them."""
    import pandas as pd

    if isinstance(index, dict):
        return pd.DataFrame(index | dict(columns)).set_index(list(index))
    return pd.DataFrame(columns, index)


def own_index(table: Any) -> Any:
    """The index of a pandas table, or None."""
    return table.index if hasattr(table, "iloc") and table.ndim == 2 and not is_dask(table) else None


def row_labels(table: Any, n_rows: int) -> Any:
    index = own_index(table)
    return as_frame(range(n_rows), {}).index if index is None else index


def as_text(title: str, columns: Mapping[str, Any], n_labels: int, footer: list[str]) -> str:
    """The first `n_labels` columns are aligned to the left."""
    padded = []
    for position, cells in enumerate(_cells(columns)):
        pad, width = str.ljust if position < n_labels else str.rjust, max(map(len, cells))
        padded.append([pad(cell, width) for cell in cells])
    rows = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    footer = [fill(line, 100, break_long_words=False, break_on_hyphens=False) for line in footer]
    return "\n".join([title, *rows, *footer])


def as_html(title: str, columns: Mapping[str, Any], n_labels: int, footer: list[str]) -> str:
    rows = []
    for number, row in enumerate(zip(*_cells(columns), strict=True)):
        tags = ["th" if number == 0 or position < n_labels else "td" for position in range(len(row))]
        rows.append("".join(f"<{tag}>{escape(cell)}</{tag}>" for tag, cell in zip(tags, row, strict=True)))
    table = f"<caption>{escape(title)}</caption>" + "".join(f"<tr>{row}</tr>" for row in rows)
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in footer)
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{table}</table>{paragraphs}</div>'


class Displayed:
    """Prints, and renders in a notebook, what `_parts` gives: the arguments of `as_text`."""

    def _parts(self) -> tuple[str, Mapping[str, Any], int, list[str]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(*self._parts())

    def _repr_html_(self) -> str:
        return as_html(*self._parts())
