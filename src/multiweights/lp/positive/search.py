"""The default method: sweep; then price every variable, prove bounds, play on the working sets,
and repeat."""

from collections.abc import Sequence

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.chunks import paced
from multiweights._core.solving import Monitor, Status
from multiweights.lp.positive.incumbent import Incumbent
from multiweights.lp.positive.knapsack import fill_knapsack
from multiweights.lp.positive.pair import Pair
from multiweights.lp.positive.screening import WorkingSet
from multiweights.lp.positive.subproblem import Subproblem, first_tuning
from multiweights.lp.positive.sweeps import Sweeps

# Sweeps go on for as long as three of them cut the gap to this share.
_FEWEST_SWEEPS, _MOST_SWEEPS, _BRISK = 12, 200, 0.75
# Work is counted in entries read, never by the clock, so that a solve can be repeated exactly.
_OVERHEAD = 200_000
_PLAY_PER_PRICING = 15
# A run, from one restart to the next, lasts for this share of the rounds so far. The start is
# worth so many of them.
_RUN_SHARE, _SHORTEST_RUN, _HEAD_START = 0.25, 20, 45
# A gap of this share of the last milestone's is the next.
_HEADWAY = 0.65


def search(
    best: Incumbent,
    tol: float,
    max_rounds: int,
    monitor: Monitor,
    start: Sequence[Floats] | None = None,
) -> tuple[Status, int]:
    """Tighten the incumbent's bounds. Return why it stopped, and after how many rounds."""
    weights, rounds = (list(start), 0) if start else _open(best.pair, tol, max_rounds, monitor)
    state = _Search(best, weights, rounds)
    return state.run(tol, max_rounds, monitor), state.rounds


def _open(pair: Pair, tol: float, max_rounds: int, monitor: Monitor) -> tuple[list[Floats], int]:
    """A rough cover and packing, and the rounds that they took."""
    order = 1 if pair.cover.outnumbers(pair.packing) else -1
    many, few = (pair.cover, pair.packing)[::order]
    if len(few) == 0:
        return [
            np.zeros(len(pair.cover)),
            np.where(pair.packing.caps < np.inf, pair.packing.caps, 0.0),
        ], 0
    if len(few) == 1:
        return list(fill_knapsack(many, few)[::order]), 0
    sweeps = Sweeps(many, few)
    gaps: list[float] = []
    while len(gaps) < min(max_rounds, _MOST_SWEEPS) and not monitor.out_of_time:
        gaps.append(sweeps.play())
        if gaps[-1] < tol / 2 or (len(gaps) >= _FEWEST_SWEEPS and not gaps[-1] < _BRISK * gaps[-4]):
            break
    return [sweeps.replies, sweeps.weights][::order], len(gaps)


class _Search:
    """One solve. Lists hold the cover's entry and then the packing's."""

    def __init__(self, best: Incumbent, weights: list[Floats], rounds: int) -> None:
        self.best, self._weights, self.rounds = best, weights, rounds
        self._sides = cover, packing = best.pair.cover, best.pair.packing
        self._sets = WorkingSet(cover, packing), WorkingSet(packing, cover)
        self._loads: list[Floats] = []
        self._raised = np.empty(0, np.bool_)
        self._tuning = first_tuning()
        self._milestone = np.inf, rounds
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
        if self._is_stuck():
            for chosen in self._sets:
                chosen.recall()
        self._keep_feasible()
        members = [chosen.members for chosen in self._sets]
        subproblem = Subproblem(self._sides, members, self._weights, self._loads)
        self._loads = []  # Out of date once play begins.
        return subproblem

    def _is_stuck(self) -> bool:
        """Whether the gap has hardly moved while the rounds doubled.

        In a degenerate problem, each subproblem's answer may offend variables that just left.
        """
        if self.best.gap < _HEADWAY * self._milestone[0]:
            self._milestone = self.best.gap, self.rounds
        return self.rounds >= 2 * self._milestone[1] + _HEAD_START

    def _keep_feasible(self) -> None:
        """Weights would grow without limit in a subproblem whose constraints cannot be met."""
        (cover, packing), (columns, rows) = self._sides, self._sets
        columns.members |= self._raised
        if packing.capped:
            overloaded = packing.loads_on(cover, self._weights[1] * ~rows.members) > cover.prices
            crossing = cover.loads_on(packing, overloaded.astype(np.float64)) > 0
            rows.members |= crossing & (self._weights[1] > 0)

    @property
    def _run_length(self) -> int:
        return max(_SHORTEST_RUN, int(_RUN_SHARE * (self.rounds + _HEAD_START)))

    def _play(self, subproblem: Subproblem, tol: float, max_rounds: int, monitor: Monitor) -> None:
        """Play until the rounds have doubled, the gap should be met, or pricing is due."""
        affordable = _PLAY_PER_PRICING * self._pricing_work / subproblem.work
        # The gap falls a little faster than the square of the rounds, and polishing trims it.
        age = self.rounds + _HEAD_START
        needed = age * ((self.best.gap / tol / 1.25) ** 0.44 - 1)
        wanted = max(self._run_length, int(min(affordable, needed, age)))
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
