"""A game's payoff table, with or without labels."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from multiweights._core.errors import InputError
from multiweights.io.tables.body import TOTAL, read_body
from multiweights.io.tables.column_types import tidy_text
from multiweights.io.tables.format import PayoffLabels, TableFormat
from multiweights.io.tables.grid import Grid, Rows, is_blank, is_note, is_numeral, is_word
from multiweights.io.tables.header import INDEX, find_header
from multiweights.io.tables.identifiers import is_identifier
from multiweights.io.tables.numbers import read_numbers

_OPTION = "say which sides have labels with --payoff-labels none, rows, columns or both"


class Matrix(NamedTuple):
    """Payoffs, and the labels of each side if it has any."""

    values: NDArray[np.float64]
    row_labels: list[str] | None
    column_labels: list[str] | None


def matrix_from_grid(grid: Grid, table_format: TableFormat, chosen: PayoffLabels | None) -> Matrix:
    """Read the payoffs and labels from a file's cells."""
    start = find_header(grid.top)
    top = [row for row in grid.top[start:] if any(row) and not is_note(row)] or grid.top[start:]
    used = [j for j, column in enumerate(zip(*top, strict=True)) if any(column)]
    sides = chosen or _labelled([[row[j] for j in used] for row in top])
    has_rows, has_columns = sides in ("rows", "both"), sides in ("columns", "both")
    above = grid.top[start - 1] if start else []
    if sides == "rows" and any(above) and not is_note(above):
        raise InputError(
            f"{next(filter(None, above))[:60]!r} is a row that lacks payoffs, or a title; "
            "put an empty row below a title"
        )
    cells = read_body(grid, start + has_columns, used[:has_rows], table_format.totals)
    # Without labels to show that it is mere spacing, an empty column lacks its payoffs.
    kept = set(used) if has_columns else range(used[0], used[-1] + 1)
    columns = [c for j, c in enumerate(cells) if j in kept or not is_blank(c).all()]
    row_labels = _labels(columns.pop(0)) if has_rows else None
    names = [top[0][j] for j in used]
    # R leaves out the corner cell, so that the header ends one cell early.
    names = names[:-1] if has_rows and names[0] and not names[-1] else names[has_rows:]
    if has_columns and len(names) != len(columns):
        raise InputError(f"there are {len(names)} column labels for {len(columns)} columns")
    column_labels = _labels(pl.Series(values=names, dtype=pl.String)) if has_columns else None
    if column_labels and TOTAL.fullmatch(column_labels[-1]) and table_format.totals != "keep":
        if table_format.totals is None:
            raise InputError(
                f"the column {column_labels[-1]!r} looks like totals; use --totals drop to leave "
                "it out, or --totals keep to read it as a strategy"
            )
        del columns[-1], column_labels[-1]
    return _matrix(columns, row_labels, column_labels, table_format.decimal, grid)


def matrix_from_table(
    table: pl.DataFrame, table_format: TableFormat, chosen: PayoffLabels | None
) -> Matrix:
    """Read the payoffs from named columns, of which an index or a text one may label the rows."""
    labels = [c for c in table if c.name == INDEX or c.dtype == pl.String][:1]
    if chosen:
        labels = (labels or table.get_columns()[:1]) if chosen in ("rows", "both") else []
    payoffs = table.drop(column.name for column in labels)
    row_labels = _labels(labels[0]) if labels else None
    return _matrix(payoffs.get_columns(), row_labels, payoffs.columns, table_format.decimal)


def _labels(column: pl.Series) -> list[str]:
    return tidy_text(column.cast(pl.String)).fill_null("").to_list()


def _labelled(top: Rows) -> PayoffLabels:
    """Which sides have labels."""
    corner, across, down = top[0][0], top[0][1:], [row[0] for row in top[1:]]
    has_rows, has_columns = (2 * sum(map(is_word, side)) > len(side) for side in (down, across))
    if not corner and (has_rows or has_columns or (_counts(across) and _counts(down))):
        return "both"
    if (has_rows or has_columns) and is_numeral(corner):  # The words may be slips, as O for 0.
        word = next(filter(is_word, down if has_rows else across))
        raise InputError(f"{word[:60]!r} is not a number; if it is a label, {_OPTION}")
    if has_columns:
        has_ids = is_identifier(corner) and not any(map(is_identifier, across))
        return "both" if has_rows or has_ids else "columns"
    if has_rows or (is_word(corner) and across and not down):
        return "rows"
    if is_word(corner) and not across:
        return "columns"
    if (not corner or is_word(corner)) and across and down:
        raise InputError(
            f"row 1, column 1: {corner!r} is not a number; if it is a corner, {_OPTION}"
        )
    width = len(top[0])
    if down and top[0] == [str(j) for j in range(width)]:
        has_other_style = all("." in cell for row in top[1:] for cell in row)
        if has_other_style or width >= 5 or (width >= 3 and len(top) != width):
            raise InputError(f"the first row counts from 0, as pandas labels columns; {_OPTION}")
    return "none"


def _counts(cells: list[str]) -> bool:
    return bool(cells) and any(
        cells == [str(n) for n in range(first, first + len(cells))] for first in (0, 1)
    )


def _matrix(
    columns: list[pl.Series],
    row_labels: list[str] | None,
    column_labels: list[str] | None,
    decimal: str | None,
    grid: Grid | None = None,
) -> Matrix:
    if not columns or columns[0].is_empty():
        raise InputError("there are labels but no payoffs")
    worded = {j: c for j, c in enumerate(columns) if not c.dtype.is_numeric()}
    text = pl.DataFrame({str(j + 1): column.cast(pl.String) for j, column in worded.items()})
    numbers = read_numbers(text, decimal, *((grid.separator, grid.marks) if grid else ()))
    pairs = zip(worded.values(), map(_with_fractions, text, numbers), strict=True)
    read = pl.DataFrame(columns).with_columns([new.alias(old.name) for old, new in pairs])
    values = read.to_numpy(writable=True).astype(np.float64, copy=False)
    if (finite := np.isfinite(values)).all():
        return Matrix(values, row_labels, column_labels)
    i, j = divmod(int(finite.argmin()), len(columns))
    row = f"row {i + 1}" + (f" ({row_labels[i]!r})" if row_labels else "")
    column = f"column {j + 1}" + (f" ({column_labels[j]!r})" if column_labels else "")
    cell = "" if columns[j][i] is None else str(columns[j][i]).strip()
    problem = f"{cell[:60]!r} is not a finite number" if cell else "the payoff is missing"
    raise InputError(f"{row}, {column}: {problem}")


def _with_fractions(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if not numbers.has_nulls():
        return numbers
    parts = text.str.extract_groups(r"^\s*([-+]?[0-9]+) ?/ ?([0-9]+)\s*$").struct.unnest()
    numerator, denominator = parts.cast(pl.Float64)
    return numbers.cast(pl.Float64).fill_null(numerator / denominator)
