"""The answer to a game."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.solving import Solution
from multiweights.games.inputs import NO_LABELS, Labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, eq=False)
class Equilibrium(Solution):
    """What the answers to matrix games and to oracle games share."""

    row_strategy: Floats
    column_strategy: Floats
    row_payoffs: Floats = field(repr=False)
    labels: Labels = field(default=NO_LABELS, repr=False)

    def plot(self) -> "Figure":
        """Draw both strategies, and the bounds closing in."""
        from multiweights.games.plots import game_figure

        rows = self.row_strategy, self.labels.rows
        return game_figure(rows, (self.column_strategy, self.labels.columns), self.history)


@dataclass(frozen=True, kw_only=True, eq=False)
class GameSolution(Equilibrium):
    """Two strategies, and the bounds on the game's value that they prove.

    Attributes
    ----------
    row_strategy, column_strategy
        Distributions over the rows and over the columns.
    row_payoffs
        ``A @ column_strategy``: what each row earns against the equilibrium, which is its rating.
        The largest is ``upper``, up to an allowance for rounding.
    column_payoffs
        ``row_strategy @ A``: what each column pays. The smallest is ``lower``, likewise.
    value
        Midway between the bounds.

    Examples
    --------
    >>> import multiweights as mw
    >>> game = mw.solve_game([[2, -1, 3], [-1, 1, 3]])
    >>> game.column_strategy.round(6), game.column_payoffs.round(6)
    (array([0.4, 0.6, 0. ]), array([0.2, 0.2, 3. ]))
    """

    column_payoffs: Floats = field(repr=False)

    @property
    def row_labels(self) -> tuple[Any, ...]:
        """The dataframe's names for the rows, or else their positions."""
        return self.labels.rows or tuple(range(len(self.row_strategy)))

    @property
    def column_labels(self) -> tuple[Any, ...]:
        """The dataframe's names for the columns, or else their positions."""
        return self.labels.columns or tuple(range(len(self.column_strategy)))

    def table(self) -> Any:
        """A line for each strategy: ``player``, ``strategy``, ``probability`` and ``payoff``.

        It is a dataframe of the kind that was solved, or of polars. Payoffs are the row player's.
        """
        import narwhals as nw

        names = self.row_labels + self.column_labels
        is_uniform = {type(name) for name in names} in ({int}, {str})
        columns = {
            "player": ["row"] * len(self.row_strategy) + ["column"] * len(self.column_strategy),
            "strategy": list(names if is_uniform else map(str, names)),
            "probability": np.concatenate([self.row_strategy, self.column_strategy]),
            "payoff": np.concatenate([self.row_payoffs, self.column_payoffs]),
        }
        backend: Any = self.labels.backend
        return nw.from_dict(columns, backend=backend).to_native()
