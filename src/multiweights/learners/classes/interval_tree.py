"""A balanced tree of the intervals between observed points, with exponential weights on them.

Node i covers the thresholds from its START up to its END, and STEP is how many more errors they
have than the thresholds just before. Each node also sums up its subtree, relative to the errors
at the subtree's left edge, so one path from the root answers or changes everything. The tree is a
treap: a search tree by START, and a heap by a scrambled node number. Node 0 is the empty tree.
"""

import math
from typing import Annotated

import numpy as np

from multiweights._core.arrays import Floats, Ints, Matrix, OutMatrix, reads, writes
from multiweights._core.jit import jitable, kernel

# Of the subtree: STEPS sums the steps, LOG_MASS integrates exp(-rate * errors), FEWEST is the
# least errors on a positive length, and FEWEST_LENGTH is the length that has so few.
START, END, STEP, STEPS, LOG_MASS, FEWEST, FEWEST_LENGTH, N_FIELDS = range(8)
LEFT, RIGHT, PARENT, N_LINKS = range(4)
EMPTY = (0.0, 0.0, 0.0, 0.0, -math.inf, math.inf, 0.0)

Links = Annotated[Ints, reads(np.int64, 2)]
OutLinks = Annotated[Ints, writes(np.int64, 2)]


@jitable
def _log_sum(a: float, b: float) -> float:
    return a if b == -math.inf else max(a, b) + math.log1p(math.exp(-abs(a - b)))


@jitable
def _priority(node: int) -> int:
    mixed = (node * 0x2545F491) & 0x7FFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) & 0x7FFFFFFF
    return ((mixed ^ (mixed >> 13)) * 0x297A2D39) & 0x7FFFFFFF


@jitable
def _sum_up(nodes: Floats, links: Ints, node: int, rate: float) -> None:
    own, left, right = nodes[node], nodes[links[node, LEFT]], nodes[links[node, RIGHT]]
    errors, length = left[STEPS] + own[STEP], own[END] - own[START]
    own[STEPS] = errors + right[STEPS]
    beyond = _log_sum(math.log(length), right[LOG_MASS])
    own[LOG_MASS] = _log_sum(left[LOG_MASS], beyond - rate * errors)
    fewest = min(left[FEWEST], errors if length > 0.0 else math.inf, errors + right[FEWEST])
    own[FEWEST] = fewest
    own[FEWEST_LENGTH] = (
        left[FEWEST_LENGTH] * (left[FEWEST] == fewest)
        + length * (errors == fewest)
        + right[FEWEST_LENGTH] * (errors + right[FEWEST] == fewest)
    )


@jitable
def _rotate_up(links: Ints, node: int) -> None:
    parent = links[node, PARENT]
    side, above = RIGHT if links[parent, RIGHT] == node else LEFT, links[parent, PARENT]
    inner = links[node, 1 - side]
    links[parent, side], links[node, 1 - side] = inner, parent
    links[inner, PARENT], links[parent, PARENT], links[node, PARENT] = parent, node, above
    # The empty node's left link holds the root.
    links[above, LEFT if above == 0 or links[above, LEFT] == parent else RIGHT] = node


@kernel
def add_step(
    nodes: OutMatrix, links: OutLinks, new: int, x: float, step: float, rate: float
) -> bool:
    """Add ``step`` errors to the thresholds above x. Return whether node ``new`` was used."""
    node, parent, before, side = links[0, LEFT], 0, 0, LEFT
    while node != 0 and nodes[node, START] != x:
        side = RIGHT if nodes[node, START] < x else LEFT
        before = node if side == RIGHT else before
        parent, node = node, links[node, side]
    is_new = node == 0
    if is_new:
        node, links[parent, side], links[new, PARENT] = new, new, parent
        if before != 0:  # The very first node comes with its end.
            nodes[new, END], nodes[before, END] = nodes[before, END], x
        nodes[new, START] = x
        while parent != 0 and _priority(new) > _priority(parent):
            _rotate_up(links, new)
            _sum_up(nodes, links, parent, rate)
            parent = links[new, PARENT]
    nodes[node, STEP] += step
    while node != 0:
        _sum_up(nodes, links, node, rate)
        node = links[node, PARENT]
    return bool(is_new)


@kernel
def share_up_to(nodes: Matrix, links: Links, x: float, rate: float) -> float:
    """The share of the weight on thresholds up to x."""
    node, errors, log_mass = links[0, LEFT], 0.0, -math.inf
    while node != 0:
        own, left = nodes[node], nodes[links[node, LEFT]]
        if x <= own[START]:
            node = links[node, LEFT]
            continue
        log_mass = _log_sum(log_mass, left[LOG_MASS] - rate * errors)
        errors += left[STEPS] + own[STEP]
        log_mass = _log_sum(log_mass, math.log(min(x, own[END]) - own[START]) - rate * errors)
        node = links[node, RIGHT]
    return min(1.0, math.exp(log_mass - nodes[links[0, LEFT], LOG_MASS]))
