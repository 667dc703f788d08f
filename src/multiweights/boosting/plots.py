"""Error beside its bound, and the distribution of margins."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from multiweights._core.arrays import Floats
from multiweights.report.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def error_figure(errors: Mapping[str, Iterable[float]], bounds: Floats) -> "Figure":
    figure, (axes,) = new_figure()
    rounds, marker = np.arange(1, len(bounds) + 1), "o" if len(bounds) < 10 else None
    axes.plot(rounds, bounds, "--", color="0.4", marker=marker, label="bound on training error")
    for name, values in errors.items():
        axes.plot(rounds, list(values), marker=marker, label=name)
    axes.set(xlabel="round", ylabel="error", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False)
    return figure


def margin_figure(margins: Floats) -> "Figure":
    figure, (axes,) = new_figure()
    shares = np.linspace(0, 1, 1001)
    axes.plot(np.quantile(margins, shares, method="inverted_cdf"), shares, drawstyle="steps-pre")
    axes.axvline(0, color="0.4", linewidth=0.8)
    axes.set(xlabel="margin", ylabel="share of rows with at most this margin", ylim=(0, 1))
    axes.set_title(f"{np.mean(margins <= 0):.1%} of rows have no positive margin", loc="left")
    return figure
