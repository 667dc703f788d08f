"""What the steps of a round share.

Weights are scaled so that the mean row weighs 1. They are summed into *channels*: channel k holds
the weight of the rows of class k. AdaBoost.MH keeps a weight for each row and class, and has a
second set of channels, from ``width`` on, for the weight that all rows give to class k.
"""

from typing import NamedTuple

from multiweights._core.jit import jitable
from multiweights._core.spans import spans
from multiweights.boosting.engine.types import Array

DISCRETE, REAL, GENTLE = range(3)
#: Places in ``counters``.
ROUND, TREE, N_LEAVES, FIRST_NEW, DEPTH, N_DRAWN, IDLE_ROUNDS, HALT = range(8)
#: Values of ``counters[HALT]``.
RUNNING, NO_EDGE, PERFECT = range(3)
#: Columns of ``nodes``: a leaf's part of ``order``, and whether it may still be split.
BEGIN, END, OPEN = range(3)
#: Columns of ``best``. The others are those of a split.
GAIN = 0
#: Columns of ``history``.
EDGE, LOG_SHRINKAGE = range(2)
#: Histograms are built for this many features in one pass over the rows.
GROUP = 4


class Plan(NamedTuple):
    """The settings of a run. The whole numbers come first."""

    algorithm: int
    n_classes: int
    n_channels: int
    max_depth: int
    n_chosen: int
    stores_histograms: int
    patience: int
    seed: int
    learning_rate: float
    smoothing: float
    min_leaf_weight: float
    draw_weight: float
    cap: float


@jitable
def read_plan(counts: Array, numbers: Array) -> Plan:
    c, x = spans((counts, numbers))
    return Plan(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], x[0], x[1], x[2], x[3], x[4])


class Rows(NamedTuple):
    """All the training rows. ``sums[stretch]`` has the channels of each leaf for some of them."""

    labels: Array
    weights: Array
    priors: Array
    leaves: Array
    sums: Array
    factors: Array


class Sample(NamedTuple):
    """The rows drawn to choose this round's splits. ``order`` groups them by leaf."""

    rows: Array
    counts: Array
    uniforms: Array
    labels: Array
    weights: Array
    bins: Array
    order: Array


class Search(NamedTuple):
    """The tree being grown. ``best[part, leaf]`` is the best split that a thread has found."""

    grids: Array
    chosen: Array
    nodes: Array
    totals: Array
    histograms: Array
    best: Array


class Trees(NamedTuple):
    """Room for the arrays of a ``Forest``, and each round's record."""

    starts: Array
    splits: Array
    values: Array
    gains: Array
    history: Array


@jitable
def random_below(limit: int, seed: int, round_: int, draw: int) -> int:
    """A random number that depends on its arguments alone, so that no thread holds a state."""
    x = seed + round_ * 0x2545F4914F6CDD1D + draw * 0x61C8864680B583EB
    for _ in range(2):
        x = (x ^ ((x >> 31) & 0x1FFFFFFFF)) * 0x5851F42D4C957F2D
    return (((x >> 32) & 0x7FFFFFFF) * limit) >> 31
