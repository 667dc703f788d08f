"""Bayes' rule."""

from dataclasses import dataclass

from multiweights._core.arrays import Floats
from multiweights._core.validation import as_number
from multiweights.learners.exponential import MIX, mix_loss
from multiweights.learners.rule import Round, State
from multiweights.learners.sharing import Sharing, start_sharing


@dataclass(frozen=True)
class Bayes(Sharing):
    """Hedge at rate 1 on negative log-likelihoods. The weights are the posterior.

    The learner's loss is the log loss of its predictive mixture, so the total is the negated log
    evidence, and it is within ``ln(1 / prior[i]) / tempering`` of every model's. With switching,
    the bound grows by ``-(T - 1) ln(1 - switching) / tempering``. ``Posterior`` runs this rule.

    Parameters
    ----------
    tempering
        The power of the likelihoods, at most 1. Less learns more slowly, which suits models that
        are all somewhat wrong.
    switching
        The chance in each round that the true model is drawn anew from the prior.

    Examples
    --------
    >>> import numpy as np, multiweights as mw
    >>> mw.replay(mw.Bayes(), -np.log([[0.9, 0.3]])).next_weights.round(6)
    array([0.75, 0.25])
    """

    name = "bayes"
    tempering: float = 1.0
    switching: float = 0.0

    def __post_init__(self) -> None:
        as_number(self.tempering, "tempering", above=0, at_most=1)
        as_number(self.switching, "switching", at_least=0, at_most=1)

    def start(self, prior: Floats) -> State:
        return start_sharing(prior, self.tempering, self.switching)

    @staticmethod
    def pay(state: State, weights: Floats, losses: Floats) -> float:
        return mix_loss(state, weights, losses, 1.0)

    @staticmethod
    def audit(state: State, played: Round) -> None:
        state.scalars[MIX] += played.offset + played.paid  # It pays the mix loss: no gap opens.
