"""Predictor-corrector Newton steps along the central path of a game.

With slacks ``s = u - A y`` and ``t = A'x - w``, the path has every ``x s`` and ``y t`` equal. The
steps need about as many factorisations whatever the game's conditioning or degeneracy. A player
may also be paid a bonus for entropy, which adds ``bonus * log(weights)`` to its slacks.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.games.normal import NormalEquations, Pause, equations_for

_MOST_STEPS = 100
_MOST_CORRECTIONS = 3


class Point(NamedTuple):
    """A point, or a direction. ``(x, t, w)`` is the row player's half, and moves as one."""

    x: Floats
    t: Floats
    w: float
    y: Floats
    s: Floats
    u: float

    def moved(self, by: "Point", lengths: tuple[float, float]) -> "Point":
        a, b = lengths
        rows = self.x + a * by.x, self.t + a * by.t, self.w + a * by.w
        return Point(*rows, self.y + b * by.y, self.s + b * by.s, self.u + b * by.u)

    def room(self, by: "Point") -> tuple[float, float]:
        """How far each half can move, up to a full step."""
        return (
            min(room(self.x, by.x), room(self.t, by.t)),
            min(room(self.y, by.y), room(self.s, by.s)),
        )

    @property
    def products(self) -> Floats:
        return np.concatenate([self.x * self.s, self.y * self.t])

    @property
    def swapped(self) -> "Point":
        """The same point of the game ``-A'``."""
        return Point(self.y, self.s, -self.u, self.x, self.t, -self.w)


def room(values: Floats, change: Floats) -> float:
    """The longest step, up to 1, that leaves positive values non-negative."""
    return 1.0 / max(1.0, -float((change / values).min()))


def central_path(
    matrix: Any, pause: Pause, start: Point | None = None, row_bonus: float = 0.0
) -> Iterator[Point]:
    """Yield ever better points for a game with a spread near 1, until rounding prevents it."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    system = equations_for(-matrix.T if is_tall else matrix, pause)
    bonuses = (0.0, row_bonus) if is_tall else (row_bonus, 0.0)
    point = _cold_start(system) if start is None else start.swapped if is_tall else start
    del matrix
    for _ in range(_MOST_STEPS):
        with np.errstate(all="ignore"):
            point = _step(system, point, bonuses)
            gap = point.products.sum()
        if not 1e-19 < gap < np.inf:
            return
        yield point.swapped if is_tall else point


def _cold_start(system: NormalEquations) -> Point:
    x, y = (np.full(n, 1 / n) for n in system.shape)
    gains, costs = system.times(y), system.transposed_times(x)
    margin = 0.5 * float(gains.max() - costs.min()) + 1e-3
    u, w = gains.max() + margin, costs.min() - margin
    return Point(x, costs - w, w, y, u - gains, u)


def _step(system: NormalEquations, point: Point, bonuses: tuple[float, float]) -> Point:
    newton, products = _newton(system, point, bonuses), point.products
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
        reached = point.room(corrected)
        if not sum(reached) > sum(lengths) + 0.02:
            break
        direction, lengths = corrected, reached
    if any(bonuses):  # The bonus ties each half to the other.
        lengths = min(lengths), min(lengths)
    return point.moved(direction, (0.995 * lengths[0], 0.995 * lengths[1]))


def _newton(
    system: NormalEquations, point: Point, bonuses: tuple[float, float]
) -> Callable[[Floats], Point]:
    """Factor at ``point``. Return the map from a wanted change of its products to a direction."""
    x, t, w, y, s, u = point
    weights = y / (t + bonuses[1])
    solve = system.factor(weights, (s + bonuses[0]) / x)
    row_error, column_error = u - system.times(y) - s, system.transposed_times(x) - w - t
    if any(bonuses):
        row_error += bonuses[0] * np.log(x)
        column_error += bonuses[1] * np.log(y)
    # The two strategies sum to 1, which borders the system with the columns of du and dw.
    border = system.times(weights)
    by_u, by_w = solve(np.ones(len(x))), solve(border)
    uu, uw, ww = by_u.sum(), by_w.sum(), (border * by_w).sum() - weights.sum()
    determinant, x_error, y_error = uw * uw - uu * ww, x.sum() - 1.0, y.sum() - 1.0

    def direction(change: Floats) -> Point:
        row_change, column_change = change[: len(x)], change[len(x) :]
        free_y = weights * (column_change / y - column_error)
        free_x = solve(row_change / x - row_error + system.times(free_y))
        x_excess = free_x.sum() + x_error
        y_excess = (border * free_x).sum() - free_y.sum() - y_error
        du = (uw * y_excess - ww * x_excess) / determinant
        dw = (uu * y_excess - uw * x_excess) / determinant
        dx = free_x - du * by_u + dw * by_w
        dy = free_y - weights * (system.transposed_times(dx) - dw)
        return Point(dx, (column_change - t * dy) / y, dw, dy, (row_change - s * dx) / x, du)

    return direction
