"""Growing a tree on the sample, a level at a time: threads search features, then one splits."""

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.compact import compile_compactly
from multiweights._core.jit import jitable
from multiweights._core.vectors import fill
from multiweights.boosting.engine.forest import FEATURE, LOW, PARENT, WIDTH, moves
from multiweights.boosting.engine.grids import (
    IS_CATEGORICAL,
    OFFSET,
    RECIPROCAL,
    SIZE,
    STRIDE,
    merged,
)
from multiweights.boosting.engine.scan import is_open, record, scan, unsplit_score
from multiweights.boosting.engine.state import (
    BEGIN,
    DEPTH,
    END,
    FIRST_NEW,
    GAIN,
    GROUP,
    N_DRAWN,
    N_LEAVES,
    OPEN,
    Plan,
    Sample,
    Search,
)
from multiweights.boosting.engine.types import Array
from multiweights.boosting.engine.weights import add_row, stretch


@jitable
def _sum_rows(sample: Sample, width: int, order: Array, out: Floats) -> None:
    fill(out, 0.0)
    if len(out) == 2:
        con, pro = 0.0, 0.0
        for place in order:
            share = sample.weights[place] * sample.labels[place]
            con, pro = con + (sample.weights[place] - share), pro + share
        out[0], out[1] = con, pro
    else:
        for place in order:
            add_row(out, 0, sample.weights, place, width, sample.labels[place])


@jitable
def _take_remainder(whole: Floats, part: Floats, is_part_first: bool) -> None:
    """Turn a parent's sums and one child's into both children's, the part first if asked."""
    for c in range(len(whole)):
        rest = whole[c] - part[c]
        whole[c], part[c] = (part[c], rest) if is_part_first else (rest, part[c])


@jitable
def _is_smaller(nodes: Array, leaf: int, other: int) -> bool:
    return bool(nodes[leaf, END] - nodes[leaf, BEGIN] < nodes[other, END] - nodes[other, BEGIN])


@jitable
def open_leaves(
    plan: Plan, width: int, sample: Sample, search: Search, splits: Array, counters: Array
) -> None:
    """Total the newest leaves, and open those that are heavy enough and hold two classes."""
    compile_compactly()
    nodes, totals = search.nodes, search.totals
    for leaf in range(len(nodes)):
        nodes[leaf, OPEN] = False
    for child in range(counters[FIRST_NEW], counters[N_LEAVES]):
        parent = splits[child, PARENT]
        small = parent if _is_smaller(nodes, parent, child) else child
        order = sample.order[nodes[small, BEGIN] : nodes[small, END]]
        _sum_rows(sample, width, order, totals[child])
        if child > 0:
            _take_remainder(totals[parent], totals[child], small == parent)
        for leaf in (parent, child):
            nodes[leaf, OPEN] = is_open(plan, width, totals[leaf])


@jitable
def group_size(width: int) -> int:
    """How many features share a word of ``sample.bins``, and a pass over the rows."""
    return GROUP if width == 1 else 1


@jitable
def _gather(
    dense: Array, grids: Array, features: Array, drawn: Array, words: Array, table: Array
) -> None:
    """Pack the drawn rows' merged bins. A short group repeats its last feature."""
    compile_compactly()
    last = len(features) - 1
    for j in range(GROUP):
        grid, own = grids[features[min(j, last)]], table[256 * j :]
        offset, reciprocal = grid[OFFSET], grid[RECIPROCAL]
        for bin_ in range(min(256, grid[SIZE] * grid[STRIDE])):
            own[bin_] = merged(bin_, offset, reciprocal)
    c0, c1 = dense[features[0]], dense[features[min(1, last)]]
    c2, c3 = dense[features[min(2, last)]], dense[features[last]]
    t0, t1, t2, t3 = table, table[256:], table[512:], table[768:]
    if last == 0:
        for place in range(len(drawn)):
            words[place] = t0[c0[drawn[place]]] * 0x01010101
        return
    for place in range(len(drawn)):
        row = drawn[place]
        words[place] = t0[c0[row]] | t1[c1[row]] << 8 | t2[c2[row]] << 16 | t3[c3[row]] << 24


@jitable
def _fill_histograms(
    sample: Sample, width: int, n_channels: int, order: Array, words: Array, out: Array, slot: int
) -> None:
    """Add rows to ``out[j, slot]``, the histogram of byte j of their words."""
    weights, labels, h0 = sample.weights, sample.labels, out[0, slot]
    if width > 1:
        for place in order:
            add_row(h0, (words[place] & 255) * n_channels, weights, place, width, labels[place])
        return
    h1, h2, h3 = out[1, slot], out[2, slot], out[3, slot]
    for place in order:
        weight, label, word = weights[place], labels[place], words[place]
        h0[(word & 255) * n_channels + label] += weight
        h1[(word >> 8 & 255) * n_channels + label] += weight
        h2[(word >> 16 & 255) * n_channels + label] += weight
        h3[(word >> 24) * n_channels + label] += weight


