"""Many games of one shape in one call."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Bools, Floats
from multiweights._core.chunks import paced
from multiweights._core.solving import Status
from multiweights._core.threads import run_together, split, thread_count
from multiweights._core.validation import as_floats, as_number, require_all
from multiweights.games import pivots
from multiweights.games.api import solve_game
from multiweights.games.inputs import check_shape

_WORK_FOR_A_THREAD = 100_000


@dataclass(frozen=True, kw_only=True, eq=False)
class GameSolutions:
    """The fields of ``GameSolution``, each with a first axis that runs over the games.

    ``solved`` tells which games met the tolerance, and ``status`` is optimal if all did.
    """

    status: Status
    solved: Bools = field(repr=False)
    value: Floats
    lower: Floats = field(repr=False)
    upper: Floats = field(repr=False)
    row_strategy: Floats = field(repr=False)
    column_strategy: Floats = field(repr=False)
    row_payoffs: Floats = field(repr=False)
    column_payoffs: Floats = field(repr=False)

    @property
    def gap(self) -> Floats:
        """``upper - lower``."""
        return self.upper - self.lower


def solve_games(
    payoffs: ArrayLike, *, tol: float = 1e-8, n_threads: int | None = None
) -> GameSolutions:
    """Solve a (k, m, n) stack of games as ``solve_game`` would, each with its own proof.

    Examples
    --------
    >>> import multiweights as mw
    >>> games = mw.solve_games([[[2, -1], [-1, 1]], [[3, 1], [2, 0]]])
    >>> games.value.round(6), games.row_strategy.round(6).tolist()
    (array([0.2, 1. ]), [[0.4, 0.6], [1.0, 0.0]])
    """
    games, tol = as_floats(payoffs, "payoffs", 3, finite=False), as_number(tol, "tol", above=0)
    check_shape(games.shape[1:])
    (k, m, n), n_threads = games.shape, thread_count(n_threads)
    answers = pivots.blank_answers(k, m, n)
    if pivots.is_small(m, n):
        _pivot_all(games, tol, answers, n_threads)
    else:
        answers[:, pivots.SOLVED] = 0.0
    if len(unsolved := np.flatnonzero(answers[:, pivots.SOLVED] == 0)):
        require_all(np.isfinite(games), games, "payoffs", "finite")
    value, lower, upper, _, solved = answers.T[: pivots.HEAD]
    x, y, gains, costs = (part.T for part in pivots.parts(answers.T, m, n))
    for i in unsolved:
        game = solve_game(games[i], tol=tol)
        value[i], lower[i], upper[i] = game.value, game.lower, game.upper
        x[i], y[i] = game.row_strategy, game.column_strategy
        gains[i], costs[i] = game.row_payoffs, game.column_payoffs
        solved[i] = game.status == Status.OPTIMAL
    return GameSolutions(
        status=Status.OPTIMAL if solved.all() else Status.STALLED,
        solved=solved > 0,
        value=value,
        lower=lower,
        upper=upper,
        row_strategy=x,
        column_strategy=y,
        row_payoffs=gains,
        column_payoffs=costs,
    )


def _pivot_all(games: Floats, tol: float, answers: Floats, n_threads: int) -> None:
    solve, (k, m, n) = pivots.solve_small.compiled, games.shape
    work = m * n * min(m, n)
    for start, stop in paced(k, work):
        n_parts = min(n_threads, (stop - start) * work // _WORK_FOR_A_THREAD)
        tasks = [slice(*part) for part in split(start, stop, n_parts)]
        run_together(
            lambda part: solve(games[part], tol, True, answers[part], pivots.workspace(m, n)), tasks
        )
