"""Pivots on small samples of the strategies.

A few draws from a mixed strategy do nearly as well as the whole of it. In a smooth, repetitive or
degenerate game, where self-play spreads its weight widely, a few dozen may hold an equilibrium.
"""

import math

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.games import pivots
from multiweights.games.record import Profile, Record
from multiweights.games.subgames import Subgame

_FIRST_DRAWS, _LATER_DRAWS = 64, 32
_MEMORY = 4
_MOST_CELLS = 300_000
# Work is counted in the multiplications that a factorisation would do in the same time.
_WORK_OF_A_CELL, _WORK_OF_A_TRY = 16, 3e7


class _Sample:
    """One player's strategies in the subgame."""

    def __init__(self, weights: Floats) -> None:
        self._rng = np.random.default_rng(0)
        self.members = self._draw(weights, _FIRST_DRAWS)
        self._idle_tries = np.full(len(weights), _MEMORY)

    def _draw(self, weights: Floats, size: int) -> Ints:
        """Evenly spaced draws, and the heaviest."""
        running = np.cumsum(weights)
        marks = (np.arange(size) + self._rng.random()) * (running[-1] / size)
        return np.union1d(running[:-1].searchsorted(marks), [weights.argmax()])

    def renew(self, weights: Floats, payoffs: Floats) -> bool:
        """Keep members that were used lately or nearly pay. Return whether any outsider joins."""
        self._idle_tries = np.where(weights > 0, 0, self._idle_tries + 1)
        members, size = self.members, _LATER_DRAWS + int(np.count_nonzero(weights)) // 2
        is_kept = self._idle_tries[members] < _MEMORY
        idle = members[~is_kept]
        self.members = np.union1d(members[is_kept], idle[np.argsort(-payoffs[idle])[:size]])
        leads = np.maximum(payoffs - payoffs[members].max(), 0.0)
        if leads.any():
            self.members = np.union1d(self.members, self._draw(leads**2, size))
        return bool(leads.any())


def pivot_on_samples(record: Record, rough: Profile, budget: float) -> None:
    """Offer the equilibria of samples that better replies join, while that looks promising.

    Each digit gained on the rough answer earns the budget again.
    """
    rows, columns = _Sample(rough.x), _Sample(rough.y)
    supports: list[int] = []
    spent, progress = 0.0, 1.0
    while spent < budget * (1 + math.log10(progress)):
        subgame = Subgame(rows.members, columns.members)
        if (cells := math.prod(subgame.shape)) > _MOST_CELLS:
            return
        x, y, n_pivots = _pivot(record, subgame)
        profile = subgame.offer(record, x, y)
        spent += _WORK_OF_A_CELL * n_pivots * cells + _WORK_OF_A_TRY + record.payoffs.round_work
        progress = max(progress, rough.gap / max(profile.gap, record.tol))
        supports.append(int(np.count_nonzero(x)))
        joined = rows.renew(profile.x, profile.gains), columns.renew(profile.y, -profile.costs)
        if not any(joined) or _is_hopeless(supports):
            return


def _is_hopeless(supports: list[int]) -> bool:
    """With independent payoffs the support grows with the sample. With sparse ones it is pure."""
    if len(supports) < 3:
        return False
    return supports[-1] >= max(2 * supports[-3], _FIRST_DRAWS) or max(supports) == 1


def _pivot(record: Record, subgame: Subgame) -> tuple[Floats, Floats, float]:
    block = record.payoffs.block(*subgame)
    block = np.ascontiguousarray(block if isinstance(block, np.ndarray) else block.toarray())
    answers = pivots.blank_answers(1, *subgame.shape)
    pivots.solve_small(block[None], record.tol, True, answers, pivots.workspace(*subgame.shape))
    x, y, _, _ = pivots.parts(answers[0], *subgame.shape)
    return x, y, answers[0, pivots.PIVOTS]
