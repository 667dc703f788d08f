"""The exact step for small games: dual simplex pivots along steepest edges.

With ``B = 2 - A`` for payoffs rescaled to [0, 1], the program is min sum(y) with ``B y >= 1`` and
``y >= 0``. Its tableau has one row for each basic variable and a last one of reduced costs; one
column for each other variable and a last one of values. Variables below n are columns of the game,
and the others are the slacks of its rows.
"""

import math
from typing import Annotated

import numpy as np

from multiweights._core.arrays import Floats, Ints, OutMatrix, reads
from multiweights._core.jit import NAN_FREE, REDUCTION, jitable, kernel
from multiweights._core.vectors import dot, fill, largest, scale, smallest, total
from multiweights.games.scale import origin_and_spread, rounding_allowance

#: An answer starts with these. The strategies follow, and then what each row and column earns.
VALUE, LOWER, UPPER, PIVOTS, SOLVED, HEAD = range(6)

_MOST_WORK = 4e7
_MOST_CELLS = 1 << 18
_INFEASIBILITY = 1e-13
_SMALLEST_PIVOT = 1e-10
_COST_SLACK = 1e-13

Stack = Annotated[Floats, reads(np.float64, 3)]


def is_small(n_rows: int, n_columns: int) -> bool:
    """Whether pivots are the quickest way. They then end within a few hundredths of a second."""
    cells = n_rows * n_columns
    return cells <= _MOST_CELLS and cells * min(n_rows, n_columns) <= _MOST_WORK


def blank_answers(n_games: int, n_rows: int, n_columns: int) -> Floats:
    return np.empty((n_games, HEAD + 2 * (n_rows + n_columns)))


