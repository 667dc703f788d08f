"""Games against an opponent with too many strategies to list."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Status
from multiweights._core.validation import as_choice, as_count, as_range
from multiweights.games.api import solve_game, tolerance
from multiweights.games.inputs import MOST_STRATEGIES
from multiweights.games.opponent import BestResponse, Opponent
from multiweights.games.result import Equilibrium
from multiweights.games.scale import rounding_allowance
from multiweights.games.textbook import checkpoints, round_limit, row_learner

OracleMethod = Literal["auto", "hedge", "linear"]

_FEWEST_SCOUTS = 10
_SCOUTING_RATE = 0.5
_TRUST_IN_BEST = 0.7


@dataclass(frozen=True, kw_only=True, eq=False)
class OracleSolution(Equilibrium):
    """A strategy for the rows, and a mix of the opponent's responses.

    Attributes
    ----------
    row_strategy
        The best response to it pays at least ``lower``.
    responses, column_strategy
        What ``best_response`` returned, and the probability of each.
    row_payoffs
        What each row earns against that mix, which is at most ``upper``.
    calls
        The number of calls of ``best_response``.
    """

    responses: tuple[Any, ...] = field(repr=False)
    calls: int


def solve_oracle_game(
    best_response: BestResponse,
    n_rows: int,
    *,
    payoff_range: tuple[float, float] | None = None,
    tol: float | None = None,
    method: OracleMethod = "auto",
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> OracleSolution:
    """Solve a zero-sum game whose columns are never listed. Rows maximise.

    Parameters
    ----------
    best_response
        Given a distribution x over the rows, returns ``(response, payoffs)``: any object that
        names the column that minimises ``x @ payoffs``, and the column itself. The lower bound
        holds only if the response really is the best.
    n_rows
        The length of x.
    payoff_range
        The least and greatest payoff. ``"hedge"`` and ``"linear"`` need it. Otherwise ``tol`` is
        relative to the range of the payoffs seen.
    method
        ``"auto"`` keeps the responses and re-solves among them. ``"hedge"`` and ``"linear"`` are
        the textbook's: at most ``ln(n_rows) / (2 tol**2)`` and ``ln(n_rows) / tol**2`` rounds,
        each of one call and O(n_rows) work, and one last call that checks the average.
    tol, time_limit, callback
        As in ``solve_game``.

    Examples
    --------
    A guard watches one of 100 doors, and a thief uses any 10 of them:

    >>> import multiweights as mw, numpy as np
    >>> def thief(watched):
    ...     doors = np.argsort(watched)[:10]
    ...     return doors, np.isin(np.arange(100), doors)
    >>> game = mw.solve_oracle_game(thief, 100)
    >>> round(game.value, 6), str(game.status)
    (0.1, 'optimal')
    """
    if not callable(best_response):
        raise InputError("best_response must be a function; solve_game takes a matrix")
    method = as_choice(method, "method", get_args(OracleMethod))
    n_rows = as_count(n_rows, "n_rows", at_most=MOST_STRATEGIES)
    if payoff_range is not None:
        payoff_range = as_range(payoff_range, "payoff_range", any_width=True)
    elif method != "auto":
        raise InputError(f"method={method!r} needs payoff_range, to set its learning rate")
    opponent = Opponent(best_response, n_rows, payoff_range)
    match = _Match(opponent, tolerance(tol, method), Monitor(time_limit, callback))
    status = _keep_responses(match) if method == "auto" else _average_responses(match, method)
    return match.solution(status)


class _Match:
    """Both players' strategies, with what they guarantee measured from the origin."""

    def __init__(self, opponent: Opponent, tol: float, monitor: Monitor) -> None:
        self.opponent, self.tol, self.monitor = opponent, tol, monitor
        self.rounds = 0
        self.x, self.floor = np.full(opponent.n_rows, 1 / opponent.n_rows), -math.inf
        self.mix: dict[int, float] = {}
        self.gains = np.full(opponent.n_rows, math.inf)

    @property
    def gap(self) -> float:
        return float(self.gains.max()) - self.floor

    @property
    def is_solved(self) -> bool:
        return self.gap + 2 * self._allowance <= self.tol * self.opponent.spread

    @property
    def _allowance(self) -> float:
        opponent = self.opponent
        n_terms = max(opponent.n_rows, self.rounds)
        return rounding_allowance(opponent.origin, opponent.spread, n_terms, self.tol)

    @property
    def _bounds(self) -> tuple[float, float]:
        origin, allowance = self.opponent.origin, self._allowance
        if self.gap < -max(2 * allowance, 1e-9 * self.opponent.spread):
            raise InputError(
                "best_response is not giving best responses: an earlier or later one would have "
                "paid less. It must minimise x @ payoffs"
            )
        ceiling = float(self.gains.max())
        return origin + (min(self.floor, ceiling) - allowance), origin + (ceiling + allowance)

    def report(self) -> Status | None:
        status = self.monitor.report(self.rounds, *self._bounds)
        return Status.OPTIMAL if self.is_solved else status

    def solution(self, status: Status) -> OracleSolution:
        opponent, (lower, upper) = self.opponent, self._bounds
        weights = np.array(list(self.mix.values()), dtype=float)
        return OracleSolution(
            status=status,
            value=opponent.origin + (self.floor + self.gap / 2),
            lower=lower,
            upper=upper,
            rounds=self.rounds,
            seconds=self.monitor.seconds,
            history=self.monitor.history,
            row_strategy=self.x,
            column_strategy=weights / weights.sum(),
            row_payoffs=opponent.origin + self.gains,
            responses=tuple(opponent.responses[number] for number in self.mix),
            calls=opponent.calls,
        )


