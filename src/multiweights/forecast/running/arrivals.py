"""Matching a table against what a combiner remembers: new rows, outcomes, and repeats."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from multiweights._core.arrays import Bools, Floats, Ints
from multiweights._core.errors import InputError
from multiweights.forecast.engine.schedule import FORGOTTEN
from multiweights.forecast.running.memory import CUTOFF, OUTCOME, TIME, Memory
from multiweights.forecast.running.rows import Rows, in_time_order

UNKNOWN = -1


@dataclass(frozen=True)
class Arrivals:
    #: The rows that were never forecast, and how many earlier rows share each one's cutoff.
    new: Ints | range
    n_before: Ints | int
    #: For each of the table's rows, its place among the waiting and then the settled rows, or
    #: UNKNOWN.
    known: Ints
    #: For the waiting rows: their outcomes and forecasts now, and whether to forecast again.
    outcomes: Floats
    values: Floats
    renews: Bools
    #: How many rows were settled too long ago to be remembered.
    n_skipped: int


def _codes(*columns: Floats | Ints) -> Ints:
    """Number the rows so that equal ones, and only they, share a number, in sorted order."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, ranks = np.unique(column, return_inverse=True)
        codes = codes * len(distinct) + ranks
        if codes.max(initial=0) >= len(codes):
            codes = np.unique(codes, return_inverse=True)[1]
    return codes


def _lookup(wanted: Ints, codes: Ints, numbers: Floats) -> Floats:
    """For each wanted code, one of its numbers that is not NaN, or else NaN."""
    table = np.full(1 + max(wanted.max(initial=0), codes.max(initial=0)), np.nan)
    table[codes[~np.isnan(numbers)]] = numbers[~np.isnan(numbers)]
    return table[wanted]


def match(memory: Memory, rows: Rows) -> Arrivals:
    """Sort out a table's rows. A contradiction of what is remembered is refused."""
    if rows.times is None:
        raise InputError("adding rows to a combiner needs a time column, to tell old rows from new")

    def refuse(wrong: Bools, problem: str) -> NoReturn:
        raise InputError(f"{rows.place(int(np.argmax(wrong)), None)} {problem}")

    # These arrays have the remembered rows first, and then the table's.
    facts = np.vstack([memory.waiting.facts, memory.settled.facts])
    old, given = slice(len(facts)), slice(len(facts), None)
    numbers = {name: code for code, name in enumerate(rows.series_names)}
    lane_series = np.array([numbers.setdefault(name, len(numbers)) for name, _ in memory.lanes])
    series = np.append(
        lane_series[np.append(memory.waiting.lanes, memory.settled.lanes)],
        np.zeros(len(rows), np.int64) if rows.series is None else rows.series,
    )
    times = np.append(facts[:, TIME], rows.times)
    cutoffs = np.append(
        facts[:, CUTOFF], np.full(len(rows), np.nan) if rows.cutoffs is None else rows.cutoffs
    )
    has_cutoff = ~np.isnan(cutoffs[given]) | (not memory.by_cutoff)
    in_time_order(rows if has_cutoff.all() else rows.subset(np.flatnonzero(has_cutoff)))  # Repeats.
    # An outcome belongs to a series and a time, whatever the cutoff.
    moments = _codes(series, times)
    origins = _codes(series, cutoffs) if memory.by_cutoff else series
    places = _codes(origins, times) if memory.by_cutoff else moments
    found = _lookup(places[given], places[old], np.arange(len(facts), dtype=np.float64))
    known = np.nan_to_num(found, nan=UNKNOWN).astype(np.int64)

    is_bare = np.all(np.isnan(rows.table), axis=1)
    before = np.where(is_bare, _lookup(moments[given], moments[old], facts[:, OUTCOME]), np.nan)
    before[known != UNKNOWN] = facts[known[known != UNKNOWN], OUTCOME]
    if (differs := (rows.outcomes < before) | (rows.outcomes > before)).any():
        first = np.argmax(differs)
        refuse(differs, f"has outcome {rows.outcomes[first]}, but {before[first]} was given before")

    latest, forgotten = np.full(len(numbers), -1), np.full(len(numbers), -np.inf)
    np.maximum.at(latest, series[old], np.where(np.isnan(times[old]), -1, places[old]))
    np.maximum.at(forgotten, lane_series, memory.marks[:, FORGOTTEN])
    is_later = places[given] > latest[series[given]]
    # A row without forecasts matters only if it counts towards a horizon, delay or block.
    bare_rows_count = bool(rows.columns) and (memory.by_cutoff or not memory.settings.is_immediate)
    unknown = (known == UNKNOWN) & has_cutoff & (~is_bare | bare_rows_count)
    skipped = unknown & ~is_later & (rows.times <= forgotten[series[given]])
    if (late := unknown & ~is_later & ~skipped & ~is_bare).any():
        refuse(late, "was never forecast, yet comes before rows that were; rows must come in order")
    new = np.flatnonzero(unknown & is_later)
    n_before = np.bincount(origins[old], minlength=origins.max(initial=0) + 1)[origins[given][new]]
    told = _lookup(moments[: len(memory.waiting)], moments[given], rows.outcomes)
    return Arrivals(
        new, n_before, known, *_waiting_now(memory, rows, known, is_bare, told), int(skipped.sum())
    )


def _waiting_now(
    memory: Memory, rows: Rows, known: Ints, is_bare: Bools, told: Floats
) -> tuple[Floats, Floats, Bools]:
    """The waiting rows' outcomes and forecasts after this table, and which to forecast again."""
    is_waiting = (known != UNKNOWN) & (known < len(memory.waiting))
    told[known[is_waiting]] = rows.outcomes[is_waiting]
    had = memory.waiting.facts[:, OUTCOME]
    outcomes = np.where(np.isnan(had), told, had)
    # A row that comes back with forecasts is forecast afresh, if it still has no outcome or
    # never had a forecast.
    again = np.flatnonzero(is_waiting & ~is_bare)
    was_bare = np.isnan(memory.waiting_values[known[again]]).all(axis=(1, 2))
    again = again[np.isnan(outcomes[known[again]]) | was_bare]
    values, renews = memory.waiting_values.copy(), np.zeros(len(had), np.bool_)
    values[known[again]] = rows.values(memory.sorted_experts).take(again)
    renews[known[again]] = True
    return outcomes, values, renews


def all_new(memory: Memory, rows: Rows) -> Arrivals:
    """The arrivals of a combiner that has seen nothing."""
    nothing = np.empty(0)
    new: Ints | range = range(len(rows))
    if rows.cutoffs is not None and np.isnan(rows.cutoffs).any():
        new = np.flatnonzero(~np.isnan(rows.cutoffs))
    return Arrivals(
        new, 0, nothing.astype(np.int64), nothing, memory.waiting_values, nothing > 0, 0
    )
