"""Mixing past posteriors: fixed share with a long memory."""

import math
from dataclasses import dataclass

import numpy as np

from multiweights._core.arrays import Floats, Ints
from multiweights.learners.exponential import WORK
from multiweights.learners.rule import Round, State
from multiweights.learners.rules.fixed_share import FixedShare
from multiweights.learners.sharing import (
    ROUNDS,
    SHARING_ROWS,
    share_towards,
    start_sharing,
)

PAST = SHARING_ROWS  # The sum of the prior and of all posteriors so far.


@dataclass(frozen=True)
class MixPastPosteriors(FixedShare):
    """After each Hedge update, give back a ``share`` to the mean of all earlier posteriors.

    An expert that led once is found again faster than under fixed share: among many experts, a
    switch back costs ``ln T`` in the bound in place of ``ln n``. The settings, and the bound to
    one expert, are those of ``FixedShare``.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.MixPastPosteriors(1.0, 0.1), [[0, 99, 99], [99, 0, 99]]).next_weights.round(3)
    array([0.067, 0.917, 0.017])

    References
    ----------
    Bousquet and Warmuth (2002), Tracking a small set of experts by mixing past posteriors.
    """

    name = "mix-past-posteriors"

    def start(self, prior: Floats) -> State:
        return start_sharing(prior, self.learning_rate, self.share, prior)

    @staticmethod
    def update(state: State, played: Round) -> None:
        past, posterior = state.vectors[PAST], state.vectors[WORK]
        factor = share_towards(state, played, past, state.scalars[ROUNDS] + 1.0)
        if factor > 0.0:
            for i in range(len(past)):
                past[i] += factor * posterior[i]

    def _entry_cost(self, prior: Floats, visited: Ints, rounds: float) -> float:
        first_visits = super()._entry_cost(prior, np.unique(visited), rounds)
        return first_visits + (len(visited) - 1) * math.log(max(1.0, rounds - 1))
