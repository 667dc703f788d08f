"""The soft margin: a game in which the player who mixes the rows has a cap on each weight.

Few coordinates matter, so the game is solved on a working set of them by Newton steps along its
central path, and the coordinates that gain most against the resulting mix then join the set.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights._core.solving import Monitor, Solution, Status
from multiweights.games.interior import central_path
from multiweights.games.record import Finished, check_time
from multiweights.lp.matrices import Rows, is_sparse

_FIRST_COLUMNS = 64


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
        weights = np.ones(len(columns))
        for weights, mix in _newton_steps(chosen.T / spread, cap, monitor):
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
        if status is None and monitor.out_of_time:
            status = Status.TIME_LIMIT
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


def _newton_steps(game: Any, cap: float, monitor: Monitor) -> Iterator[tuple[Floats, Floats]]:
    """Yield ever better strategies, until rounding prevents it or time runs out within a step."""
    with suppress(Finished):
        for point in central_path(game, partial(check_time, monitor), column_cap=cap):
            yield point.x / point.x.sum(), _within_cap(point.y, cap)


def _within_cap(y: Floats, cap: float) -> Floats:
    """Undo the drift of rounding, so that y sums to 1 and stays under the cap."""
    mix: Floats = np.minimum(y / y.sum(), cap)
    headroom = cap - mix
    mix += headroom * (max(0.0, 1 - mix.sum()) / max(headroom.sum(), 1e-12))
    return mix
