"""The part of the matrix that the working sets share, laid out for fast products.

Lines are sorted by length and interleaved four at a time, so that the processor predicts where
each loop ends and has four sums in flight. One copy serves both products. Position 0 across the
lines is a dummy, to which padding points.
"""

import numpy as np

from multiweights._core.arrays import (
    Bools,
    Floats,
    Indices,
    Mask,
    OutIndices,
    OutVector,
    Vector,
)
from multiweights._core.jit import jitable, kernel
from multiweights._core.vectors import fill
from multiweights.lp.positive.lines import Lines, OutPositions, Places, Positions, entry, span

LANES = 4


def cut_block(lines: Lines, members: Bools, other_members: Bools) -> tuple[Lines, Places]:
    """Return the block, and which lines it holds, in its order."""
    chosen = np.flatnonzero(members)
    counts = np.empty(len(chosen), np.int64)
    _count(lines.starts, lines.others, chosen, other_members, counts)
    # Sorting 16-bit keys takes linear time.
    order = np.argsort(np.minimum(counts, 2**16 - 1).astype(np.uint16), kind="stable")
    widths = np.maximum.reduceat(counts[order], np.arange(0, len(chosen), LANES, dtype=np.intp))
    starts = np.zeros(len(widths) + 1, np.uint32)
    starts[1:] = LANES * widths.cumsum()
    block = Lines(starts, np.zeros(starts[-1] + LANES, np.uint32), np.zeros(starts[-1] + LANES))
    places = other_members.cumsum(dtype=np.uint32) * other_members
    chosen = chosen[order]
    _copy(*lines, chosen, places, *block)
    return block, chosen.astype(np.int32)


@kernel
def _count(
    starts: Positions, others: Positions, chosen: Indices, members: Mask, counts: OutIndices
) -> None:
    for k in range(len(chosen)):
        count = 0
        for at in span(starts, chosen[k]):
            count += members[others[at]]
        counts[k] = count


@kernel
def _copy(
    starts: Positions,
    others: Positions,
    values: Vector,
    chosen: Indices,
    places: Positions,
    block_starts: Positions,
    block_others: OutPositions,
    block_values: OutVector,
) -> None:
    for k in range(len(chosen)):
        to = np.uint64(block_starts[k // LANES] + k % LANES)
        for at in span(starts, chosen[k]):
            # With no branch to mispredict. A stray entry is overwritten, or points to the dummy.
            place = places[others[at]]
            block_others[to], block_values[to] = place, entry(values, at)
            to += np.uint64(LANES * (place > 0))


@jitable(fastmath=("contract",))
def gather(block: Lines, across: Floats, out: Floats) -> None:
    """Write each line's product with ``across``."""
    starts, others, values = block
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    for group in range(len(starts) - 1):
        a = b = c = d = 0.0
        at, stop = np.uint64(starts[group]), np.uint64(starts[group + 1])
        while at < stop:
            a += values[at] * across[others[at]]
            b += values[at + one] * across[others[at + one]]
            c += values[at + two] * across[others[at + two]]
            d += values[at + three] * across[others[at + three]]
            at += np.uint64(LANES)
        k = np.uint64(LANES * group)
        out[k], out[k + one], out[k + two], out[k + three] = a, b, c, d


@jitable(fastmath=("contract",))
def scatter(block: Lines, weights: Floats, out: Floats) -> None:
    """Write the weighted sum of the lines."""
    starts, others, values = block
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    fill(out, 0.0)
    for group in range(len(starts) - 1):
        k = np.uint64(LANES * group)
        a, b, c, d = weights[k], weights[k + one], weights[k + two], weights[k + three]
        at, stop = np.uint64(starts[group]), np.uint64(starts[group + 1])
        while at < stop:
            out[others[at]] += values[at] * a
            out[others[at + one]] += values[at + one] * b
            out[others[at + two]] += values[at + two] * c
            out[others[at + three]] += values[at + three] * d
            at += np.uint64(LANES)


@jitable(fastmath=("contract",))
def strongest(block: Lines, along: Floats, across: Floats, out: Floats, out_across: Floats) -> None:
    """Write each line's greatest ``value * across``, and each crossing's ``value * along``."""
    starts, others, values = block
    for group in range(len(starts) - 1):
        first = np.uint64(LANES * group)
        for at in span(starts, group):
            k, other = first + np.uint64(at) % np.uint64(LANES), others[at]
            out[k] = max(out[k], values[at] * across[other])
            out_across[other] = max(out_across[other], values[at] * along[k])
