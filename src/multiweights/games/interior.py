"""Predictor-corrector Newton steps along the central path of a game.

With slacks ``s = u - A y`` and ``t = A'x - w``, the path has every ``x s`` and ``y t`` equal. The
steps need about as many factorisations whatever the game's conditioning or degeneracy.

A bonus for the row player's entropy adds ``bonus * log(x)`` to ``s``. A cap on ``y`` adds its
prices ``z`` to ``t``, and then every ``z (cap - y)`` is equal too.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.games.newton import NewtonSystem
from multiweights.games.normal import Pause

_MOST_STEPS = 200
_MOST_CORRECTIONS = 3
_LEAST_ROUGH_GAP = 2e-7  # Below it, the errors of single precision would outweigh the gap.

Lengths = tuple[float, float]


class Point(NamedTuple):
    """A point, or a direction, in two halves that each move as one.

    The row player's half is ``x, t, z`` and ``w``. The column player's is ``s, y, cap - y`` and
    ``u``. Without a cap, the third parts are empty.
    """

    shape: tuple[int, int]
    row_half: Floats
    w: float
    column_half: Floats
    u: float

    @classmethod
    def of(cls, x: Floats, t: Floats, w: float, y: Floats, s: Floats, u: float) -> "Point":
        return cls((len(x), len(y)), np.concatenate([x, t]), w, np.concatenate([s, y]), u)

    @property
    def x(self) -> Floats:
        return self.row_half[: self.shape[0]]

    @property
    def t(self) -> Floats:
        return self.row_half[self.shape[0] : sum(self.shape)]

    @property
    def s(self) -> Floats:
        return self.column_half[: self.shape[0]]

    @property
    def y(self) -> Floats:
        return self.column_half[self.shape[0] : sum(self.shape)]

    @property
    def products(self) -> Floats:
        return self.row_half * self.column_half

    def moved(self, by: "Point", lengths: Lengths) -> "Point":
        a, b = lengths
        row_half = self.row_half + a * by.row_half
        column_half = self.column_half + b * by.column_half
        return Point(self.shape, row_half, self.w + a * by.w, column_half, self.u + b * by.u)

    def room(self, by: "Point") -> Lengths:
        """How far each half can move, up to a full step, before something turns negative."""
        falls = (by.row_half / self.row_half).min(), (by.column_half / self.column_half).min()
        return 1.0 / max(1.0, -falls[0]), 1.0 / max(1.0, -falls[1])


def central_path(
    matrix: Any,
    pause: Pause,
    start: Point | None = None,
    *,
    row_bonus: float = 0.0,
    column_cap: float | None = None,
) -> Iterator[Point]:
    """Yield ever better points for a game with a spread near 1, until rounding prevents it."""
    system = NewtonSystem(matrix, pause)
    point = start or _cold_start(system, column_cap)
    del matrix
    for _ in range(_MOST_STEPS):
        with np.errstate(all="ignore"):
            point = _step(system, point, row_bonus)
            gap = point.products.sum()
        if not 1e-19 < gap < np.inf:
            return
        yield point


def _cold_start(system: NewtonSystem, cap: float | None) -> Point:
    x, y = (np.full(n, 1 / n) for n in system.shape)
    gains, costs = system.times(y), system.transposed_times(x)
    margin = 0.5 * float(gains.max() - costs.min()) + 1e-3
    u, w = gains.max() + margin, costs.min() - margin
    if cap is None:
        return Point.of(x, costs - w, w, y, u - gains, u)
    z, headroom = margin * y / cap, np.maximum(cap - y, 1e-14 * cap)
    row_half = np.concatenate([x, costs - w + z, z])
    return Point(system.shape, row_half, w, np.concatenate([u - gains, y, headroom]), u)


def _step(system: NewtonSystem, point: Point, bonus: float) -> Point:
    if (products := point.products).sum() < _LEAST_ROUGH_GAP:
        system.forgo_single_precision()
    newton = _newton(system, point, bonus)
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
    if bonus:  # It ties each half to the other.
        lengths = min(lengths), min(lengths)
    return point.moved(direction, (0.995 * lengths[0], 0.995 * lengths[1]))


def _newton(system: NewtonSystem, point: Point, bonus: float) -> Callable[[Floats], Point]:
    """Factor at ``point``. Return the map from a wanted change of its products to a direction."""
    (m, n), x, t, y, s = point.shape, point.x, point.t, point.y, point.s
    z, headroom = point.row_half[m + n :], point.column_half[m + n :]
    row_error = point.u - system.times(y) - s
    column_error = system.transposed_times(x) - point.w - t
    column_stiffness = t / y
    if bonus:
        row_error += bonus * np.log(x)
    if len(z):
        column_error += z
        column_stiffness += z / headroom
    solve = system.factor((s + bonus) / x, column_stiffness, 1.0 - x.sum(), 1.0 - y.sum())

    def direction(change: Floats) -> Point:
        column_push = change[m : m + n] / y - column_error
        if len(z):
            column_push -= change[m + n :] / headroom
        dx, du, dy, dw = solve(change[:m] / x - row_error, column_push)
        column_half = np.concatenate([(change[:m] - s * dx) / x, dy, -dy[: len(z)]])
        prices = (change[m:] - point.row_half[m:] * column_half[m:]) / point.column_half[m:]
        return Point(point.shape, np.concatenate([dx, prices]), dw, column_half, du)

    return direction
