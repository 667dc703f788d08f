"""The default method: multiplicative weights until the support shows, then an exact step on it."""

import math

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.solving import Status
from multiweights.games import pivots
from multiweights.games.interior import central_path
from multiweights.games.payoffs.base import Payoffs, pure_strategy
from multiweights.games.record import Finished, Profile, Record
from multiweights.games.selfplay import SelfPlay
from multiweights.games.subgames import Subgame, likely_support
from multiweights.games.tracking import track_support

MOST_FACTOR_CELLS = 500_000_000

_SHORTEST_BOUT = 16
_IDLE_BOUTS = 40
_NEWTON_STEPS = 8
# Work is counted in the multiplications that a factorisation would do in the same time.
_WORK_OF_A_ROUND, _WORK_OF_A_STEP, _WORK_OF_A_BOUT = 2e6, 5e7, 3e11
_SHARE_FOR_SELF_PLAY = 0.12
_MOST_PIVOT_WORK = 2e6
_NEAR_START = 0.03


def solve_by_default(record: Record, start: tuple[Floats, Floats] | None) -> Status:
    """Leave the answer in the record, and return why the search ended."""
    try:
        uniform = record.judge(*(np.ones(n) for n in record.payoffs.shape))
        if record.payoffs.safest is not None:
            record.judge(*map(pure_strategy, record.payoffs.shape, record.payoffs.safest))
        first = record.judge(*start) if start else uniform
        record.report()
        is_near = first.gap < _NEAR_START * uniform.gap
        rough = _find_support(record, first if first.gap < 3 * uniform.gap else uniform, is_near)
        if rough is not None:
            _finish(record, rough)
    except Finished as finished:
        if finished.status == Status.OPTIMAL and record.rounds:
            _drop_idle_strategies(record)
        return finished.status
    return Status.STALLED


def _find_support(record: Record, profile: Profile, is_near: bool) -> Profile | None:
    """Play until the exact step is the quicker way on. None if it never fits in memory."""
    payoffs = record.payoffs
    round_work = _WORK_OF_A_ROUND + payoffs.round_work
    longest_bout = max(8, int(_WORK_OF_A_BOUT / round_work))
    play, idle_bouts, least_gap = SelfPlay(record, profile), 0, profile.gap
    while True:
        finishing = _finishing_work(payoffs, likely_support(profile))
        spent = record.rounds * round_work
        # The gap falls about as fast as the square of the rounds grows.
        rounds_left = max(record.rounds, _SHORTEST_BOUT) * (math.sqrt(profile.gap / record.tol) - 1)
        has_played_enough = is_near or spent >= _SHARE_FOR_SELF_PLAY * finishing
        is_slower = max(spent, rounds_left * round_work) > finishing
        if (has_played_enough and is_slower) or idle_bouts == _IDLE_BOUTS:
            payoffs.prefer_speed(False)
            return profile if finishing < math.inf else None
        if not record.rounds:
            payoffs.prefer_speed(True)
        rough = play.bout(min(longest_bout, max(_SHORTEST_BOUT, record.rounds // 3)))
        profile = record.offer(rough.x, rough.y)
        idle_bouts = 0 if profile.gap < least_gap else idle_bouts + 1
        least_gap = min(least_gap, profile.gap)


def _finishing_work(payoffs: Payoffs, subgame: Subgame) -> float:
    """The work that the exact step would take, or infinity if it would not fit in memory."""
    if subgame.work <= _MOST_PIVOT_WORK:
        return 100 * subgame.work + payoffs.round_work
    cells, work = payoffs.factor_size(*subgame.shape)
    if cells > MOST_FACTOR_CELLS:
        return math.inf
    return _NEWTON_STEPS * (work + _WORK_OF_A_STEP + 2 * payoffs.round_work)


def _finish(record: Record, rough: Profile) -> None:
    """Try pivots, then Newton steps from the rough answer, then the surest: steps from scratch."""
    subgame = likely_support(rough)
    while subgame.work <= _MOST_PIVOT_WORK:
        larger = subgame.joined_by_replies(_pivot(record, subgame))
        if larger.shape == subgame.shape:
            break
        subgame = larger
    subgame = track_support(record, subgame, rough)
    while True:
        profile = record.best
        for point in central_path(record.payoffs.block(*subgame), record.check_time):
            profile = subgame.offer(record, point.x, point.y)
            if point.u - point.w < 0.01 * profile.gap and profile.gap > 1e-13:
                break
        larger = subgame.joined_by_replies(profile)
        if larger.shape == subgame.shape or profile.gap <= 1e-13:
            return
        subgame = larger


def _pivot(record: Record, subgame: Subgame) -> Profile:
    block = record.payoffs.block(*subgame)
    block = np.ascontiguousarray(block if isinstance(block, np.ndarray) else block.toarray())
    answers = pivots.blank_answers(1, *subgame.shape)
    pivots.solve_small(block[None], record.tol, True, answers, pivots.workspace(*subgame.shape))
    return subgame.offer(record, *pivots.parts(answers[0], *subgame.shape)[:2])


def _drop_idle_strategies(record: Record) -> None:
    """Newton steps leave specks of weight on losing strategies. Clear them if the proof allows."""
    best = record.best
    (x, y), (row_slacks, column_slacks) = best[:2], best.slacks
    x = np.where(x < np.minimum(row_slacks, 1e-4 * x.max()), 0.0, x)
    y = np.where(y < np.minimum(column_slacks, 1e-4 * y.max()), 0.0, y)
    if (x != best.x).any() or (y != best.y).any():
        record.prefer(x, y)
