"""A combination in words, for the terminal, the notebook and the report."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from multiweights._core.arrays import Floats, Ints
from multiweights._core.text import Fixed, printable, table_lines
from multiweights.forecast.results.regret import MANY_LANES
from multiweights.forecast.results.scores import Score, best_expert
from multiweights.forecast.settings import Settings

SCORE_HEADER = ("", "mean loss", "blend / this", "")
_EXPERTS_SHOWN = 8
_NAMES_SHOWN = 5


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}" + "s" * (number != 1 and not thing.endswith("s"))


def _first_few(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def _most_often(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return _first_few([f"{name} ({count:,})" for name, count in ranked])


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Counts that add up over tables with no series in common."""

    rows: int
    series: int
    without_outcome: int
    without_forecast: int
    settled_long_ago: int
    horizons: Counter[int]
    clipped: Counter[str]
    missing: Counter[str]
    totals: Floats  #: As ``Judge.totals`` gives them.
    below: Ints  #: For each quantile, the scored outcomes at or below it.
    #: The sum and the number of the series' ``log(blend's loss / mean's loss)``.
    log_ratios: Floats

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + vars(other)[name] for name, value in vars(self).items()})


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a combination did. ``str`` gives it in words, and ``as_dict`` for JSON."""

    settings: Settings
    experts: tuple[str, ...]
    ignored: tuple[str, ...]
    tally: Tally
    scores: tuple[Score, ...]
    regret_bound: float | None = None
    why_no_bound: str | None = MANY_LANES
    next_weights: dict[str, Any] | None = None

    @property
    def coverage(self) -> dict[float, float]:
        """For each quantile level, the share of outcomes at or below its forecast."""
        n_scored = self.scores[0].rows
        pairs = zip(self.settings.quantiles, self.tally.below, strict=True)
        return {level: int(count) / n_scored for level, count in pairs if n_scored}

    @property
    def series_ratio(self) -> float | None:
        """The geometric mean over series of the blend's loss over that of the experts' mean."""
        total, count = self.tally.log_ratios
        return math.exp(total / count) if count > 1 else None

    @property
    def intervals(self) -> dict[float, float]:
        """The observed coverage of each central interval whose two ends were combined."""
        below = {round(level, 9): share for level, share in self.coverage.items()}
        ends = [(low, round(1 - low, 9)) for low in below if low < 0.5]
        return {
            round(high - low, 9): below[high] - below[low] for low, high in ends if high in below
        }

    @property
    def headline(self) -> str:
        settings, tally = self.settings, self.tally
        sizes = _count(tally.rows, "row")
        if tally.series > 1 or len(tally.horizons) > 1:
            sizes += (
                f" ({_count(tally.series, 'series')}, {_count(len(tally.horizons), 'horizon')})"
            )
        rule = "the default rule" if settings.rule is None else settings.rule.name
        sizes += f", in the order of {settings.time}," if settings.time else ", as they stand,"
        timing = f", delay {settings.delay}" * (settings.delay > 0)
        timing += f", updated every {settings.update_every} rows" * (settings.update_every > 1)
        experts = _count(len(self.experts), "expert")
        return f"Combined {experts} over {sizes} with {rule}, {settings.loss.name} loss{timing}."

    def score_rows(self, most_experts: int = _EXPERTS_SHOWN) -> list[tuple[object, ...]]:
        """The rows under ``SCORE_HEADER``; none if nothing could be scored."""
        n_scored, n_others = self.scores[0].rows, len(self.scores) - len(self.experts)

        def row(score: Score) -> tuple[object, ...]:
            note = "chosen in hindsight" if score.hindsight else ""
            if score.rows < n_scored:
                note = f"on its {_count(score.rows, 'row')}"
            return (
                score.name,
                score.loss,
                None if score.kind == "blend" else Fixed(score.ratio),
                note,
            )

        rows = [row(score) for score in self.scores[: n_others + most_experts]]
        if len(self.experts) > most_experts:
            rows.append((f"and {len(self.experts) - most_experts:,} more", None, None, ""))
        return rows if n_scored else []

    @property
    def notes(self) -> list[str]:
        notes, tally = [], self.tally
        best, regret = best_expert(self.experts, tally.totals)
        if self.next_weights and len(self.settings.levels) == 1:
            ranked = sorted(self.next_weights.items(), key=lambda item: -item[1])
            notes.append(f"Next weights: {_first_few([f'{name} {w:.3f}' for name, w in ranked])}.")
        if self.series_ratio is not None:
            notes.append(
                f"On a typical series the blend's loss is {self.series_ratio:.3f} of the mean's "
                "(geometric mean)."
            )
        if best is not None:
            bound = self.regret_bound
            proof = f"no bound, as {self.why_no_bound}" if bound is None else f"bound {bound:.6g}"
            notes.append(f"Regret to the best expert, {best}: {regret:.6g}; {proof}.")
        if self.coverage:
            shares = (f"{100 * level:g}%: {share:.1%}" for level, share in self.coverage.items())
            notes.append(f"Outcomes at or below each quantile: {', '.join(shares)}.")
        notes += [
            f"The {100 * width:g}% interval covered {share:.1%}."
            for width, share in self.intervals.items()
        ]
        if tally.clipped:
            notes.append(
                f"Clipped to no weight, as too far from the rest: {_most_often(tally.clipped)}."
            )
        if tally.missing:
            notes.append(f"Missing forecasts: {_most_often(tally.missing)}.")
        for count, what in (
            (tally.without_outcome, "with no outcome"),
            (tally.without_forecast, "with no expert, and so no forecast"),
            (tally.settled_long_ago, "settled long ago, and not forecast again"),
        ):
            if count:
                notes.append(f"{_count(count, 'row')} {what}.")
        if self.ignored:
            notes.append(f"Columns not taken for experts: {_first_few(list(self.ignored))}.")
        return notes

    @property
    def lines(self) -> list[str]:
        rows = self.score_rows()
        table = ["", *table_lines(SCORE_HEADER, rows), ""] if rows else []
        return [printable(line) for line in (self.headline, *table, *self.notes)]

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def as_dict(self) -> dict[str, Any]:
        tally, (best, regret) = self.tally, best_expert(self.experts, self.tally.totals)
        counts = ("rows", "series", "without_outcome", "without_forecast", "settled_long_ago")
        return {
            "settings": self.settings.describe(),
            "experts": self.experts,
            "ignored": self.ignored,
            **{name: vars(tally)[name] for name in (*counts, "clipped", "missing")},
            "horizons": sorted(tally.horizons),
            "loss": self.scores[0].loss,
            "scores": [score.as_dict() for score in self.scores],
            "series_ratio": self.series_ratio,
            "coverage": self.coverage,
            "intervals": self.intervals,
            "best_expert": best,
            "regret": regret,
            "regret_bound": self.regret_bound,
            "why_no_bound": self.why_no_bound,
            "next_weights": self.next_weights,
        }
