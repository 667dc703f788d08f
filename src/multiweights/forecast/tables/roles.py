"""Which column of a table is what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from multiweights._core.errors import InputError
from multiweights._core.text import listing, unknown
from multiweights.forecast.settings import Settings
from multiweights.io.tables.columns import find_column
from multiweights.io.tables.identifiers import is_identifier

Kind = Literal["numbers", "dates", "other"]

SERIES_NAMES = ("unique_id", "series", "series_id")
_TIME_NAMES = ("time", "ds", "date", "datetime", "timestamp", "period")
# Alone, one of these is the time. The fields of a calendar may wrap around, so they are not.
_COUNTS = ("year", "t", "step", "round")
CALENDAR = ("year", "yr", "quarter", "month", "week", "day", "hour", "minute")
_OTHER_KEYS = ("horizon", "fold", "weekday")
# `model-lo-80` and `model-ql0.1`, as Nixtla's libraries write them.
_INTERVAL = re.compile(r"(?P<model>.+)-(?P<side>lo|hi)-(?P<width>\d+(\.\d+)?)")
_NIXTLA_QUANTILE = re.compile(r".+(-q-|[-_]ql)\d+(\.\d+)?")
_QUANTILE = re.compile(r"(?P<model>.+?)[-_ .](q-?|ql|p)(?P<level>\d+(\.\d+)?)", re.I)


@dataclass(frozen=True)
class Roles:
    target: str
    time: str | None
    series: str | None
    cutoff: str | None
    #: For each expert, the column of each channel.
    experts: dict[str, list[str | None]]
    #: Columns that were left out, although the user did not choose the experts.
    ignored: tuple[str, ...]

    @property
    def keys(self) -> list[str]:
        return [name for name in (self.series, self.time, self.cutoff) if name is not None]

    @property
    def forecast_columns(self) -> list[str]:
        columns = (column for channels in self.experts.values() for column in channels)
        return list(dict.fromkeys(column for column in columns if column is not None))


def assign_roles(kinds: Mapping[str, Kind], settings: Settings, is_first: bool = True) -> Roles:
    """A table that is not a combiner's first may bring only outcomes, or only forecasts."""

    def named(name: str | None, what: str, usual: Sequence[str] = ()) -> str | None:
        if name is None:
            return next(filter(None, (find_column(kinds, guess) for guess in usual)), None)
        found = find_column(kinds, name)
        if found is None and (is_first or what not in ("target", "cutoff")):
            raise InputError(unknown(f"{what} column", name, kinds))
        return found

    target = named(settings.target, "target") or settings.target
    series = named(settings.series, "series", SERIES_NAMES)
    cutoff = None if settings.row_order else named(settings.cutoff, "cutoff", ["cutoff"])
    rest = [name for name in kinds if name not in (target, series, cutoff)]
    time = named(settings.time, "time") or _usual_time(rest, kinds, settings)
    keys = [name for name in (target, time, series, cutoff) if name is not None]
    if len(set(keys)) < len(keys):
        raise InputError(f"the column {max(keys, key=keys.count)!r} cannot have two roles")
    others = [name for name in rest if name != time]
    time = None if settings.row_order else time
    if time is None and (series or cutoff):
        raise InputError(f"a table with the column {series or cutoff!r} needs a time column too")
    if cutoff and not settings.is_immediate:
        raise InputError(f"the column {cutoff!r} says what was known: drop delay and update_every")

    candidates = others
    if settings.experts is None:
        candidates = [name for name in others if kinds[name] == "numbers" and not _is_key(name)]
    experts = _by_expert(candidates, settings)
    if settings.experts is not None:
        chosen = [(name, find_column(experts, name)) for name in settings.experts]
        for name, found in chosen:
            if found is None and is_first:
                raise InputError(unknown("expert column", name, experts))
        experts = {found: experts[found] for _, found in chosen if found is not None}
    if settings.quantiles:
        _require_levels(experts, candidates, settings.quantiles)
    if is_first:
        if not experts:
            raise InputError(f"no column holds forecasts; the columns are {listing(kinds)}")
        for name in settings.prior.keys() - experts.keys():
            raise InputError(unknown("expert in prior", name, experts))
    used = {column for channels in experts.values() for column in channels}
    ignored = [name for name in others if name not in used and settings.experts is None]
    return Roles(target, time, series, cutoff, experts, tuple(ignored))


