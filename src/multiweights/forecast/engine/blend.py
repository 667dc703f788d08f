"""What a blend is, and the blend that runs one named rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.jit import REDUCTION, jitable
from multiweights._core.vectors import dot
from multiweights._core.views import as_matrix
from multiweights.forecast.losses import Loss, compiled
from multiweights.learners.rule import LARGEST_LOSS, Round, Rule, State, View, view_for, weigher

# A difference below this share of the forecasts' size is rounding. Scale-free rules would learn
# from it at full strength, and units would then change the weights.
_ROUNDING = 2.0**-47
# On plain losses a rule pays their weighted mean. These pay the blend's own loss, which is at most
# that: the first four because opera defines them so, and Bayes by its nature.
_PAY_THE_BLENDS_LOSS = ("hedge", "fixed-share", "mlpoly", "boa", "bayes")


class Row(NamedTuple):
    """One channel of one row, and the room to work on it."""

    values: Floats  #: The experts' forecasts; 0 where absent.
    awake: Floats
    prior: Floats
    weights: Floats  #: A blend leaves its weights here when ``explains`` is set.
    losses: Floats
    spare: Floats  #: A matrix of scratch rows for the blend.
    memo: Floats  #: What the blend notes when it issues a forecast, kept until the outcome.
    pooled: Floats  #: The sums that all series had pooled by the cutoff; empty without a pool.
    level: float
    n_rows: int  #: The rows of the state that have an entry for each expert.
    gradient: bool
    loss_limit: float
    explains: bool  #: Whether the weights are wanted, and not only the forecast.
    audits: bool  #: Whether to keep the totals that only a bound needs.


class Steps(NamedTuple):
    """A blend's compiled steps, on a flat state.

    ``forecast(state, row, issuing)`` returns the forecast from the current weights. It runs when a
    forecast is issued, and again before ``learn(state, row, forecast, outcome)`` if anything came
    in between. That returns False, having changed nothing, if it refuses the losses.
    """

    forecast: Callable[[Floats, Row, bool], float]
    learn: Callable[[Floats, Row, float, float], bool]
    view: View


class Blend(ABC):
    """A way to turn the experts' forecasts into one."""

    #: The length of a row's memo, and the number of its spare rows.
    memo_size = 0
    n_spare = 0
    #: Whether it reads a pool.
    pools = False

    @abstractmethod
    def start(self, prior: Floats) -> tuple[Floats, Floats]:
        """The starting state: a matrix with a column for each expert, then all the rest."""

    @abstractmethod
    def steps(self, loss: Loss) -> Steps: ...

    @abstractmethod
    def regret_bounds(self, prior: Floats, vectors: Floats, rest: Floats) -> Floats | None:
        """The bound on the regret to each expert, after rounds played with ``audits`` set."""

    def loss_limit(self, prior: Floats) -> float:
        return LARGEST_LOSS

    @property
    def bounds_cover_sleepers(self) -> bool:
        """Whether the bounds hold for an expert that was sometimes absent."""
        return True


@jitable(fastmath=REDUCTION)
def rounding_noise(weights: Floats, values: Floats) -> float:
    size = 0.0
    for i in range(len(values)):
        size += weights[i] * abs(values[i])
    return _ROUNDING * size


Charge = Callable[[Floats, Floats, float, float, float, bool, float, Floats], float]


@cache
def charger(loss: Loss) -> Charge:
    """The compiled step from an outcome to the experts' losses."""
    value, slope = compiled(loss.value), compiled(loss.gradient)

    @jitable
    def charge(
        values: Floats,
        awake: Floats,
        forecast: float,
        outcome: float,
        level: float,
        gradient: bool,
        noise: float,
        out: Floats,
    ) -> float:
        """Write each loss less the blend's, 0 for sleepers, and return the blend's own."""
        judged = outcome if abs(forecast - outcome) <= noise else forecast
        if gradient:
            rise = slope(judged, outcome, level)
            for i in range(len(out)):
                away = values[i] - forecast
                out[i] = rise * away if abs(away) * awake[i] > noise else 0.0
            return 0.0
        paid = value(judged, outcome, level)
        for i in range(len(out)):
            excess = value(values[i], outcome, level) - paid
            out[i] = excess if abs(values[i] - forecast) * awake[i] > noise else 0.0
        return paid

    return charge


@jitable
def within_limit(losses: Floats, limit: float) -> bool:
    within = True
    for i in range(len(losses)):
        within &= (losses[i] > -LARGEST_LOSS) & (losses[i] < limit)
    return within


@jitable
def _rule_state(flat: Floats, row: Row) -> State:
    n = len(row.prior)
    return State(row.prior, as_matrix(flat, row.n_rows, n), flat[row.n_rows * n :])


@cache
def _rule_steps(rule: type[Rule], loss: Loss) -> Steps:
    weigh, charge, shifts = weigher(rule), charger(loss), rule.shift_invariant
    audit, update = jitable(rule.audit), jitable(rule.update)
    pays_mean = rule.name not in _PAY_THE_BLENDS_LOSS

    @jitable
    def forecast(flat: Floats, row: Row, issuing: bool) -> float:
        weigh(_rule_state(flat, row), row.awake, row.weights)
        return dot(row.weights, row.values)

    @jitable
    def learn(flat: Floats, row: Row, blended: float, outcome: float) -> bool:
        noise, losses = rounding_noise(row.weights, row.values), row.losses
        paid = charge(
            row.values, row.awake, blended, outcome, row.level, row.gradient, noise, losses
        )
        if pays_mean and not row.gradient:
            mean = dot(row.weights, losses)
            paid += mean
            for i in range(len(losses)):
                losses[i] -= mean * row.awake[i]
        offset = paid if shifts else 0.0
        if not shifts:
            for i in range(len(losses)):
                losses[i] += paid
        if not within_limit(losses, row.loss_limit):
            return False
        state, played = _rule_state(flat, row), Round(row.weights, losses, paid - offset, offset)
        if row.audits:
            audit(state, played)
        update(state, played)
        return True

    return Steps(forecast, learn, view_for(rule))


@dataclass(frozen=True)
class RuleBlend(Blend):
    """One rule, exactly as defined."""

    rule: Rule

    def start(self, prior: Floats) -> tuple[Floats, Floats]:
        state = self.rule.start(prior)
        return np.asarray(state.vectors, np.float64), np.asarray(state.scalars, np.float64)

    def steps(self, loss: Loss) -> Steps:
        return _rule_steps(type(self.rule), loss)

    def regret_bounds(self, prior: Floats, vectors: Floats, rest: Floats) -> Floats | None:
        bound = self.rule.bound(State(prior, vectors, rest))
        return None if bound is None else bound.per_expert(prior)

    def loss_limit(self, prior: Floats) -> float:
        return self.rule.loss_limit(self.rule.start(prior))
