"""The steps of rules that give some weight back after each round.

With a positive share no weight can underflow, so they keep probabilities and need no logarithms.
With none they are Hedge.
"""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.elementary import exp
from multiweights._core.jit import jitable
from multiweights._core.vectors import copy, smallest, total
from multiweights.learners.exponential import (
    GAP,
    N_ROWS,
    N_SCALARS,
    RATE,
    SHARE,
    WORK,
    Exponential,
    accumulate,
    record_gap,
    score_by_totals,
    someone_survives,
    start_exponential,
)
from multiweights.learners.rule import Bound, Round, State

MIXED, SHARING_ROWS = N_ROWS, N_ROWS + 1
ROUNDS = N_SCALARS


def start_sharing(prior: Floats, rate: float, share: float, *rows: Floats) -> State:
    """The starting state, followed by a rule's own rows."""
    state = start_exponential(prior, rate, 0.0, extra_rows=1 + len(rows))
    state.vectors[MIXED:], state.scalars[SHARE] = [prior, *rows], share
    return state


@jitable
def share_towards(state: State, played: Round, target: Floats, target_mass: float) -> float:
    """Take a Hedge step, then mix in ``target / target_mass``.

    WORK is left with the weights before the mixing; the factor that normalises them is returned.
    """
    state.scalars[ROUNDS] += 1.0
    share, rate = state.scalars[SHARE], state.scalars[RATE]
    mixed, work = state.vectors[MIXED], state.vectors[WORK]
    if share == 0.0:
        accumulate(state, played.losses, 1.0)
        return 0.0
    for i in range(len(work)):
        loss = played.losses[i]
        work[i] = loss if mixed[i] > 0.0 else math.inf
    least = smallest(work)
    for i in range(len(work)):
        work[i] = mixed[i] * exp(rate * (least - work[i]))
    factor = 1.0 / total(work)
    kept, given = (1.0 - share) * factor, share / target_mass
    for i in range(len(work)):
        mixed[i] = kept * work[i] + given * target[i]
    return factor


@dataclass(frozen=True)
class Sharing(Exponential, abstract=True):
    """Base of those rules. Unless ``update`` is replaced, the share goes to the prior."""

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        if state.scalars[SHARE] > 0.0:
            copy(state.vectors[MIXED], out)
        else:
            score_by_totals(state, awake, out)

    @staticmethod
    def update(state: State, played: Round) -> None:
        share_towards(state, played, state.prior, 1.0)

    audit = staticmethod(record_gap)
    admits = staticmethod(someone_survives)

    def log_weights(self, state: State) -> Floats:
        if state.scalars[SHARE] == 0:
            return super().log_weights(state)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(state.vectors[MIXED]))

    def bound(self, state: State) -> Bound | None:
        rate, share, rounds = state.scalars[[RATE, SHARE, ROUNDS]].tolist()
        if rate == 0 or share == 1:
            return None
        given_away = -max(0.0, rounds - 1) * math.log1p(-share)
        return Bound(1 / rate, given_away / rate + state.scalars[GAP])

    def switching_bound(self, state: State, visited: Ints) -> float | None:
        rate, share, rounds = state.scalars[[RATE, SHARE, ROUNDS]].tolist()
        n_switches = len(visited) - 1
        if rate == 0 or share == 1 or (share == 0 and n_switches):
            return None
        cost = self._entry_cost(state.prior, visited, rounds)
        cost -= (rounds - 1 - n_switches) * math.log1p(-share)
        cost -= n_switches * math.log(share or 1)
        return float(cost / rate + state.scalars[GAP])

    def _entry_cost(self, prior: Floats, visited: Ints, rounds: float) -> float:
        """The log of how much of the target each visited expert can count on, negated."""
        return -float(np.log(prior[visited]).sum())
