"""Rounds of play between the two working sets.

Each side in turn adds to a weight its step times ``load - price``, where the load comes from the
other side's move carried twice as far. Steps are resized only at restarts, which lets the rounds in
between be averaged towards their starting point (Halpern's iteration on the primal-dual hybrid
gradient step).
"""

import math
from collections.abc import Sequence

import numpy as np

from multiweights._core.arrays import Bools, Floats, Matrix, OutMatrix, OutVector, Vector
from multiweights._core.jit import REDUCTION, jitable, kernel
from multiweights._core.vectors import dot
from multiweights.lp.positive.block import LANES, cut_block, gather, scatter, strongest
from multiweights.lp.positive.deflation import NO_DEFLATION, TRACKED, correct, deflate
from multiweights.lp.positive.lines import Lines, Positions
from multiweights.lp.positive.pair import Side
from multiweights.lp.positive.steps import stride, typical_share

# Rows of a side's book. WEIGHT is within the bounds, and POINT, which the other side sees, need
# not be. TARGET is the price, less the load from variables that sit out at their caps. SCALE is
# the weight at which a variable alone meets some constraint, or its own if that is more.
WEIGHT, POINT, ANCHOR, STEP, TARGET, CAP, SCALE, LOAD, _N_ROWS = range(9)
# Columns of the tuning, which has a row for each side and outlives a subproblem.
LEVEL, BALANCE = range(2)

_MOST_IMBALANCE = 1e4
# With this many entries for each variable, a block may gain from deflation.
_DENSE = 12


def first_tuning() -> Floats:
    return np.array([[0.0, 1.0], [0.0, 1.0]])


class Subproblem:
    """The saddle point restricted to the working sets. Each argument lists both sides."""

    def __init__(
        self,
        sides: Sequence[Side],
        members: Sequence[Bools],
        weights: Sequence[Floats],
        loads: Sequence[Floats],
    ) -> None:
        # The block's lines belong to the larger set, so that the smaller is the one read at random.
        along = int(np.count_nonzero(members[1]) > np.count_nonzero(members[0]))
        self._order = along, across = along, 1 - along
        block, lines = cut_block(sides[along].lines, members[along], members[across])
        crossings = np.flatnonzero(members[across]).astype(np.int32)
        self._chosen = lines, crossings
        long = np.zeros((_N_ROWS, LANES * (len(block.starts) - 1)))
        short = np.zeros((_N_ROWS, 1 + len(crossings)))
        self._books = long[:, : len(lines)], short[:, 1:]
        self._arrays = (*block, long, short)
        self._deflation = NO_DEFLATION
        self._sign = sides[along].sign
        for k, book, own in zip(self._order, self._books, self._chosen, strict=True):
            book[WEIGHT], book[CAP] = weights[k][own], sides[k].caps[own]
            book[TARGET], book[POINT] = -loads[k][own], sides[k].prices[own]
        _open(*self._arrays)
        #: The cost of a round, in entries read.
        self.work = 2 * len(block.others) + 3 * (long.shape[1] + short.shape[1])

    def restart(self, tuning: Floats, n_rounds: int) -> None:
        """Anchor at the present weights, and size the steps for a run of so many rounds."""
        along, across = self._order
        _restart(*self._arrays, self._sign, tuning[along], tuning[across])
        block, books = Lines(*self._arrays[:3]), self._arrays[3:]
        if len(block.others) > _DENSE * sum(book.shape[1] for book in books):
            weights, steps = ([book[row] for book in books] for row in (WEIGHT, STEP))
            loads, balance = books[0][LOAD], tuning[along, BALANCE]
            self._deflation = deflate(block, weights, steps, loads, balance, n_rounds)

    def play(self, start: int, stop: int) -> None:
        """Play the rounds with these numbers, counted from the restart."""
        _play(*self._arrays, *self._deflation, start, stop)

    def rebalance(self, tuning: Floats) -> None:
        """Lengthen the steps of the side that has had further to go, and shorten the other's."""
        along, across = self._order
        ratio = _travel_ratio(*self._arrays[3:])
        if not math.isnan(ratio):
            balance = tuning[along, BALANCE] * min(max(ratio**0.4, 0.2), 5.0)
            balance = min(max(balance, 1 / _MOST_IMBALANCE), _MOST_IMBALANCE)
            tuning[along, BALANCE], tuning[across, BALANCE] = balance, 1 / balance

    def write(self, weights: Sequence[Floats]) -> None:
        for k, book, own in zip(self._order, self._books, self._chosen, strict=True):
            weights[k][own] = book[WEIGHT]


