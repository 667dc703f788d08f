"""What ``combine`` returns. Everything beyond the forecast is worked out when first asked for."""

import math
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from multiweights._core.arrays import Bools, Floats, Ints
from multiweights.forecast.engine.default_blend import WINDOW_HIGH, WINDOW_LOW
from multiweights.forecast.results.judge import BLEND, FIRST_EXPERT, MEAN, Judge
from multiweights.forecast.results.regret import bounds_along, final_bounds, why_no_bound
from multiweights.forecast.results.scores import Score, as_columns, best_expert, tabulate
from multiweights.forecast.results.summary import Summary, Tally
from multiweights.forecast.results.timeline import Timeline
from multiweights.forecast.running.live import Desk
from multiweights.forecast.running.ran import Ran
from multiweights.forecast.tables.frames import Table
from multiweights.io.atomic import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from multiweights.forecast.combiner import Combiner


class Combination:
    """The combined forecasts of a table. Frames are of the table's own kind.

    Attributes
    ----------
    forecast
        One number for each row, in the table's order; NaN where no expert was present. With
        ``quantiles`` it is the level nearest 0.5, and with ``classes`` the likeliest one's place.
    forecasts
        A (rows, channels) array: each quantile, never crossing, or each class's probability.
    experts
        The experts' names.
    roles
        Which column was taken for what.
    combiner
        The combiner after the last row, ready to go on live.
    """

    def __init__(self, table: Table, ran: Ran, combiner: "Combiner") -> None:
        self._table, self._ran, self.combiner = table, ran, combiner
        self.settings, self.experts = ran.memory.settings, ran.memory.experts
        self.roles = table.roles
        self.forecasts = ran.forecasts()
        self._middle = int(np.abs(np.subtract(self.settings.levels, 0.5)).argmin())
        if self.settings.classes:
            likeliest = self.forecasts.argmax(axis=1)
            self.forecast: Floats = np.where(np.isnan(self.forecasts[:, 0]), np.nan, likeliest)
        else:
            self.forecast = np.ascontiguousarray(self.forecasts[:, self._middle])

    @property
    def channels(self) -> list[str]:
        """The names of the columns of ``forecasts``."""
        settings = self.settings
        suffixes = [f"-q{100 * level:g}" for level in settings.quantiles]
        return ["forecast" + s for s in suffixes or [f"_{c}" for c in settings.classes] or [""]]

    @property
    def weight_names(self) -> list[str]:
        """The names of the columns of ``weights``."""
        suffixes = [name.removeprefix("forecast") for name in self.channels]
        suffixes = suffixes if len(self.settings.levels) > 1 else [""]
        return [expert + suffix for suffix in suffixes for expert in self.experts]

    @property
    def is_open(self) -> Bools:
        """Whether each row has a forecast that awaits its outcome."""
        return np.isnan(self._ran.batch.rows.outcomes) & ~np.isnan(self.forecast)

    @cached_property
    def table(self) -> Any:
        """A frame of the table's keys and target, with the combined forecasts."""
        return self._table.keys_with(dict(zip(self.channels, self.forecasts.T, strict=True)))

    @cached_property
    def weights(self) -> Any:
        """A frame with each row's weights, a column for each expert (and quantile).

        A forecast is its row's weights times the experts' forecasts, before quantiles are sorted.
        Rows that an earlier run forecast are empty.
        """
        names = self.weight_names
        return self._table.matrix_frame(self._weights.reshape(-1, len(names)), names)

    @cached_property
    def scores(self) -> Any:
        """A frame of mean losses: ``name, kind, loss, ratio, rows, hindsight``.

        ``ratio`` is the blend's loss over this one's, on the rows in which this one is present.
        """
        return self._table.new_frame(as_columns(self._scores))

    @cached_property
    def series_scores(self) -> Any:
        """A frame of each series' mean loss: ``series, rows, blend, mean, ratio``."""
        return self._table.new_frame(self._by_series)

    @cached_property
    def next_weights(self) -> dict[str, Any] | None:
        """The weights for the row after the last, by name; None for several series or horizons."""
        memory = self._ran.memory
        if len(memory.lanes) > 1:
            return None
        return Desk(memory).weights(*next(iter(memory.lanes)))

    @property
    def coverage(self) -> dict[float, float]:
        """For each quantile level, the share of outcomes at or below its forecast."""
        return self.summary.coverage

    @cached_property
    def clipped(self) -> dict[str, int]:
        """How often the default rule gave an expert no weight, as being too far from the rest."""
        ran, n_channels = self._ran, self.settings.n_channels
        counts = np.zeros(len(self.experts), np.int64)
        if self.settings.rule is None:
            memos = ran.tape.records[:, n_channels:][:, : n_channels * ran.memory.blend.memo_size]
            memos = memos.reshape(len(memos), n_channels, ran.memory.blend.memo_size)
            guarded = np.any(np.isfinite(memos[:, :, WINDOW_LOW]), axis=1)
            guarded[: ran.batch.n_old] &= ran.renewed
            for rows in ran.batch.values.in_blocks(np.flatnonzero(guarded)):
                cube = ran.batch.values.take(rows)
                low, high = (memos[rows, :, end, None] for end in (WINDOW_LOW, WINDOW_HIGH))
                counts += ((cube < low) | (cube > high)).any(axis=1).sum(axis=0)
        return self._by_name(counts[self._sorted_places])

    @cached_property
    def missing(self) -> dict[str, int]:
        """In how many of the rows that were forecast each expert was absent."""
        counts, may_lack = np.zeros(len(self.experts), np.int64), ~np.isnan(self.forecast)
        if (self._totals[2] == len(self._judge.rows)).all():
            may_lack[self._judge.rows] = False
        for rows in self._judge.values.in_blocks(np.flatnonzero(may_lack)):
            counts += np.isnan(self._judge.values.take(rows)).all(axis=1).sum(axis=0)
        return self._by_name(counts)

    @property
    def regret(self) -> float:
        """The blend's total loss less the best expert's, over the rows where that was present."""
        return self._best_expert[1]

    @cached_property
    def regret_bound(self) -> float | None:
        """The rule's bound on ``regret``, from the losses seen, or None if none holds."""
        return None if self._why_no_bound else self._for_best_expert(final_bounds(self._ran))

    @cached_property
    def summary(self) -> Summary:
        """The facts that the command line prints."""
        bound = self.regret_bound
        return Summary(
            settings=self.settings,
            experts=self.experts,
            ignored=self.roles.ignored,
            tally=self.tally,
            scores=tuple(self._scores),
            regret_bound=bound,
            why_no_bound=self._why_no_bound or ("the rule gives none" if bound is None else None),
            next_weights=self.next_weights,
        )

    @cached_property
    def tally(self) -> Tally:
        """The counts behind the summary."""
        batch, judge, n_skipped = self._ran.batch, self._judge, self._ran.batch.arrivals.n_skipped
        ratios = self._by_series["ratio"] if self._ran.memory.is_panel else np.empty(0)
        logs = np.log(ratios[(ratios > 0) & (ratios < np.inf)])
        quantiles = self.forecasts[judge.rows, : len(self.settings.quantiles)]
        return Tally(
            rows=len(self.forecast),
            series=len(batch.rows.series_names),
            without_outcome=int(np.isnan(judge.outcomes).sum()),
            without_forecast=int(np.isnan(self.forecast).sum()) - n_skipped,
            settled_long_ago=n_skipped,
            horizons=Counter(horizon for _, horizon in self._ran.memory.lanes),
            clipped=Counter(self.clipped),
            missing=Counter(self.missing),
            totals=self._totals,
            below=(judge.outcomes[judge.rows, None] <= quantiles).sum(axis=0),
            log_ratios=np.array([logs.sum(), len(logs)]),
        )

    @cached_property
    def timeline(self) -> Timeline:
        """Weights, losses and the bound through time, thinned for drawing."""

        def bounds(stops: Ints) -> list[float | None]:
            return list(map(self._for_best_expert, bounds_along(self._ran, stops)))

        rows, weights = self._ran.batch.rows, self._weights[:, self._middle]
        return Timeline.of(
            rows, self._judge, weights, None if self.regret_bound is None else bounds
        )

    @property
    def is_repeat(self) -> bool:
        """Whether the combiner had already taken all that this table says."""
        return not self._ran.changed_anything

    def plot(self, kind: str = "weights") -> "Figure":
        """Draw ``weights``, ``loss``, ``scores``, ``regret`` or, for a panel, ``series``."""
        from multiweights.forecast.results.plots import plot

        return plot(kind, self.summary, self.timeline, self._by_series)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page with the scores and every plot."""
        from multiweights.forecast.results.page import write_report

        write_report(path, self.summary, self.timeline, self._by_series)

    def __repr__(self) -> str:
        return str(self.summary)

    def _repr_html_(self) -> str:
        from multiweights.forecast.results.page import summary_html

        return summary_html(self.summary)

    @cached_property
    def _sorted_places(self) -> Ints:
        return np.argsort(sorted(range(len(self.experts)), key=self.experts.__getitem__))

    def _by_name(self, counts: Ints) -> dict[str, int]:
        return {name: n for name, n in zip(self.experts, counts.tolist(), strict=True) if n}

    @cached_property
    def _weights(self) -> Floats:
        """(rows, blends, experts)."""
        ran, n_blends = self._ran, len(self.settings.levels)
        weights = np.full((len(ran.tape.records), n_blends * len(self.experts)), np.nan)
        if len(weights):
            ran.tape.play(weights)
        by_blend = ran.by_table_row(weights).reshape(-1, n_blends, len(self.experts))
        return by_blend.take(self._sorted_places, axis=2)

    @cached_property
    def _judge(self) -> Judge:
        values, rows = self._ran.values(self.experts)
        outcomes = self._ran.batch.rows.outcomes
        scored = np.flatnonzero(~(np.isnan(outcomes) | np.isnan(self.forecasts).any(axis=1)) & rows)
        return Judge(
            self.settings, values, outcomes, self.forecasts, scored, self._ran.tape.n_threads
        )

    @cached_property
    def _totals(self) -> Floats:
        return self._judge.totals()

    @cached_property
    def _scores(self) -> list[Score]:
        best = self._judge.best_convex_total() if len(self._judge.rows) else None
        return tabulate(self.experts, self._totals, best)

    @cached_property
    def _by_series(self) -> dict[str, Any]:
        rows = self._ran.batch.rows
        sums = np.zeros((3, len(rows.series_names)))
        for block, losses in self._judge.losses():
            series = np.zeros_like(block) if rows.series is None else rows.series[block]
            np.add.at(sums[0], series, 1.0)
            np.add.at(sums[1], series, losses[:, BLEND])
            np.add.at(sums[2], series, losses[:, MEAN])
        with np.errstate(divide="ignore", invalid="ignore"):
            means = {
                "blend": sums[1] / sums[0],
                "mean": sums[2] / sums[0],
                "ratio": sums[1] / sums[2],
            }
        return {"series": list(rows.series_names), "rows": sums[0].astype(np.int64), **means}

    @property
    def _best_expert(self) -> tuple[str | None, float]:
        return best_expert(self.experts, self._totals)

    @cached_property
    def _why_no_bound(self) -> str | None:
        name = self._best_expert[0]
        if name is None:
            return "no outcome is known"
        counts = self._totals[2]
        was_absent = counts[FIRST_EXPERT + self.experts.index(name)] < counts[BLEND]
        return why_no_bound(self._ran, name in self.clipped, bool(was_absent))

    def _for_best_expert(self, bounds: Floats | None) -> float | None:
        place = self._sorted_places[self.experts.index(str(self._best_expert[0]))]
        return None if bounds is None or not math.isfinite(bounds[place]) else float(bounds[place])
