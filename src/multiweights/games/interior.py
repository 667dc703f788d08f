"""Predictor-corrector Newton steps along the central path of a game.

With slacks ``s = u - A y`` and ``t = A'x - w``, the path has every ``x s`` and ``y t`` equal. The
steps need about as many factorisations whatever the game's conditioning or degeneracy.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.games.normal import NormalEquations

_MOST_STEPS = 100
_MOST_CORRECTIONS = 3


class _Point(NamedTuple):
    """A point, or a direction. ``(x, t, w)`` is the row player's half, and moves as one."""

    x: Floats
    t: Floats
    w: float
    y: Floats
    s: Floats
    u: float

    def moved(self, by: "_Point", lengths: tuple[float, float]) -> "_Point":
        a, b = lengths
        rows = self.x + a * by.x, self.t + a * by.t, self.w + a * by.w
        return _Point(*rows, self.y + b * by.y, self.s + b * by.s, self.u + b * by.u)

    def room(self, by: "_Point") -> tuple[float, float]:
        """How far each half can move, up to a full step."""
        return (
            min(room(self.x, by.x), room(self.t, by.t)),
            min(room(self.y, by.y), room(self.s, by.s)),
        )

    @property
    def products(self) -> Floats:
        return np.concatenate([self.x * self.s, self.y * self.t])


def room(values: Floats, change: Floats) -> float:
    """The longest step, up to 1, that leaves positive values non-negative."""
    return 1.0 / max(1.0, -float((change / values).min()))


def central_path(system: NormalEquations) -> Iterator[tuple[Floats, Floats]]:
    """Yield ever better strategies for the game ``system.matrix``, until rounding prevents it."""
    n_rows, n_columns = system.shape
    x, y = np.full(n_rows, 1 / n_rows), np.full(n_columns, 1 / n_columns)
    gains, costs = system.times(y), system.transposed_times(x)
    margin = 0.5 * float(gains.max() - costs.min()) + 1e-14
    u, w = gains.max() + margin, costs.min() - margin
    point = _Point(x, costs - w, w, y, u - gains, u)
    for _ in range(_MOST_STEPS):
        with np.errstate(all="ignore"):
            point = _step(system, point)
            gap = point.products.sum()
        if not 1e-17 < gap < np.inf:
            return
        yield point.x / point.x.sum(), point.y / point.y.sum()


def _step(system: NormalEquations, point: _Point) -> _Point:
    newton, products = _newton(system, point), point.products
    affine = newton(-products)
    predicted = point.moved(affine, point.room(affine)).products.mean()
    target = predicted * (predicted / products.mean()) ** 2
    change = target - products - affine.products
    direction = newton(change)
    lengths = point.room(direction)
    for _ in range(_MOST_CORRECTIONS):
        if min(lengths) > 0.9:
            break
        # Gondzio's correction: pull in the products that a longer step would send astray.
        longer = min(1.0, lengths[0] + 0.25), min(1.0, lengths[1] + 0.25)
        trial = point.moved(direction, longer).products
        change = change + np.maximum(trial.clip(0.1 * target, 10 * target) - trial, -10 * target)
        corrected = newton(change)
        if not sum(point.room(corrected)) > sum(lengths) + 0.02:
            break
        direction, lengths = corrected, point.room(corrected)
    return point.moved(direction, (0.995 * lengths[0], 0.995 * lengths[1]))


def _newton(system: NormalEquations, point: _Point) -> Callable[[Floats], _Point]:
    """Factor at ``point``. Return the map from a wanted change of its products to a direction."""
    x, t, w, y, s, u = point
    weights = y / t
    solve = system.factor(weights, s / x)
    row_error, column_error = u - system.times(y) - s, system.transposed_times(x) - w - t
    # The two strategies sum to 1, which borders the system with the columns of du and dw.
    border = system.times(weights)
    by_u, by_w = solve(np.ones(len(x))), solve(border)
    uu, uw, ww = by_u.sum(), by_w.sum(), (border * by_w).sum() - weights.sum()
    determinant = uw * uw - uu * ww

    def direction(change: Floats) -> _Point:
        row_change, column_change = change[: len(x)], change[len(x) :]
        free_y = column_change / t - weights * column_error
        free_x = solve(row_change / x - row_error + system.times(free_y))
        x_excess = free_x.sum() + x.sum() - 1.0
        y_excess = (border * free_x).sum() - free_y.sum() - (y.sum() - 1.0)
        du = (uw * y_excess - ww * x_excess) / determinant
        dw = (uu * y_excess - uw * x_excess) / determinant
        dx = free_x - du * by_u + dw * by_w
        dt = system.transposed_times(dx) - dw + column_error
        dy = column_change / t - weights * dt
        return _Point(dx, dt, dw, dy, (row_change - s * dx) / x, du)

    return direction
