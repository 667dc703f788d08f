"""A game's payoff table, with or without labels."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from multiweights._core.errors import InputError
from multiweights.io.tables.column_types import tidy_text
from multiweights.io.tables.format import PayoffLabels, TableFormat
from multiweights.io.tables.grid import Grid, Rows, empty_rows, is_numeral
from multiweights.io.tables.header import INDEX
from multiweights.io.tables.missing import PLACEHOLDERS, without
from multiweights.io.tables.numbers import decimal_mark, parse_numbers
from multiweights.io.tables.totals import labelled_totals, settle_totals

_OPTION = "say which sides have labels with --payoff-labels none, rows, columns or both"


class Matrix(NamedTuple):
    """Payoffs, and the labels of each side if it has any."""

    values: NDArray[np.float64]
    row_labels: list[str] | None
    column_labels: list[str] | None


def matrix_from_grid(grid: Grid, table_format: TableFormat, chosen: PayoffLabels | None) -> Matrix:
    """Read the payoffs and labels from a file's cells."""
    start = _first_row(grid.top)
    used = [j for j, column in enumerate(zip(*grid.top[start:], strict=True)) if any(column)]
    top = [row[used[0] : used[-1] + 1] for row in grid.top[start:]]
    has_rows, has_columns = (
        (chosen in ("rows", "both"), chosen in ("columns", "both")) if chosen else _labelled(top)
    )
    cells = grid.cells(start + has_columns, used[:has_rows], table_format.decimal)
    cells = cells.filter(~empty_rows(cells))
    cells = settle_totals(cells, labelled_totals(cells), table_format.totals)
    columns = [c for j, c in enumerate(cells) if j in used or not empty_rows(c.to_frame()).all()]
    row_labels = tidy_text(columns.pop(0)).fill_null("").to_list() if has_rows and columns else None
    if not columns or not cells.height:
        raise InputError("there are labels but no payoffs")
    column_labels = None
    if has_columns:
        names = [grid.top[start][j] for j in used]
        # R leaves out the corner cell, so that the header ends one cell early.
        names = names[:-1] if has_rows and names[0] and not names[-1] else names[has_rows:]
        if len(names) != len(columns):
            raise InputError(f"there are {len(names)} column labels for {len(columns)} columns")
        column_labels = tidy_text(pl.Series(names)).fill_null("").to_list()
    matrix = Matrix(_values(columns, table_format.decimal, grid), row_labels, column_labels)
    _check_finite(matrix, columns)
    return matrix


def matrix_from_table(
    table: pl.DataFrame, table_format: TableFormat, chosen: PayoffLabels | None
) -> Matrix:
    """Read the payoffs from named columns, of which an index or a text one may label the rows."""
    labels = [c for c in table if c.name == INDEX or c.dtype == pl.String][:1]
    if chosen:
        labels = (labels or table.get_columns()[:1]) if chosen in ("rows", "both") else []
    row_labels = labels[0].cast(pl.String).fill_null("").to_list() if labels else None
    columns = table.drop(column.name for column in labels).get_columns()
    if not columns or not table.height:
        raise InputError("there are labels but no payoffs")
    matrix = Matrix(_values(columns, table_format.decimal), row_labels, [c.name for c in columns])
    _check_finite(matrix, columns)
    return matrix


def _is_word(cell: str) -> bool:
    is_infinity = cell.lower().lstrip("+-") in ("inf", "infinity")
    return not (cell in PLACEHOLDERS or is_infinity or is_numeral(cell))


def _first_row(top: Rows) -> int:
    """Skip titles and comments, which are words in a row that is at most half full."""
    filled = [[cell for cell in row if cell] for row in top]
    width = max(map(len, filled))
    for i, row in enumerate(filled[:-1]):
        is_short = 2 * len(row) <= width and not (width == 2 and row[0] == top[i][-1])
        is_above_labels = i + 2 < len(top) and all(map(_is_word, row + filled[i + 1]))
        if not (_is_word(row[0]) and (is_short or is_above_labels or row[0].startswith("# "))):
            return i
    return len(top) - 1


def _labelled(top: Rows) -> tuple[bool, bool]:
    """Whether the rows, and whether the columns, have labels."""
    corner, across, down = top[0][0], top[0][1:], [row[0] for row in top[1:]]
    has_rows, has_columns = (2 * sum(map(_is_word, side)) > len(side) for side in (down, across))
    if not corner and (has_rows or has_columns or (_counts(across) and _counts(down))):
        return True, True
    if (has_rows or has_columns) and is_numeral(corner):  # The words may be slips, as O for 0.
        word = next(filter(_is_word, down if has_rows else across))
        raise InputError(f"{word[:60]!r} is not a number; if it is a label, {_OPTION}")
    if has_rows or has_columns:
        return has_rows, has_columns
    if _is_word(corner) and not (across and down):
        return bool(across), not across
    if (not corner or _is_word(corner)) and across and down:
        raise InputError(
            f"row 1, column 1: {corner!r} is not a number; if it is a corner, {_OPTION}"
        )
    width = len(top[0])
    if down and top[0] == [str(j) for j in range(width)]:
        has_other_style = all("." in cell for row in top[1:] for cell in row)
        if has_other_style or width >= 5 or (width >= 3 and len(top) != width):
            raise InputError(f"the first row counts from 0, as pandas labels columns; {_OPTION}")
    return False, False


def _counts(cells: list[str]) -> bool:
    return bool(cells) and any(
        cells == [str(n) for n in range(first, first + len(cells))] for first in (0, 1)
    )


def _values(
    columns: list[pl.Series], decimal: str | None, grid: Grid | None = None
) -> NDArray[np.float64]:
    """The payoffs, with NaN for whatever is not a number."""
    values = np.empty((len(columns), len(columns[0])))
    as_text = [j for j, column in enumerate(columns) if not column.dtype.is_numeric()]
    for j in set(range(len(columns))).difference(as_text):
        values[j] = columns[j].to_numpy()
    if as_text:  # As one series, since a game may have thousands of columns.
        text = without(pl.concat([columns[j].cast(pl.String).alias("") for j in as_text]))
        elsewhere, separator = (grid.marks, grid.separator) if grid else (set(), "")
        mark = decimal or decimal_mark(text, elsewhere.copy, separator)
        values[as_text] = _with_fractions(text, mark).to_numpy().reshape(len(as_text), -1)
    return np.ascontiguousarray(values.T)


def _with_fractions(text: pl.Series, decimal: str) -> pl.Series:
    numbers = parse_numbers(text, decimal)
    if not numbers.has_nulls():
        return numbers
    parts = text.str.extract_groups(r"^([-+\u2212]?[0-9]+) ?/ ?([0-9]+)$").struct.unnest()
    return numbers.fill_null(parse_numbers(parts[:, 0]) / parse_numbers(parts[:, 1]))


def _check_finite(matrix: Matrix, columns: list[pl.Series]) -> None:
    finite = np.isfinite(matrix.values)
    if finite.all():
        return
    i, j = divmod(int(finite.argmin()), len(columns))
    row = f"row {i + 1}" + (f" ({matrix.row_labels[i]!r})" if matrix.row_labels else "")
    column = f"column {j + 1}" + (f" ({matrix.column_labels[j]!r})" if matrix.column_labels else "")
    cell = "" if columns[j][i] is None else str(columns[j][i]).strip()
    problem = f"{cell[:60]!r} is not a finite number" if cell else "the payoff is missing"
    raise InputError(f"{row}, {column}: {problem}")
