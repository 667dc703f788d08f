"""Repeated removal of weakly dominated and duplicate strategies from a sparse game.

Strategies of what remains guarantee as much in the whole game. Rows and columns are the nodes of
one graph, in which each lists its payoffs as its own player sees them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from multiweights._core.arrays import Indices, Ints, OutIndices, OutVector
from multiweights._core.jit import jitable, kernel
from multiweights._core.spans import spans

_GONE, _CHECKED, _WAITING = range(3)
_STEPS_AT_ONCE = 1 << 22
_STEPS_FOR_A_PAYOFF = 40


@jitable
def _compare(graph: Any, better: int, worse: int) -> tuple[bool, int]:
    """Whether one node dominates another, and the steps that it took to tell."""
    starts, ends, others, payoffs, states = graph
    a, b = ends[better] - 1, ends[worse] - 1
    lead, steps = 0.0, 0
    while lead >= 0.0 and (a >= starts[better] or b >= starts[worse]):
        ours = others[a] if a >= starts[better] else -1
        theirs = others[b] if b >= starts[worse] else -1
        if states[max(ours, theirs)] != _GONE:
            lead = (payoffs[a] if ours >= theirs else 0.0) - (payoffs[b] if theirs >= ours else 0.0)
        a -= ours >= theirs
        b -= theirs >= ours
        steps += 1
    return lead >= 0.0, steps


@jitable
def _tidy(graph: Any, node: int, sign: float) -> int:
    """Forget opponents that are gone. Return the place of the rarest payoff of this sign, or -1."""
    starts, ends, others, payoffs, states = graph
    end, rarest, fewest = starts[node], -1, len(states)
    for at in range(starts[node], ends[node]):
        other = others[at]
        others[end], payoffs[end] = other, payoffs[at]
        if states[other] != _GONE:
            if sign * payoffs[at] > 0.0 and ends[other] - starts[other] < fewest:
                rarest, fewest = end, ends[other] - starts[other]
            end += 1
    ends[node] = end
    return rarest


@jitable
def _remove(graph: Any, node: int) -> None:
    starts, ends, others, _, states = graph
    states[node] = _GONE
    for other in others[starts[node] : ends[node]]:
        if states[other] == _CHECKED:
            states[other] = _WAITING


@jitable
def _meet_rivals(graph: Any, node: int, sign: float) -> int:
    """Remove the node if it is dominated, or with sign -1 those that it dominates. Count steps.

    A node that dominates it matches each of its gains, and one that it dominates matches each of
    its losses. So one payoff names all the rivals.
    """
    starts, ends, others, payoffs, states = graph
    steps, place = ends[node] - starts[node], _tidy(graph, node, sign)
    if place < 0:
        return int(steps)
    for at in range(starts[others[place]], ends[others[place]]):
        rival, is_match = others[at], -sign * payoffs[at] >= sign * payoffs[place]
        steps += 1
        if is_match and rival != node and states[rival] != _GONE and states[node] != _GONE:
            better, worse = (rival, node) if sign > 0.0 else (node, rival)
            dominates, taken = _compare(graph, better, worse)
            steps += taken
            if dominates:
                _remove(graph, worse)
    return int(steps)


@kernel
def _sweep(
    starts: Indices, ends: OutIndices, others: OutIndices, payoffs: OutVector, states: OutIndices
) -> bool:
    """Check the waiting nodes for a while. Return whether any may be left."""
    graph = spans((starts, ends, others, payoffs, states))
    steps, is_busy = 0, True
    while is_busy:
        is_busy = False
        steps += len(states) // 4
        for node in range(len(states)):
            if states[node] != _WAITING:
                continue
            if steps > _STEPS_AT_ONCE + len(states):
                return True
            states[node], is_busy = _CHECKED, True
            for sign in (1.0, -1.0):
                steps += _meet_rivals(graph, node, sign)
    return False


def undominated(rows: Any, columns: Any, pause: Callable[[], None]) -> tuple[Ints, Ints]:
    """The rows and columns that remain, from sorted CSR arrays of a game and of its transpose."""
    m = rows.shape[0]
    starts = np.append(rows.indptr[:-1], columns.indptr + np.int64(rows.nnz))
    others = np.concatenate([rows.indices + m, columns.indices], dtype=np.int64)
    ends, payoffs = starts[1:].copy(), np.concatenate([rows.data, -columns.data])
    states = np.full(len(ends), _WAITING)
    for _ in range(1 + _STEPS_FOR_A_PAYOFF * len(others) // _STEPS_AT_ONCE):
        pause()
        if not _sweep(starts, ends, others, payoffs, states):
            break
    return np.flatnonzero(states[:m] != _GONE), np.flatnonzero(states[m:] != _GONE)
