"""Trees as lists of splits, and their scores.

Every row starts in leaf 0. Split s of a tree moves some rows of an earlier leaf to the new leaf
s + 1: those whose bin lies from ``LOW`` to ``LOW + WIDTH``, counted round a circle of 256. One
such test covers thresholds, either direction for missing values, and single categories; and it
applies to 32 rows in an instruction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, OutVector, Vector
from multiweights._core.chunks import paced
from multiweights._core.jit import jitable, kernel
from multiweights._core.threads import run_together, split
from multiweights.boosting.engine.bins import Binned
from multiweights.boosting.engine.types import (
    Array,
    ByteMatrix,
    Bytes,
    IndexMatrix,
    OutBytes,
    Words,
)

PARENT, FEATURE, LOW, WIDTH = range(4)
MOST_LEAVES = 256
#: Rows are taken this many at a time, so that their leaves stay in the nearest cache.
BLOCK = 4096
_WORK_FOR_THREADS = 1 << 21


@dataclass(frozen=True)
class Forest:
    """Tree t owns rows ``starts[t]`` to ``starts[t + 1]`` of the other arrays, one per leaf.

    A leaf's row of ``splits`` and ``gains`` describes the split that made it (zeros for leaf 0).
    ``values`` has one column for two classes, and otherwise one for each.
    """

    starts: Ints
    splits: Array
    values: Floats
    gains: Floats

    def __len__(self) -> int:
        return len(self.starts) - 1

    def between(self, first: int, last: int) -> "Forest":
        starts = self.starts[first : last + 1]
        leaves = slice(starts[0], starts[-1])
        parts = self.splits[leaves], self.values[leaves], self.gains[leaves]
        return Forest(starts - starts[0], *parts)

    def add_scores(self, binned: Binned, scores: Floats, n_threads: int = 1) -> None:
        """Add every tree's values to the rows' scores."""
        trees = self.starts, self.splits, self.values.ravel(), self.values.shape[1]

        def add(rows: tuple[int, int]) -> None:
            scratch = np.empty(2 * BLOCK, np.uint8)
            _add_scores(*binned, *trees, *rows, scratch, scores.ravel())

        work = len(self) * scores.shape[1] + len(self.splits) // 16
        n_threads = n_threads if work * len(scores) > _WORK_FOR_THREADS else 1
        for start, stop in paced(len(scores), work // 32):
            run_together(add, split(start, stop, n_threads))


def no_trees(n_outputs: int) -> Forest:
    splits = np.empty((0, 4), np.int64)
    return Forest(np.zeros(1, np.int64), splits, np.empty((0, n_outputs)), np.empty(0))


def joined(forests: Sequence[Forest]) -> Forest:
    """The trees of several forests, in order."""
    sizes = np.concatenate([[0], *(np.diff(forest.starts) for forest in forests)])
    return Forest(
        np.cumsum(sizes),
        np.concatenate([forest.splits for forest in forests]),
        np.concatenate([forest.values for forest in forests]),
        np.concatenate([forest.gains for forest in forests]),
    )


@jitable
def moves(bin_: int, low: int, width: int) -> bool:
    return bool(np.uint8(bin_ - low) <= np.uint8(width))


@jitable
def _unpack(binned: Binned, feature: int, start: int, out: Array) -> None:
    """Write out a sparse column's bins for the rows from ``start`` on."""
    for i in range(len(out)):
        out[i] = binned.zero_bins[feature]
    k, stop = binned.starts[feature], binned.starts[feature + 1]
    after = stop
    while k < after:
        middle = (k + after) >> 1
        k, after = (middle + 1, after) if binned.rows[middle] < start else (k, middle)
    while k < stop and binned.rows[k] < start + len(out):
        out[binned.rows[k] - start] = binned.bins[k]
        k += 1


@jitable
def route(binned: Binned, splits: Array, start: int, leaves: Array, scratch: Array) -> None:
    """Find the leaves, in one tree, of a block of rows from ``start`` on."""
    for i in range(len(leaves)):
        leaves[i] = 0
    for leaf in range(1, len(splits)):
        feature, low, width = splits[leaf, FEATURE], splits[leaf, LOW], splits[leaf, WIDTH]
        if len(binned.dense):
            column = binned.dense[feature, start:]
        else:
            _unpack(binned, feature, start, scratch[: len(leaves)])
            column = scratch
        parent, child = np.uint8(splits[leaf, PARENT]), np.uint8(leaf)
        for i in range(len(leaves)):
            # A maximum, as a conditional store would not vectorise. Children outnumber parents.
            moved = (leaves[i] == parent) & moves(column[i], low, width)
            leaves[i] = max(leaves[i], child if moved else np.uint8(0))


@kernel
def _add_scores(
    dense: ByteMatrix,
    column_starts: Indices,
    rows: Words,
    bins: Bytes,
    zero_bins: Bytes,
    starts: Indices,
    splits: IndexMatrix,
    values: Vector,
    n_outputs: int,
    start: int,
    stop: int,
    scratch: OutBytes,
    scores: OutVector,
) -> None:
    binned = Binned(dense, column_starts, rows, bins, zero_bins)
    size = BLOCK // 2 if n_outputs == 1 else BLOCK // 8
    for first in range(start, stop, size):
        leaves, out = scratch[: min(size, stop - first)], scores[first * n_outputs :]
        for tree in range(len(starts) - 1):
            route(binned, splits[starts[tree] : starts[tree + 1]], first, leaves, scratch[BLOCK:])
            own = values[starts[tree] * n_outputs :]
            if n_outputs == 1:
                for i in range(len(leaves)):
                    out[i] += own[leaves[i]]
            else:
                for i in range(len(leaves)):
                    row, added = out[i * n_outputs :], own[leaves[i] * n_outputs :]
                    for k in range(n_outputs):
                        row[k] += added[k]
