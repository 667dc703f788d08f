"""Optimistic multiplicative weights with an adaptive step, which find the support.

The row player moves, and the column player answers a guess of its next move. A step is accepted
if the players moved further, in relative entropy, than their moves changed each other's payoffs.

What is multiplied is a probability plus a cushion, which is also the weight's floor. A bad strategy
therefore reaches probability 0, and comes back as soon as it turns good. Without the cushion it
sinks ever further, and the gap closes ten times more slowly.
"""

import math

import numpy as np

from multiweights._core.arrays import Floats, OutVector, Vector
from multiweights._core.elementary import exp, log
from multiweights._core.jit import REDUCTION, jitable, kernel
from multiweights._core.vectors import largest, total
from multiweights.games.record import Profile, Record

_CUSHION = 4.0  # In all, shared among the strategies.
_SAFE_STEP = 1 / (1 + _CUSHION)
_LARGEST_STEP = 1e12


@jitable(fastmath=REDUCTION)
def _scale_above(weights: Floats, floor: float) -> float:
    """The factor at which the parts of the weights above ``floor`` add up to 1."""
    factor, count = (1.0 + floor * len(weights)) / total(weights), len(weights)
    while True:
        mass, above = 0.0, 0
        for i in range(len(weights)):
            is_above = weights[i] * factor > floor
            mass += weights[i] if is_above else 0.0
            above += is_above
        if above >= count:
            return factor
        factor, count = (1.0 + floor * above) / mass, above


@kernel(fastmath=REDUCTION)
def _reweigh(old: Vector, payoffs: Vector, step: float, new: OutVector) -> float:
    """Multiply the weights by ``exp(step * payoffs)``. Return the symmetrised relative entropy."""
    top, cushion = largest(payoffs), _CUSHION / len(old)
    for i in range(len(old)):
        new[i] = (old[i] + cushion) * exp(step * (payoffs[i] - top))
    factor, moved = _scale_above(new, cushion), 0.0
    for i in range(len(old)):
        new[i] = max(new[i] * factor - cushion, 0.0)
        moved += (new[i] - old[i]) * log((new[i] + cushion) / (old[i] + cushion))
    return moved


class SelfPlay:
    """Plays in bouts. Each starts from the last bout's average or end, whichever was better."""

    def __init__(self, record: Record, start: Profile) -> None:
        self._record, self._now = record, start
        self._step, self._tries = 4.0, 0
        self.rounds = 0

    def bout(self, n_rounds: int) -> Profile:
        """Play, and return the better profile. Its payoffs may be rough."""
        now = self._now
        sums, weight = [np.zeros_like(part) for part in now], 0.0
        for _ in range(n_rounds):
            now, step = self._round(now)
            for running, part in zip(sums, now, strict=True):
                running += step * part
            weight += step
            self.rounds += 1
            self._record.rounds += 1
            if now.gap <= self._record.tol or self._record.is_out_of_time:
                break
        average = Profile(*(running / weight for running in sums))
        self._now = min(average, now, key=lambda profile: profile.gap)
        return self._now

    def _round(self, now: Profile) -> tuple[Profile, float]:
        payoffs = self._record.payoffs
        x, y = np.empty_like(now.x), np.empty_like(now.y)
        while True:
            step = self._step
            moved = _reweigh(now.x, now.gains, step, x)
            costs = payoffs.costs(x)
            moved += _reweigh(now.y, now.costs - 2.0 * costs, step, y)
            coupling = abs(float(((y - now.y) * (costs - now.costs)).sum()))
            limit = moved / (2.0 * coupling) if coupling else math.inf
            self._tries += 1
            shrink, grow = 1.0 - (self._tries + 1) ** -0.3, 1.0 + 2.0 * self._tries**-0.5
            self._step = max(_SAFE_STEP, min(shrink * limit, grow * step, _LARGEST_STEP))
            if step <= _SAFE_STEP or step <= limit:
                return Profile(x, y, payoffs.gains(y), costs), step
