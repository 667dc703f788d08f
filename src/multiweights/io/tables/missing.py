"""The ways in which people and programs write that a value is missing."""

import polars as pl

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaT", "NULL", "Null", "null"}
    | {"NaN", "NAN", "nan", "-nan", "\\N", "#N/A", "#n/a", "#NA", "#NV", "#DIV/0!", "#NAME?"}
    | {"#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!", "#WERT!"}
)
# Among words these may be values. Among numbers or dates they cannot.
PLACEHOLDERS = MISSING | {"-", "--", "\u2013", "\u2014", ".", "..", "na", "None", "none", "missing"}


def without(text: pl.Series, markers: frozenset[str] = PLACEHOLDERS) -> pl.Series:
    """Trim each value, and make the markers null."""
    value = pl.first().str.strip_chars()
    kept = pl.when(~value.is_in(list(markers))).then(value)
    return text.to_frame().select(kept).to_series().alias(text.name)


def unread_rows(text: pl.Series, values: pl.Series) -> pl.Series:
    """The rows that have no value, although their text does not say that it is missing."""
    if values.null_count() == text.null_count():
        return pl.Series(dtype=pl.UInt32)
    rows = values.is_null().arg_true()
    return rows.filter(without(text.gather(rows)).is_not_null())


def glance(text: pl.Series) -> list[str]:
    """The first few values that are not missing, trimmed."""
    values = (value.strip() for value in text.head(30).to_list() if value)
    return [value for value in values if value not in PLACEHOLDERS]
