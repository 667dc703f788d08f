"""A pool that takes one outcome at a time, in place."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.forecast.engine.pool import KEPT_TIMES, Pool, outcome_adder
from multiweights.forecast.engine.values import Values
from multiweights.forecast.settings import Settings

_ONE_TIME = np.zeros(1)


class LivePool:
    def __init__(self, pool: Pool, settings: Settings) -> None:
        self._add, self._levels = outcome_adder(settings.loss), np.array(settings.levels)
        self._row, self._added = np.zeros(1, np.int64), np.empty((1, pool.sums.shape[1]))
        self._work = np.empty((2, pool.sums.shape[1] // (2 * len(self._levels))))
        self._open(pool)

    def _open(self, pool: Pool) -> None:
        self._times: list[float] = pool.times.tolist()
        self._latest_cutoff, self._reach = pool.latest_cutoff, pool.reach
        #: As in a pool, with room to grow.
        self.sums = np.vstack(
            [pool.sums, np.empty((len(pool.sums) + KEPT_TIMES, pool.sums.shape[1]))]
        )

    def closed(self) -> Pool:
        sums = self.sums[: len(self._times) + 1].copy()
        return Pool(np.array(self._times), sums, reach=self._reach).trimmed(self._latest_cutoff)

    def row_at(self, cutoff: float) -> int:
        """The row of ``sums`` that a forecast with this cutoff may use."""
        if self._latest_cutoff < cutoff < math.inf:
            self._latest_cutoff = cutoff
        # Sums that closing would drop go unused, or resuming would change the numbers.
        first = bisect_right(self._times, self._latest_cutoff) - KEPT_TIMES
        reach = max(self._reach, self._times[first]) if first > 0 else self._reach
        return bisect_right(self._times, cutoff) if cutoff >= reach else 0

    def add(self, values: Values, outcomes: Floats, row: int, time: float) -> None:
        """Add one row's outcome. If its key is not a time, it joins the latest."""
        if len(self._times) + 1 == len(self.sums):
            self._open(self.closed())
        times, sums, added = self._times, self.sums, self._added
        if math.isnan(time):
            time = times[-1] if times else 0.0
        place = bisect_left(times, time)
        if place == len(times) or times[place] != time:
            times.insert(place, time)
            sums[place + 1 : len(times) + 1] = sums[place : len(times)]
        added.fill(0.0)
        source = values.flat[row * values.stride :], 0, values.offsets.ravel(), self._levels
        self._add(*source, outcomes[row:], _ONE_TIME, self._row, _ONE_TIME, self._work, added)
        sums[place + 1 : len(times) + 1] += added
