"""CSV and its relatives."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.grid import empty_rows, is_numeral, top_rows, with_integers
from multiweights.io.missing import MISSING
from multiweights.io.numbers import marks_shown
from multiweights.io.sources import Source

_SEPARATORS = "\t;|,"  # On a tie the comma loses, since it is also a decimal mark.
_WHOLE = re.compile(r"[-+]?[0-9]{1,15}")
_PLAIN = re.compile(r"[-+]?([0-9]{1,15}|[0-9]*\.[0-9]+|[0-9.]+[eE][-+]?[0-9]+)")
_PEEK = 1 << 16

Types = dict[int, type[pl.DataType]]


class Delimited:
    """A ``Grid`` of delimited text.

    polars does the reading. It needs rows of one length and regular quotes and line ends, so a
    file typed more freely is first written out again by the ``csv`` module.
    """

    def __init__(self, source: Source, separator: str | None) -> None:
        self._source, self._data = source, source.utf8()
        self.separator = self._chosen(separator) if separator else self._detected()
        self.top = top_rows((row for _, row in self._rows(self.separator)), source)

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        first = list(islice(self._rows(self.separator), start, len(self.top)))
        if not first:
            return pl.DataFrame()
        skip, width = first[0][0], max(len(row) for _, row in first)
        self._source.check_shape(_count_lines(self._data), width)
        if self._is_regular():
            types, markers = self._guess_types(start, width, as_text, decimal), self._markers()
            with suppress(pl.exceptions.PolarsError):
                cells = self._read(self._data, skip, width, types, markers)
                if not _lost_something(cells, types, as_text if markers else None):
                    return _with_types(cells, types)
            with suppress(pl.exceptions.PolarsError):
                return self._read(self._data, skip, width)
        tidy, width = self._rewritten(skip)
        return self._read(tidy, 1, width)

    def _is_regular(self) -> bool:
        """Whether the file begins as polars reads rightly. It would unzip one that begins x^."""
        head = self._data[: self._data.find(b"\n", _PEEK) + 1 or None]
        irregular = rb'\Ax[\x01^]|\r(?!\n)|%s +"' % re.escape(self.separator.encode())
        return self.separator != " " and not re.search(irregular, head)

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
    ) -> Types:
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

    def _read(
        self,
        data: bytes,
        skip: int,
        width: int,
        numeric: Collection[int] = (),
        markers: list[str] | None = None,
    ) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            separator=self.separator,
            skip_lines=skip,
            # Whole numbers too are read as floats, so that a late decimal costs no second pass.
            schema={
                f"column_{j + 1}": pl.Float64 if j in numeric else pl.String for j in range(width)
            },
            null_values=markers or None,
        )

    def _rewritten(self, skip: int) -> tuple[bytes, int]:
        def rows() -> Iterator[list[str]]:
            return (row for line, row in self._rows(self.separator, strict=True) if line >= skip)

        lengths = Counter(map(len, rows()))
        width = max(lengths)
        self._source.check_shape(lengths.total(), width)
        tidy = io.StringIO()
        tidy.write("header\n")
        writer = csv.writer(tidy, delimiter=self.separator)
        writer.writerows(row + [""] * (width - len(row)) for row in rows())
        return tidy.getvalue().encode(), width


def _count_lines(data: bytes) -> int:
    """Several times as fast as ``bytes.count``."""
    blocks = np.array_split(np.frombuffer(data, np.uint8), len(data) // (4 * _PEEK) + 1)
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _lost_something(cells: pl.DataFrame, types: Types, labels: Collection[int] | None) -> bool:
    """Whether an integer may be rounded or, if markers were in use, a label or a row blanked."""
    columns = cells.get_columns()
    if any((columns[j].abs() >= 2**53).any() for j in types if types[j] == pl.Int64):
        return True
    return labels is not None and (
        any(columns[j].has_nulls() for j in labels if j < cells.width) or empty_rows(cells).any()
    )


def _with_types(cells: pl.DataFrame, types: Types) -> pl.DataFrame:
    columns = cells.get_columns()
    for j, dtype in types.items():
        if math.isnan(columns[j].sum()):
            columns[j] = columns[j].fill_nan(None)
        if dtype == pl.Int64:
            columns[j] = with_integers(columns[j])
    return pl.DataFrame(columns)
