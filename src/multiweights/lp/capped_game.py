"""The soft margin: a game in which the player who mixes the rows has a cap on each weight.

Few coordinates matter, so the game is solved on a working set of them by Newton steps along its
central path, and the coordinates that gain most against the resulting mix then join the set.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.solving import Monitor, Solution, Status
from multiweights.games.interior import room
from multiweights.games.normal import NormalEquations, equations_for
from multiweights.lp.matrices import Rows, is_sparse

_FIRST_COLUMNS = 64
_MOST_STEPS = 200


def soft_minimum(margins: Floats, cap: float) -> float:
    """The least mean of the margins under weights of at most ``cap``."""
    n_full = min(int(1 / cap), len(margins) - 1)
    least = np.partition(margins, n_full)
    return float(least[n_full] + cap * (least[:n_full] - least[n_full]).sum())


def solve_capped_game(
    rows: Rows, cap: float, tol: float, monitor: Monitor
) -> tuple[Solution, Floats, Floats]:
    """Return the bounds, the distribution over the columns and the capped mix of rows."""
    k, n = rows.shape
    low, high = float(rows.min()), float(rows.max())
    # A shift that is not needed would drown the digits of columns with small entries.
    shift, spread = min(max(low, 0.0), high), high - low
    if shift:
        # A sparse matrix that needs a shift has no zeros.
        rows = (rows.toarray() if is_sparse(rows) else rows) - shift
    best_mix = np.full(k, 1 / k)
    gains = best_mix @ rows
    best_x = np.eye(1, n, int(np.argmax(gains)))[0]
    lower, upper = soft_minimum(rows @ best_x, cap), float(gains.max())
    columns = np.argsort(-gains, kind="stable")[:_FIRST_COLUMNS]
    rounds, status = 0, monitor.report(0, lower + shift, upper + shift)
    while status is None and upper - lower > tol * spread:
        chosen = rows[:, columns]
        system = equations_for(chosen.T / spread, lambda: None)
        weights = np.ones(len(columns))
        for weights, mix in _central_path(system, cap):
            rounds, gains, reached = rounds + 1, mix @ rows, soft_minimum(chosen @ weights, cap)
            if reached > lower:
                lower, best_x = reached, np.bincount(columns, weights, n)
            if gains.max() < upper:
                upper, best_mix = float(gains.max()), mix
            status = monitor.report(rounds, lower + shift, upper + shift)
            inside = gains[columns].max()
            outgrown = inside - reached < 0.1 * (gains.max() - inside)
            if status is not None or upper - lower <= tol * spread or outgrown:
                break
        if gains.max() <= gains[columns].max():
            status = status or Status.STALLED
        columns = _next_columns(columns, weights, gains)
    found = Solution(
        status=Status.OPTIMAL if upper - lower <= tol * spread or status is None else status,
        value=lower + shift,
        lower=lower + shift,
        upper=max(lower, upper) + shift,
        rounds=rounds,
        seconds=monitor.seconds,
        history=monitor.history,
    )
    return found, best_x, best_mix


def _next_columns(columns: Ints, weights: Floats, gains: Floats) -> Ints:
    """Those in use and those that gain most. The set always grows, so it cannot cycle."""
    used = columns[weights > 0.1 / len(columns)]
    merits = gains.copy()
    merits[used] = np.inf
    return np.argsort(-merits, kind="stable")[: max(len(columns) * 9 // 8, 2 * len(used))]


def _central_path(system: NormalEquations, cap: float) -> Iterator[tuple[Floats, Floats]]:
    """Yield ever better pairs (x, y) for max over x, min over y <= cap, of ``x'By``.

    The weights are (x, y, cap - y) and their slacks ``s = u - B y``, ``t = B'x - w + z`` and z.
    Along the path, each weight times its slack is the same.
    """
    n, k = system.shape
    x, y = np.full(n, 1 / n), np.full(k, 1 / k)
    gains, costs = system.times(y), system.transposed_times(x)
    levels = np.array([gains.max() + 1.0, costs.min() - 1.0])
    z = np.full(k, min(1.0, 1 / (k * cap)))
    weights = np.concatenate([x, y, np.maximum(cap - y, 1e-14 * cap)])
    slacks = np.concatenate([levels[0] - gains, costs - levels[1] + z, z])
    for _ in range(_MOST_STEPS):
        with np.errstate(all="ignore"):
            newton, products = _newton(system, weights, slacks, levels), weights * slacks
            by_weights, by_slacks, _ = newton(-products)
            predicted = np.mean(
                (weights + room(weights, by_weights) * by_weights)
                * (slacks + room(slacks, by_slacks) * by_slacks)
            )
            target = predicted * (predicted / products.mean()) ** 2
            by_weights, by_slacks, by_levels = newton(target - products - by_weights * by_slacks)
            length = 0.995 * min(room(weights, by_weights), room(slacks, by_slacks))
            weights, slacks = weights + length * by_weights, slacks + length * by_slacks
            levels = levels + length * by_levels
            gap = (weights * slacks).sum()
        if not 1e-16 < gap < math.inf:
            return
        yield weights[:n] / weights[:n].sum(), _within_cap(weights[n : n + k], cap)


def _within_cap(y: Floats, cap: float) -> Floats:
    """Undo the drift of rounding, so that y sums to 1 and stays under the cap."""
    mix: Floats = np.minimum(y / y.sum(), cap)
    headroom = cap - mix
    mix += headroom * (max(0.0, 1 - mix.sum()) / max(headroom.sum(), 1e-12))
    return mix


def _newton(
    system: NormalEquations, weights: Floats, slacks: Floats, levels: Floats
) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
    """Return the map from a wanted change of the products to changes of the three arguments."""
    cuts = np.cumsum(system.shape)
    (x, y, headroom), (s, t, z), (u, w) = np.split(weights, cuts), np.split(slacks, cuts), levels
    ease = 1 / (t / y + z / headroom)
    solve, border = system.factor(ease, s / x), system.times(ease)
    s_error, t_error = u - system.times(y) - s, system.transposed_times(x) - w + z - t
    by_u, by_w = solve(np.ones(len(x))), solve(border)
    uu, uw, ww = by_u.sum(), by_w.sum(), (border * by_w).sum() - ease.sum()

    def direction(change: Floats) -> tuple[Floats, Floats, Floats]:
        x_change, y_change, cap_change = np.split(change, cuts)
        push = y_change / y - cap_change / headroom - t_error
        free_x = solve(x_change / x - s_error + system.times(ease * push))
        # du and dw are whatever keeps both sums at 1.
        excesses = (
            free_x.sum() + x.sum() - 1,
            (border * free_x).sum() - (ease * push).sum() - y.sum() + 1,
        )
        du, dw = np.array([[-ww, uw], [-uw, uu]]) @ excesses / (uw * uw - uu * ww)
        dx = free_x - du * by_u + dw * by_w
        dy = ease * (push - system.transposed_times(dx) + dw)
        by_weights = np.concatenate([dx, dy, -dy])
        return by_weights, (change - slacks * by_weights) / weights, np.array([du, dw])

    return direction
