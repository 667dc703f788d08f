"""Matching a table against what a combiner remembers: new rows, outcomes, and repeats."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from multiweights._core.arrays import Bools, Floats, Ints
from multiweights._core.errors import InputError
from multiweights.forecast.engine.schedule import FORGOTTEN
from multiweights.forecast.running.memory import CUTOFF, OUTCOME, TIME, Memory
from multiweights.forecast.running.rows import Rows, in_time_order

if TYPE_CHECKING:
    import polars as pl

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


def _keys(series: Ints, times: Floats, cutoffs: Floats | None) -> "pl.DataFrame":
    import polars as pl

    cutoffs = np.zeros(len(times)) if cutoffs is None else cutoffs
    columns = {"series": series, "time": times, "cutoff": cutoffs}
    return pl.DataFrame(columns, nan_to_null=True).with_row_index()


def _lookup(left: "pl.DataFrame", right: "pl.DataFrame", on: list[str], missing: float) -> Floats:
    """The ``found`` column of the first row of ``right`` that matches each row of ``left``."""
    right = right.select(*on, "found").drop_nulls().unique(on, keep="first", maintain_order=True)
    found = left.join(right, on=on, how="left", maintain_order="left")["found"]
    return found.cast(float).fill_null(missing).to_numpy()


def match(memory: Memory, rows: Rows) -> Arrivals:
    """Sort out a table's rows. A contradiction of what is remembered is refused."""
    import polars as pl

    if rows.times is None:
        raise InputError("adding rows to a combiner needs a time column, to tell old rows from new")
    numbers = {name: code for code, name in enumerate(rows.series_names)}
    lane_series = np.array([numbers.setdefault(name, len(numbers)) for name, _ in memory.lanes])
    facts = np.vstack([memory.waiting.facts, memory.settled.facts])
    old_series = lane_series[np.append(memory.waiting.lanes, memory.settled.lanes)]
    series = np.zeros(len(rows), np.int64) if rows.series is None else rows.series
    cutoffs = rows.cutoffs
    if memory.by_cutoff and cutoffs is None:
        cutoffs = np.full(len(rows), np.nan)
    old = _keys(old_series, facts[:, TIME], facts[:, CUTOFF] if memory.by_cutoff else None)
    given = _keys(series, rows.times, cutoffs)

    def refuse(wrong: Bools, problem: str) -> NoReturn:
        raise InputError(f"{rows.place(int(np.argmax(wrong)), None)} {problem}")

    # An outcome belongs to a series and a time, whatever the cutoff.
    moment = ["series", "time"]
    places = old.rename({"index": "found"})
    known = _lookup(given, places, [*moment, "cutoff"], UNKNOWN).astype(np.int64)
    is_bare = np.isnan(rows.table).all(axis=1)
    old_outcomes = old.with_columns(found=pl.Series(facts[:, OUTCOME], nan_to_null=True))
    before = np.where(is_bare, _lookup(given, old_outcomes, moment, np.nan), np.nan)
    before[known != UNKNOWN] = facts[known[known != UNKNOWN], OUTCOME]
    if (differs := (rows.outcomes < before) | (rows.outcomes > before)).any():
        first = np.argmax(differs)
        refuse(differs, f"has outcome {rows.outcomes[first]}, but {before[first]} was given before")

    forgotten = np.full(len(numbers), -np.inf)
    np.maximum.at(forgotten, lane_series, memory.marks[:, FORGOTTEN])
    has_cutoff = given["cutoff"].is_not_null().to_numpy()
    # Repeats are refused among old rows too.
    in_time_order(rows if has_cutoff.all() else rows.subset(np.flatnonzero(has_cutoff)))
    is_later = _is_later(given, old)
    # A row without forecasts matters only if it counts towards a horizon, delay or block.
    counts = has_cutoff & ~(
        is_bare & ((not memory.by_cutoff and memory.settings.is_immediate) or not rows.columns)
    )
    unplaced = (known == UNKNOWN) & ~is_later & counts
    skipped = unplaced & (rows.times <= forgotten[series])
    if (late := unplaced & ~skipped & ~is_bare).any():
        refuse(late, "was never forecast, yet comes before rows that were; rows must come in order")

    n_waiting = len(memory.waiting)
    is_waiting = (known != UNKNOWN) & (known < n_waiting)
    told = given.with_columns(found=pl.Series(rows.outcomes, nan_to_null=True))
    outcomes = _lookup(old.head(n_waiting), told, moment, np.nan).copy()
    outcomes[known[is_waiting]] = rows.outcomes[is_waiting]
    had = memory.waiting.facts[:, OUTCOME]
    outcomes = np.where(np.isnan(had), outcomes, had)

    # A row that comes back with forecasts is forecast afresh, if it still has no outcome or
    # never had a forecast.
    again = np.flatnonzero(is_waiting & ~is_bare)
    was_bare = np.isnan(memory.waiting_values[known[again]]).all(axis=(1, 2))
    again = again[np.isnan(outcomes[known[again]]) | was_bare]
    values, renews = memory.waiting_values.copy(), np.zeros(n_waiting, np.bool_)
    values[known[again]], renews[known[again]] = (
        rows.values(memory.sorted_experts).take(again),
        True,
    )

    new = np.flatnonzero((known == UNKNOWN) & is_later & counts)
    sizes = old.group_by("series", "cutoff").len("found")
    n_before = _lookup(given[new], sizes, ["series", "cutoff"], 0).astype(np.int64)
    return Arrivals(new, n_before, known, outcomes, values, renews, int(skipped.sum()))


def _is_later(given: "pl.DataFrame", old: "pl.DataFrame") -> Bools:
    """Whether each given row comes after all the remembered rows of its series."""
    import polars as pl

    last_cutoff = pl.col("cutoff") == pl.col("cutoff").max().over("series")
    last = old.filter(last_cutoff).group_by("series").agg(pl.col("cutoff", "time").max())
    both = given.join(last, on="series", how="left", suffix="_last", maintain_order="left")
    ties = (pl.col("cutoff") == pl.col("cutoff_last")) & (pl.col("time") > pl.col("time_last"))
    later = ((pl.col("cutoff") > pl.col("cutoff_last")) | ties).fill_null(True)
    return np.asarray(both.select(later).to_series().to_numpy(), np.bool_)


def all_new(memory: Memory, rows: Rows) -> Arrivals:
    """The arrivals of a combiner that has seen nothing."""
    nothing = np.empty(0)
    new: Ints | range = range(len(rows))
    if rows.cutoffs is not None and np.isnan(rows.cutoffs).any():
        new = np.flatnonzero(~np.isnan(rows.cutoffs))
    return Arrivals(
        new, 0, nothing.astype(np.int64), nothing, memory.waiting_values, nothing > 0, 0
    )