@kernel
def _open(
    starts: Positions, others: Positions, values: Vector, long: OutMatrix, short: OutMatrix
) -> None:
    """Fill TARGET and SCALE. POINT comes holding the price, and TARGET the whole load, negated."""
    block = Lines(starts, others, values)
    gather(block, short[WEIGHT], long[LOAD])
    scatter(block, long[WEIGHT], short[LOAD])
    for book in (long, short):
        for i in range(book.shape[1]):
            price = book[POINT, i]
            book[TARGET, i] = price + (book[TARGET, i] + book[LOAD, i])
            book[LOAD, i] = 1.0 / price if price > 0.0 else 0.0
    strongest(block, long[LOAD], short[LOAD], long[SCALE], short[SCALE])
    for book in (long, short):
        for i in range(book.shape[1]):
            scale = 1.0 / book[SCALE, i]
            if scale == math.inf and book[WEIGHT, i] > 0.0:  # It crosses no member.
                scale = book[WEIGHT, i]
            scale = min(scale, book[CAP, i])
            book[SCALE, i] = scale if scale < math.inf else 0.0


@jitable
def _size_steps(book: Floats, tuning: Floats) -> None:
    weights, scales = book[WEIGHT], book[SCALE]
    tuning[LEVEL] = level = typical_share(book[TARGET], weights, scales, 0.3 * tuning[LEVEL])
    for i in range(len(weights)):
        scales[i] = max(scales[i], weights[i])
        book[STEP, i] = stride(weights[i], book[CAP, i], level * scales[i])
        book[POINT, i] = book[ANCHOR, i] = weights[i]


@kernel
def _restart(
    starts: Positions,
    others: Positions,
    values: Vector,
    long: OutMatrix,
    short: OutMatrix,
    sign: float,
    long_tuning: OutVector,
    short_tuning: OutVector,
) -> None:
    block = Lines(starts, others, values)
    for book, tuning in ((long, long_tuning), (short, short_tuning)):
        _size_steps(book, tuning)
    # For any positive p and q, steps of p / A'q and q / Ap are stable, by Schur's test.
    gather(block, short[STEP], long[LOAD])
    scatter(block, long[STEP], short[LOAD])
    for book, factor in (
        (long, sign * long_tuning[BALANCE]),
        (short, -sign * short_tuning[BALANCE]),
    ):
        for i in range(book.shape[1]):
            load = max(book[LOAD, i], 0.1 * abs(book[TARGET, i]))
            book[STEP, i] = 0.99 * factor * book[STEP, i] / load if load > 0.0 else 0.0


@jitable(fastmath=("contract",))
def _update(book: Floats, homing: float) -> None:
    """Take one side's step. LOAD is left holding the point mirrored in the new weights."""
    weights, points, anchors, loads = book[WEIGHT], book[POINT], book[ANCHOR], book[LOAD]
    steps, targets, caps = book[STEP], book[TARGET], book[CAP]
    for i in range(len(weights)):
        moved = points[i] + steps[i] * (loads[i] - targets[i])
        moved = moved if moved > 0.0 else 0.0
        weights[i] = moved if moved < caps[i] else caps[i]
    for i in range(len(weights)):
        loads[i] = 2.0 * weights[i] - points[i]
        points[i] = loads[i] + homing * (anchors[i] - loads[i])


@kernel
def _play(
    starts: Positions,
    others: Positions,
    values: Vector,
    long: OutMatrix,
    short: OutMatrix,
    along: Vector,
    across: Vector,
    trackers: OutMatrix,
    start: int,
    stop: int,
) -> None:
    block, mirrored = Lines(starts, others, values), 0.0
    for t in range(start, stop):
        homing = 1.0 / (t + 2.0)
        gather(block, short[POINT], long[LOAD])
        if len(trackers):
            lag = dot(across, short[POINT]) - trackers[1, TRACKED]
            mirrored = correct(long[LOAD], along, lag, trackers[0], homing)
        _update(long, homing)
        scatter(block, long[LOAD], short[LOAD])
        if len(trackers):
            correct(short[LOAD], across, dot(along, long[LOAD]) - mirrored, trackers[1], homing)
        _update(short, homing)


@jitable(fastmath=REDUCTION)
def _travel(book: Floats) -> float:
    """The squared distance from the anchor, measured in steps."""
    result = 0.0
    for i in range(book.shape[1]):
        move = book[WEIGHT, i] - book[ANCHOR, i]
        result += move * (move / abs(book[STEP, i])) if move != 0.0 else 0.0
    return result


@kernel
def _travel_ratio(long: Matrix, short: Matrix) -> float:
    return _travel(long) / _travel(short)
