"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, zip_longest
from warnings import catch_warnings

import polars as pl
import polars.selectors as cs

from multiweights._core.errors import InputError
from multiweights.io.sources import Source
from multiweights.io.tables.dates import DOTTED_MONTH
from multiweights.io.tables.grid import is_numeral, top_rows
from multiweights.io.tables.missing import PLACEHOLDERS, unread_rows
from multiweights.io.tables.numbers import mark_shown

_SEPARATORS = "\t;|,"  # On a tie the comma loses, since it is also a decimal mark.
_PLAIN = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?")
_GROUPING_POINT = re.compile(rb"\.[0-9]{3}(?![0-9])")

_Types = list[type[pl.DataType]]


class Delimited:
    """A ``Grid`` of delimited text. polars reads it, or the ``csv`` module if it is irregular."""

    def __init__(self, source: Source, separator: str | None) -> None:
        self._source = source.as_utf8()
        with self._source.open() as file:
            head = file.read(1 << 16) + file.readline(1 << 22)
        self._head = head.decode("utf-8-sig", "replace")
        if self._head.count("\0", 0, 8) > 2:
            raise InputError(f"{source.name} is not text, or is UTF-16 without a byte-order mark")
        self._line_end = "\r" if "\r" in self._head and "\n" not in self._head else "\n"
        self.separator = _chosen(separator) if separator else _detected(self._head)
        self.top = top_rows((row for _, row in self._rows()), source)
        self.marks: set[str] = set()

    def cells(self, start: int, as_text: Collection[int]) -> pl.DataFrame:
        rows = [(n, row) for n, row in islice(self._rows(), start, len(self.top)) if any(row)]
        # polars knows neither padding nor mixed line ends, and it takes x^ for zlib's mark.
        padding = "^ |  " if self.separator == " " else f'{re.escape(self.separator)} +"'
        returns = r"|\r[^\n]" if self._line_end == "\n" else ""
        if rows and not re.search(rf"(?m)\Ax[\x01^]|{padding}{returns}", self._head):
            types, mark = self._plain_types(start, as_text)
            types = types[: max(len(row) for _, row in rows)]
            # Where empty cells are common, a strict read saves a second look at their columns.
            pairs = (pair for _, row in rows for pair in zip(row, types, strict=False))
            has_gaps = any(not cell and dtype != pl.String for cell, dtype in pairs)
            for strict in (True, False) if has_gaps else (False,):
                with suppress(pl.exceptions.PolarsError):
                    return self._regular_cells(rows[0][0], types, mark, strict)
        return self._irregular_cells(start)

    def _regular_cells(self, skip: int, types: _Types, mark: str, strict: bool) -> pl.DataFrame:
        """Read numbers straight from the file, then as text any column that had something else."""
        typed = {f"column_{j}": dtype for j, dtype in enumerate(types, 1)}
        text = dict.fromkeys(typed, pl.String)
        with self._source.open() as file, catch_warnings(record=True, action="always") as warned:
            scan = partial(pl.scan_csv, file, has_header=False, skip_lines=skip)
            scan = partial(scan, separator=self.separator, eol_char=self._line_end)
            n_lines = scan(schema=text, quote_char=None).select(pl.len()).collect().item()
            self._source.check_shape(n_lines, len(self.top[0]))
            rows = scan(schema=typed, decimal_comma=mark == ",", ignore_errors=not strict)
            cells = rows.collect()
            if any("malformed" in str(warning.message) for warning in warned):
                raise pl.exceptions.ComputeError("a stray quote")
            gaps = [c.name for c in cells if c.dtype != pl.String and c.has_nulls()]
            if gaps and not strict:
                written = scan(schema=text).select(gaps).collect()
                cells = cells.with_columns(_worth_keeping(written, cells))
        self.marks = {mark} if pl.Float64 in types else set()
        return cells

    def _plain_types(self, start: int, as_text: Collection[int]) -> tuple[_Types, str]:
        """The columns' types, if all rows are like the first ones, and their decimal mark."""
        sample = zip(*self.top[start:], strict=True)
        columns = enumerate([cell for cell in c if cell not in PLACEHOLDERS] for c in sample)
        plain = {j: c for j, c in columns if j not in as_text and all(map(_PLAIN.fullmatch, c))}
        plain = {j: c for j, c in plain.items() if not (c and all(map(DOTTED_MONTH.match, c)))}
        marks = {j: mark_shown(column) for j, column in plain.items()}
        # polars would take 1.234 for a fraction even among decimal commas.
        blocks = (block for block in self._source.blocks() if b"." in block)
        has_commas = "," in marks.values() and not any(map(_GROUPING_POINT.search, blocks))
        mark = "," if has_commas else "."
        types: _Types = [pl.String] * len(self.top[0])
        for j, column in plain.items():
            if marks[j] == mark:
                types[j] = pl.Float64
            elif "".join(column).replace("-", "").isdigit():
                types[j] = pl.Int64
        return types, mark

    def _irregular_cells(self, start: int) -> pl.DataFrame:
        rows = (row for _, row in islice(self._rows(strict=True), start, None))
        parts, height, width = [pl.DataFrame()], 0, len(self.top[0])
        while batch := list(islice(rows, 1 + 200_000 // width)):
            height, width = height + len(batch), max(width, *map(len, batch))
            self._source.check_shape(height, width)
            columns = enumerate(zip_longest(*batch), 1)
            parts.append(pl.DataFrame([pl.Series(f"column_{j}", c, pl.String) for j, c in columns]))
        return pl.concat(parts, how="diagonal")

    def _rows(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield each row, after the number of lines above it."""
        lines = io.TextIOWrapper(self._source.open(), "utf-8-sig", newline="")
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        above = 0
        with lines, self._source.naming_damage("text", UnicodeError):
            try:
                for row in reader:
                    yield above, row
                    above = reader.line_num
            except csv.Error as error:
                message = f"line {above + 1} has a stray or unclosed quote ({error})"
                raise InputError(message) from None


def _worth_keeping(written: pl.DataFrame, cells: pl.DataFrame) -> list[pl.Series]:
    """The columns whose text says more than their numbers, or keeps a row from looking empty."""
    longer = [text for text in written if text.count() > cells[text.name].count()]
    is_absent = cs.numeric().cast(pl.Float64).fill_nan(None).is_null()
    bare = cells.select(pl.all_horizontal(is_absent)).to_series()
    return [c for c in longer if c.filter(bare).count() or len(unread_rows(c, cells[c.name]))]


def _chosen(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, or tab; got {separator!r}")
    return separator


def _detected(head: str) -> str:
    """The separator that Excel's first line names, or that splits the most rows alike."""
    if named := re.match(r'"?sep=([\t!#-~])', head):
        return named[1]
    lines = [line for line in io.StringIO(head[:100_000], newline="") if line.strip()][:250]
    share = {separator: _agreement(lines, separator) for separator in _SEPARATORS}
    best = max(share, key=lambda separator: share[separator])
    if share[best] <= 0.5 and _agreement(lines, " ") > share[best]:
        return " "
    return best if share[best] else ","


def _agreement(lines: list[str], separator: str) -> float:
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if separator == " ":  # Spaces also come between words, and between date and time.
        rows = [row if sum(map(is_numeral, row)) > 1 else [] for row in rows]
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    return max(lengths.values()) / len(rows) if lengths else 0
