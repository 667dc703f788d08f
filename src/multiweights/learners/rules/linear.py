"""The linear update: multiply each weight by ``1 - rate * loss``."""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.elementary import log1p
from multiweights._core.errors import InputError
from multiweights._core.jit import jitable
from multiweights._core.vectors import copy, fill, smallest
from multiweights.learners.exponential import (
    BASE,
    CARRY,
    N_ROWS,
    N_SCALARS,
    PROJECTED,
    TOTAL,
    WORK,
    Exponential,
    accumulate,
    check_rate,
    check_tuning,
    log_count,
    score_by_totals,
    start_exponential,
)
from multiweights.learners.rule import LARGEST_LOSS, Bound, Round, State

# Logarithms are slow, so the latest factors wait as a product. GROWTH is that product less 1,
# which keeps tiny steps; SCORES are the weights without it, or negative if they are out of date.
# SQUARES totals (step * loss)**2.
GROWTH, SCORES, SQUARES = range(N_ROWS, N_ROWS + 3)
STEP, MAGNITUDE, OUT_OF_RANGE = range(N_SCALARS, N_SCALARS + 3)

_LEAST_GROWTH, _MOST_GROWTH = 1 / 64 - 1, 64.0


@jitable
def _fold(state: State) -> None:
    """Move the waiting product into the totals."""
    growth = state.vectors[GROWTH]
    for i in range(len(growth)):
        growth[i] = log1p(growth[i])
    accumulate(state, growth, -1.0)
    fill(growth, 0.0)
    fill(state.vectors[SCORES], -1.0)


@dataclass(frozen=True)
class LinearWeights(Exponential):
    """Multiply each weight by ``1 - learning_rate * loss``.

    Let rho be the largest magnitude in ``loss_range``. While every ``|loss| <= rho`` and
    ``learning_rate * rho <= 1/2``, regret to expert i is at most
    ``ln(1 / prior[i]) / learning_rate + learning_rate * sum(loss_i ** 2)``; otherwise no bound is
    reported. A loss of ``1 / learning_rate`` or more is an error.

    Parameters
    ----------
    learning_rate
        Without it the rate is ``min(1/2, sqrt(ln n / horizon)) / rho``.
    horizon, loss_range
        The number of rounds, and the least and greatest loss.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.LinearWeights(0.5), [[0, 1], [0, 1]]).next_weights.round(6)
    array([0.8, 0.2])

    References
    ----------
    Arora, Hazan and Kale (2012), The multiplicative weights update method.
    """

    name = "linear"
    shift_invariant = False
    records_mix_loss = False
    learning_rate: float | None = None
    horizon: int | None = None
    loss_range: tuple[float, float] = (-1.0, 1.0)

    def __post_init__(self) -> None:
        if self.learning_rate is not None:
            check_rate(self.learning_rate)
        elif self.horizon is None:
            raise InputError("the linear update needs a learning_rate or a horizon")
        loss_range = check_tuning(self.learning_rate, self.horizon, self.loss_range)
        object.__setattr__(self, "loss_range", loss_range)

    def start(self, prior: Floats) -> State:
        magnitude = max(map(abs, self.loss_range))
        step = self.learning_rate or 0.0
        if self.horizon is not None:
            step = min(0.5, math.sqrt(log_count(prior) / self.horizon)) / magnitude
        # The totals hold -log(1 - step * loss), so the exponential rate is 1.
        state = start_exponential(prior, 1.0, step, magnitude, step * magnitude > 0.5, extra_rows=3)
        state.vectors[SCORES] = -1.0
        return state

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        scores, growth, is_current = state.vectors[SCORES], state.vectors[GROWTH], True
        for i in range(len(out)):
            out[i] = scores[i] * (1.0 + growth[i])
            is_current &= (scores[i] >= 0.0) & (awake[i] > 0.0)
        if is_current:
            return
        score_by_totals(state, awake, out)
        if smallest(awake) > 0.0 and state.scalars[PROJECTED] == 0.0:
            copy(out, scores)
        for i in range(len(out)):
            out[i] *= 1.0 + growth[i]

    @staticmethod
    def update(state: State, played: Round) -> None:
        growth, work, step = state.vectors[GROWTH], state.vectors[WORK], state.scalars[STEP]
        can_wait = state.scalars[PROJECTED] == 0.0
        for i in range(len(growth)):
            work[i] = product = growth[i] - step * played.losses[i] * (1.0 + growth[i])
            can_wait &= (product > _LEAST_GROWTH) & (product < _MOST_GROWTH)
        if can_wait:
            copy(work, growth)
            return
        for folds in range(2):  # The old product, then this round's factors, which may be extreme.
            for i in range(len(growth) * folds):
                growth[i] = min(1e300, max(-step * played.losses[i], -1.0 + 2.0**-53))
            _fold(state)

    @staticmethod
    def audit(state: State, played: Round) -> None:
        squares, step = state.vectors[SQUARES], state.scalars[STEP]
        # A sleeper is charged an average, which rounding may push just past the range.
        limit = state.scalars[MAGNITUDE] * (1.0 + 1e-12)
        within = True
        for i in range(len(squares)):
            squares[i] += (step * played.losses[i]) ** 2
            within &= abs(played.losses[i]) <= limit
        if not within:
            state.scalars[OUT_OF_RANGE] = 1.0

    def log_weights(self, state: State) -> Floats:
        base, totals, carry, growth = state.vectors[[BASE, TOTAL, CARRY, GROWTH]]
        return np.asarray(base - ((totals - totals.min()) + carry) + np.log1p(growth))

    def loss_limit(self, state: State) -> float:
        step = float(state.scalars[STEP])
        return min(LARGEST_LOSS, 1 / step) if step else LARGEST_LOSS

    def bound(self, state: State) -> Bound | None:
        step = float(state.scalars[STEP])
        if step == 0 or state.scalars[OUT_OF_RANGE]:
            return None
        return Bound(1 / step, state.vectors[SQUARES] / step)

    @property
    def projectable(self) -> bool:
        return True
