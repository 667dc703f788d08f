"""What all the series of a panel teach each other, by calendar time.

Each outcome gives every expert its loss relative to the row's mean loss, which is free of the
series' units. The pool keeps running sums of these, and the count of them, up to each time. They
depend on no weights and are rounded to a binary grid, so that sums are exact: the order of
arrival, threads and partitions change nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, OutMatrix, Vector
from multiweights._core.chunks import paced
from multiweights._core.jit import REDUCTION, Kernel, jitable, kernel
from multiweights._core.vectors import dot, largest, scale, total
from multiweights.forecast.engine.values import Values, read_value
from multiweights.forecast.losses import Loss, compiled
from multiweights.forecast.settings import LARGEST_VALUE, Settings

#: A gentle and a sharp weighting: the mean relative loss to the power -3, and to the power -12.
N_POOLED = 2

_GRID = 1.5 * 2.0**32  # Adding and subtracting it rounds to a multiple of 2**-20.
# A loss counts for at most this many times the better experts', or one explosion would hide all
# other differences.
_LARGEST_RATIO = 100.0
# How many times before the latest cutoff stay on record, for series that lag.
KEPT_TIMES = 64


@jitable
def pooled_weights(sums: Floats, prior: Floats, awake: Floats, member: int, out: Floats) -> None:
    n = len(out)
    for i in range(n):
        # One imagined row, with all alike, keeps the first real ones from deciding everything.
        out[i] = awake[i] * (sums[n + i] + 1.0) / (sums[i] + 1.0)
    per_best = 1.0 / largest(out)
    for i in range(n):
        gentle = (out[i] * per_best) ** 3
        out[i] = prior[i] * (gentle**4 if member else gentle)
    scale(out, 1.0 / total(out))


@jitable(fastmath=REDUCTION)
def _add_relative(losses: Floats, present: Floats, sums: Floats) -> None:
    n, count = len(losses), total(present)
    mean, low_total, low_count = total(losses) / count, 0.0, 0.0
    for i in range(n):
        low = present[i] if losses[i] <= mean else 0.0
        low_total += low * losses[i]
        low_count += low
    if low_total > 0.0:
        for i in range(n):
            losses[i] = min(losses[i], _LARGEST_RATIO * low_total / low_count)
    per_mean = count / dot(losses, present)
    if 0.0 < per_mean < math.inf:
        _add_rounded(losses, per_mean, present, sums)


@jitable
def _add_rounded(losses: Floats, factor: float, present: Floats, sums: Floats) -> None:
    n = len(losses)
    for i in range(n):
        sums[i] += (losses[i] * factor + _GRID) - _GRID
        sums[n + i] += present[i]


@cache
def outcome_adder(loss: Loss) -> Kernel[..., None]:
    value = compiled(loss.value)

    @kernel
    def add_outcomes(
        flat: Vector,
        stride: int,
        offsets: Indices,
        levels: Vector,
        outcomes: Vector,
        times: Vector,
        rows: Indices,
        distinct: Vector,
        work: OutMatrix,
        sums: OutMatrix,
    ) -> None:
        """Add each row to the sums of its time, which is one of ``distinct``."""
        losses, present, n = work[0], work[1], work.shape[1]
        by_class, entry = len(offsets) > n * len(levels), 0
        for row in rows:
            entry = find_entry(distinct, times[row], entry + 1) - 1
            outcome = 1.0 if by_class else outcomes[row]
            for blend in range(len(levels)):
                first = n * (int(outcomes[row]) if by_class else blend)
                for i in range(n):
                    losses[i] = read_value(flat, row * stride, offsets[first + i])
                for i in range(n):
                    given = min(LARGEST_VALUE, max(-LARGEST_VALUE, losses[i]))
                    lost = max(0.0, value(given, outcome, levels[blend]))
                    present[i] = 0.0 if math.isnan(losses[i]) else 1.0
                    losses[i] = lost if present[i] > 0.0 else 0.0
                _add_relative(losses, present, sums[entry, 2 * n * blend :])

    return add_outcomes


@jitable
def find_entry(times: Floats, cutoff: float, last: int) -> int:
    """How many of the sorted ``times`` are at most ``cutoff``. It is often ``last + 1``."""
    if (
        last < len(times)
        and times[last] <= cutoff
        and (last + 1 == len(times) or cutoff < times[last + 1])
    ):
        return last + 1
    low, high = 0, len(times)
    while low < high:
        middle = (low + high) // 2
        if times[middle] <= cutoff:
            low = middle + 1
        else:
            high = middle
    return low


@dataclass(frozen=True)
class Pool:
    """One horizon's sums. Row k of ``sums`` covers the first k ``times``, so row 0 is empty.

    A row holds, for each blend, the experts' relative losses and then their counts.
    """

    times: Floats
    sums: Floats
    latest_cutoff: float = -math.inf
    #: Cutoffs before this get nothing, since their own sums have been dropped.
    reach: float = -math.inf

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.empty(0), np.zeros((1, width)))

    @classmethod
    def of_rows(
        cls, settings: Settings, values: Values, outcomes: Floats, times: Floats, rows: Ints
    ) -> Self:
        """The pool of some rows, all of which have outcomes."""
        n, levels = values.offsets.shape[1], np.array(settings.levels)
        distinct = np.unique(times[rows])
        sums, work = np.zeros((len(distinct) + 1, 2 * n * len(levels))), np.empty((2, n))
        source = values.flat, values.stride, values.offsets.ravel(), levels, outcomes, times
        for start, stop in paced(len(rows), values.offsets.size):
            outcome_adder(settings.loss)(*source, rows[start:stop], distinct, work, sums[1:])
        return cls(distinct, np.cumsum(sums, axis=0, out=sums))

    def plus(self, others: Iterable["Pool"]) -> "Pool":
        pools = [self, *others]
        times = np.unique(np.concatenate([pool.times for pool in pools]))
        sums = np.zeros((len(times) + 1, self.sums.shape[1]))
        for pool in pools:
            sums[1:] += pool.sums[pool.times.searchsorted(times, "right")]
        return Pool(times, sums, self.latest_cutoff, self.reach)

    def rows_at(self, cutoffs: Floats | float) -> Ints:
        """The row of ``sums`` that a forecast with each cutoff may use."""
        return np.asarray(self.times.searchsorted(cutoffs, "right") * (cutoffs >= self.reach))

    def trimmed(self, cutoff: float) -> "Pool":
        """Note a forecast's cutoff, and drop sums that are long before the latest one."""
        latest = max(cutoff, self.latest_cutoff)
        first = max(0, int(self.rows_at(latest)) - KEPT_TIMES)
        if first == 0:
            return Pool(self.times, self.sums, latest, self.reach)
        times, sums = self.times[first:].copy(), self.sums[first:].copy()
        sums[0] = 0.0
        return Pool(times, sums, latest, max(self.reach, float(times[0])))
