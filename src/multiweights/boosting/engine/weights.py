"""The multiplicative update: leaf values, the factors that they put on weights, and the cap.

These steps see every row. Rows are cut into stretches that do not depend on the threads, so
neither do the sums.
"""

import math

from multiweights._core.arrays import Floats, OutVector, Vector
from multiweights._core.compact import compile_compactly
from multiweights._core.elementary import exp
from multiweights._core.jit import REDUCTION, jitable, kernel
from multiweights._core.spans import LANES, add_lanes
from multiweights._core.vectors import fill, scale, total
from multiweights._core.views import as_matrix
from multiweights.boosting.engine.forest import BLOCK, route
from multiweights.boosting.engine.state import (
    DISCRETE,
    EDGE,
    HALT,
    IDLE_ROUNDS,
    LOG_SHRINKAGE,
    NO_EDGE,
    PERFECT,
    REAL,
    ROUND,
    TREE,
    Plan,
    Rows,
    Trees,
)
from multiweights.boosting.engine.types import Array

#: Successive rows add to different copies of the sums, so that none waits for the one before.
COPIES = 4
#: No leaf's value is larger, which keeps every factor finite at any learning rate.
LARGEST_VALUE = 40.0
#: A smaller edge counts as none.
LEAST_EDGE = 1e-9
#: Keeps weights clear of slow subnormal numbers. Raising a weight only loosens the bound.
LIGHTEST = 1e-150


@jitable
def stretch(n_rows: int, n_stretches: int, index: int) -> tuple[int, int]:
    return n_rows * index // n_stretches, n_rows * (index + 1) // n_stretches


@jitable
def add_row(channels: Floats, at: int, weights: Floats, row: int, width: int, label: int) -> None:
    """Add a row to the channels from ``at`` on."""
    if width == 1:
        channels[at + label] += weights[row]
    else:
        channels[at + label] += weights[row * width + label]
        for k in range(0, width, LANES):
            add_lanes(channels[at + width + k :], weights[row * width + k :])


@jitable
def sum_leaves(bins: Array, rows: Rows, width: int, splits: Array, index: int) -> None:
    """Sum each leaf's channels over a stretch of rows. Sparse rows are in their leaves already."""
    n_channels, sums = rows.factors.shape[1], rows.sums[index]
    size = len(splits) * n_channels
    spread = size if width == 1 else 0
    fill(sums[: size + (COPIES - 1) * spread], 0.0)
    start, stop = stretch(len(rows.labels), len(rows.sums), index)
    for first in range(start, stop, BLOCK):
        leaves = rows.leaves[first : min(first + BLOCK, stop)]
        if len(bins):
            route(bins, splits, first, leaves)
        labels, weights = rows.labels[first:], rows.weights[first * width :]
        if width == 1:
            for i in range(len(leaves)):
                sums[(i & (COPIES - 1)) * size + leaves[i] * n_channels + labels[i]] += weights[i]
        else:
            for i in range(len(leaves)):
                add_row(sums, leaves[i] * n_channels, weights, i, width, labels[i])
    for c in range(spread):
        sums[c] += sums[c + size] + sums[c + 2 * size] + sums[c + 3 * size]


@jitable
def sides(channels: Floats, width: int, k: int) -> tuple[float, float]:
    """The weight for and against output k, of two classes or of AdaBoost.MH."""
    if width == 1:
        return channels[1], channels[0]
    return channels[k], max(0.0, channels[width + k] - channels[k])


@jitable
def _heaviest(channels: Floats) -> int:
    winner = 0
    for k in range(1, len(channels)):
        if channels[k] > channels[winner] * (1 + 1e-12):
            winner = k
    return winner


@jitable
def _vote(plan: Plan, sums: Array, values: Array) -> tuple[float, bool]:
    """SAMME: each leaf votes for its heaviest class. Return the edge, and if it is perfect."""
    right, wrong = 0.0, 0.0
    for leaf in range(len(values)):
        winner = _heaviest(sums[leaf])
        for k in range(plan.n_classes):
            right += sums[leaf, k] if k == winner else 0.0
            wrong += 0.0 if k == winner else sums[leaf, k]
    odds = right * (plan.n_classes - 1) / wrong
    vote = min(LARGEST_VALUE, plan.learning_rate * math.log(odds) / 2) if wrong else LARGEST_VALUE
    for leaf in range(len(values)):
        winner = _heaviest(sums[leaf])
        for k in range(values.shape[1]):
            is_chosen = winner == (1 if plan.n_classes == 2 else k)
            values[leaf, k] = vote if is_chosen else -vote
    return right / (right + wrong) - 1 / plan.n_classes, wrong == 0


