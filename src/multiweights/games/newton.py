"""The linear system of one Newton step in a game.

For diagonal stiffnesses ``P`` and ``Q``, and pushes ``p`` and ``q``::

    P dx - A dy + du = p        sum(dx) = the row player's shortfall
    Q dy + A'dx - dw = q        sum(dy) = the column player's shortfall

One player's unknowns are eliminated, which leaves normal equations in the other's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.games.normal import Pause, equations_for, is_easier_transposed

#: From ``p, q`` to ``dx, du, dy, dw``.
Solve = Callable[[Floats, Floats], tuple[Floats, float, Floats, float]]


class NewtonSystem:
    def __init__(self, matrix: Any, pause: Pause) -> None:
        self.shape: tuple[int, int] = matrix.shape
        self._is_transposed = is_easier_transposed(matrix)
        self._normal = normal = equations_for(matrix.T if self._is_transposed else matrix, pause)
        self.forgo_single_precision = normal.forgo_single_precision
        products: list[Callable[[Floats], Floats]] = [normal.times, normal.transposed_times]
        self.times, self.transposed_times = products[::-1] if self._is_transposed else products

    def factor(self, rows: Floats, columns: Floats, x_short: float, y_short: float) -> Solve:
        """Factor for the stiffnesses of the rows and of the columns."""
        if not self._is_transposed:
            return self._factor(rows, columns, x_short, y_short)
        solve = self._factor(columns, rows, y_short, -x_short)

        def transposed(p: Floats, q: Floats) -> tuple[Floats, float, Floats, float]:
            dy, minus_dw, minus_dx, du = solve(q, -p)
            return -minus_dx, du, dy, -minus_dw

        return transposed

    def _factor(self, rows: Floats, columns: Floats, x_short: float, y_short: float) -> Solve:
        normal, ease = self._normal, 1 / columns
        solve = normal.factor(ease, rows)
        # The two sums border the normal equations with the columns of du and dw.
        border = normal.times(ease)
        by_u, by_w = solve(np.ones(len(rows))), solve(border)
        uu, uw, ww = by_u.sum(), by_w.sum(), (border * by_w).sum() - ease.sum()
        determinant = uw * uw - uu * ww

        def bordered(p: Floats, q: Floats) -> tuple[Floats, float, Floats, float]:
            free_y = ease * q
            free_x = solve(p + normal.times(free_y))
            x_excess = free_x.sum() - x_short
            y_excess = (border * free_x).sum() - free_y.sum() + y_short
            du = (uw * y_excess - ww * x_excess) / determinant
            dw = (uu * y_excess - uw * x_excess) / determinant
            dx = free_x - du * by_u + dw * by_w
            return dx, du, free_y - ease * (normal.transposed_times(dx) - dw), dw

        return bordered
