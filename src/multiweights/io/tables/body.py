"""The rows that are data: not the empty ones, the notes at the foot, or the totals."""

import math
import re
from collections.abc import Collection
from itertools import takewhile

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.tables.grid import Grid, is_blank, is_note, is_numeral, is_word

TOTAL = re.compile(
    r"(?i)((grand |sub-?)?total[es]?|totaal|sum|summe|somme|suma|gesamt(ergebnis)?"
    r"|average|avg|mean|all)\s*:?"
)


def read_body(grid: Grid, start: int, as_text: Collection[int], totals: str | None) -> pl.DataFrame:
    """The data from row ``start`` on, with a column for each of ``grid.top``."""
    cells = grid.cells(start, as_text)
    blank = pl.Series(dtype=pl.String).extend_constant(None, cells.height)
    cells = cells.hstack([blank.alias(str(j)) for j in range(cells.width, len(grid.top[0]))])
    cells = _without_empty_rows(cells)
    if n_notes := _n_footnotes(cells, 0 in as_text):
        cells = cells[:-n_notes]
    return _settled(cells, _labelled_totals(cells), totals)


def without_summed_totals(table: pl.DataFrame, totals: str | None) -> pl.DataFrame:
    """Settle the last row, if each of its numbers is the sum of those above it."""
    if table.height < 5:
        return table
    columns = [column for column in table if column.dtype.is_numeric() and column[-1]]
    sums = ((column[-1], column[:-1].cast(pl.Float64).sum()) for column in columns)
    if len(columns) < 2 or not all(math.isclose(*pair, rel_tol=1e-4) for pair in sums):
        return table
    return _settled(table, {table.height - 1: "it holds the sums of the columns"}, totals)


def _without_empty_rows(cells: pl.DataFrame) -> pl.DataFrame:
    empty = pl.repeat(True, cells.height, eager=True)
    for column in sorted(cells, key=lambda column: column.dtype == pl.String):
        if not (empty := empty & is_blank(column)).any():
            return cells
    return cells.filter(~empty)


def _n_footnotes(cells: pl.DataFrame, has_labels: bool) -> int:
    """How many last rows are notes, or are only words below a column of numbers or dates."""
    last = cells.tail(10).rows()

    def is_footnote(values: tuple[object, ...]) -> bool:
        row = list(map(_as_text, values))
        is_alone = len(row) > 1 and is_word(row[0]) and not any(row[1:])
        return is_note(row) or (is_alone and not has_labels and is_numeral(_as_text(last[0][0])))

    return len(list(takewhile(is_footnote, reversed(last))))


def _as_text(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _labelled_totals(cells: pl.DataFrame) -> dict[int, str]:
    """Rows at either end whose only word is one such as Total, with the reason for each."""
    found = {}
    for row in {0, *range(cells.height)[-3:]} if cells.height > 2 else ():
        words = [(j, c) for j, c in enumerate(cells.row(row)) if isinstance(c, str)]
        words = [(j, cell) for j, cell in words if is_word(cell.strip())]
        if len(words) == 1 and TOTAL.fullmatch(words[0][1].strip()):
            j, word = words[0]
            if (cells[:, j] == word).sum() == 1:  # A series may well be called Total.
                found[row] = f"it is labelled {word!r}"
    return found


def _settled(table: pl.DataFrame, rows: dict[int, str], totals: str | None) -> pl.DataFrame:
    """Drop or keep rows of totals as the user chose, or ask."""
    if not rows or totals == "keep":
        return table
    if totals == "drop":
        return table.filter(~pl.int_range(pl.len()).is_in(list(rows)))
    raise InputError(
        f"data row {min(rows) + 1} looks like a totals row, as {rows[min(rows)]}; "
        "use --totals drop to leave it out, or --totals keep to read it as data"
    )
