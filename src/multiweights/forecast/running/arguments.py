"""The arguments of live calls: keys, forecasts and outcomes."""

import math
import numbers
from collections.abc import Hashable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from multiweights._core.categories import is_missing
from multiweights._core.errors import InputError
from multiweights._core.validation import as_vector
from multiweights.forecast.running.memory import LARGEST_STEP, Clock
from multiweights.forecast.settings import PROBABILITY_SLACK, Settings

_EPOCH, _UTC_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LARGEST_EXACT = 2**53


def read_key(key: object) -> tuple[Hashable, float, Clock | None]:
    """Return what identifies the key, its time or NaN, and the kind of that time.

    A key that is a time names the same row as that time does in a table.
    """
    if type(key) is int and -_LARGEST_EXACT <= key <= _LARGEST_EXACT:
        return key, float(key), "integers" if key < LARGEST_STEP else "numbers"
    if isinstance(key, str):
        return _read_text(key) if key[4:5] == "-" else (key, math.nan, None)
    if isinstance(key, np.datetime64):
        key = key.astype("datetime64[us]").item()
    if isinstance(key, datetime):
        return _instant(key)
    if isinstance(key, date):
        return _instant(datetime(key.year, key.month, key.day))
    if isinstance(key, numbers.Integral):
        return read_key(int(key)) if abs(int(key)) <= _LARGEST_EXACT else (int(key), math.nan, None)
    if isinstance(key, numbers.Real) and math.isfinite(key):
        return float(key), float(key), "numbers"
    if isinstance(key, tuple):
        return tuple(read_key(part)[0] for part in key), math.nan, None
    raise InputError(f"a key must be text, a number, a date or a tuple of those, not {key!r}")


@lru_cache(maxsize=256)  # A key comes back with its outcome, and once for each series.
def _read_text(key: str) -> tuple[Hashable, float, Clock | None]:
    try:
        moment = datetime.fromisoformat(key + "-01" if len(key) == 7 else key)
    except ValueError:
        return key, math.nan, None
    return _instant(moment)


def _instant(moment: datetime) -> tuple[float, float, Clock]:
    try:
        since = moment - (_EPOCH if moment.tzinfo is None else _UTC_EPOCH)
        microseconds = since / _MICROSECOND
    except (TypeError, ValueError):
        microseconds = math.nan
    if math.isnan(microseconds):
        raise InputError(f"the key {moment!r} is not a time")
    return (
        microseconds,
        microseconds,
        "dates" if moment.tzinfo is None else "dates with a time zone",
    )


def read_forecasts(forecasts: Any, settings: Settings) -> dict[str, list[float]]:
    """Each expert's number for each channel. None and NaN mean that it is absent."""
    if not hasattr(forecasts, "items"):
        raise InputError(f"forecasts must map experts' names to forecasts, not {forecasts!r}")
    (low, high), n_channels, given = settings.forecast_range, settings.n_channels, {}
    for name, forecast in forecasts.items():
        if settings.experts is not None and str(name) not in settings.experts:
            continue
        place = f"forecasts[{name!r}]"
        if isinstance(forecast, float):
            values = [forecast] * n_channels
        elif np.ndim(forecast) == 0 and is_missing(forecast):
            values = [math.nan] * n_channels
        elif isinstance(forecast, numbers.Number):
            values = as_vector([forecast], place, 1, finite=False).tolist() * n_channels
        elif n_channels == 1 and np.ndim(forecast) == 0:
            raise InputError(f"{place} must be a number, not {forecast!r}")
        else:
            values = as_vector(forecast, place, n_channels, finite=False).tolist()
        if any(value < low or value > high for value in values):
            need = settings.requirement(of_outcome=False)
            raise InputError(f"{place} is {forecast}, but must be {need}")
        is_absent = all(map(math.isnan, values))
        if settings.classes and not (is_absent or abs(sum(values) - 1) <= PROBABILITY_SLACK):
            raise InputError(f"{place} has probabilities that do not sum to 1")
        given[str(name)] = values
    return given


def read_outcome(outcome: Any, settings: Settings) -> float:
    """An outcome as a number; a class by its place."""
    if settings.classes:
        outcome_number: Any = settings.class_number(outcome)
    elif isinstance(outcome, numbers.Number | np.bool_) and not isinstance(outcome, complex):
        outcome_number = outcome
    else:
        raise InputError(f"the outcome must be a number, not {outcome!r}")
    if not settings.accepts_outcome(outcome_number):
        need = settings.requirement(of_outcome=True)
        raise InputError(f"the outcome is {outcome!r}, but must be {need}")
    return float(outcome_number)
