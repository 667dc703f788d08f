"""The Littlestone dimension of a finite table of hypotheses."""

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Bools
from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats, as_mask

# The search is exponential. It stops after about a second of splitting sets, counted in words.
_MOST_WORK = 3_000_000
_WORD = 1024


def as_hypotheses(hypotheses: ArrayLike) -> Bools:
    """A table with a row of 0/1 labels for each hypothesis, and a column for each input."""
    if not isinstance(hypotheses, np.ndarray):
        hypotheses = as_floats(hypotheses, "hypotheses", 2)
    shape = hypotheses.shape
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"hypotheses must be a table with rows and columns, not of shape {shape}")
    return as_mask(hypotheses, "hypotheses", shape).copy()


def as_bits(members: Bools) -> int:
    """A set of hypotheses as the bits of a whole number."""
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")


class Dimensions:
    """The Littlestone dimension of subsets of one table's hypotheses."""

    def __init__(self, table: Bools) -> None:
        self._columns = sorted({as_bits(column) for column in table.T})
        self._cost = len(self._columns) * (1 + len(table) // _WORD)
        self._known: dict[tuple[int, int], bool] = {}
        self._work = 0

    def of(self, members: int) -> int:
        """-1 for the empty set."""
        self._work, depth = 0, -1
        while self._shatters(members, depth + 1):
            depth += 1
        return depth

    def _shatters(self, members: int, depth: int) -> bool:
        """Whether some input splits the set into two that each shatter a tree one level lower."""
        size = members.bit_count()
        if depth == 0 or size < 1 << depth:
            return size >= 1 << depth
        if (members, depth) not in self._known:
            self._work += self._cost
            if self._work > _MOST_WORK:
                raise InputError("this class is too large to search for its Littlestone dimension")
            # The smaller side of each split that is large enough, the most even first.
            halves = {members & column for column in self._columns}
            sides = {min(half, members ^ half, key=int.bit_count) for half in halves}
            ranked = sorted(sides, key=int.bit_count, reverse=True)
            self._known[members, depth] = any(
                self._shatters(side, depth - 1) and self._shatters(members ^ side, depth - 1)
                for side in ranked
            )
        return self._known[members, depth]


def littlestone_dimension(hypotheses: ArrayLike) -> int:
    """The most mistakes that an adversary can force while some hypothesis stays perfect.

    ``hypotheses`` has a row of 0/1 labels for each hypothesis, and a column for each input. A
    class that needs more than about a second of search is refused.

    Examples
    --------
    >>> import numpy as np, multiweights as mw
    >>> mw.littlestone_dimension(np.tri(16)), mw.littlestone_dimension(np.eye(16))
    (4, 1)
    """
    table = as_hypotheses(hypotheses)
    return Dimensions(table).of(2 ** len(table) - 1)
