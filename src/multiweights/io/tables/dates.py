"""Times written as text."""

import re
from typing import Any

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.tables.numbers import cell_name, first_unread, text_series

# Each spelling of a date, with its format. {a} and {b} are day and month in the order being tried.
_DATES = {
    r"\d{4}(?P<s>[-/.])\d\d?(?P=s)\d\d?": "%Y{s}%m{s}%d",
    r"\d\d?(?P<s>[-/])\d\d?(?P=s)\d{4}": "{a}{s}{b}{s}%Y",
    r"\d\d?/\d\d?/\d\d": "{a}/{b}/%y",
    r"\d\d?\.\d\d?\.\d{4}": "{dotted}.%Y",
    r"\d\d\.\d\d\.\d\d": "{dotted}.%y",
    r"\d\d?(?P<s>[-/ ]?)[a-z]{3,9}(?P<t>[-/ ]?|, )\d{4}": "%d{s}%b{t}%Y",
    r"\d\d?(?P<s>[-/ ])[a-z]{3,9}(?P=s)\d\d": "%d{s}%b{s}%y",
    r"[a-z]{3,9}(?P<s>[-/ ])\d\d?(?P<t>[-/ ]|, )\d{4}": "%b{s}%d{t}%Y",
    r"\d{4}(?P<s>[-/ ])[a-z]{3,9}(?P=s)\d\d?": "%Y{s}%b{s}%d",
    r"\d{4}-W\d\d-\d": "%G-W%V-%u",
    r"\d{8}": "%Y%m%d",
}
_CLOCK = (
    r"(?:(?P<gap>T|,? )\d\d?(?P<colon>:?)\d\d(?P<seconds>(?P=colon)\d\d(?:\.\d+)?)?"
    r"(?P<half> ?[ap]m)?(?:(?P<offset> ?(?:Z|[-+]\d\d(?::?\d\d)?))|(?P<utc> ?(?:UTC|GMT)))?)?"
)
# Each spelling of a period, and how to rewrite it as its first day.
_PERIODS = {
    r"(\d{4})(?:[-/]|M)(\d\d?)": "${1}-${2}-01",
    r"(\d\d?)[-/.](\d{4})": "${2}-${1}-01",
    r"([a-z]{3,9})[- ](\d{4})": "01 ${1} ${2}",
    r"([a-z]{3})-(\d\d)": "01 ${1} ${2}",
    r"(\d{4})[- ]([a-z]{3,9})": "01 ${2} ${1}",
    r"(\d{4})[- ]?W(\d\d)": "${1}-W${2}-1",
    r"(\d{4})[-/ ]?Q([1-4])": "${1}-Q${2}-01",
    r"Q([1-4])[-/ ]?(\d{4})": "${2}-Q${1}-01",
    r"(\d{4})": "${1}-01-01",
}
_LONG_MONTH = r"(?i)([a-z]{3})(r?uary|ch|il|e|y|ust|t|t?ember|ober)([^a-z])"
_QUARTERS = {"-Q1-": "-01-", "-Q2-": "-04-", "-Q3-": "-07-", "-Q4-": "-10-"}


class AmbiguousDatesError(InputError):
    """A column can be read with the day first and with the month first."""


def parse_times(column: Any, day_first: bool | None = None) -> pl.Series:
    """Read a polars or narwhals text column as Date or Datetime, or name the cell that is neither.

    A month, quarter, week or year becomes its first day. Times with offsets become UTC.

    >>> parse_times(pl.Series(["2024-Q1", "2024-Q2"])).to_list()
    [datetime.date(2024, 1, 1), datetime.date(2024, 4, 1)]
    """
    return read_times(text_series(column), day_first)[0]


def read_times(text: pl.Series, day_first: bool | None) -> tuple[pl.Series, bool | None]:
    """Parse trimmed text. Also return whether the day is first, if the column settles it."""
    times, order_matters = _parse(text, day_first)
    if day_first is None:
        _refuse_year_first(text, times)
    if order_matters and day_first is None:
        other, _ = _parse(text, day_first=False)
        unread, other_unread = first_unread(text, times), first_unread(text, other)
        if unread is None and other_unread is None:
            _refuse_two_readings(text, times, other)
        else:
            day_first = other_unread is not None and (unread is None or unread >= other_unread)
            times = times if day_first else other
    row = first_unread(text, times)
    if row is not None:
        raise InputError(
            f"{cell_name(text, row)}: {text[row][:60]!r} is not a date or time"
            + (" like those above it" if times.head(row).count() else " such as 2024-01-31 13:00")
        )
    return times, day_first


