"""A combiner's rows as Python objects, which suit one call at a time better than arrays do."""

import math
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.forecast.engine.schedule import N_MARKS
from multiweights.forecast.running.memory import N_FACTS, NO_LABEL, LaneKey, Ledger, Memory


@dataclass(slots=True, eq=False)
class Ticket:
    """One forecast that was issued."""

    lane: "Lane"
    identity: Hashable
    turn: int
    time: float
    cutoff: float | None
    #: Its place in the arrays of values and records, until it is learned from.
    slot: int
    outcome: float | None = None
    forecast: float | Floats = math.nan


@dataclass(slots=True, eq=False)
class Lane:
    number: int
    series: str
    horizon: int
    n_turns: int = 0
    learned: float = -math.inf
    forgotten: float = -math.inf
    last_cutoff: float | None = None
    waiting: dict[int, Ticket] = field(default_factory=dict)
    #: The waiting tickets that have outcomes, by turn.
    ready: list[Ticket] = field(default_factory=list)
    settled: deque[Ticket] = field(default_factory=deque)

    @property
    def keys_rise(self) -> bool:
        """Whether its keys seem to be times, and not ids that come in any order."""
        by_turn = sorted((ticket.turn, ticket.time) for ticket in self.settled)
        return all(earlier[1] < later[1] for earlier, later in pairwise(by_turn))


def unpack(memory: Memory) -> tuple[dict[LaneKey, Lane], list[Ticket]]:
    """Each lane and each ticket. A waiting ticket's slot is its row in the memory's arrays."""
    lanes = [
        Lane(number, series, horizon, int(n_turns), learned, forgotten)
        for number, ((series, horizon), (n_turns, learned, forgotten)) in enumerate(
            zip(memory.lanes, memory.marks.tolist(), strict=True)
        )
    ]
    tickets = []
    for ledger in (memory.settled, memory.waiting):
        forecasts = ledger.records[:, : memory.settings.n_channels].copy()
        for slot, (number, turn, time, cutoff, outcome, label) in enumerate(ledger.facts.tolist()):
            lane = lanes[int(number)]
            identity = time if label == NO_LABEL else memory.labels[int(label)]
            ticket = Ticket(
                lane, identity, int(turn), time, _or_none(cutoff), slot, _or_none(outcome)
            )
            ticket.forecast = forecasts[slot] if forecasts.shape[1] > 1 else forecasts[slot, 0]
            tickets.append(ticket)
            if ticket.turn == lane.n_turns - 1:
                lane.last_cutoff = ticket.cutoff
            if ledger is memory.settled:
                lane.settled.append(ticket)
                continue
            lane.waiting[ticket.turn] = ticket
            if ticket.outcome is not None:
                lane.ready.append(ticket)
    return dict(zip(memory.lanes, lanes, strict=True)), tickets


def pack(memory: Memory, lanes: dict[LaneKey, Lane], values: Floats, records: Floats) -> Memory:
    """Put lanes and tickets back into a memory whose states and pools are up to date."""
    labels: dict[Hashable, int] = {}

    def facts(tickets: list[Ticket]) -> Floats:
        def row(t: Ticket) -> tuple[float | None, ...]:
            label = labels.setdefault(t.identity, len(labels)) if math.isnan(t.time) else NO_LABEL
            return t.lane.number, t.turn, t.time, t.cutoff, t.outcome, label

        return np.array([row(ticket) for ticket in tickets], np.float64).reshape(-1, N_FACTS)

    waiting = [ticket for lane in lanes.values() for ticket in lane.waiting.values()]
    settled = list(_settled_by_turn(lanes))
    slots, n_channels = [ticket.slot for ticket in waiting], memory.settings.n_channels
    open_records = records[slots]
    if memory.blend.pools:
        open_records[:, -1] = 0.0
    forecasts = np.array([ticket.forecast for ticket in settled]).reshape(-1, n_channels)
    marks = [(lane.n_turns, lane.learned, lane.forgotten) for lane in lanes.values()]
    return replace(
        memory,
        lanes={key: lane.number for key, lane in lanes.items()},
        marks=np.array(marks, np.float64).reshape(-1, N_MARKS),
        waiting=Ledger(facts(waiting), open_records),
        waiting_values=values[slots],
        settled=Ledger(facts(settled), forecasts),
        labels=tuple(labels),
    )


def _settled_by_turn(lanes: dict[LaneKey, Lane]) -> Iterator[Ticket]:
    for lane in lanes.values():
        yield from sorted(lane.settled, key=lambda ticket: ticket.turn)


def _or_none(number: float) -> float | None:
    return None if math.isnan(number) else number
