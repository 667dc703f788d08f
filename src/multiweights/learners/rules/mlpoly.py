"""ML-Poly, as opera runs it."""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.jit import REDUCTION, jitable
from multiweights._core.validation import as_number
from multiweights.learners.rule import Bound, Round, Rule, State
from multiweights.learners.units import SMALLEST_UNIT, covering_unit

# R and V are kept in units of sqrt(B), which is UNIT.
REGRET, SQUARES = range(2)
UNIT, DISCOUNT, POTENTIAL = range(3)


@jitable(fastmath=REDUCTION)
def _weighted_squares(state: State, played: Round) -> float:
    """``sum(prior * r**2 / (V + B))``."""
    squares, per_unit = state.vectors[SQUARES], 1.0 / state.scalars[UNIT]
    result = 0.0
    for i in range(len(squares)):
        regret = min(1e100, abs(played.paid - played.losses[i]) * per_unit)
        result += state.prior[i] * regret * regret / (squares[i] + 1.0)
    return result


@dataclass(frozen=True)
class MLPoly(Rule):
    """Weights proportional to ``prior * max(R, 0) / (V + B)``. Free of units, and needs no tuning.

    R totals an expert's regrets r, V totals their squares, and B is the largest square over all
    experts. For any finite losses, regret to expert i is at most ``sqrt(P (V_i + B) / prior[i])``,
    where P bounds the potential ``sum(prior * max(R, 0)**2 / (V + B))`` and usually grows like
    ``ln T``.

    Parameters
    ----------
    discount
        Each round multiplies R, V and B by this. Below 1 the rule forgets, and has no bound.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.MLPoly(), [[0, 1, 5]]).next_weights.round(3)
    array([0.606, 0.394, 0.   ])

    References
    ----------
    Gaillard, Stoltz and van Erven (2014), A second-order bound with excess losses; with B in
    place of their constant 1, as in the opera package.
    """

    name = "mlpoly"
    discount: float = 1.0

    def __post_init__(self) -> None:
        as_number(self.discount, "discount", above=0, at_most=1)

    def start(self, prior: Floats) -> State:
        scalars = np.array([SMALLEST_UNIT, self.discount, 0.0])
        return State(prior, np.zeros((2, len(prior))), scalars)

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        regrets, squares = state.vectors[REGRET], state.vectors[SQUARES]
        for i in range(len(out)):
            out[i] = state.prior[i] * (regrets[i] if regrets[i] > 0.0 else 0.0) / (squares[i] + 1.0)

    @staticmethod
    def update(state: State, played: Round) -> None:
        regrets, squares = state.vectors[REGRET], state.vectors[SQUARES]
        old_unit, discount = state.scalars[UNIT], state.scalars[DISCOUNT]
        unit = state.scalars[UNIT] = covering_unit(played, old_unit * math.sqrt(discount))
        ratio, per_unit = old_unit / unit, 1.0 / unit
        for i in range(len(regrets)):
            regret = (played.paid - played.losses[i]) * per_unit
            regrets[i] = discount * ratio * regrets[i] + regret
            squares[i] = discount * ratio * ratio * squares[i] + regret * regret

    @staticmethod
    def audit(state: State, played: Round) -> None:
        # The weights are orthogonal to the regrets, so the potential gains only their squares.
        # After a surprise the triangle inequality is tighter: each new r**2 / (V + B) is <= 1/2.
        potential = state.scalars[POTENTIAL]
        growth = min(_weighted_squares(state, played), math.sqrt(2.0 * potential) + 0.5)
        state.scalars[POTENTIAL] += growth

    def bound(self, state: State) -> Bound | None:
        if self.discount < 1:
            return None
        unit, _, potential = state.scalars
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return Bound(0, unit * np.sqrt(potential * (state.vectors[SQUARES] + 1) / state.prior))
