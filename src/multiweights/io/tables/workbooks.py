"""Excel workbooks."""

from collections.abc import Collection, Sequence
from decimal import Decimal

import polars as pl
from fastexcel import DType, ExcelReader, FastExcelError, read_excel

from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights.io.sources import Source
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.grid import empty_rows, is_numeral, top_rows, with_integers
from multiweights.io.tables.header import holds
from multiweights.io.tables.native import naming_damage
from multiweights.io.tables.workbook_size import check_workbook_size

_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


class Sheet:
    """A ``Grid`` of one sheet."""

    separator = ""

    def __init__(self, source: Source, book: ExcelReader, name: str) -> None:
        self.name, self._source, self._book = name, source, book
        self.marks: set[str] = set()
        with naming_damage(source, ".xlsx", FastExcelError):
            sheet = book.load_sheet(name, header_row=None, dtypes="string")
            self.visible, text = sheet.visible == "visible", sheet.to_polars()
        self._rows = (~empty_rows(text)).arg_true()
        self._text = text[self._rows]
        self.top = top_rows(self._text.iter_rows(buffer_size=10), source)

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        """Numbers are loaded apart, since as text they are rounded and open to doubt."""
        text, floats = self._text[start:], self._load("float", start)
        # The text 1.234 loads as a float too, but only a true number loads as a truth value.
        has_commas = decimal == "," or any(c.str.contains(r"\d,\d").any() for c in text)
        typed = self._load("boolean", start) if has_commas else floats
        columns = []
        for j, (column, numbers, kind) in enumerate(zip(text, floats, typed, strict=True)):
            if j not in as_text:
                is_number = kind.is_not_null() & ~column.is_in(["true", "false"]).fill_null(True)
                column = _merged(column, numbers.set(~is_number, None))
            columns.append(column)
        return pl.DataFrame(columns)

    def _load(self, dtype: DType, start: int) -> pl.DataFrame:
        with naming_damage(self._source, ".xlsx", FastExcelError):
            sheet = self._book.load_sheet(self.name, header_row=None, dtypes=dtype)
            return sheet.to_polars()[self._rows[start:]]


def _merged(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column of numbers or, if it has any other cell, of text that spells them exactly."""
    words = text.set(numbers.is_not_null(), None)
    if not words.count():
        return with_integers(numbers)
    if words.str.contains(_MIDNIGHT).sum() == words.str.contains(":", literal=True).sum():
        text = text.str.replace(_MIDNIGHT, "$1")
    fractions = numbers.set((numbers == numbers.floor()).fill_null(True), None)
    # Without a decimal mark, which would pass for a sign of what the typed 1,234 means.
    spelled = [None if x is None else _without_mark(x) for x in fractions]
    return pl.Series(text.name, spelled, pl.String).fill_null(text)


def _without_mark(number: float) -> str:
    exact = Decimal(repr(number))
    exponent = int(exact.as_tuple().exponent)
    return f"{exact.scaleb(-exponent):f}e{exponent}"


def open_sheet(source: Source, needs: Sequence[str], wanted: str | None) -> Sheet:
    """The sheet that the user named, or else the only one that has such a table."""
    check_workbook_size(source)
    with naming_damage(source, ".xlsx", FastExcelError):
        book = read_excel(source.data)
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(n): name for n, name in enumerate(names, 1)}
        name = find_column(names, wanted) or numbered.get(wanted)
        if name is None:
            raise InputError(unknown("sheet", wanted, names))
        return Sheet(source, book, name)
    sheets = [Sheet(source, book, name) for name in names]
    for test in (
        lambda sheet: sheet.visible and sheet.top,
        lambda sheet: any(holds(row, needs) for row in sheet.top),
        lambda sheet: any(is_numeral(cell) for row in sheet.top for cell in row),
    ):
        sheets = list(filter(test, sheets)) or sheets
    if not sheets:
        raise source.damaged(".xlsx", "it has no sheet")
    if len(sheets) > 1 and sheets[0].top:
        raise InputError(
            f"the table could be on any of the sheets {listing(s.name for s in sheets)}; "
            "choose one with --sheet"
        )
    return sheets[0]
