"""The opening rounds, which get within a few percent quickly and show which variables matter.

This is the method of multipliers, with one sweep for each update. The smaller side's weights are
the multipliers. Each has an *aim*: its weight, plus its step times what its constraint lacks. In a
sweep the larger side's variables take turns to reply to the aims, which follow every move. Then
each weight goes to its aim. A variable that is content at a bound sleeps until the weights may have
drifted far enough to move it.
"""

import math

import numpy as np

from multiweights._core.arrays import Floats, Indices, OutMatrix, OutVector, Vector
from multiweights._core.extremes import greater, lesser
from multiweights._core.hints import prefetch
from multiweights._core.jit import REDUCTION, jitable, kernel
from multiweights.lp.positive.lines import Lines, OutPositions, Positions, entry, span
from multiweights.lp.positive.pair import COVER, Side
from multiweights.lp.positive.steps import stride, typical_share

# Rows of the multipliers' book. SHOWN is the aim, brought within the bounds.
_SHOWN, _AIM, _STEP, _WEIGHT, _SCALE, _N_ROWS = range(6)
# Each sweep takes so many runs of neighbouring variables in a new order.
_N_RUNS = 64
# An aim beyond the bounds counts for this much of a slope, as a move may bring it within them.
_DORMANT = 0.03


class Sweeps:
    """``replies`` are the larger side's weights."""

    def __init__(self, many: Side, few: Side) -> None:
        self._many, self._few = many, few
        self.replies, self._alarms = np.zeros(len(many)), np.zeros(len(many))
        self._awake = np.empty(len(many) + 1, np.uint32)
        self._book = book = np.zeros((_N_ROWS, len(few)))
        # At its scale a weight alone meets the price of an average variable that it crosses.
        pulls = many.loads_on(few, (many.caps > 0) / many.prices)
        book[_SCALE] = np.where(pulls > 0, np.minimum(few.lines.lengths / pulls, few.caps), 0.0)
        crowd = max(1.0, len(many.lines.others) / len(many))
        alone = 0.0 if few.sign == COVER else np.where(few.caps < math.inf, few.caps, 0.0)
        book[_WEIGHT] = np.where(pulls > 0, book[_SCALE] / crowd, alone)
        book[_AIM] = -few.sign * few.prices
        self._level, self._pace, self._clock = 0.0, 1.0, 0.0
        self._rng = np.random.default_rng(0)

    @property
    def weights(self) -> Floats:
        """The smaller side's."""
        return np.array(self._book[_WEIGHT])

    def play(self) -> float:
        """Play a round, and return a guess at the relative gap."""
        many, few, book = self._many, self._few, self._book
        self._level = _take_aim(few.prices, few.caps, book, self._level, self._pace)
        awake = self._awake[: _wake(self._alarms, self._clock, self._awake)]
        unrest = _sweep(
            *many.lines, many.sign, many.prices, many.caps, self.replies, self._alarms,
            awake, self._rng.permutation(_N_RUNS), self._clock, few.caps, book,
        )  # fmt: skip
        lag, drift, spent = np.array(_advance(few.prices, book))
        self._clock += 0.8 * drift / spent if spent else 1.0
        # Long steps meet the constraints sooner, and short ones let the replies settle.
        if lag or unrest:
            self._pace *= min(max((lag / unrest) ** 0.25, 1 / 1.5), 1.5)
        return float((lag + unrest) / spent)


@kernel(fastmath=REDUCTION)
def _take_aim(prices: Vector, caps: Vector, book: OutMatrix, level: float, pace: float) -> float:
    """Size the steps. AIM comes holding what each constraint lacks. Return the new level."""
    shown, aims, steps = book[_SHOWN], book[_AIM], book[_STEP]
    weights, scales = book[_WEIGHT], book[_SCALE]
    level = typical_share(prices, weights, scales, 0.7 * level)
    for i in range(len(weights)):
        typical = level * greater(scales[i], weights[i])
        steps[i] = pace * stride(weights[i], caps[i], typical) / prices[i]
    for i in range(len(weights)):
        aims[i] = weights[i] + steps[i] * aims[i]
        shown[i] = lesser(greater(aims[i], 0.0), caps[i])
    return level


