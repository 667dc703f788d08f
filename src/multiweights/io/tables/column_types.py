"""Turning columns of text into numbers, times, truth values or tidy text."""

from collections.abc import Collection

import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.threads import run_together
from multiweights.io.tables.dates import (
    DOTTED_MONTH,
    AmbiguousDatesError,
    looks_like_time,
    parse_times,
    shown_order,
)
from multiweights.io.tables.formulas import unguarded
from multiweights.io.tables.grid import Grid
from multiweights.io.tables.missing import MISSING, glance, unread_rows, without
from multiweights.io.tables.numbers import is_number, read_numbers

_UNTIDY = r"^ | $|'|[^ -~]"


def tidy_text(text: pl.Series, markers: frozenset[str] = frozenset({""})) -> pl.Series:
    """Trim text, compose its accents, take off guards against formulas and blank the markers."""
    values = text.unique() if text.head(1000).n_unique() < 500 else text
    values = values.filter(values.str.contains(_UNTIDY) | values.is_in(list(markers))).unique()
    trimmed = values.str.strip_chars("\0").str.strip_chars()
    tidy = without(unguarded(trimmed.str.normalize("NFC")), markers)
    return text if tidy.equals(values) else text.replace(values, tidy)


def with_numbers(
    table: pl.DataFrame, labels: Collection[str], decimal: str | None, grid: Grid
) -> pl.DataFrame:
    """Convert the text columns in which every value is a number or missing."""
    text = [c for c in _text_columns(table, labels) if all(map(is_number, glance(c)))]
    text = [column for column in text if not _holds_months(column)]
    numbers = read_numbers(pl.DataFrame(text), decimal, grid.separator, grid.marks)
    pairs = zip(text, numbers, strict=True)
    table = table.with_columns(new for old, new in pairs if unread_rows(old, new).is_empty())
    has_nan = table.select(pl.col(pl.Float64).is_nan().any())
    return table.with_columns(table[c.name].fill_nan(None) for c in has_nan if c[0])


def _holds_months(text: pl.Series) -> bool:
    """Whether it is written as 12.2023 and 01.2024 are. No number has that leading zero."""
    return all(map(DOTTED_MONTH.match, glance(text))) and text.str.contains(r"^\s*0\d\.").any()


def with_times(
    table: pl.DataFrame, labels: Collection[str], day_first: bool | None
) -> pl.DataFrame:
    """Convert the text columns in which every value is a time or missing."""
    texts = [c for c in _text_columns(table, labels) if all(map(looks_like_time, glance(c)[:3]))]
    columns = []
    for text in texts:
        try:
            columns.append(parse_times(text, day_first))
        except AmbiguousDatesError:
            orders = {shown_order(other) for other in texts if other is not text} - {None}
            columns.append(parse_times(text, orders.pop() if len(orders) == 1 else None))
        except InputError:
            continue  # The job that needs times from it names the cell.
    return table.with_columns(times for times in columns if times.count())


def with_tidy_text(table: pl.DataFrame, labels: Collection[str]) -> pl.DataFrame:
    """Tidy the columns that remain text, and convert those of true and false."""

    def tidied(column: pl.Series) -> pl.Series:
        if column.name in labels:
            return tidy_text(column)
        text = tidy_text(column, MISSING)
        if all(part.str.contains("(?i)^(true|false)$").all() for part in (text.head(), text)):
            return text.str.to_lowercase() == "true"
        return text

    return table.with_columns(run_together(tidied, _text_columns(table, ())))


def _text_columns(table: pl.DataFrame, labels: Collection[str]) -> list[pl.Series]:
    return [c for c in table if c.dtype == pl.String and c.name not in labels]
