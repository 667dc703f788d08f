"""Choosing the variables that the next rounds may move. The rest stay at 0 or at their caps."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from multiweights._core.arrays import Bools, Floats, Indices, OutMask, OutVector, Vector, writes
from multiweights._core.jit import kernel
from multiweights.lp.positive.lines import Positions, span
from multiweights.lp.positive.pair import Side

_OutMarks = Annotated[NDArray[np.uint8], writes(np.uint8)]
# A variable that was let go and is then missed stays for good, so the sets cannot cycle.
_TRIED, _MISSED = 1, 2

# A variable whose load is within this share of its price is nearly worth moving.
_MARGIN = 0.1
# Each constraint makes room for this many newcomers, and more for each variable that it uses.
_FIRST_QUOTA, _QUOTA, _QUOTA_GROWTH = 5.0, 2.0, 0.4


class WorkingSet:
    """One side's members."""

    def __init__(self, side: Side, other: Side) -> None:
        self.members = np.zeros(len(side), np.bool_)
        self._side, self._other = side, other
        self._marks = np.zeros(len(side), np.uint8)
        self._fresh = True

    def renew(self, weights: Floats, loads: Floats, gap: float) -> None:
        """Keep the variables in use, and admit those that are nearly worth using.

        While the gap is wide, so are the errors in the loads, and the margins widen with them.
        The larger side cannot afford that, and admits by quota.
        """
        side, nearly = self._side, np.empty(len(weights), np.bool_)
        crowded = side.outnumbers(self._other)
        margin = np.inf if self._fresh else _MARGIN if crowded else max(_MARGIN, 10 * gap)
        _sift(
            side.sign, side.prices, side.caps, weights, loads, margin, max(_MARGIN, 5 * gap),
            self._marks, self.members, nearly,
        )  # fmt: skip
        if crowded:
            self._admit_best(nearly, weights, loads)
        else:
            self.members |= nearly
        self._marks |= self.members
        self._fresh = False

    def _admit_best(self, nearly: Bools, weights: Floats, loads: Floats) -> None:
        side, candidates = self._side, np.flatnonzero(nearly)
        pulls = side.sign * (loads[candidates] / side.prices[candidates] - 1)
        # Sorting 16-bit keys takes linear time.
        ranks = (32767 * (1 - pulls / (1 + np.abs(pulls)))).astype(np.uint16)
        quotas = self._first_quotas() if self._fresh else np.full(len(self._other), _QUOTA)
        # Where the sides are alike in size the quotas admit all, which would take much memory.
        share = 1 / 4 if len(side) > 2 * len(self._other) else 1 / 8
        most = min(3 * (quotas.sum() + np.count_nonzero(self.members)), share * len(side) + 1000)
        order = candidates[np.argsort(ranks, kind="stable")[: int(most)]]
        _admit(side.lines.starts, side.lines.others, weights, order, quotas, self.members)

    def _first_quotas(self) -> Floats:
        """A few more than twice the variables that each constraint needs at their caps."""
        side, other = self._side, self._other
        if not side.capped:
            return np.full(len(other), _FIRST_QUOTA)
        reach = np.maximum(side.loads_on(other, side.caps), other.prices)
        return _FIRST_QUOTA + 2 * (other.lines.lengths * (other.prices / reach))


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
    nearly: OutMask,
) -> None:
    """Decide the members that need no quota, and mark the others that are nearly worth using."""
    for k in range(len(prices)):
        surplus, idle = sign * (loads[k] - prices[k]), weights[k] == 0.0
        marks[k] |= _MISSED * ((marks[k] == _TRIED) & ~members[k] & ((surplus > 0.0) == idle))
        settled = idle | ((weights[k] == caps[k]) & (surplus > cap_margin * prices[k]))
        members[k] = member = ~settled | (marks[k] >= _MISSED)
        nearly[k] = idle & ~member & (surplus > -margin * prices[k]) & (caps[k] > 0.0)


@kernel
def _admit(
    starts: Positions,
    others: Positions,
    weights: Vector,
    order: Indices,
    quotas: OutVector,
    members: OutMask,
) -> None:
    """Admit candidates, best first, while some constraint that they cross has room for them.

    The best candidates overall crowd around a few constraints, and would leave the rest unhelped.
    """
    for line in range(len(members)):
        if weights[line] > 0.0:
            for at in span(starts, line):
                quotas[others[at]] += _QUOTA_GROWTH
    for line in order:
        wanted = False
        for at in span(starts, line):
            wanted |= quotas[others[at]] >= 1.0
        if wanted:
            members[line] = True
            for at in span(starts, line):
                quotas[others[at]] -= 1.0
