"""Growing a tree on a sparse table, with work in proportion to the entries that move.

A split takes a few rows out of a leaf: those with an entry on the other side from zero. So one
histogram follows the rows that remain down the tree, and has the others subtracted. Those wait,
in a list for each leaf, until they start such a chain of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from multiweights._core.arrays import Floats, Indices, OutIndices, OutVector, Vector
from multiweights._core.jit import jitable, kernel
from multiweights._core.spans import spans
from multiweights._core.vectors import copy, fill, smallest
from multiweights.boosting.engine.forest import FEATURE, LOW, PARENT, WIDTH, moves
from multiweights.boosting.engine.grids import OFFSET, RECIPROCAL, SIZE, merged
from multiweights.boosting.engine.scan import (
    SCAN_ROOM,
    is_open,
    record,
    scan,
    unsplit_score,
    weight_of,
)
from multiweights.boosting.engine.state import (
    GAIN,
    N_DRAWN,
    TREE,
    Plan,
    Rows,
    Sample,
    Search,
    Trees,
    read_plan,
)
from multiweights.boosting.engine.types import (
    Array,
    Bytes,
    Features,
    IndexMatrix,
    OutBytes,
    OutIndexMatrix,
    OutWords,
    Words,
)
from multiweights.boosting.engine.weights import add_row, row_weight

#: The end of a list, or the place of a row that was not drawn.
_NONE = 2**32 - 1
#: The histogram may always be this long, however small the table.
_ALLOWED_CELLS = 1 << 23
#: Unused features start in this many places, so that their additions need not wait for each other.
_SPREAD = 256


class _Table(NamedTuple):
    """The entries' bins, by column and by row."""

    column_starts: Array
    column_rows: Array
    column_bins: Array
    row_starts: Array
    row_features: Array
    row_bins: Array
    zero_bins: Array


class _Drawn(NamedTuple):
    """The sample. ``links`` leads from a place in it to the next in the same list."""

    rows: Array
    labels: Array
    weights: Array
    places: Array
    links: Array


class _Histogram(NamedTuple):
    """From a feature's start in ``cells`` on: the weight of its entries, and then its bins.

    ``codes`` packs each feature's start with its grid. The features that this tree may not use
    are added to a part that is never read, which is quicker than skipping them.
    """

    cells: Array
    codes: Array
    grids: Array
    is_unmet: Array
    met: Array
    totals: Array


