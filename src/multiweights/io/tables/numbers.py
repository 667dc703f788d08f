"""Numbers as people write them: decimal commas, thousands separators, accountants' brackets."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.tables.missing import PLACEHOLDERS, without

_SIGN = r"^[-+(\u2212]?"
_END = r"([eE][-+]?[0-9]+)?\)?$"
_SPACE = "[ '\u00a0\u2009\u2019\u202f]"
_GROUPED_BY_SPACES = rf"{_SIGN}[0-9]{{1,3}}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?{_END}"
_GROUPED_BY_COMMAS = rf"{_SIGN}[1-9][0-9]{{0,2}}(,[0-9]{{2,3}})*,[0-9]{{3}}(\.[0-9]+)?{_END}"
_GROUPED_BY_POINTS = rf"{_SIGN}[1-9][0-9]{{0,2}}(\.[0-9]{{3}})+(,[0-9]+)?{_END}"
_EITHER_MARK = rf"{_SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}\)?$"
_SHOWS = {
    mark: rf"{_SIGN}[0-9]*({_SPACE}[0-9]{{3}})*[{mark}][0-9]+{_END}|{grouped}"
    for mark, grouped in ((".", _GROUPED_BY_COMMAS), (",", _GROUPED_BY_POINTS))
}
_LIKE_A_NUMBER = re.compile(r"\W{0,3}\d[\d\s.,'\u2019]*([eE][-+]?\d+)?\W{0,3}")


def parse_numbers(text: pl.Series, decimal: str = ".") -> pl.Series:
    """Read trimmed text as Float64, with nulls for what is not a number.

    ``decimal`` decides only the values that could have either mark, such as 1,234.
    """
    if decimal == "." or not text.str.contains(".", literal=True).any():
        pointed = text if decimal == "." else text.str.replace(",", ".", literal=True)
        plain = pointed.cast(pl.Float64, strict=False)
        if first_unread(text, plain) is None:
            return plain.fill_nan(None)
    value = pl.first()
    groups = [(_GROUPED_BY_COMMAS, ","), (_GROUPED_BY_POINTS, r"\."), (_GROUPED_BY_SPACES, _SPACE)]
    is_fraction = value.str.contains(_EITHER_MARK) & value.str.contains(decimal, literal=True)
    ungrouped: Any = pl.when(is_fraction).then(value)
    for grouped, separator in groups:
        ungrouped = ungrouped.when(value.str.contains(grouped))
        ungrouped = ungrouped.then(value.str.replace_all(separator, ""))
    respelled = ungrouped.otherwise(value).str.replace(r"^\((.*)\)$", "-$1")
    respelled = respelled.str.replace_many([",", "\u2212"], [".", "-"])
    numbers = respelled.cast(pl.Float64, strict=False).fill_nan(None)
    return text.to_frame().select(numbers).to_series().alias(text.name)


def marks_shown(text: pl.Series) -> set[str]:
    """The decimal marks that some value can only be read with."""
    clear = text.filter(~text.str.contains(_EITHER_MARK))
    return {mark for mark, pattern in _SHOWS.items() if clear.str.contains(pattern).any()}


def decimal_mark(
    text: pl.Series, shown_elsewhere: Callable[[], set[str]] = set, separator: str = ","
) -> str:
    """Decide what 1,234 or 1.234 means in a column, from its numbers or else the file's."""
    shown = marks_shown(text.head(50))
    if shown != {"."} or text.str.contains(",", literal=True).any():
        shown = marks_shown(text)
    if len(shown) == 1:
        return shown.pop()
    unsure = text.filter(text.str.contains(_EITHER_MARK))
    if unsure.is_empty():
        return "."
    with_comma = unsure.filter(unsure.str.contains(",", literal=True))
    if not shown:
        shown = shown_elsewhere()
        # Semicolons are the custom where a point groups thousands; commas, where it does not.
        if with_comma.is_empty() and (separator == "," or (separator != ";" and not shown)):
            shown = shown | {"."}
    if len(shown) == 1:
        return next(iter(shown))
    value = (unsure if with_comma.is_empty() else with_comma)[0]
    raise InputError(
        f"{cell_name(text, text.index_of(value))}: {value!r} may have a decimal mark or a "
        "thousands separator; name the decimal mark with --decimal . or --decimal ,"
    )


def first_unread(text: pl.Series, values: pl.Series) -> int | None:
    """The first row that has text but no value."""
    if values.null_count() == text.null_count():
        return None
    return int((values.is_null() & text.is_not_null()).arg_true()[0])


def cell_name(column: pl.Series, row: Any) -> str:
    """Name a cell for a message, counting the rows below the header from 1."""
    return f"data row {row + 1}" + (f", column {column.name!r}" if column.name else "")


def text_series(column: Any) -> pl.Series:
    """A polars or narwhals column as trimmed polars text, with nulls for what is missing."""
    if not isinstance(column, pl.Series):
        native = column.to_native()
        if isinstance(native, pl.Series):
            column = native
        else:  # Through a list, since pandas' own conversion needs pyarrow.
            pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
            values = [None if is_null else str(value) for value, is_null in pairs]
            column = pl.Series(str(column.name or ""), values, pl.String)
    return without(column.cast(pl.String))


def is_mostly_numbers(values: Iterable[object]) -> bool:
    """Whether text seems meant as numbers: at least half of what is not missing looks like one.

    >>> is_mostly_numbers(["1.5", "2", "about 3"])
    True
    """
    texts = [text for value in values if (text := str(value).strip()) not in PLACEHOLDERS]
    return 2 * sum(map(bool, map(_LIKE_A_NUMBER.fullmatch, texts))) >= len(texts)


def require_numbers(column: Any) -> pl.Series:
    """Read a polars or narwhals text column as Float64, or name the first cell that is no number.

    >>> require_numbers(pl.Series("y", ["1.5", "NA", "2"])).to_list()
    [1.5, None, 2.0]
    """
    text = text_series(column)
    row = first_unread(text, parse_numbers(text))
    if row is not None:
        raise InputError(f"{cell_name(text, row)}: {text[row][:60]!r} is not a number")
    return parse_numbers(text, decimal_mark(text))
