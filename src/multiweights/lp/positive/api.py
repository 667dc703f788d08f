"""``solve_covering`` and ``solve_packing``."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Solution, Status
from multiweights._core.threads import thread_count
from multiweights._core.validation import (
    as_choice,
    as_count,
    as_floats,
    as_number,
    as_vector,
    require_all,
)
from multiweights.lp.positive import repair
from multiweights.lp.positive.incumbent import relative_gap
from multiweights.lp.positive.lines import LARGEST, rows_and_columns
from multiweights.lp.positive.pair import COVER, PACKING, Pair, Side
from multiweights.lp.positive.presolve import presolve
from multiweights.lp.positive.rounding import WholeCover, round_cover, with_whole_caps
from multiweights.lp.positive.search import Search
from multiweights.lp.positive.textbook import Textbook

Method = Literal["fast", "textbook"]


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


@dataclass(frozen=True)
class _Settings:
    tol: float
    method: Method
    max_rounds: int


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
    monitor, settings = Monitor(time_limit, callback), _settings(tol, method, max_rounds)
    pair = as_pair(A, b, c, x_max, covering=True, n_threads=n_threads)
    if (row := pair.hopeless_row()) is not None:
        ray = np.eye(1, len(pair.packing), row)[0]
        return _infinite(Status.INFEASIBLE, monitor, x=np.zeros(len(pair.cover)), dual=ray, row=row)
    whole_pair = with_whole_caps(pair) if rounding else None
    with np.errstate(all="ignore"):
        x, y, outcome = _solve(pair, settings, monitor)
        whole = round_cover(whole_pair, x, y, outcome["lower"], monitor) if whole_pair else None
    return LPSolution(
        x=x, dual=y, value=outcome["upper"], whole=whole, seconds=monitor.seconds, **outcome
    )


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
    monitor, settings = Monitor(time_limit, callback), _settings(tol, method, max_rounds)
    pair = as_pair(A, b, c, x_max, covering=False, n_threads=n_threads)
    if (column := pair.hopeless_row()) is not None:
        x, dual = np.zeros(len(pair.packing)), np.zeros(len(pair.cover))
        return _infinite(Status.UNBOUNDED, monitor, x=x, dual=dual, column=column)
    with np.errstate(all="ignore"):
        dual, x, outcome = _solve(pair, settings, monitor)
    return LPSolution(x=x, dual=dual, value=outcome["lower"], seconds=monitor.seconds, **outcome)


def _settings(tol: float, method: Method, rounds: int | None) -> _Settings:
    return _Settings(
        as_number(tol, "tol", above=0),
        as_choice(method, "method", ("fast", "textbook")),
        2**62 if rounds is None else as_count(rounds, "max_rounds", at_least=0),
    )


def as_pair(
    A: Any,
    b: ArrayLike,
    c: ArrayLike,
    x_max: ArrayLike | None,
    covering: bool,
    n_threads: int | None,
) -> Pair:
    """A packing LP is the dual of a covering LP with the matrix transposed."""
    rows, columns = rows_and_columns(A)
    m, n = len(rows.starts) - 1, len(columns.starts) - 1
    caps = _amounts(math.inf if x_max is None else x_max, "x_max", n, infinite=True)
    variables = Side(columns, _amounts(c, "c", n), caps, COVER if covering else PACKING)
    duals = Side(rows, _amounts(b, "b", m), np.full(m, math.inf), -variables.sign)
    cover, packing = (variables, duals) if covering else (duals, variables)
    return Pair(cover, packing, threaded=thread_count(n_threads) > 1)


def _amounts(given: Any, name: str, size: int, infinite: bool = False) -> Floats:
    single = np.isscalar(given) or getattr(given, "shape", None) == ()
    values = (
        as_floats(given, name, 0, finite=False)
        if single
        else as_vector(given, name, size, finite=False)
    )
    usable = (values == 0) | (values >= 1 / LARGEST) & (values <= LARGEST)
    require_all(values >= 0, values, name, "at least 0")
    need = f"0, or from {1 / LARGEST:g} to {LARGEST:g}"
    require_all(usable | infinite & (values == math.inf), values, name, need)
    return np.full(size, values) if single else values


def _infinite(status: Status, monitor: Monitor, **fields: Any) -> LPSolution:
    fields |= {"value": math.inf, "lower": math.inf, "upper": math.inf}
    return LPSolution(status=status, rounds=0, seconds=monitor.seconds, **fields)


def _solve(
    pair: Pair, settings: _Settings, monitor: Monitor
) -> tuple[Floats, Floats, dict[str, Any]]:
    """Return a cover, a packing and the result's other fields, for a pair that has an optimum."""
    presolved = presolve(pair)
    rest = presolved.rest
    if rest.overflows() or not np.isfinite(presolved.x).all():
        raise InputError("A has entries so small beside b and c that the answer would overflow")
    solver = Search(rest) if settings.method == "fast" else Textbook(rest)
    # Sealing widens the gap by a few units in the last place.
    status = solver.run(0.999 * settings.tol, settings.max_rounds, monitor)
    if status is not Status.OPTIMAL:
        solver.best.polish()
    x, y, rounds = solver.best.x + presolved.x, solver.best.y + presolved.y, solver.rounds
    # No ratio can measure the hair that sealing may add to a cost of 0.
    free = solver.best.upper == 0
    del solver
    upper, lower = pair.both(
        lambda: repair.seal_cover(pair, x), lambda: repair.seal_packing(pair, y)
    )
    lower = min(lower, upper)
    if free or relative_gap(lower, upper) <= settings.tol:
        status = Status.OPTIMAL
    elif status is Status.OPTIMAL:
        status = Status.STALLED
    outcome = {"status": status, "lower": lower, "upper": upper, "rounds": rounds}
    return x, y, outcome | {"history": monitor.history}
