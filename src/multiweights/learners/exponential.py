"""The state and steps shared by rules whose weights are ``exp(base - rate * total loss)``.

Totals are compensated sums and probabilities are only outputs, so a weight that underflows
comes back when its expert does.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from multiweights._core.arrays import Floats, OutMatrix, OutVector, Vector
from multiweights._core.elementary import exp_remainder
from multiweights._core.errors import InputError
from multiweights._core.jit import jitable, kernel
from multiweights._core.validation import as_count, as_number, as_vector
from multiweights._core.vectors import add_compensated, dot, exponentiate, smallest, total
from multiweights.learners.rule import Round, Rule, State

# Rows. An expert whose weight is exactly zero has an infinite TOTAL. The last three are scratch:
# LAG is the distance behind the leader, and infinite for an expert that is asleep.
BASE, TOTAL, CARRY, LAG, LOG, WORK, N_ROWS = range(7)
# Scalars. MIX sums the mix loss, and GAP the excess of the expected loss over it.
RATE, GAP, MIX, N_SCALARS = range(4)


def start_exponential(prior: Floats, rate: float, *scalars: float, extra_rows: int = 0) -> State:
    """The starting state, followed by a rule's own scalars and rows."""
    vectors = np.zeros((N_ROWS + extra_rows, len(prior)))
    with np.errstate(divide="ignore"):
        vectors[BASE] = np.log(prior / prior.max())
    vectors[TOTAL, prior == 0] = np.inf
    return State(prior, vectors, np.array([rate, 0.0, 0.0, *scalars]))


@jitable
def accumulate(state: State, losses: Floats, factor: float) -> None:
    """Add ``factor * losses`` to the totals."""
    totals, carry = state.vectors[TOTAL], state.vectors[CARRY]
    for i in range(len(totals)):
        totals[i], carry[i] = add_compensated(totals[i], carry[i], factor * losses[i])


@jitable
def _write_logs(state: State, lag: Floats) -> float:
    """Fill LOG, for any rate from 0 to infinity, and return the least lag."""
    base, logs, rate = state.vectors[BASE], state.vectors[LOG], state.scalars[RATE]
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
    leader = smallest(totals)
    for i in range(len(lag)):
        behind = (totals[i] - leader) + carry[i]
        lag[i] = behind if awake[i] > 0.0 else math.inf
    _write_logs(state, lag)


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
def _soft_minimum(state: State, lag: Floats) -> float:
    """``-log(sum(exp(base - rate * lag))) / rate``. Overwrites LOG."""
    logs = state.vectors[LOG]
    least = _write_logs(state, lag)
    top = exponentiate(logs, logs)
    return least - (top + math.log(total(logs))) / float(state.scalars[RATE])


@jitable
def mix_loss_and_gap(state: State, played: Round) -> tuple[float, float]:
    """The round's mix loss, less the offset, and by how much the expected loss exceeds it."""
    rate, work, lag = state.scalars[RATE], state.vectors[WORK], state.vectors[LAG]
    if rate == 0.0 or smallest(lag) == math.inf:
        return played.paid, 0.0
    moderate = True
    for i in range(len(work)):
        step = rate * (played.paid - played.losses[i])
        moderate &= abs(step) < 500.0
        work[i] = exp_remainder(step)
    if moderate:
        gap = math.log1p(dot(played.weights, work)) / rate
        return played.paid - gap, gap
    # An expert whose probability underflowed may dominate the mix: go back to logarithms.
    for i in range(len(work)):
        work[i] = lag[i] + played.losses[i]
    mix = _soft_minimum(state, work) - _soft_minimum(state, lag)
    return mix, max(0.0, played.paid - mix)


@jitable
def record_gap(state: State, played: Round) -> None:
    """Add the round to MIX and GAP."""
    mix, gap = mix_loss_and_gap(state, played)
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

    @staticmethod
    def score(state: State, awake: Floats, out: Floats) -> None:
        refresh_logs(state, awake)
        exponentiate(state.vectors[LOG], out)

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
    low, high = as_vector(loss_range, "loss_range", 2).tolist()
    if not low < high:
        raise InputError(f"loss_range must be (low, high) with low < high, not {loss_range}")
    return low, high


def log_count(prior: Floats) -> float:
    """``ln n`` for rates. With one expert any rate will do, so it is never 0."""
    return math.log(max(2, len(prior)))
