"""Columns of values, as a table in text or in HTML."""

from collections.abc import Mapping
from html import escape
from textwrap import fill
from typing import Any


def _cells(columns: Mapping[str, Any]) -> list[list[str]]:
    """Each column with its heading. NaN is left blank."""
    return [
        [
            heading,
            *(
                ("" if value != value else f"{value:.5g}") if isinstance(value, float) else str(value)
                for value in values
            ),
        ]
        for heading, values in columns.items()
    ]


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
