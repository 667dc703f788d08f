"""AdaHedge: Hedge that sets its own rate."""

import math
from dataclasses import dataclass

from multiweights._core.arrays import Floats
from multiweights.learners.exponential import (
    GAP,
    N_SCALARS,
    RATE,
    Exponential,
    accumulate,
    log_count,
    record_gap,
    start_exponential,
)
from multiweights.learners.rule import Bound, Round, State

LOG_COUNT = N_SCALARS


@dataclass(frozen=True)
class AdaHedge(Exponential):
    """Hedge at the rate ``ln n / D``, where D totals the expected loss less the mix loss.

    It needs no tuning and is free of units. For any finite losses, regret to expert i is at most
    ``D (1 + ln(1 / prior[i]) / ln n)``, which is ``2 D`` under the uniform prior.

    Examples
    --------
    >>> import multiweights as mw
    >>> run = mw.replay(mw.AdaHedge(), [[0, 1]] * 100)
    >>> round(run.regret, 2), round(run.regret_bound, 2)
    (0.84, 1.27)

    References
    ----------
    de Rooij, van Erven, Grünwald and Koolen (2014), Follow the leader if you can, Hedge if you
    must.
    """

    name = "adahedge"

    def start(self, prior: Floats) -> State:
        return start_exponential(prior, math.inf, log_count(prior))

    @staticmethod
    def update(state: State, played: Round) -> None:
        record_gap(state, played)
        accumulate(state, played.losses, 1.0)
        state.scalars[RATE] = state.scalars[LOG_COUNT] / state.scalars[GAP]

    def bound(self, state: State) -> Bound:
        gap = float(state.scalars[GAP])
        return Bound(gap / log_count(state.prior), gap)
