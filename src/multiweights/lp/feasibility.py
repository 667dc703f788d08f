"""Plotkin, Shmoys and Tardos's method: hard constraints, and an optimiser over an easy set."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Solution, Status
from multiweights._core.validation import (
    as_choice,
    as_count,
    as_number,
    as_range,
    as_vector,
    require_all,
)
from multiweights.learners.learner import Learner
from multiweights.learners.rule import Rule
from multiweights.learners.rules.adahedge import AdaHedge
from multiweights.learners.rules.hedge import Hedge
from multiweights.learners.rules.linear import LinearWeights
from multiweights.lp.matrices import as_rows

_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False)
class OracleFeasibility(Solution):
    """The outcome of ``oracle_feasibility``. The bounds are on the greatest ``min(A @ x - b)``.

    Attributes
    ----------
    status
        ``FEASIBLE``: ``violation <= tol``. ``INFEASIBLE``: ``upper < 0``.
    x
        An average of the oracle's answers, so in the easy set. ``value`` is ``min(A @ x - b)``.
    weights
        A distribution over the constraints, for which the oracle's best has
        ``weights @ (A @ x - b) == upper``.
    round_bound
        The most oracle calls that the theorem allows; None for the adaptive rule.
    """

    x: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    round_bound: int | None

    @property
    def violation(self) -> float:
        """``max(b - A @ x)``, or 0 if x meets every constraint."""
        return max(0.0, -self.value)


def oracle_feasibility(
    A: Any,
    b: ArrayLike,
    oracle: Callable[[Floats], ArrayLike],
    *,
    tol: float = 1e-2,
    rule: Literal["adaptive", "hedge", "linear"] = "adaptive",
    residual_range: tuple[float, float] | None = None,
    max_rounds: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> OracleFeasibility:
    """Find x in a convex set with ``A @ x >= b - tol``, or prove that none has ``A @ x >= b``.

    The constraints are experts, and lose their residuals ``A @ x - b`` each round, so that weight
    gathers on the violated ones. The answer is the average of the oracle's points.

    Parameters
    ----------
    A, b
        The k hard constraints. A is (k, n), dense or sparse.
    oracle
        Given a distribution p over the constraints, returns a point of the easy set that
        maximises ``p @ A @ x``. A proof of infeasibility is only as good as that maximum.
    tol
        In the units of b.
    rule, residual_range
        The textbook rules need ``residual_range = (-l, rho)``, between which all residuals lie.
        Hedge then takes at most ``(l + rho)**2 ln k / (2 tol**2)`` rounds. The linear update takes
        ``8 l rho ln k / tol**2``, after l is raised to ``tol / 2`` and rho to l. The default,
        AdaHedge, needs no range and usually far fewer rounds.

    Examples
    --------
    The easy set is the distributions on three points:

    >>> import multiweights as mw, numpy as np
    >>> A = np.array([[1.0, 0.0, 0.2], [0.0, 1.0, 0.2]])
    >>> best_corner = lambda p: np.eye(3)[np.argmax(p @ A)]
    >>> found = mw.oracle_feasibility(A, [0.3, 0.6], best_corner)
    >>> print(found.status, found.violation <= 0.01)
    feasible True
    >>> print(mw.oracle_feasibility(A, [0.5, 0.6], best_corner).status)
    infeasible

    References
    ----------
    Plotkin, Shmoys and Tardos (1995), Fast approximation algorithms for fractional packing and
    covering problems.
    """
    monitor, tol = Monitor(time_limit, callback), as_number(tol, "tol", above=0)
    rows = as_rows(A)
    k, n = rows.shape
    demands = as_vector(b, "b", k)
    if not callable(oracle):
        raise InputError(f"oracle must be a function, not {oracle!r}")
    limits = None if residual_range is None else as_range(residual_range, "residual_range")
    update, round_bound = _tuned(rule, limits, tol, k)
    last_round = math.inf if max_rounds is None else as_count(max_rounds, "max_rounds")
    learner = Learner(update, k)
    total, total_residuals = np.zeros(n), np.zeros(k)
    upper, proof, status = math.inf, learner.weights, None
    while status is None:
        weights = learner.weights
        point = as_vector(oracle(weights.copy()), "the oracle's point", n)
        residuals = rows @ point - demands
        noise = _ROUNDING * (np.abs(residuals) + np.abs(demands))
        if limits is not None:
            within = (residuals >= limits[0] - noise) & (residuals <= limits[1] + noise)
            require_all(within, residuals, "(A @ x - b)", f"within residual_range, {limits}")
        learner.update(residuals)
        total += point
        total_residuals += residuals
        if (worth := float(weights @ residuals)) < upper:
            upper, proof = worth, weights
        lower = float(total_residuals.min()) / learner.rounds
        status = monitor.report(learner.rounds, lower, upper)
        if worth < -float(weights @ noise):
            status = Status.INFEASIBLE
        elif lower >= -tol and (rows @ (total / learner.rounds) - demands).min() >= -tol:
            status = Status.FEASIBLE
        elif status is None and learner.rounds >= last_round:
            status = Status.ROUND_LIMIT
    x = total / learner.rounds
    lower = float((rows @ x - demands).min())
    return OracleFeasibility(
        status=status,
        value=lower,
        lower=lower,
        upper=max(lower, upper),
        rounds=learner.rounds,
        seconds=monitor.seconds,
        history=monitor.history,
        x=x,
        weights=proof,
        round_bound=round_bound,
    )


def _tuned(
    name: str, limits: tuple[float, float] | None, tol: float, k: int
) -> tuple[Rule, int | None]:
    """The rule at the theorem's rate, and its number of rounds."""
    if as_choice(name, "rule", ("adaptive", "hedge", "linear")) == "adaptive":
        return AdaHedge(), None
    if limits is None:
        raise InputError(f"the rule {name!r} needs a residual_range")
    low, high = limits
    if high - low > 1e9 * tol:
        raise InputError("tol must be at least 1e-9 of the residual_range")
    if name == "hedge":
        span = (high - low) / tol
        return Hedge(4 / span / (high - low)), max(1, math.ceil(span**2 * math.log(k) / 2))
    below = max(-low, tol / 2)
    above = max(high, below)
    rule = LinearWeights(tol / (4 * below) / above, loss_range=(-below, above))
    return rule, max(1, math.ceil(8 * (below / tol) * (above / tol) * math.log(k)))
