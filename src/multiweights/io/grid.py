"""What CSV files and workbooks have in common: cells, before anything is known of their meaning."""

import re
from collections.abc import Collection, Iterable
from typing import Protocol

import polars as pl

from multiweights._core.errors import InputError

MAX_COLUMNS = 100_000
CELLS_FLOOR = 30_000_000
TOP_ROWS = 200

Rows = list[list[str]]


class Grid(Protocol):
    """``top`` has the first rows that are not empty, trimmed and of equal length."""

    top: Rows
    separator: str

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        """The rows from ``top[start]`` on. Columns are text, or numbers where that is certain."""


def check_shape(n_rows: int, n_columns: int, allowance: int) -> None:
    """Refuse a table far larger than its file, before any memory is set aside for it."""
    limit = max(CELLS_FLOOR, allowance)
    if n_columns > MAX_COLUMNS or n_rows * n_columns > limit:
        raise InputError(
            f"the table spans {n_rows:,} rows and {n_columns:,} columns; the limits are "
            f"{MAX_COLUMNS:,} columns and, for a file of this size, {limit:,} cells"
        )


def padded(rows: Iterable[Iterable[str | None]]) -> Rows:
    """Trim the cells, and bring the rows to one length."""
    trimmed = [[(cell or "").strip() for cell in row] for row in rows]
    width = max(map(len, trimmed), default=0)
    check_shape(len(trimmed), width, 0)
    return [row + [""] * (width - len(row)) for row in trimmed]


def is_numeral(cell: str) -> bool:
    """Whether a cell is made like a number or a date, and so is unlikely to be a name."""
    return re.fullmatch(r"[-+(.,\u2212]*\d[-+\d\s.,:/'eETZ)]*", cell) is not None


def empty_rows(cells: pl.DataFrame) -> pl.Series:
    """Mark the rows in which every cell is empty or blank."""
    empty = pl.repeat(True, cells.height, eager=True)
    for column in sorted(cells, key=lambda column: column.dtype == pl.String):
        is_text = column.dtype == pl.String
        empty &= (column.str.strip_chars() == "").fill_null(True) if is_text else column.is_null()
        if not empty.any():
            break
    return empty
