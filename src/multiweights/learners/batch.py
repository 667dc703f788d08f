"""A whole sequence of losses at once."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats
from multiweights._core.validation import as_floats
from multiweights.learners.constraints import UsersConstraint
from multiweights.learners.learner import Learner
from multiweights.learners.rule import Rule


@dataclass(frozen=True, eq=False)
class Run:
    """What ``replay`` returns.

    Attributes
    ----------
    weights
        (T, n); row t was played before losses t were seen.
    next_weights
        (n,), for the round after the last.
    loss
        ``(weights * losses).sum()``.
    regret, regret_bound
        As for ``Learner``.
    learner
        The learner after the last round. It has the regret and bound for each expert, and can
        go on.
    """

    weights: Floats = field(repr=False)
    next_weights: Floats
    loss: float
    regret: float
    regret_bound: float | None
    learner: Learner


def replay(
    rule: Rule | str,
    losses: ArrayLike,
    *,
    awake: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    constraint: UsersConstraint = None,
    gains: bool = False,
) -> Run:
    """Play a rule through a (T, n) array of losses, exactly as a ``Learner`` would.

    ``awake`` is a (T, n) array that is False where an expert sleeps. The other settings are
    those of ``Learner``.

    Examples
    --------
    >>> import multiweights as mw
    >>> losses = [[0, 1]] * 10_000 + [[1, 0]] * 20_000
    >>> run = mw.replay(mw.Hedge(learning_rate=1.0), losses)
    >>> round(run.regret, 4), run.regret <= run.regret_bound + 1e-9
    (1.4642, True)
    """
    table = as_floats(losses, "losses", 2, finite=False)
    learner = Learner(rule, table.shape[1], prior=prior, constraint=constraint, gains=gains)
    weights = learner.update_many(table, awake)
    return Run(
        weights, learner.weights, learner.loss, learner.regret, learner.regret_bound, learner
    )
