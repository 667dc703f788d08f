"""Optimistic Hedge: Hedge that expects the last losses again."""

from dataclasses import dataclass

from multiweights._core.arrays import Floats
from multiweights._core.vectors import copy, largest, smallest
from multiweights.learners.exponential import (
    N_ROWS,
    N_SCALARS,
    RATE,
    WORK,
    Exponential,
    accumulate,
    check_rate,
    start_exponential,
)
from multiweights.learners.rule import Bound, Round, State

GUESS = N_ROWS
SURPRISE = N_SCALARS  # The sum of (rate * span(losses - guess))**2 / 8.


@dataclass(frozen=True)
class OptimisticHedge(Exponential):
    """Hedge with the latest round's losses counted twice, as a guess of the next.

    Regret to expert i is at most ``ln(1 / prior[i]) / learning_rate`` plus ``learning_rate / 8``
    times the sum of ``span(losses - previous losses) ** 2``, so slowly changing losses cost little.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.OptimisticHedge(0.5), [[0, 1]]).next_weights.round(6)
    array([0.731059, 0.268941])

    References
    ----------
    Rakhlin and Sridharan (2013), Online learning with predictable sequences.
    """

    name = "optimistic-hedge"
    records_mix_loss = False
    learning_rate: float

    def __post_init__(self) -> None:
        check_rate(self.learning_rate)

    def start(self, prior: Floats) -> State:
        return start_exponential(prior, self.learning_rate, 0.0, extra_rows=1)

    @staticmethod
    def update(state: State, played: Round) -> None:
        # The totals include the guess: take the old one out and count the new losses twice.
        accumulate(state, state.vectors[GUESS], -1.0)
        accumulate(state, played.losses, 2.0)
        copy(played.losses, state.vectors[GUESS])

    @staticmethod
    def audit(state: State, played: Round) -> None:
        error, guess = state.vectors[WORK], state.vectors[GUESS]
        for i in range(len(error)):
            error[i] = played.losses[i] - guess[i]
        span = largest(error) - smallest(error)
        state.scalars[SURPRISE] += (state.scalars[RATE] * span) ** 2 / 8.0

    def bound(self, state: State) -> Bound | None:
        if self.learning_rate == 0:
            return None
        return Bound(1 / self.learning_rate, float(state.scalars[SURPRISE]) / self.learning_rate)
