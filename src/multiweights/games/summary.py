"""A solved game in words, and as a document."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.text import table_lines
from multiweights.games.result import GameSolution
from multiweights.report.printout import Printout

_MOST_LINES = 12


def printout(game: GameSolution) -> Printout:
    return Printout(_lines(game), _document(game))


def _lines(game: GameSolution) -> list[str]:
    """The value and its bounds; then each player's strategies, the most used and best first."""
    m, n = len(game.row_strategy), len(game.column_strategy)
    size = max(float(abs(payoffs).max()) for payoffs in (game.row_payoffs, game.column_payoffs))
    half_range = max(
        game.column_payoffs.max() / 2 - game.row_payoffs.min() / 2, game.gap, 1e-5 * size, 1e-300
    )
    # Digits far below the payoffs' range are rounding, or beyond the tolerance.
    decimals = 8 - math.floor(math.log10(half_range))
    numbering = "" if game.labels.rows and game.labels.columns else "; positions count from 0"
    return [
        f"A game of {m:,} x {n:,}, in which rows maximise{numbering}",
        f"Status: {game.status} ({game.status.message})",
        f"Value:  {_tidy(game.value, decimals):.15g}",
        f"Bounds: {game.lower} to {game.upper}, a gap of {game.gap:.2g}",
        "",
        *_player("row", game.labels.rows, game.row_strategy, game.row_payoffs, decimals),
        "",
        *_player(
            "column", game.labels.columns, game.column_strategy, game.column_payoffs, decimals
        ),
    ]


def _tidy(value: float, decimals: int) -> float:
    return round(float(value), decimals) + 0.0


def _player(
    side: str, labels: Sequence[Any] | None, strategy: Floats, payoffs: Floats, decimals: int
) -> list[str]:
    order = np.lexsort([-payoffs if side == "row" else payoffs, -strategy.round(9)])
    shown, hidden = order[:_MOST_LINES], order[_MOST_LINES:]
    body = [
        (str(labels[i] if labels else i), _tidy(strategy[i], 6), _tidy(payoffs[i], decimals - 2))
        for i in shown
    ]
    lines = table_lines([side, "probability", "payoff"], body)
    if len(hidden):
        rest = _tidy(strategy[hidden].sum(), 6)
        lines.append(f"and {len(hidden):,} more, with probability {rest:g} in all")
    return lines


def _document(game: GameSolution) -> dict[str, Any]:
    """All that is needed to recheck the answer."""
    names = (
        "status value lower upper gap rounds seconds row_labels row_strategy row_payoffs "
        "column_labels column_strategy column_payoffs"
    )
    return {name: getattr(game, name) for name in names.split()}
