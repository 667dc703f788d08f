"""Reading a table, or a matrix of payoffs.

Bytes (``sources``) become cells (``delimited``, ``workbooks``), of which one row is the header
(``header``) and most others are data (``body``), whose columns get types (``column_types``).
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.forks import require_polars_threads
from multiweights._core.text import listing
from multiweights.io.atomic import FilePath
from multiweights.io.sources import Source, read_source
from multiweights.io.tables.body import read_body, without_summed_totals
from multiweights.io.tables.column_types import tidy_text, with_numbers, with_tidy_text, with_times
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.delimited import Delimited
from multiweights.io.tables.format import PayoffLabels, TableFormat
from multiweights.io.tables.grid import Grid
from multiweights.io.tables.header import INDEX, find_header, name_columns, refuse_units
from multiweights.io.tables.matrices import Matrix, matrix_from_grid, matrix_from_table
from multiweights.io.tables.parquet import read_parquet

_OLD_WORKBOOK, _WORKBOOK = b"\xd0\xcf\x11\xe0", b"PK\x03\x04"
_PARQUET = re.compile(rb"PAR1[\0-\x08\x0e-\x1f]")  # Not merely a column called PAR1.


def read_table(
    source: FilePath,
    *,
    needs: Sequence[str] = (),
    labels: Sequence[str] = (),
    table_format: TableFormat | None = None,
) -> pl.DataFrame:
    """Read a table from CSV, Parquet or ``.xlsx``, as people save them.

    Parameters
    ----------
    source
        A path, or ``-`` for standard input. The contents tell the format; gzip is unpacked.
    needs
        Columns that must be there, in any letter case. The header is the row that holds them.
    labels
        Columns that stay text as written, if they are there.
    table_format
        What settles an ambiguous file. Without it, such a file is refused.

    Returns
    -------
    polars.DataFrame
        The rows in the file's order. A column is numeric, Date, Datetime or Boolean if all its
        values are, and otherwise text. A saved index is named ``index``, unless it only counts
        the rows and is dropped.
    """
    table_format = table_format or TableFormat()
    with _reading(source) as contents:
        if _PARQUET.match(contents.head):
            return _from_parquet(contents, needs, labels, table_format)
        return _from_grid(_open_grid(contents, needs, table_format), needs, labels, table_format)


def read_matrix(
    source: FilePath,
    table_format: TableFormat | None = None,
    payoff_labels: PayoffLabels | None = None,
) -> Matrix:
    """Read a table of finite numbers or fractions, with labels on either side, both or none.

    ``payoff_labels`` says which sides have labels, where they look like payoffs.
    """
    table_format = table_format or TableFormat()
    with _reading(source) as contents:
        if _PARQUET.match(contents.head):
            table = _from_parquet(contents, (), (), table_format)
            return matrix_from_table(table, table_format, payoff_labels)
        return matrix_from_grid(_open_grid(contents, (), table_format), table_format, payoff_labels)


@contextmanager
def _reading(source: FilePath) -> Iterator[Source]:
    """Yield a file's contents, and put its name to any complaint about them."""
    require_polars_threads(f"reading {source}")
    contents = read_source(source)
    try:
        yield contents
    except InputError as error:
        if str(error).startswith(f"{contents.name} "):
            raise
        raise InputError(f"{contents.name}: {error}") from None


def _open_grid(contents: Source, needs: Sequence[str], table_format: TableFormat) -> Grid:
    grid: Grid
    if contents.head.startswith(_OLD_WORKBOOK):
        raise InputError(f"{contents.name} is an .xls file or has a password; save it as .xlsx")
    if contents.head.startswith(_WORKBOOK):
        from multiweights.io.tables.workbooks import open_sheet

        grid = open_sheet(contents, needs, table_format)
    else:
        grid = Delimited(contents, table_format.separator)
    if not any(map(any, grid.top)):
        raise InputError(f"{contents.name} is empty")
    return grid


def _from_grid(
    grid: Grid, needs: Sequence[str], labels: Sequence[str], table_format: TableFormat
) -> pl.DataFrame:
    row = find_header(grid.top, needs)
    header = tidy_text(pl.Series(grid.top[row])).fill_null("").to_list()
    _check_needs(list(dict.fromkeys(name or INDEX for name in header)), needs)
    label_names = _present(header, labels)
    as_text = {j for j, name in enumerate(header) if name in label_names}
    refuse_units(grid.top[row + 1 :], as_text)
    cells = read_body(grid, row + 1, as_text, table_format.totals)
    table, indexes = name_columns(cells, header, table_format.repeated_names)
    table = with_numbers(table, label_names, table_format.decimal, grid)
    table = without_summed_totals(table, table_format.totals)
    table = with_tidy_text(with_times(table, label_names, table_format.day_first), label_names)
    return _without_row_counts(table, indexes, needs)


def _from_parquet(
    contents: Source, needs: Sequence[str], labels: Sequence[str], table_format: TableFormat
) -> pl.DataFrame:
    cells = read_parquet(contents)
    header = [name.strip() for name in cells.columns]
    table, indexes = name_columns(cells, header, table_format.repeated_names)
    _check_needs(table.columns, needs)
    label_names = _present(table.columns, labels)
    table = table.with_columns(table[name].cast(pl.String) for name in label_names)
    table = with_times(table, label_names, table_format.day_first)
    return _without_row_counts(table, indexes, needs)


def _check_needs(columns: Sequence[str], needs: Sequence[str]) -> None:
    if absent := [name for name in needs if find_column(columns, name) is None]:
        raise InputError(
            f"no column is named {listing(absent)}; the columns are {listing(columns)}"
        )


def _present(columns: Sequence[str], names: Sequence[str]) -> set[str]:
    return {column for name in names if (column := find_column(columns, name))}


def _without_row_counts(
    table: pl.DataFrame, indexes: Sequence[str], needs: Sequence[str]
) -> pl.DataFrame:
    def counts_rows(column: pl.Series) -> bool:
        return column.dtype.is_integer() and any(
            column.eq_missing(pl.int_range(first, first + len(column), eager=True)).all()
            for first in (0, 1)
        )

    needed = _present(table.columns, needs)
    counters = [name for name in indexes if name not in needed and counts_rows(table[name])]
    return table.drop(counters) if counters else table
