"""``solve_game``."""

import math
from typing import Any, Literal, get_args

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.compressed import as_compressed
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Status
from multiweights._core.validation import as_choice, as_distribution, as_number
from multiweights.games import pivots
from multiweights.games.inputs import Labels, as_matrix
from multiweights.games.result import GameSolution

Method = Literal["auto", "hedge", "linear", "optimistic"]
Start = tuple[Floats, Floats] | None

_METHODS = get_args(Method)
_TOLERANCES = {"auto": 1e-8, "hedge": 1e-2, "linear": 1e-2, "optimistic": 1e-3}
_TOLERANCE_BEFORE_ENTROPY = 1e-10


def solve_game(
    payoffs: Any,
    *,
    tol: float | None = None,
    method: Method = "auto",
    max_entropy: bool = False,
    merge_clones: bool = True,
    start: Any = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> GameSolution:
    """Solve a two-player zero-sum game, in which the row player maximises ``x @ A @ y``.

    Whatever the status, ``lower <= min(row_strategy @ A)`` and ``max(A @ column_strategy) <=
    upper``, so the game's value lies between the two.

    Parameters
    ----------
    payoffs
        (m, n): an array, memory map, dataframe, sparse matrix or ``LinearOperator``.
    tol
        Stop when ``upper - lower`` is at most this share of ``max(A) - min(A)``. By default 1e-8,
        but 1e-2 for ``"hedge"`` and ``"linear"``, and 1e-3 for ``"optimistic"``.
    method
        ``"auto"`` finds the support by multiplicative weights, and solves exactly on it. The
        others are the textbook's, and return average plays. ``"hedge"`` and ``"linear"`` learn
        against best responses, in at most ``ln(m) / (2 tol**2)`` and ``ln(m) / tol**2`` rounds.
        ``"optimistic"`` is self-play, in at most ``(1.25 ln(m n) + 0.4) / tol`` rounds.
    max_entropy
        Return the one equilibrium whose strategies have the greatest entropy.
    merge_clones
        With ``max_entropy``, identical strategies count as one and share its probability, so
        that cloning one changes no rating. Otherwise each copy adds to the entropy.
    start
        An earlier solution, or a row strategy and a column strategy, to start from.
    time_limit
        Seconds, after which the best strategies so far are returned.
    callback
        Is given each ``Progress``, and returns True to stop.

    Examples
    --------
    >>> import multiweights as mw
    >>> game = mw.solve_game([[2, -1], [-1, 1]])
    >>> game.row_strategy.round(6), round(game.value, 6), str(game.status)
    (array([0.4, 0.6]), 0.2, 'optimal')
    >>> rough = mw.solve_game([[2, -1], [-1, 1]], method="hedge", tol=0.05)
    >>> rough.lower <= 0.2 <= rough.upper, rough.gap <= 0.05 * 3
    (True, True)

    References
    ----------
    Freund and Schapire (1999), Adaptive game playing using multiplicative weights.
    Balduzzi, Tuyls, Perolat and Graepel (2018), Re-evaluating evaluation.
    """
    if method != "auto":
        method = as_choice(method, "method", _METHODS)
    tol, monitor = tolerance(tol, method), Monitor(time_limit, callback)
    matrix, labels = as_matrix(payoffs)
    if method != "auto" and (max_entropy or start is not None):
        raise InputError(f"max_entropy and start need method='auto', not {method!r}")
    if start is not None:
        start = _as_strategies(start, matrix.shape)
    if max_entropy:
        return _solve_for_entropy(matrix, labels, tol, merge_clones, start, monitor)
    if method == "auto":
        is_watched = callback is not None or time_limit is not None
        small = _solve_small(matrix, labels, tol, monitor, is_watched)
        return small or _solve_large(matrix, labels, tol, start, monitor)

    from multiweights.games.payoffs.convert import as_payoffs
    from multiweights.games.record import Record
    from multiweights.games.textbook import solve_by_textbook

    record = Record(as_payoffs(matrix, labels), tol, monitor)
    return record.solution(solve_by_textbook(record, method), labels)


def tolerance(tol: float | None, method: str) -> float:
    """The user's tolerance, or the method's own."""
    return _TOLERANCES[method] if tol is None else as_number(tol, "tol", above=0)


def _solve_large(
    matrix: Any, labels: Labels, tol: float, start: Start, monitor: Monitor
) -> GameSolution:
    # Only here, because SciPy takes longer to load than a small game takes to solve.
    from multiweights.games.default import solve_by_default
    from multiweights.games.payoffs.convert import as_payoffs
    from multiweights.games.record import Record

    record = Record(as_payoffs(matrix, labels), tol, monitor)
    return record.solution(solve_by_default(record, start), labels)


def _solve_small(
    matrix: Any, labels: Labels, tol: float, monitor: Monitor, is_watched: bool
) -> GameSolution | None:
    """Pivot on the whole game. None if it is large or unusable, or the proof falls short."""
    m, n = matrix.shape
    if not pivots.is_small(m, n):
        return None
    if not isinstance(matrix, np.ndarray):
        if not hasattr(matrix, "toarray"):
            return None
        matrix = as_compressed(matrix, "payoffs").toarray()
    games, answers = np.ascontiguousarray(matrix, float)[None], pivots.blank_answers(1, m, n)
    # Whoever is watching first sees the bounds of pure strategies, and may stop there.
    for may_pivot in (False, True) if is_watched else (True,):
        is_solved = pivots.solve_small.unchecked(
            games, tol, may_pivot, answers, pivots.workspace(m, n)
        )
        value, lower, upper, n_pivots, _ = answers[0, : pivots.HEAD].tolist()
        if math.isnan(value) or (may_pivot and not is_solved):
            return None
        status = monitor.report(int(n_pivots), lower, upper)
        if is_solved or status:
            break
    x, y, gains, costs = pivots.parts(answers[0], m, n)
    return GameSolution(
        status=Status.OPTIMAL if is_solved or status is None else status,
        value=value,
        lower=lower,
        upper=upper,
        rounds=int(n_pivots),
        seconds=monitor.seconds,
        history=monitor.history,
        row_strategy=x,
        column_strategy=y,
        row_payoffs=gains,
        column_payoffs=costs,
        labels=labels,
    )


def _solve_for_entropy(
    matrix: Any, labels: Labels, tol: float, merge_clones: bool, start: Start, monitor: Monitor
) -> GameSolution:
    from multiweights.games.entropy import check_size, maximise_entropy
    from multiweights.games.payoffs.convert import as_payoffs
    from multiweights.games.record import Record

    record = Record(as_payoffs(matrix, labels), tol, monitor)
    check_size(record.payoffs)
    tol = min(tol, _TOLERANCE_BEFORE_ENTROPY)
    small = _solve_small(matrix, labels, tol, monitor, is_watched=True)
    first = small or _solve_large(matrix, labels, tol, start, monitor)
    record.judge(first.row_strategy, first.column_strategy)
    record.rounds = first.rounds
    is_cut_short = first.status in (Status.TIME_LIMIT, Status.STOPPED)
    status = first.status if is_cut_short else maximise_entropy(record, merge_clones)
    return record.solution(status, labels)


def _as_strategies(start: Any, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    if isinstance(start, GameSolution):
        start = start.row_strategy, start.column_strategy
    try:
        x, y = start
    except (TypeError, ValueError):
        raise InputError("start must be an earlier solution, or a pair of strategies") from None
    return (
        as_distribution(x, "start's row strategy", shape[0]),
        as_distribution(y, "start's column strategy", shape[1]),
    )
