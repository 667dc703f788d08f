"""Rows of totals, which would otherwise pass for data."""

import math

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.tables.grid import is_numeral
from multiweights.io.tables.missing import PLACEHOLDERS

_LABEL = (
    r"(?i)^\s*((grand |sub-?)?total[es]?|totaal|sum|summe|somme|suma|gesamt(ergebnis)?"
    r"|average|avg|mean|all)\s*:?\s*$"
)


def labelled_totals(cells: pl.DataFrame) -> dict[int, str]:
    """Rows at either end whose only word is one such as Total, with the reason for each."""
    found = {}
    for row in {0, *range(max(0, cells.height - 3), cells.height)} if cells.height > 2 else ():
        words = [
            (j, cell)
            for j, cell in enumerate(cells.row(row))
            if isinstance(cell, str) and cell.strip() not in PLACEHOLDERS and not is_numeral(cell)
        ]
        if len(words) == 1 and pl.Series([words[0][1]]).str.contains(_LABEL).item():
            j, word = words[0]
            if (cells[:, j] == word).sum() == 1:  # A series may well be called Total.
                found[row] = f"it is labelled {word!r}"
    return found


def summed_totals(table: pl.DataFrame) -> dict[int, str]:
    """The last row, if each of its numbers is the sum of those above it."""
    if table.height < 5:
        return {}
    columns = [column for column in table if column.dtype.is_numeric() and column[-1]]
    are_sums = len(columns) > 1 and all(
        math.isclose(column[-1], column[:-1].cast(pl.Float64).sum(), rel_tol=1e-4)
        for column in columns
    )
    return {table.height - 1: "it holds the sums of the columns"} if are_sums else {}


def settle_totals(table: pl.DataFrame, rows: dict[int, str], totals: str | None) -> pl.DataFrame:
    """Drop or keep the rows as the user chose, or ask."""
    if not rows or totals == "keep":
        return table
    if totals == "drop":
        return table.filter(~pl.int_range(pl.len()).is_in(list(rows)))
    row = min(rows)
    raise InputError(
        f"data row {row + 1} looks like a totals row, as {rows[row]}; "
        "use --totals drop to leave it out, or --totals keep to read it as data"
    )
