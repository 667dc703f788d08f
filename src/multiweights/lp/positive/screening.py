"""Choosing the variables that the next rounds may move. The rest stay at 0 or at their caps."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import Floats, OutMask, Vector, writes
from multiweights._core.jit import kernel
from multiweights.lp.positive.pair import Side

_OutMarks = Annotated[NDArray[np.uint8], writes(np.uint8)]
# A variable that was let go and is then missed stays for good, so the sets cannot cycle.
_TRIED, _MISSED = 1, 2


class WorkingSet:
    """One side's members."""

    def __init__(self, side: Side, other: Side) -> None:
        self.members = np.zeros(len(side), np.bool_)
        self._side, self._crowded = side, side.outnumbers(other)
        self._marks = np.zeros(len(side), np.uint8)

    def renew(self, weights: Floats, loads: Floats, gap: float) -> None:
        """Keep the variables between their bounds, and those whose loads are near their prices.

        While the gap is wide, so are the errors in the loads, and the margins widen with them.
        The larger side can afford only a narrow one.
        """
        side = self._side
        margin = min(0.02 + 1.5 * gap, 0.15) if self._crowded else max(0.1, 5 * gap)
        _sift(
            side.sign, side.prices, side.caps, weights, loads, margin, max(0.03, 2 * gap),
            self._marks, self.members,
        )  # fmt: skip

    def recall(self) -> None:
        """Bring back every variable that has ever been a member."""
        self.members |= self._marks > 0


@kernel
def _sift(
    sign: float,
    prices: Vector,
    caps: Vector,
    weights: Vector,
    loads: Vector,
    margin: float,
    cap_margin: float,
    marks: _OutMarks,
    members: OutMask,
) -> None:
    for k in range(len(prices)):
        surplus, idle = sign * (loads[k] - prices[k]), weights[k] == 0.0
        mark = marks[k] | members[k]
        mark |= _MISSED * ((mark == _TRIED) & ~members[k] & ((surplus > 0.0) == idle))
        unwanted = idle & ((surplus < -margin * prices[k]) | (caps[k] == 0.0))
        full = (weights[k] == caps[k]) & (surplus > cap_margin * prices[k])
        marks[k], members[k] = mark, ~(unwanted | full) | (mark >= _MISSED)
