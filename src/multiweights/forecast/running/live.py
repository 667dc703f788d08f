"""Forecasts and outcomes one at a time."""

import math
import struct
from bisect import insort
from collections.abc import Hashable, Mapping
from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.categories import name_of
from multiweights._core.errors import InputError
from multiweights._core.validation import as_count
from multiweights.forecast.engine import driver
from multiweights.forecast.engine.driver import (
    CHECK,
    ISSUE,
    LEARN,
    NO_POOL,
    NO_WEIGHTS,
    SWITCH,
    uncrossed,
)
from multiweights.forecast.engine.schedule import just_before, last_usable_turn
from multiweights.forecast.engine.values import Values
from multiweights.forecast.running.arguments import read_forecasts, read_key, read_outcome
from multiweights.forecast.running.live_pool import LivePool
from multiweights.forecast.running.memory import Clock, Memory, are_comparable
from multiweights.forecast.running.tickets import Lane, Ticket, pack, unpack

_TURN = attrgetter("turn")


class Desk:
    """A memory, opened for live calls. A refused call changes nothing."""

    def __init__(self, memory: Memory) -> None:
        self._open(memory)

    def _open(self, memory: Memory) -> None:
        self._memory, self._settings = memory, memory.settings
        settings, blend, names = memory.settings, memory.blend, memory.sorted_experts
        self._lanes, tickets = unpack(memory)
        self._tickets: dict[tuple[str, Hashable], list[Ticket]] = {}
        for ticket in tickets:
            self._tickets.setdefault((ticket.lane.series, ticket.identity), []).append(ticket)
        self._states = memory.states.copy()
        horizons = {horizon for _, horizon in memory.lanes} if blend.pools else ()
        self._pools = {horizon: LivePool(memory.pool(horizon), settings) for horizon in horizons}
        self._values, self._records = memory.waiting_values, memory.waiting.records
        self._outcomes = np.array([t.outcome for t in tickets[len(memory.settled) :]], np.float64)
        self._free: list[int] = []
        self._add_slots()
        self._clock, self._n_kept = memory.clock, memory.n_settled_kept
        self._is_single, self._is_pooled = settings.n_channels == 1, blend.pools
        self._is_immediate = settings.is_immediate and not memory.by_cutoff
        self._plain = settings.plain_outcomes
        # With everyone present, a mapping goes into its slot in two calls.
        self._n_usual = len(names) if self._is_single and len(names) > 1 else -1
        if names:
            self._pick, self._write = itemgetter(*names), struct.Struct(f"{len(names)}d").pack_into
            self._drive = driver.driver(blend.steps(settings.loss)).unchecked
            self._work = driver.new_work(settings, blend, memory.prior)
            self._layout = driver.layout_of(settings, blend, len(memory.start[0]), self._source)

    def _add_slots(self) -> None:
        n_old, n_new = len(self._outcomes), len(self._outcomes) + 8
        self._values, self._records, self._outcomes = (
            np.ascontiguousarray(np.concatenate([array, np.zeros((n_new, *array.shape[1:]))]))
            for array in (self._values, self._records, self._outcomes)
        )
        self._source = Values.of_cube(self._values)
        self._flat = self._source.flat
        self._events = np.empty(n_old + n_new + 3, np.int64)
        # Memory views take single numbers several times faster than arrays do.
        self._value_view, self._outcome_view = self._flat.data, self._outcomes.data
        self._event_view = self._events.data
        self._free += reversed(range(n_old, n_old + n_new))

    def memory(self) -> Memory:
        """A copy of all that is known."""
        states = self._states[: len(self._lanes) * self._memory.n_blends].copy()
        pools = {horizon: pool.closed() for horizon, pool in self._pools.items()}
        memory = replace(self._memory, states=states, pools=pools, clock=self._clock)
        return pack(memory, self._lanes, self._values, self._records)

    def predict(
        self,
        forecasts: Mapping[str, Any],
        key: object,
        series: object,
        cutoff: object,
        horizon: int | None,
    ) -> Any:
        identity, time, clock = read_key(key)
        name, known_by, memory = "" if series is None else name_of(series), None, self._memory
        if (series is None) is memory.is_panel or (cutoff is None) is memory.by_cutoff:
            raise InputError(self._what_calls_need())
        if clock != self._clock or cutoff is not None:
            known_by = self._check_times(key, time, clock, cutoff)
        same_key = self._tickets.get((name, identity))
        old = _reissued(same_key, key, known_by) if same_key else None
        if old:
            horizon = old.lane.horizon
        elif cutoff is not None or horizon is not None:
            horizon = self._horizon(name, time, clock, known_by, horizon)
        lane = self._lanes.get((name, horizon or 1))
        if lane is not None and time <= lane.forgotten and not old and lane.keys_rise:
            raise InputError(f"the key {key!r} was settled long ago, so it cannot be predicted")
        if lane is None or not self._write_usual(forecasts):
            self._write_any(forecasts)  # It may open the desk anew.
            lane = self._lanes.get((name, horizon or 1)) or self._new_lane(name, horizon or 1)
        turn = old.turn if old else lane.n_turns
        ticket = Ticket(lane, identity, turn, time, known_by, self._free[-1])
        self._issue(ticket, forecasts)
        if old:
            old = lane.waiting[turn]
            self._free.append(old.slot)
            old.slot, old.forecast = ticket.slot, ticket.forecast
        else:
            lane.waiting[turn], lane.n_turns, lane.last_cutoff = ticket, turn + 1, known_by
            self._tickets.setdefault((name, identity), []).append(ticket)
        self._clock = self._clock or clock
        if self._is_single:
            return ticket.forecast
        several = np.array(ticket.forecast)
        return uncrossed(several) if self._settings.quantiles else several

    def _write_usual(self, forecasts: Mapping[str, Any]) -> bool:
        """Fill the next free slot quickly, if every expert gave one number."""
        try:
            if len(forecasts) != self._n_usual:
                return False
            start = 8 * self._free[-1] * self._n_usual
            self._write(self._value_view, start, *self._pick(forecasts))
        except (LookupError, TypeError, OverflowError, struct.error):
            return False
        return True

    def _write_any(self, forecasts: Mapping[str, Any]) -> None:
        given = read_forecasts(forecasts, self._settings)
        if not given.keys() <= set(self._memory.experts):
            self._open(self.memory().with_experts(given))
        if not self._memory.experts:
            raise InputError("forecasts is empty, and no expert is known yet")
        absent, names = [math.nan] * self._settings.n_channels, self._memory.sorted_experts
        self._values[self._free[-1]].T[:] = [given.get(name, absent) for name in names]

    def _issue(self, ticket: Ticket, forecasts: Mapping[str, Any]) -> None:
        """Learn from the lane's usable outcomes, then forecast from the ticket's slot."""
        lane, slot = ticket.lane, ticket.slot
        usable = (
            lane.ready if self._is_immediate else self._usable(lane, ticket.turn, ticket.cutoff)
        )
        pool = self._pool_sums(ticket) if self._is_pooled else NO_POOL
        events, count = self._event_view, 2
        events[0], events[1] = 4 * slot + CHECK, 4 * lane.number + SWITCH
        for known in usable:
            events[count] = 4 * known.slot + LEARN
            count += 1
        events[count] = 4 * slot + ISSUE
        done = self._drive(
            self._states, self._layout, self._work, self._flat, self._outcomes, pool,
            self._events, count + 1, self._records, NO_WEIGHTS,
        )  # fmt: skip
        if done <= count:
            self._refuse(forecasts, lane, usable, done - 2)
        self._free.pop()
        if self._is_single:
            ticket.forecast = self._records.item(slot, 0)
        else:
            ticket.forecast = self._records[slot, : self._settings.n_channels].copy()
        if usable:
            self._settle(lane, usable)
        if not self._free:
            self._add_slots()

    def observe(self, key: object, outcome: Any, series: object) -> None:
        identity, time, clock = read_key(key)
        if clock != self._clock:
            self._check_times(key, time, clock, None)
        tickets = self._tickets.get(("" if series is None else name_of(series), identity))
        if tickets is None:
            where = "" if series is None else f" of the series {series!r}"
            raise InputError(
                f"unknown key {key!r}{where}: it was never predicted, or was settled long ago"
            )
        if not (isinstance(outcome, float) and self._plain[0] <= outcome <= self._plain[1]):
            outcome = read_outcome(outcome, self._settings)
        for ticket in tickets:
            if ticket.outcome is not None and ticket.outcome != outcome:
                classes = self._settings.classes
                before = repr(classes[int(ticket.outcome)]) if classes else ticket.outcome
                raise InputError(f"the key {key!r} already has the outcome {before}")
        for ticket in tickets:
            if ticket.outcome is None:
                ticket.outcome = self._outcome_view[ticket.slot] = outcome
                insort(ticket.lane.ready, ticket, key=_TURN)
                if self._is_pooled:
                    self._pools[ticket.lane.horizon].add(
                        self._source, self._outcomes, ticket.slot, ticket.time
                    )

    def weights(self, series: object, horizon: int) -> dict[str, Any]:
        """Issue a forecast with all experts alike, on copies, and read its weights."""
        memory, n_blends = self._memory, self._memory.n_blends
        lane = self._lanes.get(("" if series is None else name_of(series), horizon))
        if lane is None:
            raise InputError(f"nothing was forecast for the series {series!r} at horizon {horizon}")
        usable = lane.ready if memory.by_cutoff else self._usable(lane, lane.n_turns, None)
        slots = [ticket.slot for ticket in usable] + self._free[-1:]
        values, records = self._values[slots], self._records[slots]
        values[-1], records[-1] = 0.5, 0.0
        events = np.append(4 * np.arange(len(usable)) + LEARN, 4 * len(usable) + ISSUE)
        pool = self._pools[horizon].closed().sums[-1:] if self._is_pooled else NO_POOL
        states = self._states[lane.number * n_blends :][:n_blends].copy()
        weights = np.full((len(slots), n_blends * len(memory.experts)), np.nan)
        work = driver.new_work(self._settings, memory.blend, memory.prior)
        inputs = values.ravel(), self._outcomes[slots], pool, events, len(events)
        self._drive(states, self._layout, work, *inputs, records, weights)
        columns = weights[-1].reshape(n_blends, -1).T
        shares = columns if n_blends > 1 else columns[:, 0].tolist()
        found = dict(zip(memory.sorted_experts, shares, strict=True))
        return {name: found[name] for name in memory.experts}

    def _what_calls_need(self) -> str:
        memory = self._memory
        needs = (
            f"{'a' if used else 'no'} {what}"
            for what, used in (("series", memory.is_panel), ("cutoff", memory.by_cutoff))
        )
        return f"this combiner's forecasts have {' and '.join(needs)}, and so must this one"

    def _check_times(
        self, key: object, time: float, clock: Clock | None, cutoff: object
    ) -> float | None:
        if not are_comparable(clock, self._clock):
            raise InputError(
                f"the key {key!r} is unlike this combiner's times, which are {self._clock}"
            )
        if cutoff is None:
            return None
        _, known_by, cutoff_clock = read_key(cutoff)
        if not (known_by < time and are_comparable(clock, cutoff_clock)):
            raise InputError(f"the key {key!r} must be a time after the cutoff {cutoff!r}")
        return known_by

    def _horizon(
        self, name: str, time: float, clock: Clock | None, cutoff: float | None, given: int | None
    ) -> int:
        """As in a table: a difference of whole numbers, or else the rank at this cutoff."""
        if cutoff is None:
            raise InputError("a horizon needs a cutoff")
        if given is not None:
            return as_count(given, "horizon")
        if (self._clock or clock) == "integers":
            return math.ceil(time - cutoff)
        horizon = 1
        while (lane := self._lanes.get((name, horizon))) and lane.last_cutoff == cutoff:
            horizon += 1
        return horizon

    def _new_lane(self, series: str, horizon: int) -> Lane:
        n_lanes = len(self._lanes)
        if len(self._states) == n_lanes * self._memory.n_blends:
            spare = self._memory.new_states(n_lanes + 1)
            self._states = np.vstack([self._states, spare]) if n_lanes else spare
        if self._is_pooled and horizon not in self._pools:
            self._pools[horizon] = LivePool(self._memory.pool(horizon), self._settings)
        self._lanes[series, horizon] = lane = Lane(n_lanes, series, horizon)
        return lane

    def _usable(self, lane: Lane, turn: int, cutoff: float | None) -> list[Ticket]:
        if cutoff is not None:
            if cutoff < lane.learned:
                raise InputError("the cutoff is before an outcome that was already learned from")
            return [ticket for ticket in lane.ready if ticket.time <= cutoff]
        delay, update_every = self._settings.delay, self._settings.update_every
        if turn % update_every:
            return []
        last = last_usable_turn(turn, delay, update_every)
        return [ticket for ticket in lane.ready if ticket.turn <= last]

    def _settle(self, lane: Lane, learned: list[Ticket]) -> None:
        for ticket in learned:
            del lane.waiting[ticket.turn]
            self._free.append(ticket.slot)
            due = ticket.turn if ticket.cutoff is None else ticket.time
            if due > lane.learned:
                lane.learned = due
            lane.settled.append(ticket)
            if len(lane.settled) > self._n_kept:
                gone = lane.settled.popleft()
                if gone.time > lane.forgotten:
                    lane.forgotten = gone.time
                same_key = self._tickets.pop((lane.series, gone.identity))
                if len(same_key) > 1:
                    same_key.remove(gone)
                    self._tickets[lane.series, gone.identity] = same_key
        lane.ready = (
            [] if learned is lane.ready else [t for t in lane.ready if t.turn in lane.waiting]
        )

    def _refuse(
        self, forecasts: Mapping[str, Any], lane: Lane, usable: list[Ticket], n_learned: int
    ) -> None:
        read_forecasts(forecasts, self._settings)
        refused = usable[n_learned]
        self._settle(lane, usable[:n_learned])
        lane.ready.remove(refused)
        outcome, refused.outcome = refused.outcome, None
        raise InputError(
            f"the outcome {outcome} gave losses that are not finite, or too large for the rule; "
            "it was withdrawn, and its key is open again"
        )

    def _pool_sums(self, ticket: Ticket) -> Floats:
        lane, turn, time, cutoff = ticket.lane, ticket.turn, ticket.time, ticket.cutoff
        if cutoff is None:
            if not self._is_immediate:
                delay, update_every = self._settings.delay, self._settings.update_every
                unusable = int(last_usable_turn(turn, delay, update_every)) + 1
                earlier = lane.waiting.get(unusable)
                time = time if unusable == turn else earlier.time if earlier else -math.inf
            cutoff = math.inf if math.isnan(time) else just_before(time)
        pool = self._pools[lane.horizon]
        self._records[ticket.slot, -1] = pool.row_at(cutoff)
        return pool.sums


def _reissued(same_key: list[Ticket], key: object, cutoff: float | None) -> Ticket | None:
    """The open ticket that a repeated call replaces."""
    old = next((ticket for ticket in same_key if ticket.cutoff == cutoff), None)
    if old and old.outcome is not None:
        raise InputError(f"the key {key!r} already has its outcome, so it cannot be predicted")
    return old
