"""The default method: price every variable, prove bounds, play on the working sets, repeat."""

from collections.abc import Sequence

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.chunks import paced
from multiweights._core.solving import Monitor, Status
from multiweights.lp.positive.incumbent import Incumbent
from multiweights.lp.positive.screening import WorkingSet
from multiweights.lp.positive.start import first_weights
from multiweights.lp.positive.subproblem import Subproblem, first_tuning

# Work is counted in entries read, never by the clock, so that a solve can be repeated exactly.
_OVERHEAD = 200_000
_PLAY_PER_PRICING = 10
# A run, from one restart to the next, lasts for this share of the rounds so far.
_RUN_SHARE, _SHORTEST_RUN = 0.15, 20


def search(
    best: Incumbent,
    tol: float,
    max_rounds: int,
    monitor: Monitor,
    start: Sequence[Floats] | None = None,
) -> tuple[Status, int]:
    """Tighten the incumbent's bounds. Return why it stopped, and after how many rounds."""
    state = _Search(best, start)
    return state.run(tol, max_rounds, monitor), state.rounds


class _Search:
    """One solve. Lists hold the cover's entry and then the packing's."""

    def __init__(self, best: Incumbent, start: Sequence[Floats] | None) -> None:
        self.best, self.rounds, pair = best, 0, best.pair
        self._sides = cover, packing = pair.cover, pair.packing
        self._sets = WorkingSet(cover, packing), WorkingSet(packing, cover)
        self._weights = first_weights(pair) if start is None else list(start)
        self._guessing = start is None
        self._loads: list[Floats] = []
        self._raised = np.empty(0, np.bool_)
        self._tuning = first_tuning()
        n_entries = len(cover.lines.others)
        self._pricing_work = n_entries + 10 * (len(cover) + len(packing)) + _OVERHEAD

    def run(self, tol: float, max_rounds: int, monitor: Monitor) -> Status:
        best = self.best
        record, record_rounds = np.inf, 0
        while True:
            self._price()
            if tol < best.gap < 2 * tol:
                best.polish()
            stop = monitor.report(self.rounds, best.lower, best.upper)
            if best.gap <= tol:
                return Status.OPTIMAL
            if stop is not None:
                return stop
            if self.rounds >= max_rounds:
                return Status.ROUND_LIMIT
            if best.gap < 0.99 * record:
                record, record_rounds = best.gap, self.rounds
            elif self.rounds > 20 * record_rounds + 100_000 or best.gap < 1e-13:
                return Status.STALLED
            self._play(self._subproblem(), tol, max_rounds, monitor)

    def _price(self) -> None:
        """Find every variable's load, and offer the weights as an answer."""
        (cover, packing), (x, y) = self._sides, self._weights

        def offer_packing() -> Floats:
            loads = packing.loads_on(cover, y)
            self.best.offer_packing(y, loads, x)
            return loads

        def offer_cover() -> Floats:
            loads = cover.loads_on(packing, x)
            self._raised = self.best.offer_cover(x, loads)
            return loads

        self._loads = self.best.pair.both(offer_packing, offer_cover)

    def _subproblem(self) -> Subproblem:
        for chosen, weights, loads in zip(self._sets, self._weights, self._loads, strict=True):
            chosen.renew(weights, loads, self.best.gap)
        self._keep_feasible()
        if self._guessing:
            self._guessing = False
            self._rescale_guess()
        members = [chosen.members for chosen in self._sets]
        subproblem = Subproblem(self._sides, members, self._weights, self._loads)
        self._loads = []  # Out of date once play begins.
        return subproblem

    def _keep_feasible(self) -> None:
        """Weights would grow without limit in a subproblem whose constraints cannot be met."""
        (cover, packing), (columns, rows) = self._sides, self._sets
        columns.members |= self._raised
        if packing.capped:
            overloaded = packing.loads_on(cover, self._weights[1] * ~rows.members) > cover.prices
            crossing = cover.loads_on(packing, overloaded.astype(np.float64)) > 0
            rows.members |= crossing & (self._weights[1] > 0)

    def _rescale_guess(self) -> None:
        """The guess is cautious. Scale it until half of the larger side's members want to grow."""
        many = int(self._sides[1].outnumbers(self._sides[0]))
        side, other, members = self._sides[many], self._sides[1 - many], self._sets[many].members
        ratios = self._loads[many][members] / side.prices[members]
        middle = np.median(ratios) if len(ratios) else 0.0
        if middle > 0:
            scaled = np.where(other.lines.lengths > 0, 1 / middle, 1.0) * self._weights[1 - many]
            self._weights[1 - many] = np.minimum(scaled, other.caps)
            self._loads[many] = other.loads_on(side, self._weights[1 - many])

    @property
    def _run_length(self) -> int:
        return max(_SHORTEST_RUN, int(_RUN_SHARE * self.rounds))

    def _play(self, subproblem: Subproblem, tol: float, max_rounds: int, monitor: Monitor) -> None:
        """Play until the rounds have doubled, the gap should be met, or pricing is due."""
        affordable = _PLAY_PER_PRICING * self._pricing_work / subproblem.work
        # The gap falls a little faster than the square of the rounds, and polishing trims it.
        needed = self.rounds * ((self.best.gap / tol / 1.25) ** 0.44 - 1) if self.rounds else 0
        wanted = max(self._run_length, int(min(affordable, needed, self.rounds)))
        end = min(self.rounds + wanted, max_rounds)
        while self.rounds < end:
            left = end - self.rounds
            length = left // max(1, left // self._run_length)
            subproblem.restart(self._tuning, length)
            for start, stop in paced(length, subproblem.work // 16):
                subproblem.play(start, stop)
                self.rounds += stop - start
                if monitor.out_of_time:
                    end = 0
                    break
            subproblem.rebalance(self._tuning)
        subproblem.write(self._weights)
