"""When each outcome may be used. This is the one place that decides it.

A lane is one series at one horizon. Its rows take turns 0, 1, 2, ... With cutoffs, an outcome is
usable once its time is at or before a forecast's cutoff. Without them, turn t may use the turns
up to ``last_usable_turn``.
"""

import math

from multiweights._core.arrays import (
    Indices,
    OutIndices,
    OutMask,
    OutMatrix,
    OutVector,
    Vector,
)
from multiweights._core.jit import jitable, kernel
from multiweights.forecast.engine.driver import ISSUE, LEARN, SWITCH

# A lane's marks: the number of its turns so far, the latest time (or turn, without cutoffs) that
# it has learned from, and the latest time of a settled row that it no longer remembers.
N_TURNS, LEARNED, FORGOTTEN, N_MARKS = range(4)
NEW_MARKS = (0.0, -math.inf, -math.inf)


@jitable
def last_usable_turn(turn: float, delay: int, update_every: int) -> float:
    """Weights stay frozen through a block, so all its rows see what its first row sees."""
    return (turn if update_every == 1 else turn - turn % update_every) - delay - 1.0


@jitable
def just_before(time: float) -> float:
    """The pool's cutoff for a forecast that may use nothing from ``time`` onwards."""
    return math.nextafter(time, -math.inf)


@kernel
def schedule(
    order: Indices,
    starts: Indices,
    times: Vector,
    cutoffs: Vector,
    outcomes: Vector,
    old_turns: Vector,
    delay: int,
    update_every: int,
    renews: OutMask,
    marks: OutMatrix,
    events: OutIndices,
    event_starts: OutIndices,
    learned: OutMask,
    pool_cutoffs: OutVector,
) -> None:
    """Write the events of each lane k, whose rows are ``order[starts[k] : starts[k + 1]]``.

    The first rows were issued earlier, at ``old_turns``; those marked in ``renews`` are issued
    again if their lane has learned nothing too recent, and otherwise unmarked. ``cutoffs`` is
    empty if there are none, and ``pool_cutoffs`` if they are not wanted.
    """
    n_old, by_cutoff, n_events = len(old_turns), len(cutoffs) > 0, 0
    for k in range(len(marks)):
        mark, head, first_new = marks[k], starts[k], starts[k]
        while first_new < starts[k + 1] and order[first_new] < n_old:
            first_new += 1
        shift = mark[N_TURNS] - first_new  # From a new row's position to its turn.
        mark[N_TURNS] = shift + starts[k + 1]
        event_starts[k], events[n_events] = n_events, 4 * k + SWITCH
        n_events += 1
        for position in range(starts[k], starts[k + 1]):
            row = order[position]
            turn = old_turns[row] if row < n_old else shift + position
            limit = cutoffs[row] if by_cutoff else last_usable_turn(turn, delay, update_every)
            if row < n_old and not (renews[row] and mark[LEARNED] <= limit):
                renews[row] = False
                continue
            while head < position and (update_every == 1 or turn % update_every == 0):
                known = order[head]
                known_turn = old_turns[known] if known < n_old else shift + head
                due = times[known] if by_cutoff else known_turn
                if due > limit:
                    break
                if not math.isnan(outcomes[known]):
                    events[n_events], learned[known] = 4 * known + LEARN, True
                    mark[LEARNED] = max(mark[LEARNED], due)
                    n_events += 1
                head += 1
            events[n_events] = 4 * row + ISSUE
            n_events += 1
            if len(pool_cutoffs):
                # Without cutoffs, other series count until this one's first unusable row.
                unusable = position - int(turn - limit - 1.0)
                if not by_cutoff:
                    limit = (
                        just_before(times[order[unusable]]) if unusable >= starts[k] else -math.inf
                    )
                pool_cutoffs[row] = limit
    event_starts[len(marks)] = n_events
