"""Weighted majority, for experts that vote 0 or 1."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Bools, Floats, Ints, Mask, Matrix, OutVector, Vector
from multiweights._core.jit import jitable, kernel
from multiweights._core.validation import (
    as_bit,
    as_count,
    as_floats,
    as_generator,
    as_mask,
    as_number,
)
from multiweights.io.saved import Contents, Saveable, Saved
from multiweights.learners.learner import Learner
from multiweights.learners.rules.linear import LinearWeights


class WeightedMajority(Saveable):
    """Follow the heavier side, and multiply wrong experts' weights by ``1 - learning_rate``.

    With eta the rate, ``K = ln(1 / prior[i])`` and ``M`` the mistakes of any expert i, it errs at
    most ``(K - M ln(1 - eta)) / -ln(1 - eta / 2)`` times. A tie predicts 1. The randomised
    version predicts 1 with the weight of that side, and its expected mistakes are at most
    ``(K - M ln(1 - eta)) / eta``, about half as many.

    Attributes
    ----------
    mistakes
        The number of wrong predictions.
    expert_mistakes
        The same for each expert.

    Examples
    --------
    >>> import multiweights as mw
    >>> majority = mw.WeightedMajority(n_experts=3)
    >>> majority.predict([1, 1, 0])
    1
    >>> majority.update([1, 1, 0], outcome=0)
    >>> majority.mistakes, round(majority.mistake_bound, 2)
    (1, 3.82)

    References
    ----------
    Littlestone and Warmuth (1994), The weighted majority algorithm.
    """

    _kind = "weighted-majority"

    def __init__(
        self,
        n_experts: int | None = None,
        learning_rate: float = 0.5,
        *,
        randomized: bool = False,
        prior: ArrayLike | None = None,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        self.learning_rate = as_number(learning_rate, "learning_rate", above=0, below=1)
        self.randomized = randomized
        self._learner = Learner(LinearWeights(self.learning_rate), n_experts, prior=prior)
        self._generator = as_generator(seed)
        self._threshold: float = self._draw()
        self.mistakes = 0
        self.expert_mistakes: Ints = np.zeros(self._learner.n_experts, np.int64)

    @property
    def weights(self) -> Floats:
        """The experts' weights for the next round."""
        return self._learner.weights

    @property
    def expected_mistakes(self) -> float:
        """The mean of ``mistakes`` over the random draws, which is what the bound concerns."""
        return self._learner.loss if self.randomized else float(self.mistakes)

    @property
    def mistake_bound(self) -> float:
        """The bound on ``expected_mistakes``, through the expert that makes it least."""
        rate = self.learning_rate
        with np.errstate(divide="ignore"):
            costs = -np.log(self._learner.prior) - self.expert_mistakes * math.log1p(-rate)
        return float(costs.min()) / (rate if self.randomized else -math.log1p(-rate / 2))

    def predict(self, votes: ArrayLike) -> int:
        """The prediction for the next round. Asking again gives the same answer."""
        mask = as_mask(votes, "votes", self.expert_mistakes.shape)
        return int(_support_of_one(self.weights, mask) >= self._threshold)

    def update(self, votes: ArrayLike, outcome: int) -> None:
        """Count the round's mistakes and learn from them."""
        mask = as_mask(votes, "votes", self.expert_mistakes.shape)
        truth = as_bit(outcome, "outcome")
        wrong = mask != truth
        self.mistakes += self.predict(mask) != truth
        self.expert_mistakes = self.expert_mistakes + wrong
        self._learner.update(wrong)
        self._threshold = self._draw()

    def update_many(self, votes: ArrayLike, outcomes: ArrayLike) -> Ints:
        """Play (T, n) votes against (T,) outcomes, and return the predictions that were made."""
        n_rounds = len(as_floats(outcomes, "outcomes", 1))
        masks = as_mask(votes, "votes", (n_rounds, len(self.expert_mistakes)))
        truths = as_mask(outcomes, "outcomes", (n_rounds,))
        wrong, supports = masks != truths[:, None], np.empty(n_rounds)
        _supports(self._learner.update_many(wrong), masks.ravel(), supports)
        thresholds = np.full(n_rounds + 1, self._threshold)
        thresholds[1:] = self._draw(n_rounds)
        predictions, self._threshold = supports >= thresholds[:-1], float(thresholds[-1])
        self.mistakes += int(np.count_nonzero(predictions != truths))
        self.expert_mistakes = self.expert_mistakes + wrong.sum(axis=0)
        return predictions.astype(np.int64)

    def _draw(self, n_rounds: int | None = None) -> Any:
        """The share of the weight that 1 needs to win, in the next round or in each of several."""
        return 1 - self._generator.random(n_rounds) if self.randomized else 0.5

    def _contents(self) -> Contents:
        settings, arrays = self._learner._contents()
        own = {
            "randomized": self.randomized,
            "mistakes": self.mistakes,
            "threshold": self._threshold,
            "draws": self._generator.bit_generator.state,
        }
        return settings | own, arrays | {"expert_mistakes": self.expert_mistakes}

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        inner, settings = Learner._rebuild(file), file.settings
        rate = settings["rule_settings"]["learning_rate"]
        majority = cls(inner.n_experts, rate, randomized=bool(settings["randomized"]))
        majority._learner, majority._threshold = inner, float(settings["threshold"])
        majority._generator.bit_generator.state = settings["draws"]
        majority.mistakes = as_count(settings["mistakes"], "mistakes", at_least=0)
        majority.expert_mistakes = file.array("expert_mistakes", np.int64, inner.n_experts)
        return majority


@jitable
def _support(weights: Floats, votes: Bools) -> float:
    """The share of the weight that votes 1."""
    ayes, noes = 0.0, 0.0
    for i in range(len(weights)):
        ayes += weights[i] * votes[i]
        noes += weights[i] * (not votes[i])
    return ayes / (ayes + noes)


@kernel
def _support_of_one(weights: Vector, votes: Mask) -> float:
    return _support(weights, votes)


@kernel
def _supports(weights: Matrix, votes: Mask, out: OutVector) -> None:
    for t in range(len(out)):
        out[t] = _support(weights[t], votes[t * weights.shape[1] :])
