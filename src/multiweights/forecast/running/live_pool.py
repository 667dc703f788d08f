"""A pool that takes one outcome at a time, in place."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.forecast.engine.pool import KEPT_TIMES, Pool, outcome_adder
from multiweights.forecast.engine.values import Values
from multiweights.forecast.settings import Settings

# With this as the only distinct time, a row goes to the first row of the sums whatever its time.
_ANY_TIME = np.array([-math.inf])


class LivePool:
    def __init__(self, pool: Pool, settings: Settings) -> None:
        self._add, self._levels = outcome_adder(settings.loss).unchecked, np.array(settings.levels)
        self._row = np.zeros(1, np.int64)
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
        if cutoff == self._latest_cutoff >= self._reach:
            return bisect_right(self._times, cutoff)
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
        times, sums = self._times, self.sums
        if math.isnan(time):
            time = times[-1] if times else 0.0
        first = bisect_left(times, time) + 1
        if first > len(times) or times[first - 1] != time:
            times.insert(first - 1, time)
            sums[first : len(times) + 1] = sums[first - 1 : len(times)]
        is_latest = first == len(times)
        added = sums[first:] if is_latest else np.zeros_like(sums[:1])
        self._row[0] = row
        self._add(
            values.flat, values.stride, values.offsets.ravel(), self._levels, outcomes,
            outcomes, self._row, _ANY_TIME, self._work, added,
        )  # fmt: skip
        if not is_latest:
            sums[first : len(times) + 1] += added
