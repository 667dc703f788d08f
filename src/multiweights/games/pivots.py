"""The exact step for small games: dual simplex pivots along steepest edges.

With ``B = 2 - A`` for payoffs rescaled to [0, 1], the program is min sum(y) with ``B y >= 1`` and
``y >= 0``. Its tableau has one row for each basic variable and a last one of reduced costs; one
column for each other variable and a last one of values. Variables below n are columns of the game,
and the others are the slacks of its rows.
"""

import math
from typing import Annotated

import numpy as np

from multiweights._core.arrays import Floats, OutMatrix, OutVector, reads
from multiweights._core.extremes import greater, lesser
from multiweights._core.jit import REDUCTION, jitable, kernel
from multiweights._core.vectors import copy, dot, fill, largest, scale, smallest, total
from multiweights._core.views import as_matrix
from multiweights.games.scale import origin_and_spread, rounding_allowance

#: An answer starts with these. The strategies follow, and then what each row and column earns.
VALUE, LOWER, UPPER, PIVOTS, SOLVED, HEAD = range(6)

_MOST_CELLS, _MOST_CELLS_IF_THIN, _THIN = 120_000, 500_000, 12
_INFEASIBILITY = 1e-13
_SMALLEST_PIVOT = 1e-10
_COST_SLACK = 1e-13

Stack = Annotated[Floats, reads(np.float64, 3)]


def is_small(n_rows: int, n_columns: int) -> bool:
    """Whether pivots are the quickest way. They then end within a few hundredths of a second."""
    is_thin = n_rows <= _THIN or n_columns <= _THIN
    return n_rows * n_columns <= (_MOST_CELLS_IF_THIN if is_thin else _MOST_CELLS)


def blank_answers(n_games: int, n_rows: int, n_columns: int) -> Floats:
    return np.empty((n_games, HEAD + 2 * (n_rows + n_columns)))


def workspace(n_rows: int, n_columns: int) -> Floats:
    return np.empty((n_rows + 3) * (n_columns + 3))


