"""The best split of one leaf on one feature, from its histogram.

A side scores the fall in weighted squared error when it predicts its mean label: Gini impurity
for SAMME, and the second-order fall in exponential loss for the others.
"""

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.jit import REDUCTION, jitable
from multiweights._core.vectors import fill
from multiweights.boosting.engine.forest import FEATURE, LOW, PARENT, WIDTH
from multiweights.boosting.engine.grids import first_unmerged
from multiweights.boosting.engine.state import GAIN, Plan
from multiweights.boosting.engine.types import Array

#: The length of scratch that ``scan`` needs, besides one set of channels.
SCAN_ROOM = 3 * 256
#: The ways to move bins: up to a threshold, the same with missing values, and a single bin.
_PRESENT, _WITH_MISSING, _SINGLE = range(3)


@jitable(fastmath=REDUCTION)
def weight_of(plan: Plan, width: int, channels: Floats) -> float:
    own, weight = channels[width if width > 1 else 0 :], 0.0
    for k in range(plan.n_classes):
        weight += own[k]
    return weight


@jitable(fastmath=REDUCTION)
def split_score(plan: Plan, width: int, side: Floats, totals: Floats) -> float:
    """The scores of a side and of the rest, for any number of classes."""
    score: float = 0.0
    if width > 1:
        smoothing = 2 * plan.smoothing / plan.n_classes
        side_weights, total_weights = side[width:], totals[width:]
        for k in range(width):
            lead, weight = 2 * side[k] - side_weights[k], side_weights[k]
            other_lead = 2 * totals[k] - total_weights[k] - lead
            weight, other = abs(weight) + smoothing, abs(total_weights[k] - weight) + smoothing
            score += (lead * lead * other + other_lead * other_lead * weight) / (weight * other)
        return score
    weight, other, squares, other_squares = 0.0, 0.0, 0.0, 0.0
    for k in range(plan.n_classes):
        rest = totals[k] - side[k]
        weight, squares = weight + side[k], squares + side[k] * side[k]
        other, other_squares = other + rest, other_squares + rest * rest
    score = (plan.n_classes * squares - weight * weight) / (weight + 2 * plan.smoothing)
    score += (plan.n_classes * other_squares - other * other) / (other + 2 * plan.smoothing)
    return float(score)


@jitable
def is_open(plan: Plan, width: int, totals: Floats) -> bool:
    """Whether a leaf is heavy enough to be split, and holds two classes."""
    n_present = 0
    for k in range(plan.n_classes):
        n_present += totals[k] > 1e-9
    return n_present > 1 and weight_of(plan, width, totals) >= 2 * plan.min_leaf_weight


@jitable
def unsplit_score(plan: Plan, width: int, totals: Floats, room: Floats) -> float:
    """A little low, so that a split that gains nothing is made: on XOR, only the next one gains."""
    nothing = room[: len(totals)]
    fill(nothing, 0.0)
    return split_score(plan, width, nothing, totals) * (1 - 1e-6)


@jitable
def record(best: Floats, parent: int, grid: Array, split: Array) -> None:
    """Write what ``scan`` found as a split of a ``Forest``, whose bins are not merged."""
    low, span = int(best[LOW]), int(best[WIDTH])
    split[PARENT], split[FEATURE] = parent, int(best[FEATURE])
    split[LOW] = min(255, first_unmerged(low, grid))
    split[WIDTH] = first_unmerged(low + span + 1, grid) - 1 - split[LOW]


@jitable
def _sweep_two(plan: Plan, bins: Floats, n: int, way: int, totals: Floats, room: Floats) -> None:
    """``_sweep`` for two classes, in loops over the bins that vectorise."""
    leads, weights = room[256:], room[512:]
    lead, weight = 0.0, 0.0
    for b in range(n):
        at = 2 * b
        con, pro = bins[at], bins[at + 1]
        lead, weight = lead + (pro - con), weight + (pro + con)
        leads[b], weights[b] = lead, weight
        if way == _SINGLE or (way == _PRESENT and b == 0):
            lead, weight = 0.0, 0.0
    total_lead, total_weight = totals[1] - totals[0], totals[1] + totals[0]
    smoothing = 2 * plan.smoothing
    for b in range(n):
        lead, other_lead = leads[b], total_lead - leads[b]
        weight, other = weights[b] + smoothing, total_weight - weights[b] + smoothing
        score = (lead * lead * other + other_lead * other_lead * weight) / (weight * other)
        room[b] = score if min(weight, other) >= plan.min_leaf_weight + smoothing else -np.inf


@jitable
def _sweep(
    plan: Plan, width: int, bins: Floats, n: int, way: int, totals: Floats, room: Floats
) -> None:
    """Write to ``room[b]`` the score of the split that ends at bin b."""
    side, total_weight = room[SCAN_ROOM : SCAN_ROOM + len(totals)], weight_of(plan, width, totals)
    weight, score = 0.0, -np.inf
    for b in range(n):
        if b == 0 or way == _SINGLE or (way == _PRESENT and b == 1):
            fill(side, 0.0)
            weight, score = 0.0, -np.inf
        own = bins[b * len(totals) :]
        added = weight_of(plan, width, own)
        if added > 1e-12 * total_weight:
            for c in range(len(side)):
                side[c] += own[c]
            weight += added
            is_allowed = min(weight, total_weight - weight) >= plan.min_leaf_weight
            score = split_score(plan, width, side, totals) if is_allowed else -np.inf
        room[b] = score


@jitable
def scan(
    plan: Plan,
    width: int,
    bins: Floats,
    n_bins: int,
    feature: int,
    is_categorical: bool,
    totals: Floats,
    best: Floats,
    room: Floats,
) -> None:
    """Replace ``best`` by any better split on this feature.

    Scores are compared in single precision, so that rounding does not decide between equals.
    """
    has_missing = weight_of(plan, width, bins) > 1e-9
    for way in range(3 if is_categorical and n_bins > 3 else 2):
        if way == _WITH_MISSING and not has_missing:
            continue
        if plan.n_channels == 2:
            _sweep_two(plan, bins, n_bins, way, totals, room)
        else:
            _sweep(plan, width, bins, n_bins, way, totals, room)
        top, first = np.float32(best[GAIN]), -1
        for b in range(n_bins):
            if np.float32(room[b]) > top:
                top, first = np.float32(room[b]), b
        if first < 0:
            continue
        # Cut in the middle of a gap that holds none of the leaf's rows.
        last = first
        while way != _SINGLE and 0 < last < n_bins - 1 and np.float32(room[last + 1]) == top:
            last += 1
        low = first if way == _SINGLE else int(way == _PRESENT and first > 0)
        high = (first + last) // 2
        if way == _PRESENT and not has_missing and high < n_bins - 1:
            # Missing values that turn up later stay behind, so move the lighter side.
            below = 0.0
            for b in range(high + 1):
                below += weight_of(plan, width, bins[b * len(totals) :])
            if 2 * below > weight_of(plan, width, totals) * (1 + 1e-9):
                low, high = high + 1, 255
        best[GAIN], best[FEATURE], best[LOW], best[WIDTH] = top, feature, low, high - low
