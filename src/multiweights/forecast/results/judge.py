"""The losses of the blend, the mean, the median, each expert and the best fixed blend."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

import numpy as np

from multiweights._core.arrays import Floats, Ints, Matrix, OutMatrix, OutVector, Vector
from multiweights._core.jit import jitable, kernel
from multiweights._core.threads import map_in_order
from multiweights._core.vectors import total
from multiweights.forecast.engine.values import Values
from multiweights.forecast.losses import SQUARE, compiled
from multiweights.forecast.results.best_blend import least_convex_loss, square_root
from multiweights.forecast.settings import LARGEST_VALUE, Settings

R = TypeVar("R")

#: The first columns of a block of losses. The experts' follow.
BLEND, MEAN, MEDIAN, FIRST_EXPERT = range(4)
# With more experts than this, all their products cost more than the search that they shorten.
_MOST_FOR_PRODUCTS = 200


@jitable
def _mean(experts: Floats) -> tuple[float, int]:
    """The mean of the forecasts that are present, and their number."""
    mean, count = total(experts) / len(experts), len(experts)
    if not abs(mean) < math.inf:
        mean, count = 0.0, 0
        for value in experts:
            count += not math.isnan(value)
        for value in experts:
            mean += 0.0 if math.isnan(value) else value / count
    return mean, count


@cache
def _loss_adder(function: Callable[..., float]) -> Callable[..., None]:
    loss = compiled(function)

    @kernel
    def add_losses(
        experts: Matrix,
        ordered: Matrix,
        blended: Vector,
        outcomes: Vector,
        level: float,
        share: float,
        out: OutMatrix,
    ) -> None:
        """``ordered`` has each row of ``experts`` sorted, with the absent ones last."""
        for t in range(len(out)):
            mean, count = _mean(experts[t])
            median = ordered[t, (count - 1) // 2] / 2 + ordered[t, count // 2] / 2
            for j, forecast in enumerate((blended[t], mean, median)):
                out[t, j] += share * loss(forecast, outcomes[t], level)
            own = out[t, FIRST_EXPERT:]
            for i in range(len(own)):
                lost = share * loss(experts[t, i], outcomes[t], level)
                own[i] += math.nan if math.isnan(experts[t, i]) else lost

    return add_losses


@kernel
def _to_errors(experts: OutMatrix, outcomes: Vector) -> None:
    """Subtract the outcomes. An absent expert counts as the row's mean."""
    for t in range(len(experts)):
        row, (mean, _) = experts[t], _mean(experts[t])
        for i in range(len(row)):
            error = (mean if math.isnan(row[i]) else row[i]) - outcomes[t]
            row[i] = min(LARGEST_VALUE, max(-LARGEST_VALUE, error))


@cache
def _evaluator(function: Callable[..., float]) -> Callable[[Floats, float, Floats], Floats]:
    """A loss or its gradient, as a function of the outcomes, the level and the errors."""
    evaluate_one = compiled(function)

    @kernel
    def evaluate(errors: Vector, outcomes: Vector, level: float, out: OutVector) -> None:
        for t in range(len(out)):
            out[t] = evaluate_one(outcomes[t] + errors[t], outcomes[t], level)

    def call(outcomes: Floats, level: float, errors: Floats) -> Floats:
        evaluate(errors, outcomes, level, out := np.empty(len(errors)))
        return out

    return call


@dataclass(frozen=True)
class Judge:
    """The forecasts and outcomes of some rows. With quantiles, a loss is the mean over levels."""

    settings: Settings
    values: Values
    outcomes: Floats
    forecasts: Floats
    #: The rows that have an outcome and a forecast.
    rows: Ints
    n_threads: int

    def _each_block(self, work: Callable[[Ints], R]) -> Iterator[R]:
        return map_in_order(work, self.values.in_blocks(self.rows), self.n_threads)

    def _level(self, rows: Ints, cube: Floats, level: int) -> tuple[Floats, Floats, Floats]:
        """The experts' forecasts, the blend's, and the outcomes."""
        outcomes = self.outcomes[rows]
        if self.settings.classes:  # Log loss sees only the chance of the class that came.
            came = outcomes.astype(np.int64)
            return cube[np.arange(len(rows)), came], self.forecasts[rows, came], np.ones(len(rows))
        return np.ascontiguousarray(cube[:, level]), self.forecasts[:, level][rows], outcomes

    def _losses(self, rows: Ints) -> Floats:
        cube, levels = self.values.take(rows), self.settings.levels
        add = _loss_adder(self.settings.loss.value)
        losses = np.zeros((len(rows), FIRST_EXPERT + cube.shape[2]))
        for k, level in enumerate(levels):
            experts, blended, outcomes = self._level(rows, cube, k)
            add(experts, np.sort(experts), blended, outcomes, level, 1 / len(levels), losses)
        return losses

    def losses(self) -> Iterator[tuple[Ints, Floats]]:
        """Blocks of rows and their losses, which are NaN where an expert is absent."""
        return self._each_block(lambda rows: (rows, self._losses(rows)))

    def totals(self) -> Floats:
        """For each column: its total loss, the blend's over the same rows, and their number."""
        totals = np.zeros((3, FIRST_EXPERT + self.values.offsets.shape[1]))
        with np.errstate(over="ignore"):
            return sum(self._each_block(self._totals), totals)

    def _totals(self, rows: Ints) -> Floats:
        losses = self._losses(rows)
        own = np.einsum("tj->j", losses)
        if not np.isnan(own).any():
            return np.array(np.broadcast_arrays(own, own[BLEND], len(rows)))
        present = ~np.isnan(losses)
        parts = losses, losses[:, [BLEND]], 1.0
        return np.array([np.einsum("tj->j", np.where(present, part, 0.0)) for part in parts])

    def best_convex_total(self) -> float:
        """The least total loss of fixed weights. An absent expert counts as the row's mean."""
        return float(np.mean([*map(self._best_convex, range(len(self.settings.levels)))]))

    def _errors(self, level: int, rows: Ints) -> Floats:
        experts, _, outcomes = self._level(rows, self.values.take(rows), level)
        _to_errors(experts, outcomes)
        return experts

    def _best_convex(self, level: int) -> float:
        loss, n = self.settings.loss, self.values.offsets.shape[1]
        if loss is SQUARE and n <= _MOST_FOR_PRODUCTS:
            # Square loss sees the errors only through their products, which n rows can match.
            products = self._each_block(lambda rows: (e := self._errors(level, rows)).T @ e)
            errors = square_root(sum(products, np.zeros((n, n))))
            return least_convex_loss(errors, np.square, lambda residual: 2 * residual)
        errors, done = np.empty((len(self.rows), n)), 0
        for block in self._each_block(partial(self._errors, level)):
            errors[done : (done := done + len(block))] = block
        outcomes = np.ones(done) if self.settings.classes else self.outcomes[self.rows]
        value, slope = (
            partial(_evaluator(function), outcomes, self.settings.levels[level])
            for function in (loss.value, loss.gradient)
        )
        return least_convex_loss(errors, value, slope)
