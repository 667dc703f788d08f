"""Turning columns of text into numbers, times, truth values or tidy text."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.tables.dates import AmbiguousDatesError, looks_like_time, read_times
from multiweights.io.tables.formulas import unguarded
from multiweights.io.tables.grid import Grid, with_integers
from multiweights.io.tables.missing import MISSING, without
from multiweights.io.tables.numbers import decimal_mark, first_unread, marks_shown, parse_numbers

_GLANCE = 50


def tidy_text(text: pl.Series, markers: frozenset[str] = frozenset({""})) -> pl.Series:
    """Trim text, compose its accents, take off guards against formulas and blank the markers."""
    values = text.unique()
    tidy = without(
        unguarded(values.str.strip_chars("\0").str.strip_chars().str.normalize("NFC")), markers
    )
    return text if tidy.equals(values) else text.replace(values, tidy)


def with_numbers(
    table: pl.DataFrame, labels: Collection[str], decimal: str | None, grid: Grid
) -> pl.DataFrame:
    """Convert the text columns in which every value is a number or missing."""
    glanced = ((c, without(c.drop_nulls().head(_GLANCE))) for c in _text_columns(table, labels))
    texts = [without(c) for c, head in glanced if first_unread(head, parse_numbers(head)) is None]

    @cache
    def shown_in_file() -> set[str]:
        return grid.marks.union(*map(marks_shown, texts))

    columns = []
    for text in texts:
        values = text.cast(pl.Int64, strict=False)
        if first_unread(text, values) is not None:
            mark = decimal or decimal_mark(text, shown_in_file, grid.separator)
            values = parse_numbers(text, mark)
            if not text.str.contains(f"[{mark}eE]").any():
                values = with_integers(values)
        if first_unread(text, values) is None:
            columns.append(values)
    return table.with_columns(columns)


def with_times(
    table: pl.DataFrame, labels: Collection[str], day_first: bool | None
) -> pl.DataFrame:
    """Convert the text columns in which every value is a time or missing."""
    columns, ambiguous, orders = [], [], set()
    for column in _text_columns(table, labels):
        glance = without(column.drop_nulls().head(_GLANCE)).drop_nulls()
        if not all(map(looks_like_time, glance.head(3))):
            continue
        text = without(column)
        with suppress(InputError):  # The job that needs times from it names the cell.
            try:
                times, order = read_times(text, day_first)
            except AmbiguousDatesError:
                ambiguous.append(text)
                continue
            columns.append(times if times.count() else column)
            orders.add(order)
    orders.discard(None)
    shown = orders.pop() if len(orders) == 1 else None
    return table.with_columns(*columns, *(read_times(text, shown)[0] for text in ambiguous))


def with_tidy_text(table: pl.DataFrame, labels: Collection[str]) -> pl.DataFrame:
    """Tidy the columns that remain text, and convert those of true and false."""
    columns = [tidy_text(table[name]) for name in labels]
    for column in _text_columns(table, labels):
        text = tidy_text(column, MISSING)
        if all(_are_truths(part) for part in (text.head(_GLANCE), text)):
            text = text.str.to_lowercase() == "true"
        columns.append(text)
    return table.with_columns(columns)


def _are_truths(text: pl.Series) -> bool:
    return text.str.contains("(?i)^(true|false)$").all()


def _text_columns(table: pl.DataFrame, labels: Collection[str]) -> list[pl.Series]:
    return [c for c in table if c.dtype == pl.String and c.name not in labels]