@jitable
def parts(answer: Floats, m: int, n: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The row and column strategies, and the payoffs of the rows and of the columns."""
    end = HEAD + m + n
    return answer[HEAD : HEAD + m], answer[HEAD + m : end], answer[end : end + m], answer[end + m :]


@jitable(fastmath=REDUCTION)
def _scan(game: Floats, row_minima: Floats, column_maxima: Floats) -> bool:
    """Find the extremes. Return whether all payoffs are finite, without which they mean nothing."""
    fill(column_maxima, -math.inf)
    zero = 0.0
    for i in range(game.shape[0]):
        least = math.inf
        for j in range(game.shape[1]):
            zero += game[i, j] * 0.0
            least = lesser(least, game[i, j])
            column_maxima[j] = greater(column_maxima[j], game[i, j])
        row_minima[i] = least
    return zero == 0.0


@jitable
def _choose(payoffs: Floats, best: float, strategy: Floats) -> int:
    fill(strategy, 0.0)
    chosen = 0
    while payoffs[chosen] != best:
        chosen += 1
    strategy[chosen] = 1.0
    return chosen


@jitable
def _play_safe(game: Floats, maximin: float, minimax: float, answer: Floats) -> None:
    """Answer with the pure strategies whose worst cases are best. Their bounds are exact."""
    x, y, gains, costs = parts(answer, game.shape[0], game.shape[1])
    row, column = _choose(gains, maximin, x), _choose(costs, minimax, y)
    copy(game[row], costs)
    for i in range(len(gains)):
        gains[i] = game[i, column]
    answer[LOWER], answer[UPPER] = maximin, minimax
    answer[VALUE] = maximin + (minimax / 2.0 - maximin / 2.0)
    answer[SOLVED] = maximin == minimax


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


@jitable
def _entering(row: Floats, costs: Floats) -> int:
    """Harris's ratio test: the largest pivot among those that nearly tie, or -1."""
    reach = math.inf
    for j in range(len(row) - 1):
        ratio = (greater(costs[j], 0.0) + _COST_SLACK) / greater(-row[j], _SMALLEST_PIVOT)
        reach = lesser(reach, ratio if -row[j] > _SMALLEST_PIVOT else math.inf)
    chosen, size = -1, _SMALLEST_PIVOT
    for j in range(len(row) - 1):
        if (costs[j] <= -row[j] * reach) & (-row[j] > size):
            chosen, size = j, -row[j] * (1.0 + 1e-9)
    return chosen


@jitable
def _pivot(tableau: Floats, lengths: Floats, row: Floats, leaving: int, entering: int) -> None:
    # The loops vectorise only if the pivot's row is kept outside the tableau.
    inverse = 1.0 / tableau[leaving, entering]
    tableau[leaving, entering] = 1.0
    scale(tableau[leaving], inverse)
    copy(tableau[leaving], row)
    lengths[leaving] = dot(row, row)
    for i in range(len(tableau)):
        factor = tableau[i, entering]
        if i != leaving and abs(factor) > 1e-15:
            tableau[i, entering] = 0.0
            lengths[i] = _subtract(tableau[i], factor, row)


@jitable
def _optimise(tableau: Floats, lengths: Floats, spare: Floats, variables: Floats) -> int:
    """Pivot until the basis is optimal or progress fails. Return the number of pivots."""
    m, n = len(tableau) - 1, len(tableau[0]) - 1
    most = 50 + 8 * min(m, n)
    for pivots in range(most):
        leaving = _leaving(tableau, lengths)
        entering = _entering(tableau[leaving], tableau[m]) if leaving >= 0 else -1
        if entering < 0:
            return pivots
        tableau[m, entering] = max(tableau[m, entering], 0.0)
        _pivot(tableau, lengths, spare, leaving, entering)
        variables[entering], variables[n + leaving] = variables[n + leaving], variables[entering]
    return most


@jitable
def _load(
    game: Floats, low: float, high: float, tableau: Floats, lengths: Floats, variables: Floats
) -> None:
    m, n = game.shape
    origin, spread = origin_and_spread(low, high)
    shift = (high - origin) / spread + 1.0
    for k in range(n + m):
        variables[k] = k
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
def _read_strategies(tableau: Floats, variables: Floats, x: Floats, y: Floats) -> None:
    m, n = len(x), len(y)
    fill(x, 0.0)
    fill(y, 0.0)
    for j in range(n):
        if variables[j] >= n:
            x[int(variables[j]) - n] = tableau[m, j]
    for i in range(m):
        if variables[n + i] < n:
            y[int(variables[n + i])] = tableau[i, n]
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
    allowance = rounding_allowance(origin, spread, min(m, n), tol)
    answer[VALUE] = origin + (floor + (ceiling - floor) / 2.0)
    answer[LOWER] = max(low, origin + (floor - allowance))
    answer[UPPER] = min(high, origin + (ceiling + allowance))
    answer[SOLVED] = ceiling - floor + 2.0 * allowance <= tol * spread
    for k in range(HEAD + m + n, len(answer)):
        answer[k] += origin


@kernel
def solve_small(
    games: Stack, tol: float, may_pivot: bool, answers: OutMatrix, space: OutVector
) -> bool:
    """Answer each game, and return whether all are solved.

    A game with a payoff that is not finite gets NaN for its value, and no other answer.
    """
    _, m, n = games.shape
    lengths, spare, variables = space[: m + 1], space[m + 1 : m + n + 2], space[m + n + 2 :]
    tableau = as_matrix(variables[m + n :], m + 1, n + 1)
    all_solved = True
    for k in range(len(games)):
        game, answer = games[k], answers[k]
        answer[VALUE], answer[PIVOTS], answer[SOLVED] = math.nan, 0.0, 0.0
        x, y, row_minima, column_maxima = parts(answer, m, n)
        if _scan(game, row_minima, column_maxima):
            maximin, minimax = largest(row_minima), smallest(column_maxima)
            if maximin == minimax or not may_pivot:
                _play_safe(game, maximin, minimax, answer)
            else:
                low, high = smallest(row_minima), largest(column_maxima)
                _load(game, low, high, tableau, lengths, variables)
                answer[PIVOTS] = _optimise(tableau, lengths, spare, variables)
                _read_strategies(tableau, variables, x, y)
                _certify(game, low, high, tol, answer)
        all_solved &= answer[SOLVED] == 1.0
    return all_solved
