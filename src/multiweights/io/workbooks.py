"""Excel workbooks."""

from collections.abc import Collection, Sequence

import fastexcel
import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights.io.columns import find_column
from multiweights.io.grid import TOP_ROWS, empty_rows, is_numeral, padded
from multiweights.io.header import holds
from multiweights.io.sources import Source


class Sheet:
    """A ``Grid`` of one sheet."""

    separator = ""

    def __init__(self, book: fastexcel.ExcelReader, name: str) -> None:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        self.name, self.visible = name, sheet.visible == "visible"
        text = sheet.to_polars()
        self._cells = text.filter(~empty_rows(text)) if text.width else text
        self.top = padded(self._cells.head(TOP_ROWS).rows())

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        return self._cells[start:]


def open_sheet(source: Source, needs: Sequence[str], wanted: str | None) -> Sheet:
    """The sheet that the user named, or else the only one that has such a table."""
    book = fastexcel.read_excel(source.data)
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(n): name for n, name in enumerate(names, 1)}
        name = find_column(names, wanted) or numbered.get(wanted)
        if name is None:
            raise InputError(unknown("sheet", wanted, names))
        return Sheet(book, name)
    sheets = [Sheet(book, name) for name in names]
    for test in (
        lambda sheet: sheet.visible and sheet.top,
        lambda sheet: any(holds(row, needs) for row in sheet.top),
        lambda sheet: any(is_numeral(cell) for row in sheet.top for cell in row),
    ):
        sheets = list(filter(test, sheets)) or sheets
    if len(sheets) > 1:
        raise InputError(
            f"the table could be on any of the sheets {listing(s.name for s in sheets)}; "
            "choose one with --sheet"
        )
    return sheets[0]
