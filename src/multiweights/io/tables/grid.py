"""What CSV files and workbooks have in common: cells, before anything is known of their meaning."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Protocol

import polars as pl

from multiweights.io.sources import Source

_TOP_ROWS, _TOP_CELLS, _WIDE = 200, 5000, 500

Rows = list[list[str]]


class Grid(Protocol):
    """A rectangle of cells."""

    #: The first rows that are not empty, trimmed and of equal length.
    top: Rows
    separator: str
    #: The decimal marks shown by columns that ``cells`` may have read as numbers.
    marks: set[str]

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        """The rows from ``top[start]`` on. Columns are text, or numbers where that is certain."""


def top_rows(rows: Iterable[Sequence[str | None]], source: Source) -> Rows:
    """Enough rows to find the header in, trimmed and of one length. Of wide rows ten will do."""
    top, n_cells = [], 0
    for row in islice(rows, _TOP_ROWS):
        source.check_shape(1, len(row))
        top.append([(cell or "").strip() for cell in row])
        if (n_cells := n_cells + min(sum(map(bool, row)), _WIDE)) >= _TOP_CELLS:
            break
    width = max(map(len, top), default=0)
    source.check_shape(len(top), width)
    return [row + [""] * (width - len(row)) for row in top]


def is_numeral(cell: str) -> bool:
    """Whether a cell is made like a number or a date, and so is unlikely to be a name."""
    return re.fullmatch(r"[-+(.,\u2212]*\d[-+\d\s.,:/'eETZ)]*", cell) is not None


def with_integers(column: pl.Series) -> pl.Series:
    """A column of floats as integers, if that loses nothing."""
    is_whole = ((column == column.floor()) & (column.abs() < 2**53)).all()
    return column.cast(pl.Int64) if is_whole else column


def empty_rows(cells: pl.DataFrame) -> pl.Series:
    """Mark the rows in which every cell is empty or blank."""
    empty = pl.repeat(True, cells.height, eager=True)
    for column in sorted(cells, key=lambda column: column.dtype == pl.String):
        is_text = column.dtype == pl.String
        empty &= (column.str.strip_chars() == "").fill_null(True) if is_text else column.is_null()
        if not empty.any():
            break
    return empty
