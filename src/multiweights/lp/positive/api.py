"""``solve_covering`` and ``solve_packing``."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Solution, Status
from multiweights._core.validation import (
    as_choice,
    as_count,
    as_number,
)
from multiweights.lp.positive.incumbent import Incumbent, relative_gap
from multiweights.lp.positive.inputs import as_pair
from multiweights.lp.positive.pair import COVER, PACKING, Pair
from multiweights.lp.positive.presolve import presolve
from multiweights.lp.positive.repair import seal_cover, seal_packing
from multiweights.lp.positive.rounding import WholeCover, round_cover, with_whole_caps
from multiweights.lp.positive.search import search
from multiweights.lp.positive.textbook import garg_koenemann

Method = Literal["fast", "textbook"]
_SOLVERS = {"fast": search, "textbook": garg_koenemann}


@dataclass(frozen=True, kw_only=True, eq=False)
class LPSolution(Solution):
    """A feasible point of a packing or covering LP, and a dual point that bounds the optimum.

    Attributes
    ----------
    x
        Meets the constraints, unless the status is ``INFEASIBLE``. ``value`` is ``c @ x``.
    dual
        A price y >= 0 for each row. It proves ``lower = b @ y - x_max @ max(y @ A - c, 0)`` for
        covering, and ``upper = b @ y + x_max @ max(c - y @ A, 0)`` for packing. The maxima are 0
        for variables that have no upper bound.
    row, column
        The row that makes a covering LP infeasible, or the column that makes a packing LP
        unbounded. ``value`` and both bounds are then infinite.
    whole
        A cover in whole numbers, if ``rounding`` was asked for.
    """

    x: Floats = field(repr=False)
    dual: Floats = field(repr=False)
    row: int | None = None
    column: int | None = None
    whole: WholeCover | None = None

    @property
    def relative_gap(self) -> float:
        """``upper / lower - 1``, which ``tol`` bounds."""
        return relative_gap(self.lower, self.upper)

    @property
    def message(self) -> str:
        """What the status means, naming the row or column at fault."""
        return describe(self.status, self.row, self.column)


def describe(status: Status, row: str | int | None, column: str | int | None) -> str:
    if row is not None:
        return f"{status.message}: row {row!r} cannot be covered"
    if column is not None:
        return f"{status.message}: nothing limits column {column!r}"
    return status.message


def solve_covering(
    A: Any,
    b: ArrayLike = 1.0,
    c: ArrayLike = 1.0,
    x_max: ArrayLike | None = None,
    *,
    tol: float = 1e-3,
    rounding: bool = False,
    method: Method = "fast",
    max_rounds: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    n_threads: int | None = None,
) -> LPSolution:
    """Minimise ``c @ x`` subject to ``A @ x >= b`` and ``0 <= x <= x_max``, with no data below 0.

    Whenever it stops, x is feasible and ``lower <= optimum <= upper = value``.

    Parameters
    ----------
    A
        (m, n), dense or sparse.
    b, c, x_max
        The m demands, n costs and n upper bounds; one number stands for all. ``x_max`` may hold
        ``inf``.
    tol
        Stop when ``upper / lower - 1`` is at most this.
    rounding
        Also find a cover in whole numbers, as ``whole``.
    method
        ``"textbook"`` is Garg and Koenemann's. It needs up to ``n ln n (2 + 2 / tol)**2`` rounds.
    max_rounds, time_limit, callback
        Stop after so many rounds or seconds, or when the callback, given a ``Progress``, returns
        True.
    n_threads
        Large problems use two threads unless this is 1. The answer is the same.

    Examples
    --------
    Three sets, each of two elements out of three:

    >>> import multiweights as mw
    >>> lp = mw.solve_covering([[1, 1, 0], [0, 1, 1], [1, 0, 1]], rounding=True)
    >>> lp.x.round(2), round(lp.lower, 2), lp.whole.value
    (array([0.5, 0.5, 0.5]), 1.5, 2.0)
    """
    monitor = Monitor(time_limit, callback)
    pair = as_pair(A, b, c, x_max, COVER, n_threads)
    whole_pair = with_whole_caps(pair) if rounding and pair.hopeless_row is None else None
    lp = _solve_cover(pair, tol, method, max_rounds, monitor)
    if whole_pair is None:
        return lp
    whole = round_cover(whole_pair, lp.x, lp.dual, lp.lower, monitor)
    return replace(lp, whole=whole, seconds=monitor.seconds)


def solve_packing(
    A: Any,
    b: ArrayLike = 1.0,
    c: ArrayLike = 1.0,
    x_max: ArrayLike | None = None,
    *,
    tol: float = 1e-3,
    method: Method = "fast",
    max_rounds: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    n_threads: int | None = None,
) -> LPSolution:
    """Maximise ``c @ x`` subject to ``A @ x <= b`` and ``0 <= x <= x_max``, with no data below 0.

    Whenever it stops, x is feasible and ``value = lower <= optimum <= upper``. Here b holds the
    capacities and c the profits; the rest is as for ``solve_covering``. The textbook method needs
    up to ``k ln k (2 + 2 / tol)**2`` rounds for k rows and finite bounds.

    Examples
    --------
    A knapsack that holds 10:

    >>> import multiweights as mw
    >>> lp = mw.solve_packing([[6, 5, 4]], b=10, c=[9, 6, 4], x_max=1)
    >>> lp.x.round(6), round(lp.value, 6)
    (array([1. , 0.8, 0. ]), 13.8)
    """
    monitor = Monitor(time_limit, callback)
    pair = as_pair(A, b, c, x_max, PACKING, n_threads)
    dual = _solve_cover(pair, tol, method, max_rounds, monitor)
    if dual.row is not None:
        x, status = np.zeros(len(pair.packing)), Status.UNBOUNDED
        return replace(dual, status=status, x=x, dual=dual.x, row=None, column=dual.row)
    return replace(dual, x=dual.dual, dual=dual.x, value=dual.lower)


@np.errstate(all="ignore")
def _solve_cover(
    pair: Pair, tol: float, method: Method, max_rounds: int | None, monitor: Monitor
) -> LPSolution:
    """The solution of the pair's covering LP."""
    tol = as_number(tol, "tol", above=0)
    solver = _SOLVERS[as_choice(method, "method", _SOLVERS)]
    max_rounds = 2**62 if max_rounds is None else as_count(max_rounds, "max_rounds", at_least=0)
    if (row := pair.hopeless_row) is not None:
        x, y = np.zeros(len(pair.cover)), np.eye(1, len(pair.packing), row)[0]
        status, rounds, lower, upper = Status.INFEASIBLE, 0, math.inf, math.inf
    else:
        presolved = presolve(pair)
        if presolved.rest.overflows() or not np.isfinite(presolved.x).all():
            raise InputError("A has entries so small beside b and c that the answer would overflow")
        best = Incumbent(presolved.rest)
        # Sealing widens the gap by a few units in the last place.
        status, rounds = solver(best, 0.999 * tol, max_rounds, monitor)
        if status is not Status.OPTIMAL:
            best.polish()
        x, y = best.x + presolved.x, best.y + presolved.y
        upper, lower = pair.both(lambda: seal_cover(pair, x), lambda: seal_packing(pair, y))
        lower = min(lower, upper)
        # No ratio can measure the hair that sealing may add to a cost of 0.
        if best.upper == 0 or relative_gap(lower, upper) <= tol:
            status = Status.OPTIMAL
        elif status is Status.OPTIMAL:
            status = Status.STALLED
    return LPSolution(
        status=status,
        value=upper,
        lower=lower,
        upper=upper,
        rounds=rounds,
        seconds=monitor.seconds,
        history=monitor.history,
        x=x,
        dual=y,
        row=row,
    )
