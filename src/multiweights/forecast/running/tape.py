"""Scheduled events with all their inputs, ready to be played, and played again for the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.chunks import paced
from multiweights._core.threads import run_together
from multiweights.forecast.engine.driver import LEARN, NO_WEIGHTS, driver, layout_of, new_work
from multiweights.forecast.engine.values import Values
from multiweights.forecast.running.memory import Memory

# With fewer forecasts than this, a second thread costs more than it saves.
_FEWEST_FOR_THREADS = 200_000


@dataclass(frozen=True)
class Tape:
    memory: Memory  #: Before the first event.
    values: Values
    outcomes: Floats
    pool: Floats
    events: Ints
    lane_starts: Ints  #: Where each lane's events start, then where the last one's end.
    records: Floats
    n_threads: int
    #: Raises the error for a row that was refused, while learning from it or not.
    refuse: Callable[[int, bool], NoReturn]
    #: Whether the states keep the totals that only a bound needs.
    audits: bool

    def play(self, weights: Floats = NO_WEIGHTS) -> Floats:
        """Fill the records, and ``weights`` if given. Return the states after the last event."""
        memory, settings, blend = self.memory, self.memory.settings, self.memory.blend
        states, drive = memory.states.copy(), driver(blend.steps(settings.loss)).compiled
        layout = layout_of(settings, blend, len(memory.start[0]), self.values, self.audits)
        cuts = self._cuts()
        parts = [
            (self.events[cuts[k] : cuts[k + 1]], new_work(settings, blend, memory.prior))
            for k in range(len(cuts) - 1)
        ]

        def play_some(task: tuple[Ints, Floats]) -> None:
            events, work = task
            inputs = self.values.flat, self.outcomes, self.pool, events, len(events)
            done = drive(states, layout, work, *inputs, self.records, weights)
            if done < len(events):
                self.refuse(int(events[done]) >> 2, events[done] & 3 == LEARN)

        for start, stop in paced(int(np.diff(cuts).max(initial=0)), self.values.offsets.size):
            run_together(play_some, [(events[start:stop], work) for events, work in parts])
        return states

    def _cuts(self) -> Ints:
        """Share the events among threads, at the starts of lanes."""
        n_events = int(self.lane_starts[-1])
        is_large = n_events * self.values.offsets.size > 2 * _FEWEST_FOR_THREADS
        even = np.linspace(0, n_events, 1 + (self.n_threads if is_large else 1))
        return np.unique(self.lane_starts[self.lane_starts.searchsorted(even)])
