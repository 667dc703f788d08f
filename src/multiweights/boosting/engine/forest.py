"""Trees as lists of splits, and their scores.

Every row starts in leaf 0. Split s of a tree moves some rows of an earlier leaf to the new leaf
s + 1: those whose bin lies from ``LOW`` to ``LOW + WIDTH``, counted round a circle of 256. One
such test covers thresholds, either direction for missing values, and single categories; and it
applies to 32 rows in an instruction.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats, Indices, Ints, Matrix, OutMatrix
from multiweights._core.chunks import paced
from multiweights._core.jit import jitable, kernel
from multiweights._core.spans import flattened, spans
from multiweights._core.threads import run_together, split
from multiweights.boosting.engine.types import (
    Array,
    ByteMatrix,
    IndexMatrix,
    OutByteMatrix,
)

PARENT, FEATURE, LOW, WIDTH = range(4)
MOST_LEAVES = 256
#: Rows are taken this many at a time, so that their leaves stay in the nearest cache.
BLOCK = 4096
#: Trees whose values are added in one pass.
_TOGETHER = 4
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

    def add_scores(self, bins: Array, scores: Floats, n_threads: int = 1) -> None:
        """Add every tree's values to the rows' scores."""
        trees = self.starts, self.splits, self.values

        def add(rows: tuple[int, int]) -> None:
            scratch = np.empty((_TOGETHER, BLOCK), np.uint8)
            _add_scores(bins, *trees, *rows, scratch, scores)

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
def route(bins: Array, splits: Array, start: int, leaves: Array) -> None:
    """Find the leaves, in one tree, of a block of rows from ``start`` on."""
    for i in range(len(leaves)):
        leaves[i] = 0
    for leaf in range(1, len(splits)):
        column, low, width = (
            bins[splits[leaf, FEATURE], start:],
            splits[leaf, LOW],
            splits[leaf, WIDTH],
        )
        parent, child = np.uint8(splits[leaf, PARENT]), np.uint8(leaf)
        for i in range(len(leaves)):
            # A maximum, as a conditional store would not vectorise. Children outnumber parents.
            moved = (leaves[i] == parent) & moves(column[i], low, width)
            leaves[i] = max(leaves[i], child if moved else np.uint8(0))


@kernel
def _add_scores(
    dense: ByteMatrix,
    tree_starts: Indices,
    tree_splits: IndexMatrix,
    tree_values: Matrix,
    start: int,
    stop: int,
    room: OutByteMatrix,
    all_scores: OutMatrix,
) -> None:
    starts, splits, values = spans((tree_starts, tree_splits, tree_values))
    bins, scores, leaves = spans((dense, all_scores, room))
    n_trees, n_outputs, flat = len(starts) - 1, values.shape[1], flattened(values)
    size = BLOCK // 4 if n_outputs == 1 else BLOCK // 8
    for first in range(start, stop, size):
        out = scores[first : min(first + size, stop)]
        for tree in range(0, n_trees, _TOGETHER):
            n_together = min(_TOGETHER, n_trees - tree)
            for t in range(n_together):
                own = splits[starts[tree + t] : starts[tree + t + 1]]
                route(bins, own, first, leaves[t, : len(out)])
            if n_outputs == 1 and n_together == _TOGETHER:
                v0, v1 = flat[starts[tree] :], flat[starts[tree + 1] :]
                v2, v3 = flat[starts[tree + 2] :], flat[starts[tree + 3] :]
                column, l0, l1, l2, l3 = flattened(out), leaves[0], leaves[1], leaves[2], leaves[3]
                for i in range(len(out)):
                    column[i] = column[i] + v0[l0[i]] + v1[l1[i]] + v2[l2[i]] + v3[l3[i]]
                continue
            for t in range(n_together):
                tree_leaves, own_values = leaves[t], values[starts[tree + t] :]
                for i in range(len(out)):
                    row, added = out[i], own_values[tree_leaves[i]]
                    for k in range(n_outputs):
                        row[k] += added[k]
