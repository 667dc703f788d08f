"""Pictures of a combination."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from multiweights._core.errors import InputError
from multiweights._core.validation import as_choice
from multiweights.forecast.results.judge import FIRST_EXPERT, MEAN, MEDIAN
from multiweights.forecast.results.scores import best_expert
from multiweights.forecast.results.summary import Summary
from multiweights.forecast.results.timeline import Timeline
from multiweights.report.figures import label, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BySeries = Mapping[str, Any]

_BLEND, _BASELINE, _HINDSIGHT, _EXPERT, _WORSE = (
    "#1f4e9c",
    "#8a8f98",
    "#d9a441",
    "#8fb3de",
    "#c0504d",
)
_COLOURS = [f"C{i}" for i in (0, 1, 2, 3, 4, 5, 6, 8, 9)]
_MOST_BARS = 10
# Bars and curves stop at this multiple of a typical one, or an explosion would flatten the rest.
_WIDEST = 4.0


def _time_axis(axes: "Axes", timeline: Timeline, most_ticks: int = 12) -> None:
    axes.margins(x=0)
    if timeline.times.dtype.kind == "M":
        dates: Any = import_module("matplotlib.dates")
        locator = dates.AutoDateLocator(minticks=2, maxticks=most_ticks)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    else:
        axes.set_xlabel("time")


def _legend(axes: "Axes", reverse: bool = False) -> None:
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, reverse=reverse)


def _scores(summary: Summary, timeline: Timeline, by_series: BySeries) -> "Figure":
    n_others = len(summary.scores) - len(summary.experts)
    shown = [score for score in summary.scores[: n_others + _MOST_BARS] if score.rows]
    lengths = np.array([score.loss for score in shown])
    limit = min(lengths.max(), _WIDEST * np.median(lengths)) or 1.0
    colours = {"blend": _BLEND, "baseline": _BASELINE, "hindsight": _HINDSIGHT, "expert": _EXPERT}
    figure, (axes,) = new_figure(size=(8, 1 + 0.28 * len(shown)))
    bars = axes.barh(
        range(len(shown)), np.minimum(lengths, limit), color=[colours[s.kind] for s in shown]
    )
    axes.bar_label(
        bars, [f"{x:.4g}" + " (cut)" * bool(x > limit) for x in lengths], padding=3, size=8
    )
    axes.set_yticks(
        range(len(shown)), [label(s.name) + " (hindsight)" * s.hindsight for s in shown]
    )
    axes.set(xlim=(0, 1.2 * limit), title=f"Mean {label(summary.settings.loss.name)} loss")
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    return figure


def _weights(summary: Summary, timeline: Timeline, by_series: BySeries) -> "Figure":
    known = ~np.isnan(timeline.weights).any(axis=1)
    weights, times = timeline.weights[known], timeline.times[known]
    ranked = np.argsort(-weights.sum(axis=0), kind="stable")
    top, rest = ranked[: len(_COLOURS)], ranked[len(_COLOURS) :]
    layers, names = list(weights[:, top].T), [label(summary.experts[i]) for i in top]
    if len(rest):
        layers.append(weights[:, rest].sum(axis=1))
        names.append(f"{len(rest):,} more")
    figure, (axes,) = new_figure(size=(8, 3.6))
    colours = [*_COLOURS, "#d5d8dc"]
    if len(times) == 1:
        axes.bar(
            0,
            np.ravel(layers),
            bottom=np.cumsum(layers) - np.ravel(layers),
            label=names,
            color=colours,
        )
        axes.set_xticks([])
    else:
        axes.stackplot(times, *layers, labels=names, colors=colours, alpha=0.9, linewidth=0)
        _time_axis(axes, timeline)
    averaged = summary.tally.rows > len(timeline.times)
    axes.set(ylim=(0, 1), title="Weights over time" + " (each point is a mean of rows)" * averaged)
    _legend(axes, reverse=True)
    return figure


def _loss(summary: Summary, timeline: Timeline, by_series: BySeries) -> "Figure":
    figure, (total, excess) = new_figure(1, 2, size=(9, 3.6))
    throughout = [
        s.name for s in summary.scores if s.kind == "expert" and s.rows == summary.scores[0].rows
    ]
    curves = [("mean", MEAN, _BASELINE, "--"), ("median", MEDIAN, _BASELINE, ":")]
    curves += [
        (label(name), FIRST_EXPERT + summary.experts.index(name), colour, "-")
        for name, colour in zip(throughout[:3], _COLOURS[1:], strict=False)
    ]
    total.plot(timeline.times, timeline.loss, color=_BLEND, linewidth=2.2, zorder=3)
    excess.axhline(0, color=_BLEND, linewidth=2.2, label="blend")
    behind = -timeline.regrets[:, [column for _, column, _, _ in curves]]
    reach = max(_WIDEST * np.median(np.abs(behind).max(axis=0)), timeline.loss[-1])
    for (name, _, colour, style), curve in zip(curves, behind.T, strict=True):
        curve = np.where(np.abs(curve) <= reach, curve, np.nan)
        name += " (leaves the chart)" * bool(np.isnan(curve).any())
        total.plot(timeline.times, timeline.loss + curve, style, color=colour, linewidth=1.2)
        excess.plot(timeline.times, curve, style, color=colour, linewidth=1.2, label=name)
    for axes, title in (
        (total, "Cumulative loss"),
        (excess, "Excess over the blend's"),
    ):
        axes.set_title(title)
        _time_axis(axes, timeline, most_ticks=6)
    _legend(excess)
    return figure


def _regret(summary: Summary, timeline: Timeline, by_series: BySeries) -> "Figure":
    name = str(best_expert(summary.experts, summary.tally.totals)[0])
    figure, (axes,) = new_figure(size=(8, 3.2))
    if timeline.bounds is not None:
        axes.plot(timeline.times, timeline.bounds, "--", color=_WORSE, label="bound")
    regret = timeline.regrets[:, FIRST_EXPERT + summary.experts.index(name)]
    axes.plot(timeline.times, regret, color=_BLEND, label="regret")
    axes.axhline(0, color=_BASELINE, linewidth=0.8)
    axes.set_title(f"Regret to the best expert, {label(name)} (below 0 the blend is ahead)")
    _time_axis(axes, timeline)
    _legend(axes)
    return figure


def _series(summary: Summary, timeline: Timeline, by_series: BySeries) -> "Figure":
    ratios = by_series["ratio"]
    ranked = [i for i in np.argsort(ratios).tolist() if np.isfinite(ratios[i])]
    gained = [i for i in ranked if ratios[i] <= 1][:_MOST_BARS]
    lost = [i for i in reversed(ranked) if ratios[i] > 1][:_MOST_BARS]
    figure, panels = new_figure(1, 2, size=(8, 1.4 + 0.28 * max(len(gained), len(lost))))
    for axes, chosen, title, colour in zip(
        panels, (gained, lost), ("Gained most", "Lost most"), (_BLEND, _WORSE), strict=True
    ):
        bars = axes.barh(range(len(chosen)), ratios[chosen], color=colour)
        axes.bar_label(bars, [f"{ratios[i]:.3g}" for i in chosen], padding=3, size=8)
        axes.set_yticks(range(len(chosen)), [label(by_series["series"][i]) for i in chosen])
        axes.axvline(1, color=_BASELINE, linewidth=0.8)
        axes.set(title=title if chosen else f"{title}: none", xlabel="blend's loss / mean's loss")
        axes.set(
            xlim=(0, 1.15 * ratios[chosen].max(initial=1)),
            ylim=(max(len(gained), len(lost), 1) - 0.4, -0.6),
        )
        axes.grid(visible=False, axis="y")
    return figure


_PLOTS: dict[str, Callable[[Summary, Timeline, BySeries], "Figure"]] = {
    "scores": _scores,
    "weights": _weights,
    "loss": _loss,
    "regret": _regret,
    "series": _series,
}


def available(summary: Summary) -> list[str]:
    """The kinds of plot that have something to show."""
    tally = summary.tally
    if best_expert(summary.experts, tally.totals)[0] is None:
        return ["weights"] * (tally.rows > tally.without_forecast + tally.settled_long_ago)
    return [kind for kind in _PLOTS if kind != "series" or tally.series > 1]


def plot(kind: str, summary: Summary, timeline: Timeline, by_series: BySeries) -> "Figure":
    if as_choice(kind, "plot", _PLOTS) not in available(summary):
        need = "several series" if kind == "series" else "rows with forecasts and outcomes"
        raise InputError(f"the plot {kind!r} needs {need}")
    return _PLOTS[kind](summary, timeline, by_series)
