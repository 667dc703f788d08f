"""Longer steps for dense blocks.

A dense non-negative block is mostly one rank-one term, which alone holds the steps down. Writing
``A = C + alpha beta'``, the saddle point is unchanged if ``y'Ax`` becomes

    y'Cx + t (alpha . y) + s (beta . x - t)

with a free *tracker* on each side: t follows ``beta . x`` and s follows ``alpha . y``. The trackers
take short steps, and the weights take the long ones that C allows.
"""

import math
from typing import NamedTuple

import numpy as np

from multiweights._core.arrays import Floats, OutVector, Vector
from multiweights._core.jit import jitable, kernel
from multiweights.lp.positive.block import gather, scatter
from multiweights.lp.positive.lines import Lines, Positions
from multiweights.lp.positive.pair import inner

# Columns of the trackers, which have a row for each side.
TRACKED, _ANCHOR, _STEP = range(3)

_POWER_STEPS = 7
_LEAST_STRETCH = 1.5


class Deflation(NamedTuple):
    """The two factors, along the block's lines and across them, and the trackers."""

    along: Floats
    across: Floats
    trackers: Floats


NO_DEFLATION = Deflation(np.empty(0), np.empty(0), np.empty((0, 3)))


def deflate(
    block: Lines,
    weights: list[Floats],
    steps: list[Floats],
    loads: Floats,
    balance: float,
    n_rounds: int,
) -> Deflation:
    """Lengthen the steps in place, if that is worth the trackers.

    The lists hold the side along the lines and then the other. The steps are ``p / A'q`` and
    ``q / Ap`` with signs. The loads ``A'q`` are then nearly the leading singular vector.
    """
    sign = math.copysign(1.0, steps[0].sum())
    sizes = np.abs(steps[0]) / balance, np.abs(steps[1]) * balance
    along, across = _leading_term(block, sizes, loads)
    # The power method finds the norm of C from below, hence the caution.
    probe = np.random.default_rng(0).standard_normal(len(along)) * np.sqrt(sizes[0])
    image, squared_norm = np.empty(len(across)), 0.0
    for _ in range(_POWER_STEPS):
        _multiply(*block, probe, image, False)
        image = sizes[1] * (image - inner(along, probe) * across)
        _multiply(*block, image, probe, True)
        probe -= inner(across, image) * along
        squared_norm = math.sqrt(inner(sizes[0] * probe, probe))
        probe *= sizes[0] / (squared_norm or 1.0)
    # A restart resets the trackers, which magnifies their error by the stretch, and a run shrinks
    # it by its length.
    stretch = min(0.8 / (math.sqrt(squared_norm) or 1e-300), n_rounds / 2)
    if not stretch >= _LEAST_STRETCH:
        return NO_DEFLATION
    for step in steps:
        step *= stretch
    t, s, step_size = inner(along, weights[0]), inner(across, weights[1]), 0.95 / (1 + stretch)
    trackers = [[t, t, sign * step_size * balance], [s, s, -sign * step_size / balance]]
    return Deflation(along, across, np.array(trackers))


def _leading_term(
    block: Lines, sizes: tuple[Floats, Floats], guess: Floats
) -> tuple[Floats, Floats]:
    """The factors of the block's best rank-one part, as the steps measure it."""
    along, across = np.empty(len(sizes[0])), np.empty(len(sizes[1]))
    _multiply(*block, sizes[0] * guess, across, False)
    across[0] = 0.0  # The dummy's.
    across /= math.sqrt(inner(sizes[1] * across, across)) or 1.0
    _multiply(*block, sizes[1] * across, along, True)
    return along, across


@kernel
def _multiply(
    starts: Positions, others: Positions, values: Vector, x: Vector, out: OutVector, by_line: bool
) -> None:
    if by_line:
        gather(Lines(starts, others, values), x, out)
    else:
        scatter(Lines(starts, others, values), x, out)


@jitable(fastmath=("contract",))
def correct(loads: Floats, factor: Floats, lag: float, tracker: Floats, homing: float) -> float:
    """Take the other tracker's lag out of a side's loads, and step this side's tracker.

    It moves like a weight with no bounds. Return its mirrored point.
    """
    for i in range(len(factor)):
        loads[i] -= lag * factor[i]
    mirrored: float = tracker[TRACKED] + 2.0 * tracker[_STEP] * lag
    tracker[TRACKED] = mirrored + homing * (tracker[_ANCHOR] - mirrored)
    return mirrored