def looks_like_time(value: str) -> bool:
    """Whether a value has the shape of a date or time."""
    return _period(value) is not None or _format(value, None) is not None


def _refuse_two_readings(text: pl.Series, one: pl.Series, other: pl.Series) -> None:
    differing = (one != other).arg_true()
    if len(differing):
        row = differing[0]
        raise AmbiguousDatesError(
            f"{cell_name(text, row)}: {text[row]!r} may have the day or the month first; say "
            "which with --date-order dmy or --date-order mdy, or write dates as 2024-01-31"
        )


def _refuse_year_first(text: pl.Series, times: pl.Series) -> None:
    """24/01/30 and 24/01/31 are a day apart with the year first, and otherwise a year."""
    if not times.count() or not re.match(r"(\d\d[/.]){2}\d\d\b", text.drop_nulls()[0]):
        return
    digits = text.str.slice(0, 8).str.replace_all(".", "/", literal=True)
    other = digits.str.to_date("%y/%m/%d", strict=False)
    if first_unread(text, other) is None and 10 * _days_spanned(other) < _days_spanned(times):
        raise AmbiguousDatesError(
            f"column {text.name!r}: {text.drop_nulls()[0]!r} may have the year first; write years "
            "in full or, if the year is last, say so with --date-order dmy or --date-order mdy"
        )


def _days_spanned(times: pl.Series) -> int:
    days = times.cast(pl.Date).to_physical().drop_nulls().sort()
    return int(days[-1] - days[0])


def _parse(text: pl.Series, day_first: bool | None) -> tuple[pl.Series, bool]:
    """Parse with the format of the first unread value, until all are read or one cannot be."""
    times = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True).alias(text.name)
    zoned, has_clock, order_matters = None, False, False
    while (row := first_unread(text, times)) is not None:
        if period := _period(text[row]):
            text = text.str.replace(f"(?i)^{period}$", _PERIODS[period])
            text = text.str.replace_many(_QUARTERS)
        form = _format(text[row], day_first)
        if form is None:
            break
        if "%b" in form:
            text = text.str.replace(_LONG_MONTH, "${1}${3}")
        has_zone = "%#z" in form or form.upper().endswith(("UTC", "GMT"))
        if zoned not in (None, has_zone):
            break
        zoned, has_clock = has_zone, has_clock or "%M" in form
        order_matters |= form != _format(text[row], day_first=False) and "%d." not in form
        parsed = text.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        if (parsed.dt.year() < 1000).any():  # %Y also takes the 24 of 1/2/24.
            parsed = parsed.set(parsed.dt.year() < 1000, None)
        times = times.fill_null(parsed) if times.count() else parsed
        if parsed.is_null()[row]:
            break
    if not has_clock:
        return times.cast(pl.Date), order_matters
    return (times.dt.replace_time_zone("UTC") if zoned else times), order_matters


def _period(value: str) -> str | None:
    return next((shape for shape in _PERIODS if re.fullmatch(shape, value, re.I | re.A)), None)


def _format(value: str, day_first: bool | None) -> str | None:
    a, b = ("%m", "%d") if day_first is False else ("%d", "%m")
    for shape, form in _DATES.items():
        if match := re.fullmatch(shape + _CLOCK, value, re.I | re.A):
            parts = match.groupdict("")
            return form.format(a=a, b=b, dotted=f"{a}.{b}", **parts) + _clock_format(parts)
    return None


def _clock_format(parts: dict[str, str]) -> str:
    if not parts["gap"]:
        return ""
    fields = ["%I" if parts["half"] else "%H", "%M"]
    if parts["seconds"]:
        fields.append("%S%.f" if "." in parts["seconds"] else "%S")
    half, offset = " %p" if parts["half"] else "", "%#z" if parts["offset"] else ""
    return parts["gap"] + parts["colon"].join(fields) + half + offset + parts["utc"]
