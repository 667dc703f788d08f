"""The aggregating algorithm for bounded square loss."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, Matrix, OutMatrix, OutVector, Vector
from multiweights._core.elementary import exp
from multiweights._core.errors import InputError
from multiweights._core.jit import REDUCTION, jitable, kernel
from multiweights._core.validation import as_floats, as_number, as_range, as_vector, require_all
from multiweights.io.saved import Contents, Saveable, Saved
from multiweights.learners.learner import Learner
from multiweights.learners.rules.hedge import Hedge

_RATE = 2.0  # On the unit interval.


class Aggregating(Saveable):
    """Forecast an outcome in a known range, with a regret that does not grow with time.

    Under square loss the regret to expert i is at most ``ln(1 / prior[i]) * width**2 / 2``: a
    quarter of what the weighted mean can promise. Forecasts outside the range are moved to its
    ends, which only helps them.

    Attributes
    ----------
    loss, expert_losses
        The total square loss of the predictions, and of each expert.

    Examples
    --------
    >>> import multiweights as mw
    >>> learner = mw.Aggregating(n_experts=2, outcome_range=(0, 10))
    >>> _ = learner.update_many([[2, 9]] * 1000, [3] * 1000)
    >>> round(learner.predict([2, 9]), 6), learner.regret <= learner.regret_bound
    (2.0, True)

    References
    ----------
    Vovk (1990), Aggregating strategies.
    """

    _kind = "aggregating"

    def __init__(
        self,
        n_experts: int | None = None,
        outcome_range: tuple[float, float] = (0.0, 1.0),
        *,
        prior: ArrayLike | None = None,
    ) -> None:
        self.outcome_range = low, high = as_range(outcome_range, "outcome_range")
        self._width = as_number(high - low, "the width of outcome_range", above=1e-100, below=1e100)
        self._learner = Learner(Hedge(_RATE), n_experts, prior=prior)
        self.loss, self.expert_losses = 0.0, np.zeros(self._learner.n_experts)

    @property
    def weights(self) -> Floats:
        """The experts' weights. The prediction is not their weighted mean."""
        return self._learner.weights

    @property
    def regret(self) -> float:
        """The total loss less the best expert's."""
        return self.loss - float(self.expert_losses.min())

    @property
    def regret_bound(self) -> float | None:
        """The bound on ``regret``; None if the best expert has no prior weight."""
        prior = self._learner.prior[self.expert_losses.argmin()]
        return float(np.log(1 / prior)) * self._width**2 / _RATE if prior else None

    def predict(self, forecasts: ArrayLike) -> float:
        """The prediction for the next round."""
        row = as_vector(forecasts, "forecasts", len(self.expert_losses))
        return _predict_one(self.weights, row, *self.outcome_range)

    def update(self, forecasts: ArrayLike, outcome: float) -> None:
        """Learn from one round."""
        row = as_vector(forecasts, "forecasts", len(self.expert_losses))
        low, high = self.outcome_range
        came = as_number(outcome, "outcome", at_least=low, at_most=high)
        error = _predict_one(self.weights, row, low, high) - came
        losses, self.expert_losses = self._charge(row[None], np.array([came]))
        self._learner.update(losses[0])
        self.loss += error * error

    def update_many(self, forecasts: ArrayLike, outcomes: ArrayLike) -> Floats:
        """Play (T, n) forecasts against (T,) outcomes, and return its predictions."""
        table, (low, high) = as_floats(forecasts, "forecasts", 2), self.outcome_range
        if table.shape[1] != len(self.expert_losses):
            raise InputError(f"forecasts has {table.shape[1]} columns, not one for each expert")
        came = as_vector(outcomes, "outcomes", len(table))
        require_all((came >= low) & (came <= high), came, "outcomes", f"from {low:g} to {high:g}")
        losses, totals = self._charge(table, came)
        weights, predictions = self._learner.update_many(losses), np.empty(len(table))
        _predict_many(weights, table, low, high, predictions)
        # A running sum, so that any split into calls gives the same total.
        self.loss = float(np.append(self.loss, (predictions - came) ** 2).cumsum()[-1])
        self.expert_losses = totals
        return predictions

    def _charge(self, forecasts: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
        """The experts' losses on the unit interval, and their new totals in the user's units."""
        losses, totals = np.empty(forecasts.shape), self.expert_losses.copy()
        _square_losses(forecasts, outcomes, *self.outcome_range, losses, totals)
        return losses, totals

    def _contents(self) -> Contents:
        settings, arrays = self._learner._contents()
        own = {"outcome_range": self.outcome_range, "loss": self.loss}
        return settings | own, arrays | {"expert_losses": self.expert_losses}

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        inner = Learner._rebuild(file)
        learner = cls(inner.n_experts, file.settings["outcome_range"])
        learner._learner, learner.loss = inner, float(file.settings["loss"])
        learner.expert_losses = file.array("expert_losses", np.float64, inner.n_experts)
        return learner


@jitable
def _scaled(value: float, low: float, high: float) -> float:
    return (min(high, max(low, value)) - low) / (high - low)


@jitable(fastmath=REDUCTION)
def _predict(weights: Floats, forecasts: Floats, low: float, high: float) -> float:
    """Balance the mix losses that the two extreme outcomes would give."""
    if_low, if_high = 0.0, 0.0
    for i in range(len(weights)):
        x = _scaled(forecasts[i], low, high)
        if_low += weights[i] * exp(-_RATE * x * x)
        if_high += weights[i] * exp(-_RATE * (1.0 - x) * (1.0 - x))
    balanced = 0.5 + math.log(if_high / if_low) / (2 * _RATE)
    return low + (high - low) * min(1.0, max(0.0, balanced))


@kernel
def _predict_many(
    weights: Matrix, forecasts: Matrix, low: float, high: float, out: OutVector
) -> None:
    for t in range(len(out)):
        out[t] = _predict(weights[t], forecasts[t], low, high)


def _predict_one(weights: Floats, forecasts: Floats, low: float, high: float) -> float:
    _predict_many(weights[None], forecasts[None], low, high, out := np.empty(1))
    return out.item()


@kernel
def _square_losses(
    forecasts: Matrix, outcomes: Vector, low: float, high: float, out: OutMatrix, totals: OutVector
) -> None:
    for t in range(len(out)):
        for i in range(len(totals)):
            out[t, i] = (_scaled(forecasts[t, i], low, high) - _scaled(outcomes[t], low, high)) ** 2
            totals[i] += out[t, i] * (high - low) ** 2
