"""EXP3-IX: Hedge when only the chosen arm's loss is seen."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, Ints, Matrix, OutIndices, OutMatrix, OutVector, Vector
from multiweights._core.chunks import paced
from multiweights._core.errors import InputError
from multiweights._core.jit import jitable, kernel
from multiweights._core.validation import (
    as_count,
    as_floats,
    as_generator,
    as_number,
    as_range,
    require_all,
)
from multiweights._core.vectors import fill
from multiweights.io.saved import Contents, Saveable, Saved
from multiweights.learners.exponential import RATE, accumulate, log_count, start_exponential
from multiweights.learners.learner import MOST_EXPERTS
from multiweights.learners.rule import State, weigher
from multiweights.learners.rules.hedge import Hedge
from multiweights.learners.sampling import draw, draw_one

# Rows of the book, which Hedge's follow.
_PRIOR, _WEIGHTS, _AWAKE, _ESTIMATES, _BOOK_ROWS = range(5)

_weigh = weigher(Hedge)


@jitable
def _learn(book: Floats, scalars: Floats, arm: int, loss: float) -> None:
    state, estimates = State(book[_PRIOR], book[_BOOK_ROWS:], scalars), book[_ESTIMATES]
    fill(estimates, 0.0)
    # Half the rate in the divisor is the implicit exploration, which keeps estimates bounded.
    estimates[arm] = loss / (book[_WEIGHTS, arm] + scalars[RATE] / 2.0)
    accumulate(state, estimates, 1.0)
    _weigh(state, book[_AWAKE], book[_WEIGHTS])


@kernel
def _learn_one(book: OutMatrix, scalars: OutVector, arm: int, loss: float) -> None:
    _learn(book, scalars, arm, loss)


@kernel
def _play(
    book: OutMatrix, scalars: OutVector, losses: Matrix, chances: Vector, arms: OutIndices
) -> None:
    for t in range(len(losses)):
        arms[t] = draw(book[_WEIGHTS], chances[t])
        _learn(book, scalars, arms[t], losses[t, arms[t]])


class Exp3IX(Saveable):
    """Choose one arm a round, and learn from its loss alone.

    The rate is ``sqrt(2 ln n / (n horizon))``. The regret cannot be observed, but within the
    horizon it is below ``regret_bound`` with the stated confidence, whatever the losses.

    Parameters
    ----------
    n_arms, horizon
        The number of arms, and of rounds to tune for.
    loss_range
        The least and greatest loss; others are refused.
    seed
        Seeds the choices.

    Examples
    --------
    >>> import multiweights as mw
    >>> bandit = mw.Exp3IX(n_arms=3, horizon=2000, seed=0)
    >>> for _ in range(2000):
    ...     arm = bandit.choose()
    ...     bandit.update(arm, [0.9, 0.2, 0.6][arm])
    >>> int(bandit.weights.argmax())
    1

    References
    ----------
    Neu (2015), Explore no more: improved high-probability regret bounds for non-stochastic
    bandits.
    """

    _kind = "exp3ix"

    def __init__(
        self,
        n_arms: int,
        horizon: int,
        *,
        loss_range: tuple[float, float] = (0.0, 1.0),
        seed: int | np.random.Generator | None = None,
    ) -> None:
        self.n_arms = n = as_count(n_arms, "n_arms", at_most=MOST_EXPERTS)
        self.horizon = as_count(horizon, "horizon")
        self.loss_range = as_range(loss_range, "loss_range")
        prior = np.full(n, 1 / n)
        state = start_exponential(prior, math.sqrt(2 * log_count(prior) / (n * self.horizon)))
        self._book = np.vstack([prior, prior, np.ones(n), np.zeros(n), state.vectors])
        self._scalars, self._generator = state.scalars, as_generator(seed)
        self._chosen: int | None = None
        self.rounds = 0

    @property
    def weights(self) -> Floats:
        """The chance of each arm in the next round."""
        return np.array(self._book[_WEIGHTS])

    def choose(self) -> int:
        """Draw the next round's arm. Until ``update``, asking again gives the same one."""
        if self._chosen is None:
            self._chosen = draw_one.unchecked(self._book[_WEIGHTS], self._generator.random())
        return self._chosen

    def update(self, arm: int, loss: float) -> None:
        """Learn from the loss of the arm that ``choose`` gave."""
        low, high = self.loss_range
        if self._chosen is None or arm != self._chosen:
            raise InputError(f"arm {arm!r} is not the one that choose() gave for this round")
        if not (isinstance(loss, float) and low <= loss <= high):
            loss = as_number(loss, "loss", at_least=low, at_most=high)
        _learn_one.unchecked(self._book, self._scalars, self._chosen, (loss - low) / (high - low))
        self._chosen, self.rounds = None, self.rounds + 1

    def simulate(self, losses: ArrayLike) -> Ints:
        """Play through a (T, n) table of every arm's loss, seeing only its own; return its arms."""
        table, (low, high) = as_floats(losses, "losses", 2), self.loss_range
        if table.shape[1] != self.n_arms:
            raise InputError(f"losses has {table.shape[1]} columns for {self.n_arms} arms")
        if self._chosen is not None:
            raise InputError(f"arm {self._chosen} was chosen, and still awaits its update")
        require_all((table >= low) & (table <= high), table, "losses", f"from {low:g} to {high:g}")
        arms = np.empty(len(table), np.int64)
        for start, stop in paced(len(table), self.n_arms):
            scaled = (table[start:stop] - low) / (high - low)
            chances = self._generator.random(stop - start)
            _play(self._book, self._scalars, scaled, chances, arms[start:stop])
            self.rounds += stop - start
        return arms

    def regret_bound(self, confidence: float = 0.95) -> float | None:
        """A bound on the realised regret to the best arm; None beyond the horizon."""
        risk = 1 - as_number(confidence, "confidence", above=0, below=1)
        if self.rounds > self.horizon:
            return None
        size, log_n = 2 * self.n_arms * self.horizon, log_count(self._book[_PRIOR])
        bound = 2 * math.sqrt(size * log_n) + (math.sqrt(size / log_n) + 1) * math.log(2 / risk)
        return bound * (self.loss_range[1] - self.loss_range[0])

    def _contents(self) -> Contents:
        settings = {name: vars(self)[name] for name in ("horizon", "loss_range", "rounds")}
        settings |= {"chosen": self._chosen, "generator": self._generator.bit_generator.state}
        return settings, {"book": self._book}

    @classmethod
    def _rebuild(cls, file: Saved) -> Self:
        settings, n_arms = file.settings, file.array("book", np.float64, None, None).shape[1]
        bandit = cls(n_arms, settings["horizon"], loss_range=settings["loss_range"])
        bandit._book[:] = file.array("book", np.float64, *bandit._book.shape)
        bandit._generator.bit_generator.state = settings["generator"]
        bandit.rounds = as_count(settings["rounds"], "rounds", at_least=0)
        if settings["chosen"] is not None:
            bandit._chosen = as_count(settings["chosen"], "chosen", at_least=0, at_most=n_arms - 1)
        return bandit
