"""The default method: multiplicative weights until the support shows, then an exact step on it."""

import math

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.solving import Status
from multiweights.games.interior import central_path
from multiweights.games.payoffs.base import Payoffs, pure_strategy
from multiweights.games.record import Finished, Profile, Record
from multiweights.games.sampling import pivot_on_samples
from multiweights.games.selfplay import SelfPlay
from multiweights.games.subgames import Subgame, likely_support
from multiweights.games.tracking import track_support

MOST_FACTOR_CELLS = 500_000_000

_SHORTEST_BOUT = 16
_IDLE_BOUTS = 40
_NEWTON_STEPS = 8
# Work is counted in the multiplications that a factorisation would do in the same time.
_WORK_OF_A_STEP, _WORK_OF_A_BOUT = 5e7, 3e11
_SHARE_FOR_SELF_PLAY = 0.12
_SHARE_FOR_SAMPLES = 0.4
_FEW_ROUNDS = 20
_MOST_PIVOT_WORK = 2e6
_NEAR_START = 0.03


def solve_by_default(record: Record, start: tuple[Floats, Floats] | None) -> Status:
    """Leave the answer in the record, and return why the search ended."""
    payoffs = record.payoffs
    try:
        if payoffs.safest is not None:
            record.judge(*map(pure_strategy, payoffs.shape, payoffs.safest))
            if record.is_solved:
                record.report()
        if start is None and (core := payoffs.core(record.check_time)):
            _search_core(record, *core)
        else:
            _search(record, start)
    except Finished as finished:
        if finished.status == Status.OPTIMAL and record.rounds:
            _drop_idle_strategies(record)
        return finished.status
    return Status.STALLED


def _search_core(record: Record, rows: Ints, columns: Ints, core: Payoffs) -> None:
    part = record.for_part(core)
    try:
        _search(part, None)
    finally:
        record.rounds = part.rounds
        record.judge(*Subgame(rows, columns).embedded(record.payoffs.shape, *part.best[:2]))


def _search(record: Record, start: tuple[Floats, Floats] | None) -> None:
    payoffs = record.payoffs
    uniform = record.judge(*(np.ones(n) for n in payoffs.shape))
    first = record.judge(*start) if start else uniform
    record.report()
    is_near = first.gap < _NEAR_START * uniform.gap
    # Asked first in any case: it plans a sparse factor under the time limit, for later steps too.
    if _is_cheap_to_factor(record) and not is_near:
        _solve_from_scratch(record, Subgame(*map(np.arange, payoffs.shape)))
    rough = _find_support(record, first if first.gap < 3 * uniform.gap else uniform, is_near)
    if rough is not None:
        _finish(record, rough)


def _is_cheap_to_factor(record: Record) -> bool:
    payoffs = record.payoffs
    return (
        payoffs.whole_factor_rounds(record.check_time) < _FEW_ROUNDS
        and payoffs.factor_size(*payoffs.shape)[0] <= MOST_FACTOR_CELLS
    )


def _find_support(record: Record, profile: Profile, is_near: bool) -> Profile | None:
    """Play until the exact step is the quicker way on. None if it never fits in memory."""
    payoffs, round_work = record.payoffs, record.payoffs.round_work
    longest_bout = max(8, int(_WORK_OF_A_BOUT / round_work))
    play, idle_bouts, least_gap = SelfPlay(record, profile), 0, profile.gap
    while True:
        finishing = _finishing_work(payoffs, likely_support(profile))
        spent = play.rounds * round_work
        # The gap falls about as fast as the square of the rounds grows.
        rounds_left = max(play.rounds, _SHORTEST_BOUT) * (math.sqrt(profile.gap / record.tol) - 1)
        has_played_enough = is_near or spent >= _SHARE_FOR_SELF_PLAY * finishing
        is_slower = max(spent, rounds_left * round_work) > finishing
        if (has_played_enough and is_slower) or idle_bouts == _IDLE_BOUTS:
            payoffs.prefer_speed(False)
            return profile if finishing < math.inf else None
        if not play.rounds:
            payoffs.prefer_speed(True)
        elif play.rounds <= _SHORTEST_BOUT:
            budget = _SHARE_FOR_SAMPLES * min(finishing, rounds_left * round_work)
            pivot_on_samples(record, profile, budget)
        rough = play.bout(min(longest_bout, max(_SHORTEST_BOUT, play.rounds // 3)))
        profile = record.offer(rough.x, rough.y)
        idle_bouts = 0 if profile.gap < least_gap else idle_bouts + 1
        least_gap = min(least_gap, profile.gap)


def _finishing_work(payoffs: Payoffs, subgame: Subgame) -> float:
    """The work that Newton steps would take, or infinity if they would not fit in memory."""
    cells, work = payoffs.factor_size(*subgame.shape)
    if cells > MOST_FACTOR_CELLS:
        return math.inf
    return _NEWTON_STEPS * (work + _WORK_OF_A_STEP + 2 * payoffs.round_work)


def _finish(record: Record, rough: Profile) -> None:
    """Try pivots, then Newton steps from the rough answer, then the surest: steps from scratch."""
    subgame = likely_support(rough)
    if subgame.work <= _MOST_PIVOT_WORK:
        pivot_on_samples(record, rough, _finishing_work(record.payoffs, subgame))
    _solve_from_scratch(record, track_support(record, subgame, rough))


def _solve_from_scratch(record: Record, subgame: Subgame) -> None:
    """Follow the whole central path of a subgame, and again whenever better replies join it."""
    while True:
        profile = record.best
        for point in central_path(record.payoffs.block(*subgame), record.check_time):
            profile = subgame.offer(record, point.x, point.y)
            inside = profile.gains[subgame.rows].max() - profile.costs[subgame.columns].min()
            if inside < 0.01 * profile.gap and profile.gap > 1e-13:
                break
        larger = subgame.joined_by_replies(profile)
        if larger.shape == subgame.shape or profile.gap <= 1e-13:
            return
        subgame = larger


def _drop_idle_strategies(record: Record) -> None:
    """Newton steps leave specks of weight on losing strategies. Clear them if the proof allows."""
    best = record.best
    (x, y), (row_slacks, column_slacks) = best[:2], best.slacks
    x = np.where(x < np.minimum(row_slacks, 1e-4 * x.max()), 0.0, x)
    y = np.where(y < np.minimum(column_slacks, 1e-4 * y.max()), 0.0, y)
    if (x != best.x).any() or (y != best.y).any():
        record.prefer(x, y)
