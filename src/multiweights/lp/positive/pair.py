"""A covering LP and its dual packing LP, as the two sides of one saddle point.

    min over 0 <= x <= u   max over 0 <= y <= v   of   c.x + b.y - y'Ax

x is the *cover* and y the *packing*. Each variable has a *price* (its entry of c or b), a *cap*
(of u or v) and a *load* (of A'y or Ax). A cover weight wants to grow while its load exceeds its
price, and a packing weight while its load falls short. An infinite cap makes that a hard
constraint on the other side, and a finite cap is the fine for each unit of violation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from multiweights._core.arrays import Floats, Ints, Vector
from multiweights._core.jit import REDUCTION, kernel
from multiweights._core.threads import run_together
from multiweights.lp.positive.lines import Lines, Places, as_lines

COVER, PACKING = 1.0, -1.0
#: A row that lacks no more than this share of its demand, with every cap reached, counts as met.
NEGLIGIBLE = 1e-12
EPSILON = 2.0**-52

T = TypeVar("T")
_LEAST_THREADED = 600_000


@dataclass(frozen=True, eq=False)
class Side:
    """The variables of one side."""

    lines: Lines
    prices: Floats
    caps: Floats
    sign: float  #: COVER or PACKING: the sign of ``load - price`` at which a weight grows.

    def __len__(self) -> int:
        return len(self.prices)

    @cached_property
    def capped(self) -> bool:
        """Whether any variable that can move has a finite cap."""
        return bool(np.any((self.caps > 0) & (self.caps < np.inf)))

    def outnumbers(self, other: "Side") -> bool:
        """Whether this is the larger side. A tie goes to the cover."""
        return (len(self), self.sign) > (len(other), other.sign)

    def loads_on(self, other: "Side", weights: Floats) -> Floats:
        return self.lines.combine(weights, len(other))

    @cached_property
    def rounding(self) -> float:
        """Twice the greatest relative error of a load, in whatever order it is summed."""
        return (int(self.lines.lengths.max(initial=0)) + 8) * EPSILON

    @cached_property
    def limits(self) -> Floats:
        """The loads that repairs aim for. Rounding must not incur a fine, which may be huge."""
        return self.prices * (1 - self.sign * self.rounding) if self.capped else self.prices


@dataclass(frozen=True, eq=False)
class Pair:
    """The two sides. ``cover.lines`` are the columns of A, and ``packing.lines`` its rows."""

    cover: Side
    packing: Side
    paid: float = 0.0  #: The cost of the columns that have been settled.
    threaded: bool = False

    def part(self, columns: Ints, rows: Ints) -> "Pair":
        """The pair of these variables alone. Both lists are in order."""
        cover, packing = self.cover, self.packing
        matrix = cover.lines.matrix(columns, len(packing))[:, rows]
        return Pair(
            Side(as_lines(matrix), cover.prices[columns], cover.caps[columns], COVER),
            Side(as_lines(matrix.tocsc()), packing.prices[rows], packing.caps[rows], PACKING),
        )

    def both(self, *tasks: Callable[[], T]) -> list[T]:
        """Run a task for each side: at once, if the matrix is large enough to repay a thread."""
        if self.threaded and len(self.cover.lines.others) > _LEAST_THREADED:
            return run_together(np.errstate(all="ignore")(lambda task: task()), tasks)
        return [task() for task in tasks]

    @cached_property
    def cheapest_columns(self) -> Places:
        """The place in each row of the column that covers it at least cost, or -1."""
        return self.packing.lines.strongest((self.cover.caps > 0) / self.cover.prices)[1]

    def overflows(self) -> bool:
        """Whether covering some hard row would cost more than a float holds."""
        if self.packing.lines.values.min(initial=1.0) >= 1e-100:
            return False
        hard = self.packing.caps == np.inf
        places, (_, columns, values) = self.cheapest_columns[hard], self.packing.lines
        if (places < 0).any():
            return True
        amounts = self.packing.prices[hard] / values[places % max(1, len(values))]
        return bool((amounts * np.maximum(1, self.cover.prices[columns[places]]) > 1e300).any())

    @cached_property
    def _capped_reach(self) -> Floats:
        return self.cover.loads_on(self.packing, self.cover.caps)

    def reach(self) -> Floats:
        """Each row's load when every column is at its cap."""
        if not self.cover.capped and self.cover.caps.all():
            return np.where(self.packing.lines.lengths > 0, np.inf, 0.0)
        return self._capped_reach

    @cached_property
    def hopeless_row(self) -> int | None:
        """The first row that must be covered and cannot be."""
        short = self.reach() < self.packing.prices * (1 - NEGLIGIBLE)
        rows = np.flatnonzero(short & (self.packing.caps == np.inf))
        return int(rows[0]) if len(rows) else None

    def upper_bound(self, x: Floats, row_loads: Floats) -> float:
        """The cost of a cover that meets the hard rows, with its fines."""
        return self.paid + inner(self.cover.prices, x) + _fines(self.packing, row_loads)

    def lower_bound(self, y: Floats, column_loads: Floats) -> float:
        """The worth of a packing that meets the hard columns, less its fines."""
        return self.paid + inner(self.packing.prices, y) - _fines(self.cover, column_loads)


def inner(first: Floats, second: Floats) -> float:
    """A dot product that does not wake BLAS's threads, which would then spin beside ours."""
    return float(np.einsum("i,i", first, second))


def _fines(side: Side, loads: Floats) -> float:
    if not side.capped:
        return 0.0
    # Large fines cancel against the rest of a bound, so their rounding must count against us.
    return _sum_fines(side.sign, side.prices, side.caps, loads) * (1 + side.rounding)


@kernel(fastmath=REDUCTION)
def _sum_fines(sign: float, prices: Vector, caps: Vector, loads: Vector) -> float:
    result = 0.0
    for k in range(len(loads)):
        fine = sign * (loads[k] - prices[k]) * (caps[k] if caps[k] < np.inf else 0.0)
        result += fine if fine > 0.0 else 0.0
    return result
