"""The best strategies so far, and the bounds that they prove."""

import math
from typing import NamedTuple

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.solving import Monitor, Status
from multiweights.games.inputs import Labels
from multiweights.games.payoffs.base import Payoffs
from multiweights.games.result import GameSolution
from multiweights.games.scale import rounding_allowance


class Finished(Exception):
    """Ends a solve from any depth. The record holds the answer."""

    def __init__(self, status: Status) -> None:
        self.status = status


def check_time(monitor: Monitor) -> None:
    if monitor.out_of_time:
        raise Finished(Status.TIME_LIMIT)


class Profile(NamedTuple):
    """Both strategies, with ``gains = A @ y`` and ``costs = x @ A`` in units of the spread."""

    x: Floats
    y: Floats
    gains: Floats
    costs: Floats

    @property
    def gap(self) -> float:
        return max(0.0, float(self.gains.max() - self.costs.min()))

    @property
    def value(self) -> float:
        return float((self.x * self.gains).sum())

    @property
    def slacks(self) -> tuple[Floats, Floats]:
        """How much worse than the profile each row would do, and each column."""
        value = self.value
        return value - self.gains, self.costs - value


class _Proof(NamedTuple):
    """A strategy, the opponent's payoffs against it, and the worst of them before and after
    the allowance for rounding. All are measured from the origin."""

    strategy: Floats
    payoffs: Floats
    worst: float
    bound: float


class Record:
    """Judges the strategies that solvers offer, on the user's own matrix in float64."""

    def __init__(self, payoffs: Payoffs, tol: float, monitor: Monitor) -> None:
        self.payoffs, self.tol, self._monitor = payoffs, tol, monitor
        self.rounds = 0
        self._row = _Proof(np.empty(0), np.empty(0), -math.inf, -math.inf)
        self._column = _Proof(np.empty(0), np.empty(0), math.inf, math.inf)

    def for_part(self, payoffs: Payoffs) -> "Record":
        """A blank record, on the same clock, for a subgame whose bounds hold in the whole game."""
        return Record(payoffs, self.tol, self._monitor)

    def offer(self, x: Floats, y: Floats, *, replace: bool = False) -> Profile:
        """``judge``, then ``report``."""
        profile = self.judge(x, y, replace=replace)
        self.report()
        return profile

    def report(self) -> None:
        """Report the bounds, and raise ``Finished`` if it is time to stop."""
        status = self._monitor.report(self.rounds, *self._bounds)
        if self.is_solved:
            raise Finished(Status.OPTIMAL)
        if status is not None:
            raise Finished(status)

    def check_in(self) -> None:
        """The same for work that goes on after the bounds have met."""
        if status := self._monitor.report(self.rounds, *self._bounds):
            raise Finished(status)

    def judge(self, x: Floats, y: Floats, *, replace: bool = False) -> Profile:
        """Keep each strategy if it is the best yet, or in any case with ``replace``."""
        x, y = x / x.sum(), y / y.sum()
        gains, costs = self.payoffs.earnings(x, y)
        floor, ceiling = float(costs.min()), float(gains.max())
        if replace or floor >= self._row.worst:
            self._row = _Proof(x, costs, floor, floor - self._allowance(x))
        if replace or ceiling <= self._column.worst:
            self._column = _Proof(y, gains, ceiling, ceiling + self._allowance(y))
        return self._profile(x, y, gains, costs)

    def prefer(self, x: Floats, y: Floats) -> bool:
        """Take these strategies in place of the best, if they too meet the tolerance."""
        before = self._row, self._column
        self.judge(x, y, replace=True)
        is_taken = self.is_solved
        if not is_taken:
            self._row, self._column = before
        return is_taken

    def check_time(self) -> None:
        check_time(self._monitor)

    @property
    def is_out_of_time(self) -> bool:
        return self._monitor.out_of_time

    @property
    def is_solved(self) -> bool:
        spread = self.payoffs.spread  # In a constant game, whatever gap remains is rounding.
        return not spread or self._column.bound - self._row.bound <= self.tol * spread

    @property
    def best(self) -> Profile:
        row, column = self._row, self._column
        return self._profile(row.strategy, column.strategy, column.payoffs, row.payoffs)

    def _profile(self, x: Floats, y: Floats, gains: Floats, costs: Floats) -> Profile:
        spread = self.payoffs.spread or 1.0
        return Profile(x, y, gains / spread, costs / spread)

    def _allowance(self, strategy: Floats) -> float:
        n_terms = int(np.count_nonzero(strategy))
        return rounding_allowance(self.payoffs.origin, self.payoffs.spread, n_terms, self.tol)

    @property
    def _bounds(self) -> tuple[float, float]:
        payoffs = self.payoffs
        lower, upper = payoffs.origin + self._row.bound, payoffs.origin + self._column.bound
        return max(payoffs.low, lower), min(payoffs.high, upper)

    def solution(self, status: Status, labels: Labels) -> GameSolution:
        row, column, origin = self._row, self._column, self.payoffs.origin
        lower, upper = self._bounds
        return GameSolution(
            status=status,
            value=min(max(origin + (row.worst / 2 + column.worst / 2), lower), upper),
            lower=lower,
            upper=upper,
            rounds=self.rounds,
            seconds=self._monitor.seconds,
            history=self._monitor.history,
            row_strategy=row.strategy,
            column_strategy=column.strategy,
            row_payoffs=origin + column.payoffs,
            column_payoffs=origin + row.payoffs,
            labels=labels,
        )
