"""A picture of a solved game."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.solving import Progress
from multiweights.report.figures import label, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BARS = 15


def game_figure(
    rows: tuple[Floats, Sequence[Any] | None],
    columns: tuple[Floats, Sequence[Any] | None],
    history: Sequence[Progress],
) -> "Figure":
    """Each player's strategy and its labels; below, the bounds, if they closed in by steps."""
    has_steps = len({progress.rounds for progress in history}) > 1
    figure, axes = new_figure(1 + has_steps, 2, size=(10.0, 3.5 * (1 + has_steps)))
    _draw_strategy(axes[0], "Row player", *rows, "C0")
    _draw_strategy(axes[1], "Column player", *columns, "C1")
    if has_steps:
        _draw_history(axes[2], axes[3], history)
    return figure


def _draw_history(bounds: "Axes", gap: "Axes", history: Sequence[Progress]) -> None:
    rounds = [progress.rounds for progress in history]
    lower, upper = np.array([(progress.lower, progress.upper) for progress in history]).T
    bounds.plot(rounds, upper, "C1.-", label="upper, by the column player")
    bounds.plot(rounds, lower, "C0.-", label="lower, by the row player")
    bounds.set(title="Bounds on the value", xlabel="round")
    bounds.legend(frameon=False)
    gap.plot(rounds, upper - lower, "k.-")
    gap.set(title="Gap", xlabel="round", yscale="log" if (upper > lower).any() else "linear")
    for panel in bounds, gap:
        panel.locator_params(axis="x", integer=True, min_n_ticks=1)


def _draw_strategy(
    panel: "Axes", player: str, strategy: Floats, names: Sequence[Any] | None, colour: str
) -> None:
    n_used = int(np.count_nonzero(strategy))
    shown = np.argsort(-strategy, kind="stable")[: min(n_used, _MOST_BARS)]
    ticks = [label(names[i] if names else i) for i in shown]
    panel.barh(range(len(shown)), strategy[shown], color=colour, tick_label=ticks)
    panel.invert_yaxis()
    panel.locator_params(axis="x", nbins=5)
    panel.grid(axis="y", visible=False)
    title = f"{player}: {n_used:,} of {len(strategy):,} in use"
    panel.set(title=title + f", top {len(shown)}" * (n_used > len(shown)), xlabel="probability")