def most_features(grids: Array, n_channels: int, table_size: int) -> int:
    """How many features a tree may use, for its histogram to be not much larger than the table."""
    length = int(grids[:, SIZE].sum()) * n_channels
    return max(1, len(grids) * max(_ALLOWED_CELLS, 2 * table_size) // length)


class SparseGrower:
    """The table by column and by row, and the buffers of ``_grow``."""

    def __init__(
        self,
        bins: Features,
        zero_bins: Array,
        plan: Plan,
        rows: Rows,
        sample: Sample,
        search: Search,
    ) -> None:
        (n, n_features), grids = bins.shape, search.grids
        entries = [
            array
            for matrix in (bins.tocsc(), bins)
            for array in (
                matrix.indptr.astype(np.int64),
                matrix.indices.astype(np.uint32),
                matrix.data,
            )
        ]
        # Room for the largest features; the pages that are not needed are never touched.
        sizes = 1 + np.sort(grids[:, SIZE])[::-1] * plan.n_channels
        n_unread = sizes[0] + _SPREAD
        cells = np.zeros(n_unread + sizes[: plan.n_chosen].sum())
        codes, met = np.empty(n_features, np.int64), np.empty(n_features + 1, np.uint32)
        self._arrays = (
            *_Table._make([*entries, zero_bins]),
            *_Drawn(
                sample.rows, sample.labels, sample.weights, np.empty(n, np.uint32), sample.order
            ),
            *_Histogram(
                cells, codes, grids, np.empty(n_features, np.uint8), met, np.empty(plan.n_channels)
            ),
            search.chosen,
            n_unread,
            rows.leaves,
            np.empty(n + 1, np.uint32),
            np.empty((2, len(search.nodes)), np.int64),
            np.empty(8 + SCAN_ROOM + plan.n_channels),
        )

    def grow(
        self, counts: Array, numbers: Array, counters: Array, trees: Trees, replays: bool
    ) -> None:
        """Grow the next tree, unless it is given, and leave every row in its leaf."""
        _grow(
            counts,
            numbers,
            counters,
            trees.starts,
            trees.splits,
            trees.gains,
            replays,
            *self._arrays,
        )


@jitable
def _unpack(code: int) -> tuple[int, int, int]:
    return code >> 32, code & 255, code >> 8 & 0xFFFFFF


@jitable
def _add_list(
    table: _Table,
    drawn: _Drawn,
    histogram: _Histogram,
    width: int,
    place: int,
    sign: float,
    room: Floats,
) -> None:
    """Add or subtract the rows of a list."""
    cells, n_channels = histogram.cells, len(histogram.totals)
    while place != _NONE:
        row, label = drawn.rows[place], drawn.labels[place]
        for k in range(width):
            room[k] = sign * drawn.weights[place * width + k]
        weight = row_weight(room, 0, width)
        add_row(histogram.totals, 0, room, 0, width, label)
        for k in range(table.row_starts[row], table.row_starts[row + 1]):
            start, offset, reciprocal = _unpack(histogram.codes[table.row_features[k]])
            at = start + 1 + merged(table.row_bins[k], offset, reciprocal) * n_channels
            cells[start] += weight
            if width == 1:
                cells[at + label] += weight
            else:
                add_row(cells, at, room, 0, width, label)
        place = drawn.links[place]


@jitable
def _meet(table: _Table, drawn: _Drawn, place: int, is_unmet: Array, met: Array) -> int:
    """Write out the chosen features that the rows of a list have entries in, and count them."""
    n_met = 0
    while place != _NONE:
        row, place = drawn.rows[place], drawn.links[place]
        for feature in table.row_features[table.row_starts[row] : table.row_starts[row + 1]]:
            met[n_met] = feature
            n_met += is_unmet[feature]
            is_unmet[feature] = False
    return n_met


@jitable
def _least_weight(plan: Plan, width: int, totals: Floats, unsplit: float, gain: float) -> float:
    """Rows of less weight cannot gain this much by leaving a leaf.

    Of a leaf of weight W, a part of weight m gains at most m W / (W - m) times the squared distance
    of a label from the leaf's mean, by Cauchy and Schwarz. The score's slope bounds it too.
    """
    whole = (
        weight_of(plan, width, totals)
        if width == 1
        else smallest(totals[width : width + plan.n_classes])
    )
    size = plan.n_classes - 1.0 if width == 1 else 1.0
    whole = max(whole, 1e-9)
    distance = math.sqrt(size) + math.sqrt(min(size, max(0.0, unsplit) / whole))
    return max(1e-9, gain / min(distance * distance + max(0.0, gain) / whole, 2 * size + 2))


@jitable
def _search(
    plan: Plan,
    table: _Table,
    histogram: _Histogram,
    width: int,
    met: Array,
    best: Floats,
    room: Floats,
) -> float:
    """Find the best split, and return its gain. Of equals it takes the feature chosen first."""
    totals, n_channels, found = histogram.totals, plan.n_channels, best[4:]
    unsplit = unsplit_score(plan, width, totals, room)
    best[GAIN], best_start, least_weight = -np.inf, 0, 1e-9
    for feature in met:
        start, offset, reciprocal = _unpack(histogram.codes[feature])
        if histogram.cells[start] < least_weight:
            continue
        n_bins, bins = histogram.grids[feature, SIZE], histogram.cells[start + 1 :]
        zeros = bins[merged(table.zero_bins[feature], offset, reciprocal) * n_channels :]
        for c in range(n_channels):
            zeros[c], rest = 0.0, totals[c]
            for b in range(n_bins):
                rest -= bins[b * n_channels + c]
            zeros[c] = rest
        found[GAIN] = best[GAIN] * (1 - 1e-6) - 1e-30
        scan(plan, width, bins, n_bins, feature, False, totals, found, room)
        if found[GAIN] > best[GAIN] or (found[GAIN] == best[GAIN] and start < best_start):
            copy(found, best[:4])
            gain, best_start = best[GAIN] * (1 - 1e-5) - unsplit, start
            least_weight = _least_weight(plan, width, totals, unsplit, gain)
    return float(best[GAIN] - unsplit)


@jitable
def _move(table: _Table, split: Array, child: int, leaves: Array, moved: Array) -> tuple[int, int]:
    """Make a split. Return the leaf of the zeros, and how many others it listed in ``moved``."""
    feature, low, width = split[FEATURE], split[LOW], split[WIDTH]
    zeros_move, home, away = moves(table.zero_bins[feature], low, width), split[PARENT], child
    if zeros_move:
        home, away = away, home
        old, new = np.uint8(away), np.uint8(home)
        for row in range(len(leaves)):
            leaves[row] = max(leaves[row], new if leaves[row] == old else np.uint8(0))
    n_moved = 0
    for k in range(table.column_starts[feature], table.column_starts[feature + 1]):
        row = moved[n_moved] = table.column_rows[k]
        n_moved += (leaves[row] == home) & (moves(table.column_bins[k], low, width) != zeros_move)
    for row in moved[:n_moved]:
        leaves[row] = away
    return home, n_moved


@jitable
def _link(drawn: _Drawn, rows: Array) -> int:
    """List those of the rows that were drawn, and return the first one's place."""
    n_drawn = 0
    for row in rows:
        place = rows[n_drawn] = drawn.places[row]
        n_drawn += place != _NONE
    first = _NONE
    for i in range(n_drawn - 1, -1, -1):
        drawn.links[rows[i]], first = first, rows[i]
    return first


@jitable
def _plant(
    plan: Plan, drawn: _Drawn, n_drawn: int, histogram: _Histogram, chosen: Array, start: int
) -> None:
    """List all the drawn rows, and lay out the chosen features' cells from ``start`` on."""
    for row in range(len(drawn.places)):
        drawn.places[row] = _NONE
    for place in range(n_drawn):
        drawn.places[drawn.rows[place]] = place
        drawn.links[place] = place + 1 if place + 1 < n_drawn else _NONE
    for j in range(len(chosen)):
        feature, is_chosen = chosen[j], j < plan.n_chosen
        grid, own = histogram.grids[feature], start if is_chosen else j % _SPREAD
        histogram.codes[feature] = own << 32 | grid[RECIPROCAL] << 8 | grid[OFFSET]
        histogram.is_unmet[feature], histogram.met[j] = is_chosen, feature
        start += 1 + grid[SIZE] * plan.n_channels


@kernel
def _grow(
    counts: Indices,
    numbers: Vector,
    counters: Indices,
    tree_starts: OutIndices,
    all_splits: OutIndexMatrix,
    gains: OutVector,
    replays: bool,
    column_starts: Indices,
    column_rows: Words,
    column_bins: Bytes,
    row_starts: Indices,
    row_features: Words,
    row_bins: Bytes,
    zero_bins: Bytes,
    drawn_rows: Words,
    labels: Words,
    weights: Vector,
    places: OutWords,
    links: OutWords,
    cells: OutVector,
    codes: OutIndices,
    grids: IndexMatrix,
    is_unmet: OutBytes,
    met: OutWords,
    totals: OutVector,
    chosen: Indices,
    first_cell: int,
    row_leaves: OutBytes,
    moved_rows: OutWords,
    nodes: OutIndexMatrix,
    scratch: OutVector,
) -> None:
    plan, width, first = (
        read_plan(counts, numbers),
        len(weights) // len(labels),
        tree_starts[counters[TREE]],
    )
    table = spans(
        _Table(
            column_starts, column_rows, column_bins, row_starts, row_features, row_bins, zero_bins
        )
    )
    drawn = spans(_Drawn(drawn_rows, labels, weights, places, links))
    histogram = spans(_Histogram(cells, codes, grids, is_unmet, met, totals))
    leaves, moved, splits, features = spans((row_leaves, moved_rows, all_splits[first:], chosen))
    waiting, depths, best, room = spans((nodes[0], nodes[1], scratch[:8], scratch[8:]))
    for row in range(len(leaves)):
        leaves[row] = 0
    if replays:
        for child in range(1, tree_starts[counters[TREE] + 1] - first):
            _move(table, splits[child], child, leaves, moved)
        return
    _plant(plan, drawn, counters[N_DRAWN], histogram, features, first_cell)
    waiting[0], depths[0], n_leaves = 0 if counters[N_DRAWN] else _NONE, 0, 1
    while n_leaves < len(waiting):
        leaf = 0
        while leaf < n_leaves and (waiting[leaf] == _NONE or depths[leaf] == plan.max_depth):
            leaf += 1
        if leaf == n_leaves:
            break
        fill(histogram.totals, 0.0)
        listed, sign, waiting[leaf], n_met = waiting[leaf], 1.0, _NONE, plan.n_chosen
        if n_leaves > 1:
            n_met = _meet(table, drawn, listed, histogram.is_unmet, histogram.met)
        while depths[leaf] < plan.max_depth and n_leaves < len(waiting):
            _add_list(table, drawn, histogram, width, listed, sign, room)
            if not is_open(plan, width, histogram.totals):
                break
            gain = _search(plan, table, histogram, width, histogram.met[:n_met], best, room)
            if not gain >= 0:
                break
            child, parent, gains[first + n_leaves] = n_leaves, leaf, gain
            record(best, parent, histogram.grids[int(best[FEATURE])], splits[child])
            leaf, n_moved = _move(table, splits[child], child, leaves, moved)
            depths[parent] = depths[child] = depths[parent] + 1
            listed = _link(drawn, moved[: n_moved * (depths[leaf] < plan.max_depth)])
            waiting[leaf], waiting[parent + child - leaf] = _NONE, listed
            sign, n_leaves = -1.0, n_leaves + 1
        for feature in histogram.met[:n_met]:
            size = 1 + histogram.grids[feature, SIZE] * plan.n_channels
            fill(histogram.cells[_unpack(histogram.codes[feature])[0] :][:size], 0.0)
            histogram.is_unmet[feature] = True
    tree_starts[counters[TREE] + 1] = first + n_leaves
