"""The one kernel that boosts. It runs a list of steps, for one thread's part of the work.

A small table runs whole rounds in one call. A large one calls each shared step on every thread.
"""

import math

from multiweights._core.arrays import Indices, OutIndices, OutMatrix, OutVector, Vector
from multiweights._core.jit import kernel
from multiweights._core.spans import spans
from multiweights.boosting.engine.grids import choose_features
from multiweights.boosting.engine.growth import (
    open_leaves,
    search_level,
    split_level,
)
from multiweights.boosting.engine.sampling import collect, draw
from multiweights.boosting.engine.state import (
    BEGIN,
    DEPTH,
    END,
    FIRST_NEW,
    HALT,
    N_DRAWN,
    N_LEAVES,
    ROUND,
    TREE,
    Plan,
    Rows,
    Sample,
    Search,
    Trees,
    read_plan,
)
from multiweights.boosting.engine.types import (
    ByteMatrix,
    OutByteMatrix,
    OutBytes,
    OutCube,
    OutIndexMatrix,
    OutWordMatrix,
    OutWords,
    Words,
)
from multiweights.boosting.engine.weights import (
    cap_rows,
    close_round,
    reweigh,
    stretch,
    sum_leaves,
)

#: The steps. Threads share those up to ``REWEIGH``; the others run on one.
DRAW, SEARCH, ROUTE, REWEIGH, PLANT, OPEN_LEAVES, SPLIT, VALUE, RECALL, CAP = range(10)
#: This step is a kernel of its own, in ``sparse``.
GROW_SPARSE = 10


def round_steps(plan: Plan, *, is_sparse: bool, replays: bool) -> list[int]:
    """The steps of a round that grows a tree, or that repeats the update of a given one."""
    levels = [GROW_SPARSE] if is_sparse else [OPEN_LEAVES, SEARCH, SPLIT] * plan.max_depth
    tree = [GROW_SPARSE] * is_sparse if replays else [DRAW, PLANT, *levels]
    return [*tree, ROUTE, RECALL if replays else VALUE, REWEIGH, *[CAP] * (plan.cap < math.inf)]


@kernel
def run_steps(
    steps: Indices,
    n_repeats: int,
    part: int,
    n_parts: int,
    starts: OutIndices,
    splits: OutIndexMatrix,
    values: OutMatrix,
    gains: OutVector,
    history: OutMatrix,
    counts: Indices,
    numbers: Vector,
    progress: OutIndices,
    dense: ByteMatrix,
    labels: Words,
    weights: OutVector,
    priors: Vector,
    leaves: OutBytes,
    sums: OutMatrix,
    factors: OutMatrix,
    drawn_rows: OutWords,
    drawn_counts: OutIndices,
    uniforms: Vector,
    drawn_labels: OutWords,
    drawn_weights: OutVector,
    drawn_bins: OutWordMatrix,
    order: OutWords,
    grids: OutIndexMatrix,
    chosen: OutIndices,
    nodes: OutIndexMatrix,
    totals: OutMatrix,
    histograms: OutCube,
    best: OutMatrix,
    spare_places: OutWords,
    rooms: OutMatrix,
    scratches: OutByteMatrix,
) -> None:
    """The arrays are the fields of ``Trees``, ``Plan``, ``Rows`` and so on, and scratch."""
    plan = read_plan(counts, numbers)
    trees = spans(Trees(starts, splits, values, gains, history))
    rows = spans(Rows(labels, weights, priors, leaves, sums, factors))
    sample = spans(
        Sample(drawn_rows, drawn_counts, uniforms, drawn_labels, drawn_weights, drawn_bins, order)
    )
    search = spans(Search(grids, chosen, nodes, totals, histograms, best))
    bins, counters, spare = spans((dense, progress, spare_places))
    room, scratch = spans((rooms[part], scratches[part]))
    width = len(weights) // len(labels)
    first, last = stretch(len(sums), n_parts, part)
    for _ in range(n_repeats):
        for step in steps:
            tree = counters[TREE]
            start = trees.starts[tree]
            splits_made, is_growing = trees.splits[start:], counters[FIRST_NEW] < counters[N_LEAVES]
            if step == DRAW:
                for index in range(first, last):
                    draw(plan, rows, width, sample, counters[ROUND], index)
            elif step == PLANT:
                counters[N_DRAWN] = search.nodes[0, END] = collect(plan, rows, width, sample)
                counters[N_LEAVES] = 1
                counters[FIRST_NEW] = counters[DEPTH] = search.nodes[0, BEGIN] = 0
                choose_features(plan, search.chosen, search.grids, counters[ROUND])
            elif step == OPEN_LEAVES and is_growing:
                open_leaves(plan, width, sample, search, splits_made, counters)
            elif step == SEARCH and is_growing:
                search_level(
                    plan,
                    bins,
                    width,
                    sample,
                    search,
                    splits_made,
                    counters,
                    part,
                    n_parts,
                    room,
                    scratch,
                )
            elif step == SPLIT and is_growing:
                gains_made = trees.gains[start:]
                split_level(
                    plan, width, sample, search, splits_made, gains_made, counters, room, spare
                )
                trees.starts[tree + 1] = start + counters[N_LEAVES]
            elif step == ROUTE:
                own = trees.splits[start : trees.starts[tree + 1]]
                for index in range(first, last):
                    sum_leaves(bins, rows, width, own, index)
            elif VALUE <= step <= RECALL:
                close_round(plan, rows, width, trees, counters, step == VALUE)
            elif step == REWEIGH:
                for index in range(first, last):
                    reweigh(rows, width, index)
            elif step == CAP:
                cap_rows(rows.weights, width, rows.priors, plan.cap, sample.weights)
        if counters[HALT]:
            return