def _average_responses(match: _Match, method: str) -> Status:
    opponent, n_rows = match.opponent, match.opponent.n_rows
    learner, counts = row_learner(method, n_rows, match.tol), Counter[int]()
    x_total, gains_total, earned = np.zeros(n_rows), np.zeros(n_rows), 0.0
    status = None
    for is_due in checkpoints(
        round_limit(method, n_rows, match.tol), lambda: match.monitor.out_of_time
    ):
        x = learner.weights
        number, payoffs = opponent.reply(x)
        learner.update(
            (payoffs - (opponent.low - opponent.origin)) / (opponent.spread or 1) * 2 - 1
        )
        counts[number] += 1
        x_total += x
        gains_total += payoffs
        earned += float((x * payoffs).sum())
        match.rounds += 1
        if is_due:
            # No response to the average play pays less than the best responses did on average.
            match.floor, match.gains = earned / match.rounds, gains_total / match.rounds
            if status := match.report():
                break
    match.x, match.mix = x_total / x_total.sum(), dict(counts)
    match.floor = float((match.x * opponent.reply(match.x)[1]).sum())
    return Status.OPTIMAL if match.is_solved else status or Status.ROUND_LIMIT


def _keep_responses(match: _Match) -> Status:
    """Gather responses near the best strategy so far, solve among them, and repeat."""
    opponent = match.opponent
    kept: dict[int, Floats] = {}

    def ask(x: Floats) -> Floats:
        number, payoffs = opponent.reply(x)
        kept.setdefault(number, payoffs)
        if (floor := float((x * payoffs).sum())) > match.floor:
            match.x, match.floor = x, floor
        return payoffs

    ask(match.x)
    while True:
        known = solve_game(
            np.array(list(kept.values())).T,
            tol=match.tol / 4,
            callback=lambda _: match.monitor.out_of_time,
        )
        if known.row_payoffs.max() <= match.gains.max():
            match.gains = known.row_payoffs
            match.mix = {k: p for k, p in zip(kept, known.column_strategy, strict=True) if p}
        n_kept, match.rounds = len(kept), match.rounds + 1
        ask(known.row_strategy)
        if status := match.report():
            return status
        if len(kept) == n_kept:
            return Status.STALLED
        # The answer among known responses swings wildly. Multiplicative weights from a steadier
        # point find responses that stay useful, and save most of the solves.
        x = _TRUST_IN_BEST * match.x + (1 - _TRUST_IN_BEST) * known.row_strategy
        for _ in range(max(_FEWEST_SCOUTS, len(kept) // 5)):
            if match.monitor.out_of_time:
                break
            payoffs = ask(x)
            x = x * np.exp(_SCOUTING_RATE * (payoffs - payoffs.max()) / opponent.spread)
            x /= x.sum()
