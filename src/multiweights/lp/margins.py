"""The greatest margin, hard or soft."""

from dataclasses import dataclass, field
from typing import Any

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Solution
from multiweights._core.validation import as_number
from multiweights.games import solve_game
from multiweights.lp.capped_game import solve_capped_game
from multiweights.lp.matrices import as_rows


@dataclass(frozen=True, kw_only=True, eq=False)
class MarginSolution(Solution):
    """A distribution, and a mix of rows that shows how near its margin is to the best.

    Attributes
    ----------
    x
        The distribution. ``value`` and ``lower`` are its margin.
    mix
        A distribution over the rows, within the cap, with ``max(mix @ A) <= upper``.
    """

    x: Floats = field(repr=False)
    mix: Floats = field(repr=False)


def max_margin(
    A: Any,
    *,
    cap: float | None = None,
    tol: float = 1e-8,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> MarginSolution:
    """Maximise ``min(A @ x)`` over distributions x. No margin need be promised.

    ``lower >= 0`` proves that ``A @ x >= 0`` can be met, and ``upper < 0`` that it cannot.

    Parameters
    ----------
    A
        (k, n), dense or sparse.
    cap
        Makes the margin soft: no row may weigh more than this, from ``1 / k`` to 1, in the mix
        that opposes x. With ``cap = 1 / j`` the margin is the mean of the j least of ``A @ x``.
    tol
        Stop when ``upper - lower`` is at most this share of ``max(A) - min(A)``.

    Examples
    --------
    >>> import multiweights as mw
    >>> A = [[2, -1], [-1, 1]]
    >>> best = mw.max_margin(A)
    >>> best.x.round(6), round(best.value, 6)
    (array([0.4, 0.6]), 0.2)

    One hopeless row decides the hard margin, but not the soft one:

    >>> noisy = A * 10 + [[-1, -1]]
    >>> round(mw.max_margin(noisy).value, 6), round(mw.max_margin(noisy, cap=0.1).value, 6)
    (-1.0, 0.08)
    """
    rows, tol = as_rows(A), as_number(tol, "tol", above=0)
    cap = 1.0 if cap is None else as_number(cap, "cap", above=0, at_most=1)
    if cap * rows.shape[0] < 1 - 1e-12:
        raise InputError(f"cap must be at least 1 / {rows.shape[0]}, so that the rows can weigh 1")
    found: Solution
    if cap < 1:
        found, x, mix = solve_capped_game(rows, cap, tol, Monitor(time_limit, callback))
    else:
        found = game = solve_game(rows.T, tol=tol, time_limit=time_limit, callback=callback)
        x, mix = game.row_strategy, game.column_strategy
    return MarginSolution(
        status=found.status,
        value=found.lower,
        lower=found.lower,
        upper=found.upper,
        rounds=found.rounds,
        seconds=found.seconds,
        history=found.history,
        x=x,
        mix=mix,
    )
