"""Squint."""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.elementary import exp
from multiweights._core.validation import as_count
from multiweights._core.vectors import fill, largest
from multiweights.learners.ranged import OUT_OF_RANGE, RANGED_SCALARS, WIDTH, Ranged, scaled_regret
from multiweights.learners.rule import Bound, Round, State

# SEEN is scratch: the regrets, with -inf for experts that can have no weight.
REGRET, SQUARES, SEEN = range(3)
N_RATES = RANGED_SCALARS


@dataclass(frozen=True)
class Squint(Ranged):
    """Weights proportional to ``prior * sum(e * exp(e R - e**2 V))`` over rates 1/2, 1/4, ...

    R totals an expert's regrets over the width of ``loss_range``, and V their squares. In those
    units, regret to expert i is at most the least ``e V + ln(n_rates / prior[i]) / e``. If a
    round's regret exceeds the width there is no bound.

    Parameters
    ----------
    n_rates
        The number of rates. The smallest should be about ``1 / sqrt(T)``, so the default suits up
        to a million rounds.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.Squint(), [[0, 1]]).next_weights.round(3)
    array([0.581, 0.419])

    References
    ----------
    Koolen and van Erven (2015), Second-order quantile methods for experts and combinatorial games.
    """

    name = "squint"
    n_rates: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        as_count(self.n_rates, "n_rates", at_most=64)

    def start(self, prior: Floats) -> State:
        return State(prior, np.zeros((3, len(prior))), self._scalars(self.n_rates))

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        regrets, squares, seen = state.vectors[REGRET], state.vectors[SQUARES], state.vectors[SEEN]
        n_rates, top, rate = min(64, int(state.scalars[N_RATES])), -math.inf, 1.0
        for i in range(len(out)):
            regret = regrets[i]
            seen[i] = regret if awake[i] * state.prior[i] > 0.0 else -math.inf
        for _ in range(n_rates):
            rate /= 2.0
            for i in range(len(out)):
                out[i] = seen[i] - rate * squares[i]
            top = max(top, rate * largest(out))
        fill(out, 0.0)
        for _ in range(n_rates):
            for i in range(len(out)):
                out[i] += rate * exp(rate * (seen[i] - rate * squares[i]) - top)
            rate *= 2.0
        for i in range(len(out)):
            out[i] *= state.prior[i]

    @staticmethod
    def update(state: State, played: Round) -> None:
        regrets, squares = state.vectors[REGRET], state.vectors[SQUARES]
        per_width = 1.0 / state.scalars[WIDTH]
        for i in range(len(regrets)):
            regret = scaled_regret(played, i, per_width)
            regrets[i] += regret
            squares[i] += regret * regret

    def bound(self, state: State) -> Bound | None:
        if state.scalars[OUT_OF_RANGE]:
            return None
        rates = 0.5 ** np.arange(1, self.n_rates + 1)[:, None]
        with np.errstate(divide="ignore"):
            each = rates * state.vectors[SQUARES] + np.log(self.n_rates / state.prior) / rates
        return Bound(0, state.scalars[WIDTH] * each.min(axis=0))
