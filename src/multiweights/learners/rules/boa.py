"""Bernstein online aggregation, as opera runs it."""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.elementary import exp
from multiweights._core.vectors import dot, largest, smallest, total
from multiweights.learners.rule import Bound, Round, Rule, State
from multiweights.learners.units import SMALLEST_UNIT, covering_unit

# S, Q and e are kept in UNIT. RATE is 0 until an expert has had some regret. PENALTY totals
# e r**2, in the losses' own units. The last two rows are scratch.
SQUARES, CORRECTED, RATE, PENALTY, WORK, MORE_WORK = range(6)
UNIT, POTENTIAL = range(2)

# With it |e r| < 0.68, where exp(x - x**2) <= 1 + x.
_INFLATION = 2.2


@dataclass(frozen=True)
class BOA(Rule):
    """Weights proportional to ``prior * e * exp(e Q)``. Free of units, and needs no tuning.

    With r an expert's regret in a round, ``e = 1 / sqrt(2.2 sum(r**2))`` and Q totals
    ``r - e r**2``. An expert that has had no regret yet keeps its prior. For any finite losses,
    regret to expert i is at most ``sum(e r**2) + ln(P / prior[i]) / e``, where P bounds the
    potential ``sum(prior * exp(e Q))`` and usually grows like ``ln T``.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.BOA(), [[0, 1]]).next_weights.round(3)
    array([0.794, 0.206])

    References
    ----------
    Wintenberger (2017), Optimal learning with Bernstein online aggregation; with the rates of the
    opera package.
    """

    name = "boa"

    def start(self, prior: Floats) -> State:
        return State(prior, np.zeros((6, len(prior))), np.array([SMALLEST_UNIT, 1.0]))

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        rates, corrected = state.vectors[RATE], state.vectors[CORRECTED]
        stakes = state.vectors[WORK]
        for i in range(len(out)):
            stake = state.prior[i] * awake[i]
            stakes[i] = stake if rates[i] > 0.0 else 0.0
            exponent = rates[i] * corrected[i]
            out[i] = exponent if stakes[i] > 0.0 else -math.inf
        top = largest(out)
        for i in range(len(out)):
            out[i] = stakes[i] * rates[i] * exp(out[i] - top)
        factor = total(stakes) / max(total(out), 1e-300)
        for i in range(len(out)):
            shared, kept = out[i] * factor, state.prior[i]
            out[i] = shared if rates[i] > 0.0 else kept

    @staticmethod
    def update(state: State, played: Round) -> None:
        squares, corrected = state.vectors[SQUARES], state.vectors[CORRECTED]
        rates, old_unit = state.vectors[RATE], state.scalars[UNIT]
        unit = state.scalars[UNIT] = covering_unit(played, old_unit)
        ratio, per_unit = old_unit / unit, 1.0 / unit
        for i in range(len(rates)):
            regret = (played.paid - played.losses[i]) * per_unit
            square = ratio * ratio * squares[i] + _INFLATION * regret * regret
            rate = 1.0 / math.sqrt(square) if square > 0.0 else 0.0
            corrected[i] = ratio * corrected[i] + (regret - rate * regret * regret)
            squares[i], rates[i] = square, rate

    @staticmethod
    def audit(state: State, played: Round) -> None:
        # Let y be the old rate times r, a the new rate over the old, and x = a y. Each term w of
        # the potential becomes at most w a (1 + x) + (1 - a)(1 + x). The weights are orthogonal to
        # the regrets, so sum(prior w y) = 0, and a (1 + x) - y bounds the growth as well.
        growth, added = state.vectors[WORK], state.vectors[MORE_WORK]
        rates, penalty = state.vectors[RATE], state.vectors[PENALTY]
        per_unit, orthogonal, moderate = 1.0 / state.scalars[UNIT], True, True
        for i in range(len(rates)):
            regret = played.paid - played.losses[i]
            starts = (rates[i] == 0.0) & (regret != 0.0)
            size = 1e100 if starts else min(1e100, abs(regret) * rates[i] * per_unit)
            y = math.copysign(size, regret)
            a = 1.0 / math.sqrt(1.0 + _INFLATION * y * y)
            penalty[i] += a * y * regret
            added[i] = (1.0 - a) * (1.0 + a * y)
            growth[i] = y - a * (1.0 + a * y)
            orthogonal &= not starts
            moderate &= y > -0.5
        factor = 1.0 if moderate else max(1.0, -smallest(growth))
        # Whatever was played, a (1 + x) is at most 1.25.
        factor = min(factor, 1.25) if orthogonal else 1.25
        state.scalars[POTENTIAL] = state.scalars[POTENTIAL] * factor + dot(state.prior, added)

    def bound(self, state: State) -> Bound:
        unit, potential = state.scalars
        spread = unit * np.sqrt(state.vectors[SQUARES])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return Bound(0, state.vectors[PENALTY] + spread * np.log(potential / state.prior))
