"""Fixed share: Hedge that can follow a change of leader."""

from dataclasses import dataclass

from multiweights._core.arrays import Floats
from multiweights._core.validation import as_number
from multiweights.learners.exponential import check_rate
from multiweights.learners.rule import State
from multiweights.learners.sharing import Sharing, start_sharing


@dataclass(frozen=True)
class FixedShare(Sharing):
    """After each Hedge update, give back a ``share`` of the weight in proportion to the prior.

    No weight falls below ``share * prior``, so a new leader takes over quickly. After T rounds
    the bound to one expert is Hedge's plus ``-(T - 1) ln(1 - share) / learning_rate``.

    Parameters
    ----------
    learning_rate
        As for Hedge, in inverse units of loss.
    share
        From 0 to 1. For k changes of leader in T rounds, ``k / (T - 1)`` is a good choice.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.replay(mw.FixedShare(1.0, share=0.1), [[0, 100]]).next_weights.round(6)
    array([0.95, 0.05])

    References
    ----------
    Herbster and Warmuth (1998), Tracking the best expert.
    """

    name = "fixed-share"
    learning_rate: float
    share: float = 0.01

    def __post_init__(self) -> None:
        check_rate(self.learning_rate)
        as_number(self.share, "share", at_least=0, at_most=1)

    def start(self, prior: Floats) -> State:
        return start_sharing(prior, self.learning_rate, self.share)