@kernel
def _wake(alarms: Vector, clock: float, awake: OutPositions) -> int:
    count = 0
    for k in range(len(alarms)):
        awake[np.uint64(count)] = k
        count += alarms[k] <= clock
    return count


@kernel(fastmath=("contract",))
def _sweep(
    starts: Positions,
    others: Positions,
    values: Vector,
    sign: float,
    prices: Vector,
    caps: Vector,
    replies: OutVector,
    alarms: OutVector,
    awake: Positions,
    runs: Indices,
    clock: float,
    weight_caps: Vector,
    book: OutMatrix,
) -> float:
    """Return what the variables stood to gain by moving."""
    lines, shown, unrest = Lines(starts, others, values), book[_SHOWN], 0.0
    for run in runs:
        for k in range(run * len(awake) // _N_RUNS, (run + 1) * len(awake) // _N_RUNS):
            line, ahead = awake[k], starts[awake[min(k + 6, len(awake) - 1)]]
            prefetch(others, ahead)
            prefetch(values, ahead)
            before, price, load = replies[line], prices[line], 0.0
            for at in span(starts, line):
                load += entry(values, at) * shown[others[at]]
            surplus = load - price
            if before == (caps[line] if sign * surplus > 0.0 else 0.0):
                alarms[line] = clock + abs(surplus) / (load + price)
                continue
            # Newton's method on a load that is piecewise linear, until it overshoots by little.
            reply, left = before, surplus
            for attempt in range(4):
                tried = reply + sign * left / _slope(lines, line, book)
                if attempt and not min(before, reply) < tried < max(before, reply):
                    tried = before + (reply - before) * (surplus / (surplus - left))
                tried = min(max(tried, 0.0), caps[line])
                if not tried < math.inf:
                    break
                left = _push(lines, line, sign * (tried - reply), weight_caps, book) - price
                reply = tried
                if not left / surplus < -0.5:
                    break
            replies[line] = reply
            unrest += abs(surplus) * max(before, reply)
    return unrest


@jitable(fastmath=("contract",))
def _slope(lines: Lines, line: int, book: Floats) -> float:
    """How fast a variable's load gives way as it moves."""
    slope = 0.0
    for at in span(lines.starts, line):
        other, value = lines.others[at], entry(lines.values, at)
        within = np.float64(book[_SHOWN, other] == book[_AIM, other])
        slope += value * (value * book[_STEP, other]) * greater(within, _DORMANT)
    return slope


@jitable(fastmath=("contract",))
def _push(lines: Lines, line: int, move: float, caps: Floats, book: Floats) -> float:
    """Let the aims follow a variable's move, and return its new load."""
    load = 0.0
    for at in span(lines.starts, line):
        other, value = lines.others[at], entry(lines.values, at)
        book[_AIM, other] = aim = book[_AIM, other] - move * value * book[_STEP, other]
        book[_SHOWN, other] = shown = lesser(greater(aim, 0.0), caps[other])
        load += value * shown
    return load


@kernel(fastmath=REDUCTION)
def _advance(prices: Vector, book: OutMatrix) -> tuple[float, float, float]:
    """Move the weights. Return the worth of what is lacking, of the moves, and of the weights."""
    shown, aims, steps, weights = book[_SHOWN], book[_AIM], book[_STEP], book[_WEIGHT]
    lag = drift = spent = 0.0
    for i in range(len(weights)):
        move, size = abs(shown[i] - weights[i]), greater(shown[i], weights[i])
        step = greater(steps[i], 1e-300)
        lag += move / step * size
        drift += move * prices[i]
        spent += size * prices[i]
        aims[i], weights[i] = (aims[i] - weights[i]) / step, shown[i]
    return lag, drift, spent
