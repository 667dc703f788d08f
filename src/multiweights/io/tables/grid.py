"""What CSV files and workbooks have in common: cells, before anything is known of their meaning."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Protocol

import polars as pl

from multiweights.io.sources import Source
from multiweights.io.tables.missing import PLACEHOLDERS

_TOP_ROWS, _TOP_CELLS, _WIDE = 200, 5000, 500
_NUMERAL = re.compile(r"(?i)[-+(.,\u2212$€£¥₹ ]*(\d[-+\d\s.,:/'\u2019eTZ)%$€£¥₹]*|inf(inity)?)")
_NOTE = re.compile(r"(?i)[*©]|# |```|sep=|(data )?(sources?|notes?|exported|generated)(:| \w)")

Rows = list[list[str]]


class Grid(Protocol):
    """A rectangle of cells."""

    #: The first rows, trimmed and of equal length.
    top: Rows
    separator: str
    #: The decimal marks of the columns that ``cells`` has read as numbers.
    marks: set[str]

    def cells(self, start: int, as_text: Collection[int]) -> pl.DataFrame:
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
    """Whether a trimmed cell is made like a number or a date, and so is unlikely to be a name."""
    return _NUMERAL.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell not in PLACEHOLDERS and not is_numeral(cell)


def is_note(row: Sequence[str]) -> bool:
    """Whether a row begins as remarks above or below a table do, and is no row of data."""
    first, *others = [cell for cell in row if cell] or [""]
    if row[-1] or not (start := _NOTE.match(first)):
        return False
    return start[0].endswith(":") or not any(map(is_numeral, others))


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars() == "").fill_null(True)
