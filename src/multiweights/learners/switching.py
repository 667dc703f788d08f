"""Regret against the best sequence of experts with a few switches."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, Ints, Matrix, OutIndices, OutMatrix, OutVector
from multiweights._core.chunks import paced
from multiweights._core.errors import InputError
from multiweights._core.jit import kernel
from multiweights._core.validation import as_count, as_floats
from multiweights.learners.batch import Run, replay
from multiweights.learners.constraints import Floor, UsersConstraint
from multiweights.learners.rule import Rule
from multiweights.learners.rules.hedge import Hedge

MOST_PATH_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class SwitchingRun:
    """What ``replay_switching`` returns.

    Attributes
    ----------
    run
        The replay itself.
    sequence
        (T,): the expert that the best sequence follows in each round.
    regret, regret_bound
        Against that sequence. The bound is None for a rule that has none against switches.
    """

    run: Run = field(repr=False)
    sequence: Ints = field(repr=False)
    regret: float
    regret_bound: float | None


def replay_switching(
    rule: Rule | str,
    losses: ArrayLike,
    n_switches: int,
    *,
    prior: ArrayLike | None = None,
    constraint: UsersConstraint = None,
) -> SwitchingRun:
    """Replay a rule, and compare it with the best sequence that switches at most so many times.

    ``FixedShare``, ``MixPastPosteriors``, ``Bayes`` with switching and ``Hedge`` over a ``Floor``
    have bounds. A cap keeps several experts alive but not all, so it has none.

    Examples
    --------
    >>> import multiweights as mw
    >>> losses = [[0, 1]] * 100 + [[1, 0]] * 100
    >>> result = mw.replay_switching(mw.FixedShare(2.0, share=0.005), losses, n_switches=1)
    >>> result.sequence[98:102], result.regret <= result.regret_bound
    (array([0, 0, 1, 1]), True)
    """
    table = as_floats(losses, "losses", 2, finite=False)
    n_switches = min(as_count(n_switches, "n_switches", at_least=0), max(0, len(table) - 1))
    if len(table) == 0 or len(table) * (n_switches + 1) > MOST_PATH_CELLS:
        raise InputError(f"rounds times (n_switches + 1) must be from 1 to {MOST_PATH_CELLS:,}")
    run = replay(rule, table, prior=prior, constraint=constraint)
    sequence = _best_sequence(table, n_switches)
    followed = table[np.arange(len(table)), sequence]
    visited, learner = sequence[np.append(True, np.diff(sequence) != 0)], run.learner
    with np.errstate(divide="ignore"):
        if isinstance(learner.constraint, Floor) and isinstance(learner.rule, Hedge):
            bound = _floor_bound(run, learner.constraint, visited, table - followed[:, None])
        else:
            is_free = learner.constraint is None
            bound = learner.rule.switching_bound(learner.state, visited) if is_free else None
    is_finite = bound is not None and math.isfinite(bound)
    return SwitchingRun(run, sequence, run.loss - math.fsum(followed), bound if is_finite else None)


def _floor_bound(run: Run, floor: Floor, visited: Ints, excess: Floats) -> float | None:
    """Compare with the allowed distribution nearest each expert, and pay for the difference."""
    learner = run.learner
    first = floor.best(np.eye(1, learner.n_experts, int(visited[0])).ravel())
    bound, rule_bound = learner.regret_bound_against(first), learner.rule.bound(learner.state)
    if bound is None or rule_bound is None:
        return None
    switches = -(len(visited) - 1) * math.log(floor.limit) * rule_bound.kl_factor
    return bound + switches + floor.limit * float(excess.sum())


@kernel
def _extend(
    losses: Matrix,
    start: int,
    stop: int,
    totals: OutMatrix,
    since: OutMatrix,
    best: OutVector,
    trail: OutIndices,
) -> None:
    """``totals[k, i]`` is the least loss with at most k switches that ends by following i.

    ``since`` is the round from which it has followed i. The trail keeps, for each round and k,
    the best such sequence's ``since * n + i``.
    """
    n_levels, n = totals.shape
    for t in range(start, stop):
        for k in range(n_levels - 1, -1, -1):
            entry, leader = best[k - 1] if k else math.inf, 0
            for i in range(n):
                if entry < totals[k, i]:
                    totals[k, i], since[k, i] = entry, t
                totals[k, i] += losses[t, i]
                if totals[k, i] < totals[k, leader]:
                    leader = i
            best[k] = totals[k, leader]
            trail[t * n_levels + k] = int(since[k, leader]) * n + leader


def _best_sequence(losses: Floats, n_switches: int) -> Ints:
    (n_rounds, n), n_levels = losses.shape, n_switches + 1
    totals, since, best = np.zeros((n_levels, n)), np.zeros((n_levels, n)), np.zeros(n_levels)
    trail, sequence = np.empty(n_rounds * n_levels, np.int64), np.empty(n_rounds, np.int64)
    for start, stop in paced(n_rounds, totals.size):
        _extend(losses, start, stop, totals, since, best, trail)
    end, level = n_rounds, n_switches
    while end:
        start, expert = divmod(int(trail[(end - 1) * n_levels + level]), n)
        sequence[start:end] = expert
        end, level = start, level - 1
    return sequence