@jitable
def _sibling_histograms(
    plan: Plan,
    width: int,
    sample: Sample,
    search: Search,
    features: Array,
    words: Array,
    out: Array,
    parent: int,
    child: int,
) -> None:
    """Build two siblings' histograms: the larger's by subtraction, if the parent's was kept."""
    nodes, subtracts = search.nodes, plan.stores_histograms and child > 0
    is_parent_small = _is_smaller(nodes, parent, child)
    for turn in range(1 if subtracts or child == 0 else 2):
        slot = parent if turn else child
        leaf = parent if subtracts and is_parent_small else slot
        for j in range(len(features)):
            fill(out[j, slot, : search.grids[features[j], SIZE] * plan.n_channels], 0.0)
        order = sample.order[nodes[leaf, BEGIN] : nodes[leaf, END]]
        _fill_histograms(sample, width, plan.n_channels, order, words, out, slot)
    if subtracts:
        for j in range(len(features)):
            size = search.grids[features[j], SIZE] * plan.n_channels
            _take_remainder(out[j, parent, :size], out[j, child], is_parent_small)


@jitable
def search_level(
    plan: Plan,
    bins: Array,
    width: int,
    sample: Sample,
    search: Search,
    splits: Array,
    counters: Array,
    part: int,
    n_parts: int,
    room: Floats,
    table: Array,
) -> None:
    """Find each open leaf's best split among one thread's share of the features."""
    best, nodes, step = search.best[part], search.nodes, group_size(width)
    for leaf in range(counters[N_LEAVES]):
        best[leaf * 4 + GAIN] = -np.inf
    start, stop = stretch((plan.n_chosen + step - 1) // step, n_parts, part)
    for first in range(start * step, stop * step, step):
        last = min(first + step, plan.n_chosen)
        features, words = search.chosen[first:last], sample.bins[first // step]
        out = search.histograms[first if plan.stores_histograms else part * GROUP :]
        if counters[DEPTH] == 0:
            drawn = sample.rows[: counters[N_DRAWN]]
            _gather(bins, search.grids, features, drawn, words, table)
        for child in range(counters[FIRST_NEW], counters[N_LEAVES]):
            parent = splits[child, PARENT]
            if nodes[parent, OPEN] or nodes[child, OPEN]:
                _sibling_histograms(
                    plan, width, sample, search, features, words, out, parent, child
                )
            for turn in range(2 if child else 1):
                leaf = parent if turn else child
                for j in range(len(features) if nodes[leaf, OPEN] else 0):
                    own, totals, found = features[j], search.totals[leaf], best[leaf * 4 :]
                    n_bins, is_categorical = (
                        search.grids[own, SIZE],
                        search.grids[own, IS_CATEGORICAL],
                    )
                    scan(
                        plan, width, out[j, leaf], n_bins, own, is_categorical, totals, found, room
                    )


@jitable
def _partition(order: Array, words: Array, shift: int, low: int, width: int, spare: Array) -> int:
    """Put the rows that move last, in their order, and return how many stay."""
    compile_compactly()
    n_staying = 0
    for i in range(len(order)):
        place = order[i]
        order[n_staying] = spare[i - n_staying] = place
        n_staying += not moves(words[place] >> shift, low, width)
    moved = order[n_staying:]
    for i in range(len(moved)):
        moved[i] = spare[i]
    return len(order) - len(moved)


@jitable
def split_level(
    plan: Plan,
    width: int,
    sample: Sample,
    search: Search,
    splits: Array,
    gains: Floats,
    counters: Array,
    room: Floats,
    spare: Array,
) -> None:
    """Make the splits that were found, best first while there is room for leaves."""
    compile_compactly()
    nodes, best, n_old = search.nodes, search.best[0], counters[N_LEAVES]
    found = room[:n_old]
    for leaf in range(n_old):
        for other in search.best:
            if other[leaf * 4 + GAIN] > best[leaf * 4 + GAIN]:
                for c in range(leaf * 4, leaf * 4 + 4):
                    best[c] = other[c]
        found[leaf] = -1.0
        if nodes[leaf, OPEN]:
            unsplit = unsplit_score(plan, width, search.totals[leaf], room[n_old:])
            found[leaf] = best[leaf * 4 + GAIN] - unsplit
    counters[FIRST_NEW] = n_old
    counters[DEPTH] += 1
    for child in range(n_old, min(2 * n_old, len(nodes))):
        parent = 0
        for leaf in range(n_old):
            parent = leaf if found[leaf] > found[parent] else parent
        if not found[parent] >= 0:
            break
        gains[child], found[parent] = found[parent], -1.0
        own = best[parent * 4 :]
        feature, low, span = int(own[FEATURE]), int(own[LOW]), int(own[WIDTH])
        record(own, parent, search.grids[feature], splits[child])
        counters[N_LEAVES] += 1
        if counters[DEPTH] < plan.max_depth:
            order, column = sample.order[nodes[parent, BEGIN] : nodes[parent, END]], 0
            while search.chosen[column] != feature:
                column += 1
            words, shift = sample.bins[column // group_size(width)], column % group_size(width) * 8
            n_staying = _partition(order, words, shift, low, span, spare)
            nodes[child, BEGIN], nodes[child, END] = (
                nodes[parent, BEGIN] + n_staying,
                nodes[parent, END],
            )
            nodes[parent, END] = nodes[child, BEGIN]
