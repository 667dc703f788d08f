"""The one kernel that boosts. It runs a list of steps, for one thread's part of the work.

A small table runs whole rounds in one call. A large one calls each shared step on every thread.
"""

from multiweights._core.arrays import Indices, OutIndices, OutMatrix, OutVector, Vector
from multiweights._core.jit import kernel
from multiweights._core.vectors import fill
from multiweights._core.views import as_matrix
from multiweights.boosting.engine.bins import Binned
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
)
from multiweights.boosting.engine.types import (
    ByteMatrix,
    Bytes,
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


def round_steps(max_depth: int, is_capped: bool, *, replays: bool) -> list[int]:
    """The steps of a round that grows a tree, or that repeats the update of a given one."""
    growing = [DRAW, PLANT, *[OPEN_LEAVES, SEARCH, SPLIT] * max_depth, ROUTE, VALUE]
    return [*([ROUTE, RECALL] if replays else growing), REWEIGH, *[CAP] * is_capped]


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
    counters: OutIndices,
    dense: ByteMatrix,
    column_starts: Indices,
    entry_rows: Words,
    entry_bins: Bytes,
    zero_bins: Bytes,
    labels: Words,
    weights: OutVector,
    priors: Vector,
    leaves: OutBytes,
    sums: OutMatrix,
    factors: OutVector,
    drawn_rows: OutWords,
    drawn_counts: OutIndices,
    uniforms: Vector,
    drawn_labels: OutWords,
    drawn_weights: OutVector,
    drawn_bins: OutWordMatrix,
    places: OutWords,
    drawn_leaves: OutBytes,
    order: OutWords,
    grids: OutIndexMatrix,
    chosen: OutIndices,
    nodes: OutIndexMatrix,
    totals: OutMatrix,
    histograms: OutCube,
    best: OutMatrix,
    spare: OutWords,
    rooms: OutMatrix,
    scratches: OutByteMatrix,
) -> None:
    """The arrays are the fields of ``Trees``, ``Plan``, ``Binned`` and so on, and scratch."""
    c, x = counts, numbers
    plan = Plan(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], x[0], x[1], x[2], x[3], x[4])
    trees = Trees(starts, splits, values, gains, history)
    binned = Binned(dense, column_starts, entry_rows, entry_bins, zero_bins)
    leaf_factors = as_matrix(factors, len(nodes), plan.n_channels)
    rows = Rows(labels, weights, priors, leaves, sums, leaf_factors)
    sample = Sample(
        drawn_rows,
        drawn_counts,
        uniforms,
        drawn_labels,
        drawn_weights,
        drawn_bins,
        places,
        drawn_leaves,
        order,
    )
    search = Search(grids, chosen, nodes, totals, histograms, best)
    width, room, scratch = len(weights) // len(labels), rooms[part], scratches[part]
    first, last = stretch(len(sums), n_parts, part)
    for _ in range(n_repeats):
        for step in steps:
            tree = counters[TREE]
            own = splits[starts[tree] :]
            if step == DRAW:
                for index in range(first, last):
                    draw(plan, rows, width, sample, counters[ROUND], index)
            elif step == PLANT:
                counters[N_DRAWN] = nodes[0, END] = collect(plan, rows, width, sample)
                counters[N_LEAVES] = 1
                counters[FIRST_NEW] = counters[DEPTH] = nodes[0, BEGIN] = 0
                starts[tree + 1] = starts[tree] + 1
                choose_features(plan, chosen, grids, counters[ROUND])
            elif step == OPEN_LEAVES:
                open_leaves(plan, width, sample, search, own, counters)
            elif step == SEARCH and counters[FIRST_NEW] < counters[N_LEAVES]:
                search_level(
                    plan, binned, width, sample, search, own, counters, part, n_parts, room, scratch
                )
            elif step == SPLIT:
                made = gains[starts[tree] :]
                split_level(plan, binned, width, sample, search, own, made, counters, room, spare)
                starts[tree + 1] = starts[tree] + counters[N_LEAVES]
            elif step == ROUTE:
                for index in range(first, last):
                    n_leaves = starts[tree + 1] - starts[tree]
                    sum_leaves(binned, rows, width, own[:n_leaves], index, scratch)
            elif step in (VALUE, RECALL):
                n_leaves = starts[tree + 1] - starts[tree]
                summed = sums[0, : n_leaves * plan.n_channels]
                for other in sums[1:]:
                    for i in range(len(summed)):
                        summed[i] += other[i]
                fill(factors[: len(summed)], 0.0)
                leaf_sums = as_matrix(summed, n_leaves, plan.n_channels)
                close_round(plan, rows, width, leaf_sums, trees, counters, step == VALUE)
            elif step == REWEIGH:
                for index in range(first, last):
                    reweigh(rows, factors, width, index)
            elif step == CAP:
                cap_rows(weights, width, priors, plan.cap, drawn_weights)
        if counters[HALT]:
            return
