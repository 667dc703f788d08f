"""The features that a tree may use, and the coarser bins through which it sees them.

Each tree merges every ``STRIDE`` bins of a feature, from a random ``OFFSET``. Its histograms are
then short, and the trees together still cut anywhere, which smooths the boundary that they draw.
"""

import numpy as np

from multiweights._core.arrays import Ints
from multiweights._core.compact import compile_compactly
from multiweights._core.jit import jitable
from multiweights.boosting.engine.cuts import Binning
from multiweights.boosting.engine.state import Plan, random_below
from multiweights.boosting.engine.types import Array

#: A feature's row of ``grids``. ``SIZE`` counts the merged bins, with that of missing values.
STRIDE, OFFSET, SIZE, RECIPROCAL, IS_CATEGORICAL = range(5)
_SHIFT = 20


def make_grids(binning: Binning, max_bins: int) -> Ints:
    n_values, is_categorical = binning.n_bins - 1, binning.is_categorical
    stride = np.where(is_categorical, 1, -(-n_values // max_bins))
    size = 2 + (n_values + stride - 2) // stride
    reciprocal = -(-(1 << _SHIFT) // stride)
    return np.column_stack([stride, 0 * stride, size, reciprocal, is_categorical])


@jitable
def choose_features(plan: Plan, chosen: Array, grids: Array, round_: int) -> None:
    """Shuffle this round's features to the front, and shift their grids."""
    compile_compactly()
    for j in range(len(chosen)):
        chosen[j] = j
    for j in range(plan.n_chosen):
        other = j + random_below(len(chosen) - j, plan.seed, round_, 2 * j)
        chosen[j], chosen[other] = chosen[other], chosen[j]
        grid = grids[chosen[j]]
        grid[OFFSET] = random_below(grid[STRIDE], plan.seed, round_, 2 * j + 1)


@jitable
def merged(bin_: int, offset: int, reciprocal: int) -> int:
    return 1 + ((bin_ - 1 + offset) * reciprocal >> _SHIFT) if bin_ else 0


@jitable
def first_unmerged(merged_bin: int, grid: Array) -> int:
    """The first bin that falls in a merged one; 256 past the end."""
    return min(256, max(1, 1 + (merged_bin - 1) * grid[STRIDE] - grid[OFFSET])) if merged_bin else 0
