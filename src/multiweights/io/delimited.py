"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.grid import TOP_ROWS, check_shape, empty_rows, is_numeral, padded
from multiweights.io.missing import MISSING
from multiweights.io.numbers import marks_shown
from multiweights.io.sources import Source

_SEPARATORS = "\t;|,"  # On a tie the comma loses, since it is also a decimal mark.
_WHOLE = re.compile(r"[-+]?[0-9]{1,15}")
_PLAIN = re.compile(r"[-+]?([0-9]{1,15}|[0-9]*\.[0-9]+|[0-9.]+[eE][-+]?[0-9]+)")
_PEEK = 1 << 16


class Delimited:
    """A ``Grid`` of delimited text.

    polars does the reading. It needs rows of one length and regular quotes and line ends, so a
    file typed more freely is first written out again by the ``csv`` module.
    """

    def __init__(self, source: Source, separator: str | None) -> None:
        self._data = source.text().encode()
        self.separator = self._chosen(separator) if separator else self._detected()
        rows = list(islice(self._rows(self.separator), TOP_ROWS))
        self.top = padded(row for _, row in rows)
        self._lines_above = [line for line, _ in rows]
        self._lengths = [len(row) for _, row in rows]

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        if start == len(self.top):
            return pl.DataFrame()
        skip, width = self._lines_above[start], max(self._lengths[start:])
        check_shape(self._data.count(b"\n"), width, len(self._data))
        irregular = rb'\r(?!\n)|%s +"' % re.escape(self.separator.encode())
        if self.separator != " " and not re.search(irregular, self._data[:_PEEK] + b"\n"):
            for types in (self._guess_types(start, width, as_text, decimal), {}):
                try:
                    cells = self._read(self._data, skip, width, types)
                except pl.exceptions.PolarsError:
                    continue
                if not types or not self._lost_something(cells, types, as_text):
                    return _with_whole_numbers(cells, types)
        tidy, width = self._rewritten(skip)
        return self._read(tidy, 0, width, {})

    def _rows(self, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not empty, after the number of lines above it."""
        lines = io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        above = 0
        try:
            for row in reader:
                if "".join(row).strip():
                    yield above, row
                above = reader.line_num
        except csv.Error as error:
            raise InputError(f"line {above + 1} has a stray or unclosed quote ({error})") from None

    @staticmethod
    def _chosen(separator: str) -> str:
        separator = "\t" if separator in ("tab", r"\t") else separator
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator takes one character, or tab; got {separator!r}")
        return separator

    def _detected(self) -> str:
        """The separator that splits the most rows into one number of fields."""
        share = {separator: self._agreement(separator) for separator in _SEPARATORS}
        best = max(share, key=lambda separator: share[separator])
        if share[best] <= 0.5 and self._agreement(" ") > share[best]:
            return " "
        return best if share[best] else ","

    def _agreement(self, separator: str) -> float:
        try:
            rows = [row for _, row in islice(self._rows(separator), 50)]
        except InputError:  # A long line, which this separator does not split.
            return 0
        if separator == " ":  # Spaces also come between words, and between date and time.
            rows = [row if sum(map(is_numeral, row)) > 1 else [] for row in rows]
        lengths = Counter(len(row) for row in rows if len(row) > 1)
        return max(lengths.values()) / len(rows) if lengths else 0

    def _guess_types(
        self, start: int, width: int, as_text: Collection[int], decimal: str | None
    ) -> dict[int, type[pl.DataType]]:
        """The types of the columns whose first values are plain numbers."""
        columns = [set(column) - MISSING for column in zip(*self.top[start:], strict=True)]
        sample = pl.Series([cell for column in columns for cell in column], dtype=pl.String)
        shown = {decimal} if decimal else marks_shown(sample)
        if shown != {"."} and (shown or self.separator == ";"):
            return {}
        return {
            j: pl.Int64 if all(map(_WHOLE.fullmatch, column)) else pl.Float64
            for j, column in enumerate(columns[:width])
            if j not in as_text and all(map(_PLAIN.fullmatch, column))
        }

    def _markers(self) -> list[str]:
        """The markers of missing values near either end of the file. Each one slows polars."""
        ends = (self._data[:_PEEK] + b"\n" + self._data[-_PEEK:]).decode(errors="ignore")
        return sorted(
            MISSING.intersection(self.separator.join(ends.split()).split(self.separator)) - {""}
        )

    def _read(self, data: bytes, skip: int, width: int, numeric: Collection[int]) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            separator=self.separator,
            skip_lines=skip,
            # Whole numbers too are read as floats, so that a late decimal costs no second pass.
            schema={
                f"column_{j + 1}": pl.Float64 if j in numeric else pl.String for j in range(width)
            },
            null_values=(self._markers() or None) if numeric else None,
        )

    def _lost_something(
        self, cells: pl.DataFrame, types: dict[int, type[pl.DataType]], as_text: Collection[int]
    ) -> bool:
        """Whether the quick reading may have blanked a label or a row, or rounded an integer."""
        whole = (cells[:, j] for j, dtype in types.items() if dtype == pl.Int64)
        if any((column.abs() >= 2**53).any() for column in whole):
            return True
        labels = (cells[:, j] for j in as_text if j < cells.width)
        return bool(self._markers()) and (
            any(column.has_nulls() for column in labels) or empty_rows(cells).any()
        )

    def _rewritten(self, skip: int) -> tuple[bytes, int]:
        def rows() -> Iterator[list[str]]:
            return (row for line, row in self._rows(self.separator, strict=True) if line >= skip)

        lengths = Counter(map(len, rows()))
        width = max(lengths)
        check_shape(lengths.total(), width, len(self._data))
        tidy = io.StringIO()
        writer = csv.writer(tidy, delimiter=self.separator)
        writer.writerows(row + [""] * (width - len(row)) for row in rows())
        return tidy.getvalue().encode(), width


def _with_whole_numbers(cells: pl.DataFrame, types: dict[int, type[pl.DataType]]) -> pl.DataFrame:
    columns = cells.get_columns()
    for j, dtype in types.items():
        if columns[j].is_nan().any():
            columns[j] = columns[j].fill_nan(None)
        if dtype == pl.Int64 and (columns[j] == columns[j].floor()).all():
            columns[j] = columns[j].cast(pl.Int64)
    return pl.DataFrame(columns)