@jitable
def parts(answer: Floats, m: int, n: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The row and column strategies, and the payoffs of the rows and of the columns."""
    end = HEAD + m + n
    return answer[HEAD : HEAD + m], answer[HEAD + m : end], answer[end : end + m], answer[end + m :]


@jitable(fastmath=REDUCTION)
def _is_finite(game: Floats) -> bool:
    zero = 0.0
    for i in range(game.shape[0]):
        for j in range(game.shape[1]):
            zero += game[i, j] * 0.0
    return zero == 0.0


@jitable(fastmath=NAN_FREE)
def _extremes(game: Floats, row_minima: Floats, column_maxima: Floats) -> None:
    fill(column_maxima, -math.inf)
    for i in range(game.shape[0]):
        row_minima[i] = smallest(game[i])
        for j in range(game.shape[1]):
            column_maxima[j] = game[i, j] if game[i, j] > column_maxima[j] else column_maxima[j]


@jitable
def _play_pure(payoffs: Floats, best: float, strategy: Floats) -> None:
    fill(strategy, 0.0)
    for i in range(len(payoffs)):
        if payoffs[i] == best:
            strategy[i] = 1.0
            return


@jitable(fastmath=REDUCTION)
def _subtract(row: Floats, factor: float, other: Floats) -> float:
    """Subtract a multiple of ``other`` from ``row``, and return its squared length."""
    length = 0.0
    for j in range(len(row)):
        row[j] -= factor * other[j]
        length += row[j] * row[j]
    return length


@jitable
def _leaving(tableau: Floats, lengths: Floats) -> int:
    """The row that is most infeasible for its length, or -1."""
    chosen, steepest = -1, 0.0
    for i in range(len(tableau) - 1):
        value = tableau[i, tableau.shape[1] - 1]
        if value < -_INFEASIBILITY and value * value > steepest * (1.0 + lengths[i]):
            # The margin settles ties by position, whatever the rounding.
            chosen, steepest = i, (1.0 + 1e-9) * value * value / (1.0 + lengths[i])
    return chosen


@jitable(fastmath=NAN_FREE)
def _entering(row: Floats, costs: Floats) -> int:
    """Harris's ratio test: the largest pivot among those that nearly tie, or -1."""
    reach = math.inf
    for j in range(len(row) - 1):
        ratio = (max(costs[j], 0.0) + _COST_SLACK) / max(-row[j], _SMALLEST_PIVOT)
        ratio = ratio if -row[j] > _SMALLEST_PIVOT else math.inf
        reach = ratio if ratio < reach else reach
    chosen, size = -1, _SMALLEST_PIVOT
    for j in range(len(row) - 1):
        if (costs[j] <= -row[j] * reach) & (-row[j] > size):
            chosen, size = j, -row[j] * (1.0 + 1e-9)
    return chosen


@jitable
def _pivot(tableau: Floats, lengths: Floats, leaving: int, entering: int) -> None:
    row, inverse = tableau[leaving], 1.0 / tableau[leaving, entering]
    row[entering] = 1.0
    scale(row, inverse)
    lengths[leaving] = dot(row, row)
    for i in range(len(tableau)):
        factor = tableau[i, entering]
        if i != leaving and abs(factor) > 1e-15:
            tableau[i, entering] = 0.0
            lengths[i] = _subtract(tableau[i], factor, row)


@jitable
def _optimise(tableau: Floats, lengths: Floats, variables: Ints) -> int:
    """Pivot until the basis is optimal or progress fails. Return the number of pivots."""
    m, n = len(tableau) - 1, len(tableau[0]) - 1
    most = 50 + 8 * min(m, n)
    for pivots in range(most):
        leaving = _leaving(tableau, lengths)
        entering = _entering(tableau[leaving], tableau[m]) if leaving >= 0 else -1
        if entering < 0:
            return pivots
        tableau[m, entering] = max(tableau[m, entering], 0.0)
        _pivot(tableau, lengths, leaving, entering)
        variables[entering], variables[n + leaving] = variables[n + leaving], variables[entering]
    return most


@jitable
def _load(game: Floats, low: float, spread: float, tableau: Floats, lengths: Floats) -> None:
    m, n = game.shape
    shift = low / spread + 2.0 if abs(low) < spread else 2.0
    origin = 0.0 if abs(low) < spread else low
    for i in range(m):
        for j in range(n):
            tableau[i, j] = (game[i, j] - origin) / spread - shift
        tableau[i, n] = -1.0
        lengths[i] = dot(tableau[i], tableau[i])
    fill(tableau[m], 1.0)


@jitable
def _normalise(weights: Floats) -> None:
    for i in range(len(weights)):
        weights[i] = weights[i] if weights[i] > _INFEASIBILITY else 0.0
    if not 0.0 < total(weights) < math.inf:
        fill(weights, 1.0)
    scale(weights, 1.0 / total(weights))


@jitable
def _read_strategies(tableau: Floats, variables: Ints, x: Floats, y: Floats) -> None:
    m, n = len(x), len(y)
    fill(x, 0.0)
    fill(y, 0.0)
    for j in range(n):
        if variables[j] >= n:
            x[variables[j] - n] = tableau[m, j]
    for i in range(m):
        if variables[n + i] < n:
            y[variables[n + i]] = tableau[i, n]
    _normalise(x)
    _normalise(y)


@jitable(fastmath=REDUCTION)
def play_row(row: Floats, origin: float, weight: float, y: Floats, costs: Floats) -> float:
    """With payoffs less ``origin``: add the weighted row to ``costs``, and return ``row @ y``."""
    gain = 0.0
    for j in range(len(row)):
        payoff = _less(row[j], origin)
        gain += payoff * y[j]
        costs[j] += payoff * weight
    return gain


@jitable
def _less(payoff: float, origin: float) -> float:
    """A subtraction that the compiler may not move past a sum."""
    return payoff - origin


@jitable
def _certify(game: Floats, low: float, high: float, tol: float, answer: Floats) -> None:
    m, n = game.shape
    x, y, gains, costs = parts(answer, m, n)
    origin, spread = origin_and_spread(low, high)
    fill(costs, 0.0)
    for i in range(m):
        gains[i] = play_row(game[i], origin, x[i], y, costs)
    floor, ceiling = smallest(costs), largest(gains)
    allowance = rounding_allowance(origin, spread, min(m, n), tol) if answer[PIVOTS] else 0.0
    answer[VALUE] = origin + (floor + (ceiling - floor) / 2.0)
    answer[LOWER] = max(low, origin + (floor - allowance))
    answer[UPPER] = min(high, origin + (ceiling + allowance))
    answer[SOLVED] = ceiling - floor + 2.0 * allowance <= tol * spread
    for k in range(HEAD + m + n, len(answer)):
        answer[k] += origin


@kernel(allocates=True)
def solve_small(games: Stack, tol: float, answers: OutMatrix) -> bool:
    """Answer each game, and return whether all are solved. One with a NaN or infinity is not."""
    _, m, n = games.shape
    tableau, lengths = np.empty((m + 1, n + 1)), np.empty(m + 1)
    variables = np.empty(n + m, np.int64)
    all_solved = True
    for k in range(len(games)):
        game, answer = games[k], answers[k]
        answer[PIVOTS] = answer[SOLVED] = 0.0
        if _is_finite(game):
            x, y, row_minima, column_maxima = parts(answer, m, n)
            _extremes(game, row_minima, column_maxima)
            low, high = smallest(row_minima), largest(column_maxima)
            maximin = largest(row_minima)
            if maximin == smallest(column_maxima):
                _play_pure(row_minima, maximin, x)
                _play_pure(column_maxima, maximin, y)
            else:
                for v in range(n + m):
                    variables[v] = v
                _load(game, low, origin_and_spread(low, high)[1], tableau, lengths)
                answer[PIVOTS] = _optimise(tableau, lengths, variables)
                _read_strategies(tableau, variables, x, y)
            _certify(game, low, high, tol, answer)
        all_solved &= answer[SOLVED] == 1.0
    return all_solved
