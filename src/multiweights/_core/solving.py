"""What all solvers share: a status, a result shape, a time limit and a callback."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from time import perf_counter

from multiweights._core.errors import InputError
from multiweights._core.validation import as_number


class Status(StrEnum):
    """Why a solver stopped. Whatever the status, the bounds that come with it are true."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    NO_MARGIN = "no_margin"
    TIME_LIMIT = "time_limit"
    ROUND_LIMIT = "round_limit"
    STOPPED = "stopped"
    STALLED = "stalled"

    @property
    def message(self) -> str:
        """What the status means, and what to do next."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.OPTIMAL: "the bounds are within the tolerance",
    Status.FEASIBLE: "a point that meets the constraints was found",
    Status.INFEASIBLE: "no point meets the constraints",
    Status.UNBOUNDED: "the objective can grow without limit",
    Status.NO_MARGIN: "the promised margin does not exist; try a smaller one",
    Status.TIME_LIMIT: "time ran out; the bounds hold, and more time would tighten them",
    Status.ROUND_LIMIT: "the rounds ran out; the bounds hold, and more would tighten them",
    Status.STOPPED: "the callback asked to stop; the bounds hold",
    Status.STALLED: "rounding keeps the bounds apart; they hold, but the tolerance is too small",
}


@dataclass(frozen=True)
class Progress:
    """The bounds proved so far. A solver's ``callback`` gets one, and returns True to stop."""

    rounds: int
    seconds: float
    lower: float
    upper: float


Callback = Callable[[Progress], bool | None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    """The fields of every solver's result: ``lower <= optimum <= upper``, and how it got there."""

    status: Status
    value: float
    lower: float
    upper: float
    rounds: int
    seconds: float
    history: tuple[Progress, ...] = field(default=(), repr=False)

    @property
    def gap(self) -> float:
        """``upper - lower``."""
        return 0.0 if self.upper == self.lower else self.upper - self.lower


class Monitor:
    """One solve's clock, callback and history of bounds."""

    _LONGEST_HISTORY = 1024

    def __init__(self, time_limit: float | None = None, callback: Callback | None = None) -> None:
        if callback is not None and not callable(callback):
            raise InputError(f"callback must be a function, not {callback!r}")
        self._time_limit = (
            math.inf
            if time_limit is None
            else as_number(time_limit, "time_limit", at_least=0, finite=False)
        )
        self._callback = callback
        self._history: list[Progress] = []
        self._began = perf_counter()

    @property
    def seconds(self) -> float:
        return perf_counter() - self._began

    @property
    def out_of_time(self) -> bool:
        return self.seconds >= self._time_limit

    @property
    def history(self) -> tuple[Progress, ...]:
        return tuple(self._history)

    def report(self, rounds: int, lower: float, upper: float) -> Status | None:
        """Record true bounds. Return the reason to stop, if there is one."""
        progress = Progress(rounds, self.seconds, lower, upper)
        if len(self._history) == self._LONGEST_HISTORY:
            del self._history[1::2]
        self._history.append(progress)
        if self._callback is not None and self._callback(progress):
            return Status.STOPPED
        return Status.TIME_LIMIT if self.out_of_time else None