@jitable
def _rate(plan: Plan, sums: Array, width: int, values: Array) -> float:
    """Real and gentle AdaBoost: a confidence for each leaf and output. Return the edge."""
    smoothing = plan.smoothing / values.shape[1]
    lead, weight = 0.0, 0.0
    for leaf in range(len(values)):
        for k in range(values.shape[1]):
            pro, con = sides(sums[leaf], width, k)
            lead, weight = lead + abs(pro - con), weight + pro + con
            if plan.algorithm == REAL:
                value = math.log((pro + smoothing) / (con + smoothing)) / 2
            else:
                value = (pro - con) / (pro + con + 2 * smoothing)
            values[leaf, k] = max(-LARGEST_VALUE, min(LARGEST_VALUE, plan.learning_rate * value))
    return lead / weight / 2


@jitable
def _set_factors(sums: Array, width: int, values: Array, factors: Array) -> float:
    """Write what multiplies each channel's weights, and return their new total."""
    new_total = 0.0
    for leaf in range(len(values)):
        for k in range(values.shape[1]):
            up = exp(values[leaf, k])
            if width > 1 or values.shape[1] == 1:
                pro, con = sides(sums[leaf], width, k)
                new_total += pro / up + con * up
                own, other = (k, width + k) if width > 1 else (1, 0)
                factors[leaf, own], factors[leaf, other] = 1 / up, up
            else:
                new_total += sums[leaf, k] / up
                factors[leaf, k] = 1 / up
    return new_total


@jitable
def close_round(
    plan: Plan, rows: Rows, width: int, trees: Trees, counters: Array, is_new: bool
) -> None:
    """From the leaves' sums, value a new tree, and find the factors and the bound's share."""
    compile_compactly()
    tree = counters[TREE]
    values = trees.values[trees.starts[tree] : trees.starts[tree + 1]]
    summed = rows.sums[0, : len(values) * plan.n_channels]
    for other in rows.sums[1:]:
        for c in range(len(summed)):
            summed[c] += other[c]
    sums = as_matrix(summed, len(values), plan.n_channels)
    if is_new:
        if plan.algorithm == DISCRETE:
            edge, is_perfect = _vote(plan, sums, values)
        else:
            edge, is_perfect = _rate(plan, sums, width, values), False
        trees.history[tree, EDGE] = edge
        counters[IDLE_ROUNDS] = counters[IDLE_ROUNDS] + 1 if edge < LEAST_EDGE else 0
        if is_perfect or counters[IDLE_ROUNDS] >= plan.patience:
            counters[HALT] = PERFECT if is_perfect else NO_EDGE
    shrinkage = _set_factors(sums, width, values, rows.factors) / len(rows.labels)
    trees.history[tree, LOG_SHRINKAGE] = math.log(shrinkage)
    for leaf in range(len(values)):
        scale(rows.factors[leaf], 1 / shrinkage)
    counters[TREE] += 1
    counters[ROUND] += 1


@jitable
def reweigh(rows: Rows, width: int, index: int) -> None:
    """Multiply a stretch of weights by their factors."""
    start, stop = stretch(len(rows.labels), len(rows.sums), index)
    labels, leaves = rows.labels[start:stop], rows.leaves[start:stop]
    weights, factors = rows.weights[start * width :], rows.factors
    if width == 1:
        for i in range(len(labels)):
            factor = factors[leaves[i], labels[i]]
            weights[i] = weights[i] * factor + LIGHTEST
    else:
        for i in range(len(labels)):
            row, own = weights[i * width :], factors[leaves[i]]
            kept = row[labels[i]] * own[labels[i]] + LIGHTEST
            for k in range(width):
                row[k] = row[k] * own[width + k] + LIGHTEST
            row[labels[i]] = kept


@jitable
def row_weight(weights: Floats, row: int, width: int) -> float:
    if width == 1:
        return float(weights[row])
    return total(weights[row * width : (row + 1) * width])


@jitable(fastmath=REDUCTION)
def cap_rows(weights: Floats, width: int, priors: Floats, cap: float, masses: Floats) -> None:
    """The KL projection onto weights at most ``cap`` times the priors: ``min(cap prior, s w)``.

    This is ``Capped`` with a limit for each row, and without logarithms. s only grows, so each
    pass pins more rows until none is left to pin.
    """
    for i in range(len(priors)):
        masses[i] = row_weight(weights, i, width)
    factor = 1.0
    while True:
        pinned, free = 0.0, 0.0
        for i in range(len(priors)):
            is_over = factor * masses[i] > cap * priors[i]
            pinned += cap * priors[i] if is_over else 0.0
            free += 0.0 if is_over else masses[i]
        needed = (len(priors) - pinned) / free
        if not factor * (1 + 1e-12) < needed < math.inf:
            break
        factor = needed
    for i in range(len(priors)):
        masses[i] = min(factor, cap * priors[i] / masses[i])
    for i in range(len(priors)):
        for k in range(width):
            weights[i * width + k] *= masses[i]


@kernel
def cap_weights(weights: OutVector, priors: Vector, cap: float, masses: OutVector) -> None:
    cap_rows(weights, 1, priors, cap, masses)
