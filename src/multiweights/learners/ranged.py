"""What the second-order rules for bounded losses share."""

from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.jit import jitable
from multiweights._core.validation import as_range
from multiweights.learners.rule import Round, Rule, State

# Regrets are divided by WIDTH, so that they lie in [-1, 1] unless OUT_OF_RANGE is set.
WIDTH, OUT_OF_RANGE, RANGED_SCALARS = range(3)


@jitable
def scaled_regret(played: Round, expert: int, per_width: float) -> float:
    """An expert's regret in units of the range, kept small enough to square."""
    regret: float = (played.paid - played.losses[expert]) * per_width
    return 1e100 if regret > 1e100 else -1e100 if regret < -1e100 else regret


@dataclass(frozen=True)
class Ranged(Rule, abstract=True):
    loss_range: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss_range", as_range(self.loss_range, "loss_range"))

    def _scalars(self, *own: float) -> Floats:
        return np.array([self.loss_range[1] - self.loss_range[0], 0.0, *own])

    @staticmethod
    def audit(state: State, played: Round) -> None:
        limit, within = state.scalars[WIDTH] * (1.0 + 1e-12), True
        for i in range(len(played.losses)):
            within &= abs(played.paid - played.losses[i]) <= limit
        if not within:
            state.scalars[OUT_OF_RANGE] = 1.0
