"""CSV and its relatives."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.sources import Source
from multiweights.io.tables.grid import empty_rows, is_numeral, top_rows, with_integers
from multiweights.io.tables.missing import MISSING
from multiweights.io.tables.native import naming_damage
from multiweights.io.tables.numbers import marks_shown

_SEPARATORS = "\t;|,"  # On a tie the comma loses, since it is also a decimal mark.
_WHOLE = re.compile(r"[-+]?[0-9]{1,15}")
_PLAIN = re.compile(r"[-+]?([0-9]{1,15}|[0-9]*[.,][0-9]+|[0-9.,]+[eE][-+]?[0-9]+)")
_POINT_AND_THREE_DIGITS = re.compile(rb"\.[0-9]{3}(?![0-9])")

Types = dict[int, type[pl.DataType]]


class Delimited:
    """A ``Grid`` of delimited text.

    polars does the reading, straight from the disk if the file is UTF-8, and with the types that
    the first rows suggest. If a later row disagrees, it reads every column as text. A file with
    irregular rows, quotes or line ends is first written out again by the ``csv`` module.
    """

    def __init__(self, source: Source, separator: str | None) -> None:
        self._source = source if source.begins_as_utf8() else source.as_utf8()
        self.separator = _chosen(separator) if separator else self._detected()
        self.top = top_rows((row for _, row in self._rows(self.separator)), source)
        self.marks: set[str] = set()

    def cells(self, start: int, as_text: Collection[int], decimal: str | None) -> pl.DataFrame:
        first = list(islice(self._rows(self.separator), start, len(self.top)))
        if not first:
            return pl.DataFrame()
        skip, width = first[0][0], max(len(row) for _, row in first)
        if self._source.size * width > self._source.cell_limit:
            self._source.check_shape(sum(map(_count_lines, self._source.blocks())), width)
        types = self._guess_types(start, width, as_text, decimal)
        if is_regular := self._is_regular():
            with suppress(InputError):
                return self._read_typed(skip, width, types, as_text, decimal)
            with suppress(InputError):
                return _with_types(self._read(self._source, skip, width), types)
        self._source = self._source.as_utf8()
        if is_regular:
            with suppress(InputError):
                return _with_types(self._read(self._source, skip, width), types)
        tidy, width = self._rewritten(skip)
        return _with_types(self._read(tidy, 1, width), types)

    def _rows(self, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not empty, after the number of lines above it."""
        with io.TextIOWrapper(self._source.open(), "utf-8-sig", "replace", newline="") as lines:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
            above = 0
            try:
                for row in reader:
                    if "".join(row).strip():
                        yield above, row
                    above = reader.line_num
            except csv.Error as error:
                raise InputError(
                    f"line {above + 1} has a stray or unclosed quote ({error})"
                ) from None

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

    def _is_regular(self) -> bool:
        """Whether polars would read the first lines rightly. It unzips a file that begins x^."""
        irregular = rb'\Ax[\x01^]|\r(?!\n)|%s +"' % re.escape(self.separator.encode())
        return self.separator != " " and not re.search(irregular, self._source.head)

    def _guess_types(
        self, start: int, width: int, as_text: Collection[int], decimal: str | None
    ) -> Types:
        """Note the marks of the columns that begin with plain numbers, and return their types."""
        columns = (set(column) - MISSING for column in zip(*self.top[start:], strict=True))
        plain = {
            j: column
            for j, column in enumerate(islice(columns, width))
            if j not in as_text and all(map(_PLAIN.fullmatch, column))
        }
        self.marks = marks_shown(pl.Series(values=[*set().union(*plain.values())], dtype=pl.String))
        shown = {decimal} if decimal else self.marks
        if shown == {","}:  # polars would take 1.234 for a fraction even then.
            is_sure = not any(map(_POINT_AND_THREE_DIGITS.search, self._source.blocks()))
        else:
            is_sure = shown == {"."} or (not shown and self.separator != ";")
        return {
            j: pl.Int64 if all(map(_WHOLE.fullmatch, column)) else pl.Float64
            for j, column in plain.items()
            if is_sure and (shown == {","} or "," not in "".join(column))
        }

    def _read_typed(
        self, skip: int, width: int, types: Types, labels: Collection[int], decimal: str | None
    ) -> pl.DataFrame:
        # Each marker of missing values slows polars, so it gets those near either end.
        ends = (self._source.head + self._source.tail(1 << 16)).decode(errors="ignore")
        markers = MISSING.intersection(ends.replace(self.separator, " ").split())
        has_commas = ({decimal} if decimal else self.marks) == {","}
        options = {"null_values": sorted(markers) or None, "decimal_comma": has_commas}
        cells = self._read(self._source, skip, width, types, **options)
        n_empty = empty_rows(cells).sum()
        cells = pl.DataFrame(
            _as_guessed(column, types[j]) if j in types else column
            for j, column in enumerate(cells)
        )
        lost_label = markers and any(cells[:, j].has_nulls() for j in labels if j < width)
        if lost_label or empty_rows(cells).sum() > (0 if markers else n_empty):
            raise InputError("a label or a whole row may have been taken for missing")
        return cells

    def _read(
        self, source: Source, skip: int, width: int, numeric: Collection[int] = (), **options: Any
    ) -> pl.DataFrame:
        # Whole numbers too are read as floats, so that a late decimal costs no second pass.
        schema = {
            f"column_{j + 1}": pl.Float64 if j in numeric else pl.String for j in range(width)
        }
        with naming_damage(source, "CSV", pl.exceptions.PolarsError), source.open() as file:
            return pl.read_csv(
                file,
                has_header=False,
                separator=self.separator,
                skip_lines=skip,
                schema=schema,
                **options,
            )

    def _rewritten(self, skip: int) -> tuple[Source, int]:
        def rows() -> Iterator[list[str]]:
            return (row for line, row in self._rows(self.separator, strict=True) if line >= skip)

        lengths = Counter(map(len, rows()))
        width = max(lengths)
        self._source.check_shape(lengths.total(), width)
        tidy = io.StringIO()
        tidy.write("header\n")
        writer = csv.writer(tidy, delimiter=self.separator)
        writer.writerows(row + [""] * (width - len(row)) for row in rows())
        return self._source.holding(tidy.getvalue().encode()), width


def _with_types(text: pl.DataFrame, types: Types) -> pl.DataFrame:
    """Convert the columns that bear out the guess, unless a row would then pass for empty."""
    columns = text.get_columns()
    floats = text.select(pl.nth(j).cast(pl.Float64, strict=False) for j in types)
    for (j, dtype), numbers in zip(types.items(), floats, strict=True):
        if MISSING.issuperset(columns[j].filter(numbers.is_null()).drop_nulls().unique()):
            with suppress(InputError):
                columns[j] = _as_guessed(numbers, dtype)
    cells = pl.DataFrame(columns)
    return cells if empty_rows(cells).equals(empty_rows(text)) else text


def _as_guessed(floats: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    if math.isnan(floats.sum()):
        floats = floats.fill_nan(None)
    if dtype == pl.Int64 and (floats.abs() >= 2**53).any():
        raise InputError("an integer may have been rounded")
    return with_integers(floats) if dtype == pl.Int64 else floats


def _chosen(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, or tab; got {separator!r}")
    return separator


def _count_lines(block: bytes) -> int:
    """Several times as fast as ``bytes.count``."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
