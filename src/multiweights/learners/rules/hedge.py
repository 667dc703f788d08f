"""Hedge: exponential weights."""

import math
from dataclasses import dataclass

from multiweights._core.arrays import Floats
from multiweights.learners.exponential import (
    GAP,
    N_SCALARS,
    RATE,
    Exponential,
    accumulate,
    check_rate,
    check_tuning,
    log_count,
    record_gap,
    someone_survives,
    start_exponential,
)
from multiweights.learners.rule import Bound, Round, State

# FIRST_RATE is 0 unless the rate decreases.
FIRST_RATE, LAST_RATE, ROUNDS = range(N_SCALARS, N_SCALARS + 3)


@dataclass(frozen=True)
class Hedge(Exponential):
    """Weights proportional to ``prior * exp(-learning_rate * total loss)``.

    For any losses, regret to expert i is at most ``ln(1 / prior[i]) / learning_rate`` plus the
    total excess of the expected loss over the mix loss. A loss of ``+inf`` removes an expert.

    Parameters
    ----------
    learning_rate
        From 0 (keep the prior) to infinity (follow the leaders); neither end has a bound.
        Without it the rate is the textbook's: ``sqrt(8 ln n / horizon) / S``, where S is the
        width of ``loss_range``, or ``2 sqrt(ln n / t) / S`` in round t if there is no horizon.
    horizon, loss_range
        The number of rounds, and the least and greatest loss. They only choose the rate.

    Examples
    --------
    >>> import multiweights as mw
    >>> learner = mw.Learner(mw.Hedge(learning_rate=1.0), n_experts=2)
    >>> learner.update([1000, 1001])
    >>> learner.weights.round(6)
    array([0.731059, 0.268941])

    References
    ----------
    Freund and Schapire (1997), A decision-theoretic generalization of on-line learning.
    """

    name = "hedge"
    learning_rate: float | None = None
    horizon: int | None = None
    loss_range: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        if self.learning_rate is not None:
            check_rate(self.learning_rate, finite=False)
        loss_range = check_tuning(self.learning_rate, self.horizon, self.loss_range)
        object.__setattr__(self, "loss_range", loss_range)

    def start(self, prior: Floats) -> State:
        low, high = self.loss_range
        rate, first_rate = self.learning_rate, 0.0
        if self.horizon is not None:
            rate = math.sqrt(8 * log_count(prior) / self.horizon) / (high - low)
        elif rate is None:
            rate = first_rate = 2 * math.sqrt(log_count(prior)) / (high - low)
        return start_exponential(prior, rate, first_rate, rate, 0.0)

    @staticmethod
    def update(state: State, played: Round) -> None:
        accumulate(state, played.losses, 1.0)
        scalars = state.scalars
        if scalars[FIRST_RATE] > 0.0:
            scalars[ROUNDS] += 1.0
            scalars[LAST_RATE] = scalars[RATE]
            scalars[RATE] = scalars[FIRST_RATE] / math.sqrt(scalars[ROUNDS] + 1.0)

    audit = staticmethod(record_gap)
    admits = staticmethod(someone_survives)

    def bound(self, state: State) -> Bound | None:
        rate = float(state.scalars[LAST_RATE])
        return Bound(1 / rate, state.scalars[GAP]) if 0 < rate < math.inf else None

    @property
    def projectable(self) -> bool:
        if self.learning_rate is None:
            return self.horizon is not None
        return self.learning_rate < math.inf