def _usual_time(names: list[str], kinds: Mapping[str, Kind], settings: Settings) -> str | None:
    names = [name for name in names if name not in (settings.experts or ())]
    usual = [found for guess in _TIME_NAMES if (found := find_column(names, guess))]
    dates = [name for name in names if kinds[name] == "dates"]
    if len(dates) > 1 and not usual and not settings.row_order:
        raise InputError(f"which of {listing(dates)} is the time? Name it with time (--time)")
    fields = [found for guess in {*_COUNTS, *CALENDAR} if (found := find_column(names, guess))]
    lone = [
        name
        for name in fields
        if len(fields) == 1 and (name.strip().lower() in _COUNTS or kinds[name] != "numbers")
    ]
    return next(iter([name for name in usual if name in dates] + usual + dates + lone), None)


def _is_key(name: str) -> bool:
    keys = (*_TIME_NAMES, *_COUNTS, *CALENDAR, *_OTHER_KEYS)
    return name.strip().lower() in keys or is_identifier(name)


def _by_expert(names: list[str], settings: Settings) -> dict[str, list[str | None]]:
    if settings.classes:
        return _by_class(names, settings.classes)
    if settings.quantiles:
        return _by_quantile(names, settings.quantiles)
    if settings.experts is None:
        names = [n for n in names if not (_INTERVAL.fullmatch(n) or _NIXTLA_QUANTILE.fullmatch(n))]
    return {name: [name] for name in names}


def _model_and_level(name: str) -> tuple[str, float | None]:
    if found := _INTERVAL.fullmatch(name):
        half = float(found["width"]) / 200
        return found["model"], round(0.5 - half if found["side"] == "lo" else 0.5 + half, 9)
    if found := _QUANTILE.fullmatch(name):
        level = float(found["level"])
        if 0 < level < 100:
            return found["model"], round(level if level < 1 else level / 100, 9)
    return name, None


def _by_quantile(names: list[str], levels: tuple[float, ...]) -> dict[str, list[str | None]]:
    """A point forecast stands for the median, or for every level if its model has no quantiles."""
    models: dict[str, dict[float | None, str]] = {}
    for name in names:
        model, level = _model_and_level(name)
        if (other := models.setdefault(model, {}).setdefault(level, name)) != name:
            raise InputError(f"{other!r} and {name!r} are the same quantile of one model")

    def column(own: dict[float | None, str], level: float) -> str | None:
        return own.get(round(level, 9), own.get(None) if level == 0.5 or len(own) == 1 else None)

    return {model: [column(own, level) for level in levels] for model, own in models.items()}


def _require_levels(
    experts: Mapping[str, list[str | None]], names: list[str], levels: tuple[float, ...]
) -> None:
    """Beside true quantiles, a level made of point forecasts would cross and displace them."""
    offered = {level for model, level in map(_model_and_level, names) if model in experts}
    quantiles = sorted(level for level in offered if level is not None)
    for level in levels:
        if quantiles and round(level, 9) not in offered and not (level == 0.5 and None in offered):
            raise InputError(
                f"no column holds the quantile {level:g}; there are {listing(quantiles)}"
            )


def _by_class(names: list[str], classes: tuple[str, ...]) -> dict[str, list[str | None]]:
    endings = "|".join(re.escape(name) for name in classes)
    experts: dict[str, list[str | None]] = {}
    for name in names:
        if found := re.fullmatch(rf"(.+?)[-_:. ]({endings})", name):
            experts.setdefault(found[1], [None] * len(classes))[classes.index(found[2])] = name
    for model, channels in experts.items():
        if None in channels:
            raise InputError(
                f"{model!r} has no column for the class {classes[channels.index(None)]!r}"
            )
    if names and not experts:
        raise InputError(f"no column is named for a model and a class, like 'model_{classes[0]}'")
    return experts
