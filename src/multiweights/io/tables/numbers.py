"""Numbers as people write them: decimal commas, thousands separators, currencies, percentages."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import polars as pl

from multiweights._core.errors import InputError
from multiweights._core.forks import require_polars_threads
from multiweights.io.tables.missing import PLACEHOLDERS, glance, unread_rows, without

_SPACES = " '\u00a0\u2009\u2019\u202f"
_UNITS = "%$€£¥₹"
_OTHER = {".": ",", ",": "."}
_LIKE_A_NUMBER = re.compile(r"\W{0,3}\d[\d\s.,'\u2019]*([eE][-+]?\d+)?\W{0,3}")


def _spelling(mark: str) -> str:
    """A pattern, for Python and for polars, of the numbers that have this decimal mark."""
    lakhs = "(?:,[0-9]{2})*" if mark == "." else ""
    groups = f"{lakhs}(?:[{_OTHER[mark]}][0-9]{{3}})+|(?:[{_SPACES}][0-9]{{3}})+"
    grouped = f"[1-9][0-9]{{0,2}}(?:{groups})"
    digits = f"(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?"
    sign, unit = "[-+\u2212]?", f"(?:[{_SPACES}]?[{_UNITS}][{_SPACES}]?)?"
    amount = f"{sign}{unit}{sign}(?:{digits}|(?i:inf|infinity)){unit}"
    return rf"^(?:{amount}|{unit}\({amount}\))$"


_SPELLED = {mark: re.compile(_spelling(mark)) for mark in ".,"}


def is_number(value: str) -> bool:
    return any(spelling.match(value) for spelling in _SPELLED.values())


def mark_shown(values: Iterable[str]) -> str | None:
    """The decimal mark of the first value that can be read with only one."""
    marks = ([mark for mark in ".," if _SPELLED[mark].match(value)] for value in values)
    return next((fitting[0] for fitting in marks if len(fitting) == 1), None)


def read_numbers(
    text: pl.DataFrame,
    decimal: str | None = None,
    separator: str = ",",
    marks_elsewhere: Collection[str] = (),
) -> pl.DataFrame:
    """Read columns of text as numbers, with nulls for what is none.

    A column's decimal mark is the one that it shows, or else ``decimal``, or else the file's.
    """
    whole = [c for c in text if all(value.lstrip("-").isdigit() for value in glance(c))]
    casts = zip(whole, pl.DataFrame(whole).cast(pl.Int64, strict=False), strict=True)
    read = {c.name: integers for c, integers in casts if unread_rows(c, integers).is_empty()}
    rest = [column for column in text if column.name not in read]
    own = [mark_shown(glance(column)) or mark_shown(_telling(column)) for column in rest]
    shown = {*marks_elsewhere, *filter(None, own)}
    usual = decimal or (next(iter(shown)) if len(shown) == 1 else None)
    marks = [
        mark or usual or _customary(column, separator == "," or (separator != ";" and not shown))
        for column, mark in zip(rest, own, strict=True)
    ]
    plain = pl.DataFrame(rest).select(_plain(pl.nth(j), mark) for j, mark in enumerate(marks))
    for column, numbers, mark, shows in zip(rest, plain, marks, own, strict=True):
        numbers = _with_spelled(column, numbers, mark)
        read[column.name] = numbers if shows else with_integers(numbers)
    return pl.DataFrame([read[name] for name in text.columns])


def _marked(text: pl.Series) -> pl.Series:
    return text.filter(text.str.contains("[.,]")).str.strip_chars()


def _telling(text: pl.Series) -> pl.Series:
    """The first value, if there is any, that shows the decimal mark."""
    marked = _marked(text)
    point, comma = (marked.str.contains(_SPELLED[mark].pattern) for mark in ".,")
    return marked.filter(point != comma).head(1)


def _customary(text: pl.Series, points_are_decimal: bool) -> str:
    """The mark of a column that shows none. Beside semicolons, points often group thousands."""
    marked = _marked(text)
    unsure = marked.filter(marked.str.contains(r"\d,\d" if points_are_decimal else r"\d[.,]\d"))
    if unsure.is_empty() or not is_number(unsure[0]):
        return "."
    row = text.str.strip_chars().index_of(unsure[0])
    raise InputError(
        f"{cell_name(text, row)} may have a decimal mark or a thousands separator; "
        "name the decimal mark with --decimal . or --decimal ,"
    )


def _plain(text: pl.Expr, mark: str) -> pl.Expr:
    if mark == ",":
        has_point = text.str.contains(".", literal=True)
        text = pl.when(~has_point).then(text.str.replace(",", ".", literal=True))
    return text.cast(pl.Float64, strict=False)


def _with_spelled(text: pl.Series, numbers: pl.Series, mark: str) -> pl.Series:
    """Add the numbers that are more than digits and a mark. A column may have one unit."""
    if (rows := unread_rows(text, numbers)).is_empty():
        return numbers
    units = [unit for unit in _UNITS if unit in text[rows[0]]][:1]
    changes = dict.fromkeys([_OTHER[mark], *_SPACES, ")", *units], "")
    changes |= dict.fromkeys("(\u2212", "-") | ({",": "."} if mark == "," else {})
    if "%" in changes:  # Beside 12%, a plain 13 may lack its sign.
        changes["%"] = "%" if numbers.abs().sum() > 0 else "e-2"
    value = pl.first().str.strip_chars()
    respelled = pl.when(value.str.contains(_SPELLED[mark].pattern)).then(value)
    reading = respelled.str.replace_many(changes).cast(pl.Float64, strict=False)
    spelled = text.gather(rows).to_frame().lazy().select(reading).collect(engine="streaming")
    return numbers.scatter(rows, spelled.to_series())


def with_integers(column: pl.Series) -> pl.Series:
    """A column of floats as integers, if that loses nothing."""
    is_whole = ((column == column.floor()) & (column.abs() < 2**53)).all()
    return column.cast(pl.Int64) if is_whole else column


def cell_name(text: pl.Series, row: Any) -> str:
    """Name a cell and its text for a message, counting the rows below the header from 1."""
    column = f", column {text.name!r}" if text.name else ""
    return f"data row {row + 1}{column}: {text[row].strip()[:60]!r}"


def text_series(column: Any) -> pl.Series:
    """A polars or narwhals column as trimmed polars text, with nulls for what is missing."""
    require_polars_threads(f"reading the text in column {column.name!r}")
    native = column if isinstance(column, pl.Series) else column.to_native()
    if not isinstance(native, pl.Series):  # Through a list: pandas' conversion needs pyarrow.
        pairs = zip(column.to_list(), column.is_null().to_list(), strict=True)
        values = [None if is_null else str(value) for value, is_null in pairs]
        native = pl.Series(str(column.name or ""), values, pl.String)
    return without(native.cast(pl.String))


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
    numbers = read_numbers(text.alias(text.name or "text").to_frame()).to_series()
    if len(rows := unread_rows(text, numbers)):
        others = " like the others" if is_number(text[rows[0]]) else ""
        raise InputError(f"{cell_name(text, rows[0])} is not a number{others}")
    return numbers.cast(pl.Float64).fill_nan(None).alias(text.name)
