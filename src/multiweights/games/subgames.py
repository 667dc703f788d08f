"""Working sets: the rows and columns that seem to matter."""

from typing import NamedTuple

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.games.record import Profile, Record

_GAPS_FROM_PAYING = 3.0


class Subgame(NamedTuple):
    rows: Ints
    columns: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def work(self) -> float:
        """The multiplications in a dense solve, up to a constant."""
        return float(min(self.shape)) ** 2 * max(self.shape)

    def embedded(self, shape: tuple[int, int], x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Strategies of the subgame as strategies of the whole game."""
        whole_x, whole_y = np.zeros(shape[0]), np.zeros(shape[1])
        whole_x[self.rows], whole_y[self.columns] = x, y
        return whole_x, whole_y

    def offer(self, record: Record, x: Floats, y: Floats) -> Profile:
        """Count a round, and offer strategies of the subgame."""
        record.rounds += 1
        return record.offer(*self.embedded(record.payoffs.shape, x, y))

    def joined_by_replies(self, profile: Profile) -> "Subgame":
        """Add the strategies that beat all members against the profile, and some runners-up."""
        return Subgame(_joined(self.rows, profile.gains), _joined(self.columns, -profile.costs))


def _joined(members: Ints, payoffs: Floats) -> Ints:
    n_better = int(np.count_nonzero(payoffs > payoffs[members].max()))
    outside = np.setdiff1d(np.argsort(-payoffs, kind="stable"), members, assume_unique=True)
    return np.union1d(members, outside[: min(3 * n_better, 8 + len(members))])


def likely_support(profile: Profile) -> Subgame:
    """The strategies in use, and those that are about as near to paying as the gap is small."""
    reach = _GAPS_FROM_PAYING * profile.gap
    row_slacks, column_slacks = profile.slacks
    return Subgame(_likely(profile.x, row_slacks, reach), _likely(profile.y, column_slacks, reach))


def _likely(weights: Floats, slacks: Floats, reach: float) -> Ints:
    is_likely = weights > 1e-3 / len(weights)
    most_added = 8 + np.count_nonzero(is_likely)
    near = np.flatnonzero(~is_likely & (slacks <= reach))
    is_likely[near[np.argsort(slacks[near])[:most_added]]] = True
    return np.flatnonzero(is_likely)
