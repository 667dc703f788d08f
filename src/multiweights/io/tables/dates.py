"""Times written as text."""

import re
from typing import Any

import polars as pl

from multiweights._core.errors import InputError
from multiweights.io.tables.missing import unread_rows
from multiweights.io.tables.numbers import cell_name, text_series

# Each spelling of a date, with its format. {a} and {b} are day and month in the order being tried.
_DATES = {
    r"\d{4}(?P<s>[-/.])\d\d?(?P=s)\d\d?": "%Y{s}%m{s}%d",
    r"\d\d?(?P<s>[-/])\d\d?(?P=s)\d{4}": "{a}{s}{b}{s}%Y",
    r"\d\d?/\d\d?/\d\d": "{a}/{b}/%y",
    r"\d\d-\d\d-\d\d": "{a}-{b}-%y",
    r"\d\d?\.\d\d?\.\d{4}": "{dotted}.%Y",
    r"\d\d\.\d\d\.\d\d": "{dotted}.%y",
    r"\d\d?(?P<s>[-/ ]?|\. )[a-z]{3,9}(?P<t>[-/ ]?|[,.] )\d{4}": "%d{s}%b{t}%Y",
    r"\d\d?(?P<s>[-/ ])[a-z]{3,9}(?P=s)\d\d": "%d{s}%b{s}%y",
    r"[a-z]{3,9}(?P<s>[-/ ]|\. )\d\d?(?P<t>[-/ ]|, )\d{4}": "%b{s}%d{t}%Y",
    r"\d{4}(?P<s>[-/ ])[a-z]{3,9}(?P=s)\d\d?": "%Y{s}%b{s}%d",
    r"\d{4}-W\d\d-\d": "%G-W%V-%u",
    r"\d{8}": "%Y%m%d",
}
_CLOCK = (
    r"(?:(?P<gap>T|,? )\d\d?(?P<colon>:?)\d\d(?P<seconds>(?P=colon)\d\d(?:\.\d+)?)?"
    r"(?P<half> ?[ap]m)?(?P<offset> ?(?:Z|[-+]\d\d(?::?\d\d)?))?)?"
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
_DECORATION = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |\u202f|\[.*\]$"
_QUARTERS = {"-Q1-": "-01-", "-Q2-": "-04-", "-Q3-": "-07-", "-Q4-": "-10-"}
_ZONES = {"UTC": 0, "GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1}
_ZONES |= {"MESZ": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# Bangladesh, China and the Philippines use these too. The other season's name settles it.
_SHARED_ZONES = {"BST": "GMT", "CST": "CDT", "PST": "PDT"}
_ZONE = r":\d\d(?:\.\d+)?(?: ?[AP]M)? ?([A-Z]{3,4})$"
_NAMED_OFFSET = r"(?:UTC|GMT)([-+]\d\d)"
_ABOVE_12 = "(1[3-9]|[23][0-9])"
#: 01.2024, which would pass for a number.
DOTTED_MONTH = re.compile(r"^(0[1-9]|1[0-2])\.(19|20)\d\d$")


class AmbiguousDatesError(InputError):
    """A column can be read with the day first and with the month first."""


def parse_times(column: Any, day_first: bool | None = None) -> pl.Series:
    """Read a polars or narwhals text column as Date or Datetime, or name the cell that is neither.

    A month, quarter, week or year becomes its first day. Times with a zone become UTC.

    >>> parse_times(pl.Series(["2024-Q1", "2024-Q2"])).to_list()
    [datetime.date(2024, 1, 1), datetime.date(2024, 4, 1)]
    """
    text = text_series(column)
    order = shown_order(text) if day_first is None else day_first
    times = _parse(text, order)
    if len(rows := unread_rows(text, times)):
        like = "like those above it" if times.head(rows[0]).count() else "such as 2024-01-31 13:00"
        raise InputError(f"{cell_name(text, rows[0])} is not a date or time {like}")
    if day_first is None:
        _refuse_year_first(text, times)
    return times


def shown_order(text: pl.Series) -> bool | None:
    """Whether the day is first in the first date that shows it, as 13/01/2024 does."""
    shows = text.str.contains(rf"^\s*({_ABOVE_12}[-/]\d\d?|\d\d?[-/]{_ABOVE_12})[-/]\d")
    return bool(re.match(rf"\s*{_ABOVE_12}", text.filter(shows)[0])) if shows.any() else None


def looks_like_time(value: str) -> bool:
    """Whether a value has the shape of a date or time."""
    value = re.sub(_NAMED_OFFSET, r"\1", re.sub(_DECORATION, "", value))
    return bool(_period(value) or _format(value, None) or re.search(_ZONE, value))


def _refuse_year_first(text: pl.Series, times: pl.Series) -> None:
    """24/01/30 and 24/01/31 are a day apart with the year first, and otherwise a year."""
    if not times.count() or not re.match(r"(\d\d[-/.]){2}\d\d\b", text.drop_nulls()[0]):
        return
    digits = text.str.slice(0, 8).str.replace_all("[-.]", "/")
    other = digits.str.to_date("%y/%m/%d", strict=False)
    if other.count() == times.count() and 10 * _days_spanned(other) < _days_spanned(times):
        raise AmbiguousDatesError(
            f"column {text.name!r}: {text.drop_nulls()[0]!r} may have the year first; write years "
            "in full or, if the year is last, say so with --date-order dmy or --date-order mdy"
        )


def _days_spanned(times: pl.Series) -> int:
    days = times.cast(pl.Date).to_physical().drop_nulls().sort()
    return int(days[-1] - days[0])


def _parse(text: pl.Series, day_first: bool | None) -> pl.Series:
    """Parse with the format of the first unread value, until all are read or one cannot be."""
    times = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True).alias(text.name)
    forms: list[str] = []
    while (unread := times.is_null() & text.is_not_null()).any():
        row = unread.arg_true()[0]
        text = _respelled(text, text[row])
        form = _format(text[row], day_first)
        if form is None or any(("%#z" in form) != ("%#z" in other) for other in forms):
            break
        forms.append(form)
        parsed = _parse_as(text, form)
        if day_first is None and "%d." not in form and form != _format(text[row], False):
            _refuse_two_readings(text, parsed)
        times = times.fill_null(parsed) if times.count() else parsed
        if parsed.is_null()[row]:
            break
    if not any("%M" in form for form in forms):
        return times.cast(pl.Date)
    return times.dt.replace_time_zone("UTC") if "%#z" in forms[0] else times


def _parse_as(text: pl.Series, form: str) -> pl.Series:
    times = text.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
    if "%y" in form:
        return _in_their_century(text, times)
    too_early = times.dt.year() < 1000  # %Y also takes the 24 of 1/2/24.
    return times.set(too_early, None) if too_early.any() else times


def _in_their_century(text: pl.Series, times: pl.Series) -> pl.Series:
    """Years of two digits lie from 1950 to 2049, so a series must not run past either end."""
    times = times.zip_with(times.dt.year() < 2050, times.dt.offset_by("-100y"))
    if times.count() and _days_spanned(times) > 90 * 365:
        raise AmbiguousDatesError(
            f"{cell_name(text, times.arg_max())} may lie in either century; write years in full"
        )
    return times


def _refuse_two_readings(text: pl.Series, times: pl.Series) -> None:
    if len(rows := (times.dt.day() != times.dt.month()).arg_true()):
        raise AmbiguousDatesError(
            f"{cell_name(text, rows[0])} may have the day or the month first; say which with "
            "--date-order dmy or --date-order mdy, or write dates as 2024-01-31"
        )


def _respelled(text: pl.Series, value: str) -> pl.Series:
    """Rewrite the weekdays, periods, names of months and of zones, if ``value`` has one."""
    if re.search(_DECORATION, value):
        text, value = text.str.replace_all(_DECORATION, ""), re.sub(_DECORATION, "", value)
    if period := _period(value):
        text = text.str.replace(f"(?i)^{period}$", _PERIODS[period]).str.replace_many(_QUARTERS)
    if re.search(_LONG_MONTH, f"{value} "):
        text = text.str.replace(_LONG_MONTH, "${1}${3}")
    if re.search(_NAMED_OFFSET, value):
        return text.str.replace(_NAMED_OFFSET, "${1}")
    if not re.search(_ZONE, value):
        return text
    zones = text.str.extract(_ZONE)
    names = set(zones.drop_nulls().unique())
    for name in sorted(names):
        if name not in _ZONES or _SHARED_ZONES.get(name, name) not in names:
            raise InputError(
                f"{cell_name(text, zones.index_of(name))} has the time zone {name}, which is "
                "unknown or has several meanings; write its offset, such as +05:30"
            )
    return text.str.replace_many({name: f"{_ZONES[name]:+03}:00" for name in names})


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
    return parts["gap"] + parts["colon"].join(fields) + half + offset
