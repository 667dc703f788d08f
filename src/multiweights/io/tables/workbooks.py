"""Excel workbooks."""

from collections.abc import Collection, Sequence
from decimal import Decimal

import polars as pl
from fastexcel import DType, ExcelReader, FastExcelError, read_excel

from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights._core.threads import run_aside
from multiweights.io.sources import Source
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.format import TableFormat
from multiweights.io.tables.grid import is_numeral, top_rows
from multiweights.io.tables.header import holds
from multiweights.io.tables.missing import glance
from multiweights.io.tables.numbers import is_mostly_numbers, with_integers
from multiweights.io.tables.workbook_size import check_workbook_size


class Sheet:
    """A ``Grid`` of one sheet."""

    separator = ""

    def __init__(self, source: Source, book: ExcelReader, name: str, decimal: str | None) -> None:
        self.name, self._source, self._book, self._decimal = name, source, book, decimal
        self.marks: set[str] = set()
        self._text = self._load("string")
        self.top = top_rows(self._text.iter_rows(buffer_size=10), source)

    def cells(self, start: int, as_text: Collection[int]) -> pl.DataFrame:
        """Numbers are loaded apart, since as text they are rounded and open to doubt."""
        text, floats = self._text[start:], self._load("float")[start:]
        # The text 1.234 loads as a float too, but only a true number loads as a truth value.
        has_commas = self._decimal == "," or any(c.str.contains(r"\d,\d").any() for c in text)
        stored = self._load("boolean")[start:] if has_commas else floats
        return pl.DataFrame(
            [
                column if j in as_text else _merged(column, floats[:, j], stored[:, j])
                for j, column in enumerate(text)
            ]
        )

    def _load(self, dtype: DType) -> pl.DataFrame:
        with self._source.naming_damage(".xlsx", FastExcelError):
            sheet = run_aside(
                lambda: self._book.load_sheet(self.name, header_row=None, dtypes=dtype)
            )
            self.is_visible = sheet.visible == "visible"
            return sheet.to_polars()


def _merged(text: pl.Series, floats: pl.Series, stored: pl.Series) -> pl.Series:
    """A column of numbers or, if it has any other cell, of text that spells them exactly."""
    numbers = floats.set(stored.is_null() | text.is_in(["true", "false"]).fill_null(True), None)
    if numbers.count() == text.count():
        return with_integers(numbers)
    if text.str.ends_with(" 00:00:00").sum() == text.str.contains(r"\d:\d").sum():
        text = text.str.strip_suffix(" 00:00:00")
    if not is_mostly_numbers(glance(text)):
        return text
    spelled = [None if x is None or not x % 1 > 0 else _without_mark(x) for x in numbers]
    return pl.Series(text.name, spelled, pl.String).fill_null(text)


def _without_mark(number: float) -> str:
    """A decimal mark would pass for a sign of what a typed 1,234 means."""
    exact = Decimal(repr(number))
    exponent = int(exact.as_tuple().exponent)
    return f"{exact.scaleb(-exponent):f}e{exponent}"


def open_sheet(source: Source, needs: Sequence[str], table_format: TableFormat) -> Sheet:
    """The sheet that the user named, or else the only one that has such a table."""
    check_workbook_size(source)
    with source.naming_damage(".xlsx", FastExcelError):
        book = read_excel(source.data)
    names = book.sheet_names
    if (wanted := table_format.sheet) is not None:
        numbered = {str(n): name for n, name in enumerate(names, 1)}
        if (name := find_column(names, wanted) or numbered.get(wanted)) is None:
            raise InputError(unknown("sheet", wanted, names))
        names = [name]
    sheets = [Sheet(source, book, name, table_format.decimal) for name in names]
    for test in (
        lambda sheet: sheet.is_visible and sheet.top,
        lambda sheet: any(holds(row, needs) for row in sheet.top),
        lambda sheet: any(is_numeral(cell) for row in sheet.top for cell in row),
    ):
        sheets = list(filter(test, sheets)) or sheets
    if not sheets:
        raise InputError(f"{source.name} has no sheet")
    if len(sheets) > 1 and sheets[0].top:
        raise InputError(
            f"the table could be on any of the sheets {listing(s.name for s in sheets)}; "
            "choose one with --sheet"
        )
    return sheets[0]
