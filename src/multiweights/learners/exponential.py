"""The state and steps shared by rules whose weights are ``exp(base - rate * total loss)``.

Totals are compensated sums and probabilities are only outputs, so a weight that underflows
comes back when its expert does.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from multiweights._core.arrays import Floats, OutMatrix, OutVector, Vector
from multiweights._core.elementary import exp, exp_remainder, small_exp_remainder
from multiweights._core.errors import InputError
from multiweights._core.jit import jitable, kernel
from multiweights._core.validation import as_count, as_number, as_range
from multiweights._core.vectors import add_compensated, dot, exponentiate, smallest, total
from multiweights.learners.rule import Round, Rule, State

# Rows. An expert whose weight is exactly zero has an infinite TOTAL. The last three are scratch:
# LAG is the distance behind the leader, and infinite for an expert that is asleep.
BASE, TOTAL, CARRY, LAG, LOG, WORK, N_ROWS = range(7)
# Scalars. MIX sums the mix loss, and GAP the excess of the expected loss over it.
# A positive SHARE means that the rule keeps probabilities, and not BASE and the totals.
# PROJECTED is set under a constraint, which needs the totals up to date after each round.
RATE, GAP, MIX, SHARE, PROJECTED, N_SCALARS = range(6)

_MODEST = 1e100


def start_exponential(prior: Floats, rate: float, *scalars: float, extra_rows: int = 0) -> State:
    """The starting state, followed by a rule's own scalars and rows."""
    vectors = np.zeros((N_ROWS + extra_rows, len(prior)))
    with np.errstate(divide="ignore"):
        vectors[BASE] = np.log(prior / prior.max())
    vectors[TOTAL, prior == 0] = np.inf
    return State(prior, vectors, np.array([rate, 0.0, 0.0, 0.0, 0.0, *scalars]))


@jitable
def accumulate(state: State, losses: Floats, factor: float) -> None:
    """Add ``factor * losses`` to the totals."""
    totals, carry = state.vectors[TOTAL], state.vectors[CARRY]
    for i in range(len(totals)):
        totals[i], carry[i] = add_compensated(totals[i], carry[i], factor * losses[i])


@jitable
def _write_logs(state: State, lag: Floats, rate: float) -> float:
    """Fill LOG, for any rate from 0 to infinity, and return the least lag."""
    base, logs = state.vectors[BASE], state.vectors[LOG]
    least = smallest(lag)
    for i in range(len(lag)):
        behind = lag[i] - least
        penalty = 0.0 if behind == 0.0 else rate * behind
        logs[i] = base[i] - penalty if behind < math.inf else -math.inf
    return least


@jitable
def refresh_logs(state: State, awake: Floats) -> None:
    """Fill LAG and LOG from the totals."""
    totals, carry, lag = state.vectors[TOTAL], state.vectors[CARRY], state.vectors[LAG]
    base, logs, rate = state.vectors[BASE], state.vectors[LOG], state.scalars[RATE]
    leader = min(smallest(totals), 1e308)
    for i in range(len(lag)):
        behind = (totals[i] - leader) + carry[i]
        lag[i] = behind = behind if awake[i] > 0.0 else math.inf
        logs[i] = base[i] - rate * behind
    # That was enough, unless the product overflowed or was infinity times 0.
    if not (0.0 < rate < _MODEST and abs(leader) < _MODEST and smallest(awake) > 0.0):
        _write_logs(state, lag, rate)


@jitable
def score_by_totals(state: State, awake: Floats, out: Floats) -> None:
    refresh_logs(state, awake)
    exponentiate(state.vectors[LOG], out)


@jitable
def rebase(state: State, logs: Floats) -> None:
    """Continue from the given log-weights."""
    base, totals, carry = state.vectors[BASE], state.vectors[TOTAL], state.vectors[CARRY]
    for i in range(len(logs)):
        base[i] = logs[i]
        totals[i] = 0.0 if logs[i] > -math.inf else math.inf
        carry[i] = 0.0


@kernel
def _rebase(prior: OutVector, vectors: OutMatrix, scalars: OutVector, logs: Vector) -> None:
    rebase(State(prior, vectors, scalars), logs)


def restart_from(state: State, logs: Floats) -> None:
    """``rebase``, from Python."""
    _rebase(*state, logs)


