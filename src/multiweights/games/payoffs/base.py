"""What the solvers ask of a matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.games.scale import origin_and_spread

ROUND_OVERHEAD = 2e6


def pure_strategy(size: int, index: Any) -> Floats:
    strategy = np.zeros(size)
    strategy[index] = 1.0
    return strategy


class Payoffs(ABC):
    """A game's matrix, with every payoff measured from ``origin``.

    ``earnings`` is in the user's units. All other methods also divide by ``spread``.
    """

    def __init__(self, shape: tuple[int, int], low: float, high: float) -> None:
        self.shape = shape
        self.low, self.high = low, high
        self.origin, self.spread = origin_and_spread(low, high)
        #: The row and the column whose worst cases are best, if they are known.
        self.safest: tuple[int, int] | None = None

    def note_extremes(self, row_minima: Any, column_maxima: Any) -> None:
        self.safest = int(row_minima.argmax()), int(column_maxima.argmin())

    @abstractmethod
    def earnings(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """``A @ y`` and ``x @ A``, in float64 from the user's own numbers."""

    @abstractmethod
    def gains(self, y: Floats) -> Floats:
        """``A @ y``, which may be rough after ``prefer_speed``."""

    @abstractmethod
    def costs(self, x: Floats) -> Floats:
        """``x @ A``, which may be rough after ``prefer_speed``."""

    @abstractmethod
    def block(self, rows: Ints, columns: Ints) -> Any:
        """A subgame, as a new dense or sparse float64 array."""

    def core(self, pause: Callable[[], None]) -> "tuple[Ints, Ints, Payoffs] | None":
        """The rows, columns and payoffs that dominance leaves, where that is a cheap saving."""
        return None

    def column(self, index: int) -> Floats:
        return self.gains(pure_strategy(self.shape[1], index))

    def prefer_speed(self, wanted: bool) -> None:  # noqa: B027
        """Allow or forbid single precision in ``gains`` and ``costs``."""

    def find_extremes(self) -> None:  # noqa: B027
        """Make ``low``, ``high`` and ``spread`` exact, even if that means reading every payoff."""

    @property
    def round_work(self) -> float:
        """The time of ``gains`` and ``costs``, in multiplications of a factorisation."""
        return ROUND_OVERHEAD + 10.0 * self.shape[0] * self.shape[1]

    def whole_factor_rounds(self, pause: Callable[[], None]) -> float:
        """How many rounds a sparse factorisation of the whole game takes as long as."""
        return math.inf

    def factor_size(self, n_rows: int, n_columns: int) -> tuple[float, float]:
        """The cells and the multiplications that factoring a subgame of this shape takes."""
        short, long = sorted([n_rows, n_columns])
        return short * (short + 2 * long), short**2 * (long + short / 3)
