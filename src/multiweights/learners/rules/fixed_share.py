"""Fixed share: Hedge that can follow a change of leader."""

import math
from dataclasses import dataclass

from multiweights._core.arrays import Floats
from multiweights._core.elementary import log
from multiweights._core.validation import as_number
from multiweights._core.vectors import exponentiate, fill, total
from multiweights.learners.exponential import (
    GAP,
    LOG,
    N_SCALARS,
    WORK,
    Exponential,
    accumulate,
    check_rate,
    rebase,
    record_gap,
    refresh_logs,
    someone_survives,
    start_exponential,
)
from multiweights.learners.rule import Bound, Round, State

SHARE, ROUNDS = range(N_SCALARS, N_SCALARS + 2)


@dataclass(frozen=True)
class FixedShare(Exponential):
    """After each Hedge update, give back a ``share`` of the weight in proportion to the prior.

    No weight falls below ``share * prior``, so a new leader takes over quickly. After T rounds
    the bound to one expert is Hedge's plus ``-(T - 1) ln(1 - share) / learning_rate``.

    Parameters
    ----------
    learning_rate
        As for Hedge, in inverse units of loss.
    share
        From 0 to 1. For k changes of leader in T rounds, ``k / (T - 1)`` is a good choice.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.FixedShare(1.0, share=0.1), [[0, 100]]).next_weights.round(6)
    array([0.95, 0.05])

    References
    ----------
    Herbster and Warmuth (1998), Tracking the best expert.
    """

    name = "fixed-share"
    learning_rate: float
    share: float = 0.01

    def __post_init__(self) -> None:
        check_rate(self.learning_rate)
        as_number(self.share, "share", at_least=0, at_most=1)

    def start(self, prior: Floats) -> State:
        return start_exponential(prior, self.learning_rate, self.share, 0.0)

    @staticmethod
    def update(state: State, played: Round) -> None:
        accumulate(state, played.losses, 1.0)
        state.scalars[ROUNDS] += 1.0
        share, work = state.scalars[SHARE], state.vectors[WORK]
        if share > 0.0:
            fill(work, 1.0)
            refresh_logs(state, work)
            exponentiate(state.vectors[LOG], work)
            kept = (1.0 - share) / total(work)
            for i in range(len(work)):
                work[i] = log(kept * work[i] + share * state.prior[i])
            rebase(state, work)

    audit = staticmethod(record_gap)
    admits = staticmethod(someone_survives)

    def bound(self, state: State) -> Bound | None:
        if self.learning_rate == 0 or self.share == 1:
            return None
        given_away = -max(0.0, state.scalars[ROUNDS] - 1) * math.log1p(-self.share)
        return Bound(1 / self.learning_rate, given_away / self.learning_rate + state.scalars[GAP])