@jitable
def mix_loss(state: State, weights: Floats, losses: Floats, rate: float) -> float:
    """``-log(weights @ exp(-rate * losses)) / rate``, for the weights that were just scored."""
    work, least = state.vectors[WORK], smallest(losses)
    for i in range(len(work)):
        work[i] = exp(rate * (least - losses[i]))
    mass = dot(weights, work)
    if mass > 1e-200 and rate < math.inf:
        return least - math.log(mass) / rate
    return _mix_loss_in_logs(state, weights, losses, rate)


@jitable
def _mix_loss_in_logs(state: State, weights: Floats, losses: Floats, rate: float) -> float:
    """An expert whose probability underflowed may dominate the mix, so use its logarithm."""
    work, lag, logs = state.vectors[WORK], state.vectors[LAG], state.vectors[LOG]
    if state.scalars[SHARE] > 0.0 or smallest(lag) == math.inf:
        for i in range(len(logs)):
            logs[i] = math.log(weights[i])
    elif rate == math.inf:  # The mix loss is then the rise of the least total.
        for i in range(len(work)):
            work[i] = lag[i] + losses[i]
        return smallest(work) - smallest(lag)
    least = math.inf
    for i in range(len(logs)):
        least = min(least, losses[i]) if logs[i] > -math.inf else least
    before = exponentiate(logs, work) + math.log(total(work))
    for i in range(len(work)):
        excess = losses[i] - least
        work[i] = logs[i] - (rate * excess if excess > 0.0 else 0.0)
    return least - (exponentiate(work, work) + math.log(total(work)) - before) / rate


@jitable
def record_gap(state: State, played: Round) -> None:
    """Add the round's mix loss to MIX, and the excess of the loss paid over it to GAP."""
    rate, work, gap = state.scalars[RATE], state.vectors[WORK], 0.0
    mix, small, moderate = played.paid, True, True
    for i in range(len(work)):
        work[i] = step = rate * (played.paid - played.losses[i])
        small &= abs(step) <= 1.0
        moderate &= abs(step) < 500.0
    if moderate and rate > 0.0:
        # The steps average to 0, so this form of the gap has no cancellation.
        if small:
            for i in range(len(work)):
                work[i] = small_exp_remainder(work[i])
        else:
            for i in range(len(work)):
                work[i] = exp_remainder(work[i])
        gap = math.log1p(dot(played.weights, work)) / rate
        mix -= gap
    elif rate > 0.0:
        mix = _mix_loss_in_logs(state, played.weights, played.losses, rate)
        gap = max(0.0, played.paid - mix)
    state.scalars[MIX] += played.offset + mix
    state.scalars[GAP] += gap


@jitable
def someone_survives(state: State, losses: Floats, awake: Floats) -> bool:
    """Whether an awake expert with some weight has a finite loss."""
    for i in range(len(losses)):
        if awake[i] > 0.0 and state.vectors[TOTAL, i] + losses[i] < math.inf:
            return True
    return False


@dataclass(frozen=True)
class Exponential(Rule, abstract=True):
    """Base of the rules that keep log-weights."""

    #: Whether the rule keeps MIX and GAP.
    records_mix_loss: ClassVar[bool] = True

    score = staticmethod(score_by_totals)

    def log_weights(self, state: State) -> Floats:
        """The logarithms of the latest scores."""
        return np.asarray(state.vectors[LOG])

    @property
    def projectable(self) -> bool:
        """Whether the bound survives projecting the weights after each round."""
        return False


def check_rate(learning_rate: object, *, finite: bool = True) -> float:
    return as_number(learning_rate, "learning_rate", at_least=0, finite=finite)


def check_tuning(
    learning_rate: float | None, horizon: int | None, loss_range: tuple[float, float]
) -> tuple[float, float]:
    """Check the settings from which a textbook rate follows, and return the range."""
    if horizon is not None:
        as_count(horizon, "horizon")
        if learning_rate is not None:
            raise InputError("give a learning_rate or a horizon to choose it from, not both")
    return as_range(loss_range, "loss_range")


def log_count(prior: Floats) -> float:
    """``ln n`` for rates. With one expert any rate will do, so it is never 0."""
    return math.log(max(2, len(prior)))
