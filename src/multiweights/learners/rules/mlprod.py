"""Adapt-ML-Prod."""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.elementary import exp, log1p
from multiweights._core.vectors import largest, total
from multiweights.learners.exponential import log_count
from multiweights.learners.ranged import OUT_OF_RANGE, RANGED_SCALARS, WIDTH, Ranged, scaled_regret
from multiweights.learners.rule import Bound, Round, State

# PENALTY totals rate * r**2. SLOWING is scratch.
LOG_WEIGHT, RATE, SQUARES, PENALTY, SLOWING = range(5)
LOG_COUNT, POTENTIAL = range(RANGED_SCALARS, RANGED_SCALARS + 2)
_FIRST_RATE = 0.5


@dataclass(frozen=True)
class AdaptMLProd(Ranged):
    """The linear update on regrets, with a rate for each expert that falls as its regrets vary.

    With r an expert's regret over the width of ``loss_range``, its rate is
    ``e = min(1/2, sqrt(ln n / (1 + sum(r**2))))``. In those units, regret to expert i is at most
    ``2 ln(1 / prior[i]) + sum(e r**2) + ln(B) / e``, where B grows like ``n ln T``. If some
    ``|r|`` exceeds 1 there is no bound, and no weight is more than halved in a round.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.AdaptMLProd(), [[0, 1]]).next_weights.round(6)
    array([0.625, 0.375])

    References
    ----------
    Gaillard, Stoltz and van Erven (2014), A second-order bound with excess losses.
    """

    name = "adapt-ml-prod"

    def start(self, prior: Floats) -> State:
        vectors = np.zeros((5, len(prior)))
        with np.errstate(divide="ignore"):
            vectors[LOG_WEIGHT], vectors[RATE] = np.log(prior), _FIRST_RATE
        return State(prior, vectors, self._scalars(log_count(prior), 1.0))

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        logs, rates = state.vectors[LOG_WEIGHT], state.vectors[RATE]
        for i in range(len(out)):
            log_weight = logs[i]
            out[i] = log_weight if awake[i] > 0.0 else -math.inf
        top = largest(out)
        for i in range(len(out)):
            out[i] = rates[i] * exp(out[i] - top)

    @staticmethod
    def update(state: State, played: Round) -> None:
        logs, rates = state.vectors[LOG_WEIGHT], state.vectors[RATE]
        squares = state.vectors[SQUARES]
        penalty, slowing = state.vectors[PENALTY], state.vectors[SLOWING]
        per_width, log_n = 1.0 / state.scalars[WIDTH], state.scalars[LOG_COUNT]
        for i in range(len(logs)):
            regret = scaled_regret(played, i, per_width)
            step = slowing[i] = rates[i] * regret
            penalty[i] += step * regret
            squares[i] += regret * regret
        for i in range(len(logs)):
            logs[i] += log1p(slowing[i] if slowing[i] > -0.5 else -0.5)
        for i in range(len(logs)):
            rate = math.sqrt(log_n / (1.0 + squares[i]))
            rate = rate if rate < _FIRST_RATE else _FIRST_RATE
            ratio = rates[i] / rate
            logs[i], rates[i], slowing[i] = logs[i] / ratio, rate, ratio - 1.0
        state.scalars[POTENTIAL] += total(slowing) / math.e

    def bound(self, state: State) -> Bound | None:
        if state.scalars[OUT_OF_RANGE]:
            return None
        width, potential = state.scalars[[WIDTH, POTENTIAL]].tolist()
        terms = state.vectors[PENALTY] + math.log(potential) / state.vectors[RATE]
        with np.errstate(divide="ignore"):
            return Bound(0, width * (terms - np.log(state.prior) / _FIRST_RATE))
