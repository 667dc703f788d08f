"""How the blend did, beside the mean, the median, each expert and the best fixed blend."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from multiweights._core.arrays import Floats, Ints, Matrix, OutMatrix, Vector
from multiweights._core.jit import kernel
from multiweights.forecast.engine.values import Values
from multiweights.forecast.losses import compiled
from multiweights.forecast.results.best_blend import best_convex_weights
from multiweights.forecast.settings import LARGEST_VALUE, Settings

#: The first columns of a block of losses. The experts' follow.
BLEND, MEAN, MEDIAN, FIRST_EXPERT = range(4)


@dataclass(frozen=True)
class Score:
    name: str
    kind: str  #: "blend", "baseline", "hindsight" or "expert".
    loss: float  #: The mean over the rows in which it is present.
    ratio: float  #: The blend's loss over this one's, on those rows.
    rows: int

    @property
    def hindsight(self) -> bool:
        return self.kind == "hindsight"

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"hindsight": self.hindsight}


def as_columns(scores: Sequence[Score]) -> dict[str, list[Any]]:
    rows = [score.as_dict() for score in scores]
    return {name: [row[name] for row in rows] for name in rows[0]}


def best_expert(experts: Sequence[str], totals: Floats) -> tuple[str | None, float]:
    """The expert to which the blend has the most regret, and that regret."""
    own, blend, counts = totals[:, FIRST_EXPERT:]
    usable = np.flatnonzero((counts > 0) & (own < np.inf))
    if not len(usable):
        return None, 0.0
    best = usable[np.argmax(blend[usable] - own[usable])]
    return experts[best], float(blend[best] - own[best])


@cache
def _evaluator(function: Callable[..., float]) -> Callable[[Floats, Floats, float], Floats]:
    evaluate_one = compiled(function)

    @kernel
    def evaluate(forecasts: Matrix, outcomes: Vector, level: float, out: OutMatrix) -> None:
        for row in range(len(forecasts)):
            for j in range(forecasts.shape[1]):
                result = evaluate_one(forecasts[row, j], outcomes[row], level)
                out[row, j] = math.nan if math.isnan(forecasts[row, j]) else result

    def call(forecasts: Floats, outcomes: Floats, level: float) -> Floats:
        out = np.empty(forecasts.shape)
        evaluate(
            forecasts.reshape(len(outcomes), -1), outcomes, level, out.reshape(len(outcomes), -1)
        )
        return out

    return call


def _with_baselines(blended: Floats, experts: Floats) -> Floats:
    table = np.empty((len(experts), FIRST_EXPERT + experts.shape[1]))
    table[:, BLEND], table[:, FIRST_EXPERT:] = blended, experts
    ordered, rows, n = np.sort(experts, axis=1), np.arange(len(experts)), experts.shape[1]
    if np.isnan(ordered[:, -1]).any():  # Absent experts sort last.
        counts = n - np.isnan(experts).sum(axis=1)
        low, high = ordered[rows, (counts - 1) // 2], ordered[rows, counts // 2]
        table[:, MEAN] = np.nansum(experts / counts[:, None], axis=1)
    else:
        low, high = ordered[:, (n - 1) // 2], ordered[:, n // 2]
        table[:, MEAN] = experts @ np.full(n, 1 / n)
    table[:, MEDIAN] = low / 2 + high / 2
    return table


@dataclass(frozen=True)
class Judge:
    """The forecasts and outcomes of some rows. With quantiles, a loss is the mean over levels."""

    settings: Settings
    values: Values
    outcomes: Floats
    forecasts: Floats
    #: The rows that have an outcome and a forecast.
    rows: Ints

    def _tables(self, level: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Blocks of rows, with their baselines' and experts' forecasts, and their outcomes."""
        for rows, cube in self.values.blocks(self.rows):
            outcomes = self.outcomes[rows]
            if self.settings.classes:  # Log loss sees only the chance of the class that came.
                channels = outcomes.astype(np.int64)
                chances = cube[np.arange(len(rows)), channels]
                yield (
                    rows,
                    _with_baselines(self.forecasts[rows, channels], chances),
                    np.ones(len(rows)),
                )
            else:
                yield rows, _with_baselines(self.forecasts[rows, level], cube[:, level]), outcomes

    def losses(self) -> Iterator[tuple[Ints, Floats]]:
        """Blocks of rows and their losses, which are NaN where an expert is absent."""
        levels, evaluate = self.settings.levels, _evaluator(self.settings.loss.value)
        for blocks in zip(*map(self._tables, range(len(levels))), strict=True):
            each = [
                evaluate(table, y, level)
                for (_, table, y), level in zip(blocks, levels, strict=True)
            ]
            yield blocks[0][0], each[0] if len(each) == 1 else np.mean(each, axis=0)

    def totals(self) -> Floats:
        """For each column: its total loss, the blend's over the same rows, and their number."""
        totals = np.zeros((3, FIRST_EXPERT + self.values.offsets.shape[1]))
        with np.errstate(over="ignore", invalid="ignore"):
            for _, losses in self.losses():
                present, ones = ~np.isnan(losses), np.ones(len(losses))
                if present.all():
                    totals += np.broadcast_arrays(
                        ones @ losses, losses[:, BLEND].sum(), len(losses)
                    )
                else:
                    own = ones @ np.where(present, losses, 0.0)
                    totals += [own, losses[:, BLEND] @ present, ones @ present]
        return totals

    def best_convex_total(self) -> float:
        """The least total loss of fixed weights. An absent expert counts as the row's mean."""
        return float(
            np.mean([self._best_convex(level) for level in range(len(self.settings.levels))])
        )

    def _best_convex(self, level: int) -> float:
        loss, quantile = self.settings.loss, self.settings.levels[level]
        errors = np.empty((len(self.rows), self.values.offsets.shape[1]))
        outcomes, done = np.empty(len(errors)), 0
        for rows, table, y in self._tables(level):
            experts = table[:, FIRST_EXPERT:]
            np.copyto(experts, table[:, MEAN, None], where=np.isnan(experts))
            block = slice(done, done := done + len(rows))
            errors[block], outcomes[block] = (
                np.clip(experts - y[:, None], -LARGEST_VALUE, LARGEST_VALUE),
                y,
            )

        def of_errors(function: Callable[..., float]) -> Callable[[Floats], Floats]:
            return lambda residual: _evaluator(function)(outcomes + residual, outcomes, quantile)

        value, start = of_errors(loss.value), int(np.einsum("ti,ti->i", errors, errors).argmin())
        weights = best_convex_weights(errors, value, of_errors(loss.gradient), start)
        return float(value(errors @ weights).sum())


def tabulate(experts: Sequence[str], totals: Floats, best_convex: float | None) -> list[Score]:
    """The table of scores: the blend, the baselines, and the experts from best to worst."""

    def score(name: str, kind: str, own: float, blend: float, count: float) -> Score:
        ratio = blend / own if own else 1.0 if blend == own and count else math.nan
        return Score(name, kind, own / count if count else math.nan, ratio, int(count))

    columns = totals.T.tolist()
    scores = [score("blend", "blend", *columns[BLEND])]
    scores += [
        score("mean", "baseline", *columns[MEAN]),
        score("median", "baseline", *columns[MEDIAN]),
    ]
    each = [score(name, "expert", *columns[FIRST_EXPERT + i]) for i, name in enumerate(experts)]
    each.sort(key=lambda expert: (expert.rows == 0, expert.loss))
    if best_convex is not None:
        scores.append(score("best convex blend", "hindsight", best_convex, *columns[BLEND][1:]))
    throughout = [expert for expert in each if expert.rows == scores[0].rows > 0]
    scores += [Score("best expert", "hindsight", e.loss, e.ratio, e.rows) for e in throughout[:1]]
    return scores + each
