"""Reading a table, or a matrix of payoffs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.text import listing
from multiweights.io.atomic import FilePath
from multiweights.io.sources import Source, read_source
from multiweights.io.tables.column_types import tidy_text, with_numbers, with_tidy_text, with_times
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.delimited import Delimited
from multiweights.io.tables.format import PayoffLabels, TableFormat
from multiweights.io.tables.grid import Grid, empty_rows
from multiweights.io.tables.header import INDEX, distinct_names, find_header, is_unnamed
from multiweights.io.tables.matrices import Matrix, matrix_from_grid, matrix_from_table
from multiweights.io.tables.parquet import is_parquet, read_parquet
from multiweights.io.tables.totals import labelled_totals, settle_totals, summed_totals

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_WORKBOOK = b"PK\x03\x04"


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
        if is_parquet(contents):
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
        if is_parquet(contents):
            table = _from_parquet(contents, (), (), table_format)
            return matrix_from_table(table, table_format, payoff_labels)
        return matrix_from_grid(_open_grid(contents, (), table_format), table_format, payoff_labels)


@contextmanager
def _reading(source: FilePath) -> Iterator[Source]:
    """Yield a file's contents, and put its name to any complaint about them."""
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

        grid = open_sheet(contents, needs, table_format.sheet)
    else:
        grid = Delimited(contents, table_format.separator)
    if not grid.top:
        raise InputError(f"{contents.name} is empty")
    return grid


def _from_grid(
    grid: Grid, needs: Sequence[str], labels: Sequence[str], table_format: TableFormat
) -> pl.DataFrame:
    row = find_header(grid.top, needs)
    header = tidy_text(pl.Series(grid.top[row])).fill_null("").to_list()
    _check_needs([name for name in header if name] + [INDEX] * ("" in header), needs)
    label_names = _present(header, labels)
    as_text = {j for j, name in enumerate(header) if name in label_names}
    cells = grid.cells(row + 1, as_text, table_format.decimal)
    if (empty := empty_rows(cells)).any():
        cells = cells.filter(~empty)
    cells = settle_totals(cells, labelled_totals(cells), table_format.totals)
    table, indexes = _named(cells, header, table_format)
    table = with_numbers(table, label_names, table_format.decimal, grid)
    table = settle_totals(table, summed_totals(table), table_format.totals)
    table = with_tidy_text(with_times(table, label_names, table_format.day_first), label_names)
    return _without_row_counts(table, indexes, needs)


def _from_parquet(
    contents: Source, needs: Sequence[str], labels: Sequence[str], table_format: TableFormat
) -> pl.DataFrame:
    cells = read_parquet(contents)
    table, indexes = _named(cells, [name.strip() for name in cells.columns], table_format)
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


def _named(
    cells: pl.DataFrame, header: Sequence[str], table_format: TableFormat
) -> tuple[pl.DataFrame, list[str]]:
    """Name the columns, without those that have neither name nor values; list the indexes."""
    columns = cells.get_columns()
    columns += [pl.Series(dtype=pl.String).extend_constant(None, cells.height)] * (
        len(header) - cells.width
    )
    kept: list[tuple[str, pl.Series]] = []
    for j, column in enumerate(columns):
        name = header[j] if j < len(header) else ""
        if not is_unnamed(name):
            kept.append((name, column))
        elif len(rows := (~empty_rows(column.to_frame())).arg_true()):
            if not name and any(earlier for earlier, _ in kept):
                raise InputError(
                    f"data row {rows[0] + 1} has {str(column[rows[0]])[:60]!r} in column {j + 1}, "
                    "which has no name; name the column, or quote values that hold the separator"
                )
            kept.append(("", column))
    names = distinct_names([name for name, _ in kept], table_format.repeated_names)
    named = [(new, old, column) for new, (old, column) in zip(names, kept, strict=True) if new]
    table = pl.DataFrame([column.alias(new) for new, _, column in named])
    return table, [new for new, old, _ in named if not old]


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
