"""Running a table through a combiner's memory. The old memory is never changed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NoReturn, TypeVar

import numpy as np

from multiweights._core.arrays import Bools, Floats, Ints
from multiweights._core.errors import InputError
from multiweights.forecast.engine.driver import NO_POOL
from multiweights.forecast.engine.pool import Pool
from multiweights.forecast.engine.schedule import FORGOTTEN, N_TURNS, schedule
from multiweights.forecast.engine.values import Values
from multiweights.forecast.running.arrivals import UNKNOWN, all_new, match
from multiweights.forecast.running.memory import (
    CUTOFF,
    LABEL,
    LANE,
    N_FACTS,
    NO_LABEL,
    OUTCOME,
    TIME,
    TURN,
    Ledger,
    Memory,
)
from multiweights.forecast.running.rows import Rows, group, horizons_of, in_time_order
from multiweights.forecast.running.tape import Tape

Array = TypeVar("Array", Floats, Ints)
_NOTHING = np.empty(0)


def _after(old: Array, new: Array) -> Array:
    return np.concatenate([old, new]) if len(old) else new


class Batch:
    """A table's rows, lined up in lanes behind the rows that were waiting.

    Its arrays have the waiting rows first, then the new ones in the table's order.
    """

    def __init__(self, memory: Memory, rows: Rows) -> None:
        memory = memory.with_experts(rows.columns)
        memory = replace(memory, clock=memory.clock or rows.clock)
        self.rows, self.n_old = rows, len(memory.waiting)
        self.arrivals = arrivals = match(memory, rows) if memory.lanes else all_new(memory, rows)
        self._new = new = (
            rows if len(arrivals.new) == len(rows) else rows.subset(np.asarray(arrivals.new))
        )
        self.memory, self.order, self.starts = self._line_up(memory)
        facts = memory.waiting.facts
        times = np.arange(len(new), dtype=np.float64) if new.times is None else new.times
        self.times = _after(facts[:, TIME], times)
        self.cutoffs = _NOTHING
        if memory.by_cutoff:
            self.cutoffs = _after(
                facts[:, CUTOFF], _NOTHING if new.cutoffs is None else new.cutoffs
            )
        self.outcomes = _after(arrivals.outcomes, new.outcomes)
        self.values = new.values(memory.sorted_experts)
        if self.n_old:
            self.values = Values.of_cube(
                _after(arrivals.values, self.values.take(np.arange(len(new))))
            )

    def _line_up(self, memory: Memory) -> tuple[Memory, Ints, Ints]:
        """Add new lanes. Return the rows by lane and turn, and where each lane starts."""
        new = self._new
        order, starts = in_time_order(new)
        sizes, names = np.diff(starts), new.series_names
        horizons = np.ones(1, np.int64)
        if new.cutoffs is not None and len(new):
            horizons = horizons_of(new, order, starts, memory.clock, self.arrivals.n_before)
        if (horizons == horizons[0]).all():
            keys = [(names[series], int(horizons[0])) for series in np.flatnonzero(sizes).tolist()]
            is_first = not memory.lanes and len(keys) == len(sizes)
            memory, numbers = memory.with_lanes(keys)
            if is_first:
                return memory, order, starts
            lanes = np.repeat(numbers, sizes[sizes > 0])
        else:
            distinct = np.unique(horizons)
            pairs = np.repeat(np.arange(len(sizes)) * len(distinct), sizes) + distinct.searchsorted(
                horizons
            )
            used = np.unique(pairs)
            series, kinds = np.divmod(used, len(distinct))
            keys = [
                (names[s], h)
                for s, h in zip(series.tolist(), distinct[kinds].tolist(), strict=True)
            ]
            memory, numbers = memory.with_lanes(keys)
            lanes = numbers[used.searchsorted(pairs)]
        by_lane, starts = group(_after(memory.waiting.lanes, lanes), len(memory.lanes))
        return memory, _after(np.arange(self.n_old), order + self.n_old)[by_lane], starts

    @cached_property
    def _by_horizon(self) -> dict[int, Ints]:
        horizons = np.array([horizon for _, horizon in self.memory.lanes])
        distinct, kinds = np.unique(horizons, return_inverse=True)
        if len(distinct) == 1:
            return {int(distinct[0]): self.order}
        row_kinds = np.empty(len(self.order), np.int64)
        row_kinds[self.order] = np.repeat(kinds, np.diff(self.starts))
        rows, starts = group(row_kinds, len(distinct))
        return {int(h): rows[starts[k] : starts[k + 1]] for k, h in enumerate(distinct)}

    @cached_property
    def arrived(self) -> Bools:
        """Whether each row's outcome is told for the first time."""
        arrived = ~np.isnan(self.outcomes)
        arrived[: self.n_old] &= np.isnan(self.memory.waiting.facts[:, OUTCOME])
        return arrived

    def pools(self) -> dict[int, Pool]:
        """The memory's pools, with the outcomes that have arrived."""
        if not self.memory.blend.pools:
            return {}
        memory, pools = self.memory, {}
        for horizon, rows in self._by_horizon.items():
            old, rows = memory.pool(horizon), rows[self.arrived[rows]]
            added = Pool.of_rows(memory.settings, self.values, self.outcomes, self.times, rows)
            pools[horizon] = old.plus([added])
        return pools

    def run(
        self, pools: Mapping[int, Pool], n_threads: int, audits: bool
    ) -> tuple[Tape, Memory, Bools]:
        """Issue every forecast and learn what may be learned.

        Return the tape, the new memory, and which waiting rows were forecast afresh.
        """
        memory, settings, n_rows = self.memory, self.memory.settings, len(self.order)
        n_lanes, marks = len(memory.lanes), memory.marks.copy()
        events = np.empty(2 * n_rows + n_lanes, np.int64)
        lane_starts = np.empty(n_lanes + 1, np.int64)
        learned = np.zeros(n_rows, np.bool_)
        issued = self.arrivals.renews & self._within_reach(pools)
        pool_cutoffs = np.full(n_rows if pools else 0, -np.inf)
        old_turns = np.ascontiguousarray(memory.waiting.facts[:, TURN])
        schedule(
            self.order,
            self.starts,
            np.ascontiguousarray(self.times),
            np.ascontiguousarray(self.cutoffs),
            self.outcomes,
            old_turns,
            settings.delay,
            settings.update_every,
            issued,
            marks,
            events,
            lane_starts,
            learned,
            pool_cutoffs,
        )
        if self.n_old:  # A row that keeps its forecast keeps the experts' too.
            cube = self.values.flat.reshape(n_rows, *self.values.offsets.shape)
            cube[: self.n_old][~issued] = memory.waiting_values[~issued]
        sums, kept_pools = self._consult(pools, pool_cutoffs)
        records = np.empty((n_rows, memory.waiting.records.shape[1]))
        records[: self.n_old] = memory.waiting.records
        if pools:
            records[:, -1] = pool_cutoffs
        del pool_cutoffs
        tape = Tape(
            memory,
            self.values,
            self.outcomes,
            sums,
            events,
            lane_starts,
            records,
            n_threads,
            self._refuse,
            audits and n_lanes == 1,
        )
        after = replace(memory, states=tape.play(), marks=marks, pools=kept_pools)
        return tape, self._remember(after, records, learned), issued

    def _consult(
        self, pools: Mapping[int, Pool], cutoffs: Floats
    ) -> tuple[Floats, dict[int, Pool]]:
        """Replace each cutoff by its row of the pools' sums. Return those, and what to keep."""
        if not pools:
            return NO_POOL, {}
        first, kept = 0, {}
        for horizon, rows in self._by_horizon.items():
            pool, own_cutoffs = pools[horizon], cutoffs[rows]
            cutoffs[rows] = first + pool.rows_at(own_cutoffs)
            first += len(pool.sums)
            kept[horizon] = pool.trimmed(float(own_cutoffs.max(initial=-np.inf)))
        return np.vstack([pools[horizon].sums for horizon in kept]), kept

    def _within_reach(self, pools: Mapping[int, Pool]) -> Bools:
        """Whether the pool still has what each waiting row's forecast would need."""
        reach = np.array([pools[h].reach if pools else -np.inf for _, h in self.memory.lanes])
        limits = (
            self.cutoffs
            if self.memory.by_cutoff
            else np.nextafter(self.times[: self.n_old], -np.inf)
        )
        return ~(limits[: self.n_old] < reach[self.memory.waiting.lanes])

    def _remember(self, memory: Memory, records: Floats, learned: Bools) -> Memory:
        """Keep the rows that still wait, and each lane's last few that are settled."""
        is_learned, n_kept = learned[self.order], memory.n_settled_kept
        waiting = np.flatnonzero(~is_learned)
        # The number of learned rows before a position is that position less the waiting ones.
        lane_ends = self.starts - waiting.searchsorted(self.starts)
        ranks = lane_ends[1:, None] + np.arange(-n_kept - 1, 0)
        ranks = ranks[ranks >= lane_ends[:-1, None]]
        settled = ranks + (waiting - np.arange(len(waiting))).searchsorted(ranks, "right")
        facts = np.vstack([memory.settled.facts, self._facts(memory, settled)])
        forecasts = records[self.order[settled], : memory.settings.n_channels]
        forecasts = np.vstack([memory.settled.records, forecasts])
        by_turn = np.lexsort([facts[:, TURN], facts[:, LANE]])
        lanes = facts[by_turn, LANE].astype(np.int64)
        stays = np.append(lanes[n_kept:], np.full(min(n_kept, len(lanes)), -1)) != lanes
        np.fmax.at(memory.marks[:, FORGOTTEN], lanes[~stays], facts[by_turn[~stays], TIME])
        open_records = records[self.order[waiting]]
        if memory.blend.pools:
            open_records[:, -1] = 0.0
        return replace(
            memory,
            waiting=Ledger(self._facts(memory, waiting), open_records),
            waiting_values=self.values.take(self.order[waiting]),
            settled=Ledger(facts[by_turn[stays]], forecasts[by_turn[stays]]),
        )

    def _facts(self, memory: Memory, positions: Ints) -> Floats:
        rows, lanes = self.order[positions], self.starts.searchsorted(positions, "right") - 1
        facts = np.empty((len(rows), N_FACTS))
        facts[:, LANE], facts[:, LABEL] = lanes, NO_LABEL
        facts[:, TURN] = memory.marks[lanes, N_TURNS] - (self.starts[lanes + 1] - positions)
        facts[:, TIME] = self.times[rows]
        facts[:, CUTOFF] = self.cutoffs[rows] if memory.by_cutoff else np.nan
        facts[rows < self.n_old] = self.memory.waiting.facts[rows[rows < self.n_old]]
        facts[:, OUTCOME] = self.outcomes[rows]
        return facts

    @cached_property
    def places(self) -> Ints:
        """Where each of the table's rows is in the batch, or UNKNOWN if it is not."""
        known = self.arrivals.known
        places = (
            np.where(known < self.n_old, known, UNKNOWN)
            if len(known)
            else np.full(len(self.rows), UNKNOWN)
        )
        places[self.arrivals.new] = self.n_old + np.arange(len(self.arrivals.new))
        return places

    def _refuse(self, row: int, is_learning: bool) -> NoReturn:
        settings, matches = self.memory.settings, np.flatnonzero(self.places == row)
        if is_learning or not len(matches):
            place = self.rows.place(int(matches[0]), None) if len(matches) else "an earlier row"
            raise InputError(f"{place} has losses that are not finite, or too large for the rule")
        low, high = settings.forecast_range
        given = self.rows.table[matches[0]]
        column = int(np.argmax((given < low) | (given > high)))
        raise InputError(
            f"{self.rows.place(int(matches[0]), column)} is {given[column]}, "
            f"but must be {settings.requirement(of_outcome=False)}"
        )
