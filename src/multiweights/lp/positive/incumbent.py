"""The best feasible cover and packing found so far, and the bounds that they prove."""

import math

import numpy as np

from multiweights._core.arrays import Bools, Floats
from multiweights.lp.positive import repair
from multiweights.lp.positive.pair import Pair


class Incumbent:
    """Repairs each point that it is offered, and keeps it if it tightens a bound."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self.x, self.upper = np.zeros(len(pair.cover)), math.inf
        self.y, self.lower = np.zeros(len(pair.packing)), 0.0

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)

    def offer_cover(self, x: Floats, row_loads: Floats) -> Bools:
        """Return which columns the repair had to raise."""
        repaired, loads = x.copy(), row_loads.copy()
        repair.top_up(self.pair, repaired, loads, self.pair.packing.limits)
        upper = self.pair.upper_bound(repaired, loads)
        if upper < self.upper:
            self.x, self.upper = repaired, upper
        return repaired > x

    def offer_packing(self, y: Floats, column_loads: Floats, x: Floats) -> None:
        """``x`` is the cover that goes with it, which shows where a fine is the better repair."""
        cover, repaired = self.pair.cover, y.copy()
        repair.shrink(self.pair, repaired, column_loads, cover.limits, x)
        loads = repair.overloads(cover, repaired, column_loads) if cover.capped else column_loads
        lower = self.pair.lower_bound(repaired, loads)
        if self.lower < lower < math.inf:
            self.y, self.lower = repaired, lower

    def polish(self) -> None:
        """Use up the slack that the repairs leave, at the cost of a few passes over the matrix."""
        pair, cover, packing = self.pair, self.pair.cover, self.pair.packing
        self.upper, self.lower = pair.both(
            lambda: pair.upper_bound(self.x, repair.take_slack(cover, packing, self.x)),
            lambda: pair.lower_bound(self.y, repair.take_slack(packing, cover, self.y)),
        )


def relative_gap(lower: float, upper: float) -> float:
    """``upper / lower - 1``, or ``lower / upper - 1`` for bounds below 0."""
    if upper <= lower:
        return 0.0
    return upper / lower - 1 if lower > 0 else lower / upper - 1 if upper < 0 else math.inf
