"""Sets of allowed distributions, and KL projection onto them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from multiweights._core.arrays import Floats, OutVector
from multiweights._core.elementary import LOG_TINY
from multiweights._core.errors import InputError
from multiweights._core.jit import jitable, kernel
from multiweights._core.validation import as_distribution, as_floats, as_number
from multiweights._core.vectors import exponentiate, total

#: A distribution this close to the set counts as allowed.
SLACK = 1e-9


class Constraint(ABC):
    """A closed convex set of distributions."""

    @abstractmethod
    def project_logs(self, log_weights: Floats) -> Floats:
        """The KL projection, in logarithms. Neither side need be normalised."""

    @abstractmethod
    def violation(self, weights: Floats) -> float:
        """How far a distribution is outside the set; 0 if it is inside."""

    def best(self, regrets: Floats) -> Floats | None:
        """The allowed distribution with the most regret, where a formula gives it."""
        return None

    def project(self, weights: ArrayLike) -> Floats:
        """The allowed distribution p that minimises ``KL(p || weights)``."""
        weights = as_floats(weights, "weights", 1)
        with np.errstate(divide="ignore"):
            logs = np.log(as_distribution(weights, "weights", len(weights)))
        return softmax(self.project_logs(logs))


#: What users may pass as a constraint.
UsersConstraint = Constraint | Callable[[Floats], ArrayLike] | None


def softmax(logs: Floats) -> Floats:
    weights: Floats = np.exp(logs - logs.max())
    weights /= weights.sum()
    return weights


@jitable
def pin(logs: Floats, limit: float, side: float, work: Floats) -> None:
    """Project log-weights, in place, under a cap (``side`` 1) or over a floor (``side`` -1).

    The answer is ``min(limit, s q)`` or ``max(limit, s q)``. Each pass pins the weights that
    cross the limit and rescales the rest; s moves one way only, so a pinned weight stays pinned.
    """
    log_limit = math.log(limit)
    edge, n_pinned, top, log_scale = side * math.inf, -1, 0.0, 0.0
    while True:
        count = 0
        for i in range(len(logs)):
            pinned = side * logs[i] >= side * edge
            count += pinned
            work[i] = -math.inf if pinned else logs[i]
        if count == n_pinned:
            break
        n_pinned, free_mass = count, 1.0 - count * limit
        top = exponentiate(work, work)
        if free_mass <= 0.0 or top == -math.inf:
            log_scale, top = -math.inf, 0.0
            break
        log_scale = math.log(free_mass / total(work))
        edge = side * min(side * edge, side * (top + (log_limit - log_scale)))
    for i in range(len(logs)):
        logs[i] = log_limit if side * logs[i] >= side * edge else (logs[i] - top) + log_scale


@kernel
def _pin(logs: OutVector, limit: float, side: float, work: OutVector) -> None:
    pin(logs, limit, side, work)


@dataclass(frozen=True)
class Limit(Constraint, ABC):
    """One limit on every weight. The engine projects onto these without leaving compiled code."""

    limit: float

    def __post_init__(self) -> None:
        as_number(self.limit, "limit", above=0, at_most=1)

    @property
    @abstractmethod
    def side(self) -> float:
        """1 for an upper limit, -1 for a lower one."""

    @abstractmethod
    def _require_feasible(self, n_positive: int, n_experts: int) -> None: ...

    def project_logs(self, log_weights: Floats) -> Floats:
        logs = np.array(log_weights, dtype=np.float64)
        self._require_feasible(int(np.count_nonzero(logs > -np.inf)), len(logs))
        _pin(logs, self.limit, self.side, np.empty_like(logs))
        return logs

    def violation(self, weights: Floats) -> float:
        return max(0.0, float(np.max(self.side * (weights - self.limit))))


@dataclass(frozen=True)
class Capped(Limit):
    """No weight exceeds ``limit``.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.Capped(0.4).project([0.6, 0.35, 0.05]).round(6)
    array([0.4, 0.4, 0.2])
    """

    @property
    def side(self) -> float:
        return 1.0

    def _require_feasible(self, n_positive: int, n_experts: int) -> None:
        if n_positive * self.limit < 1 - 1e-12:
            raise InputError(
                f"a cap of {self.limit:g} is infeasible: {n_positive} positive weights under it "
                "cannot sum to 1"
            )

    def best(self, regrets: Floats) -> Floats:
        shares = np.empty(len(regrets))
        shares[np.argsort(-regrets)] = 1 - self.limit * np.arange(len(regrets))
        return np.clip(shares, 0, self.limit)


@dataclass(frozen=True)
class Floor(Limit):
    """No weight falls below ``limit``.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.Floor(0.1).project([0.66, 0.33, 0.01]).round(6)
    array([0.6, 0.3, 0.1])
    """

    @property
    def side(self) -> float:
        return -1.0

    def _require_feasible(self, n_positive: int, n_experts: int) -> None:
        if n_experts * self.limit > 1 + 1e-12:
            raise InputError(f"a floor of {self.limit:g} is infeasible for {n_experts} experts")
        if n_positive < n_experts:
            raise InputError("a floor is infeasible for an expert whose weight is exactly 0")

    def best(self, regrets: Floats) -> Floats:
        shares = np.full(len(regrets), self.limit)
        shares[np.argmax(regrets)] += 1 - shares.sum()
        return shares


@dataclass(frozen=True)
class Projection(Constraint):
    """Your own set, given by a function from a distribution to its KL projection.

    The bounds hold if the set is closed and convex and the function is that projection.
    """

    function: Callable[[Floats], ArrayLike]

    def project_logs(self, log_weights: Floats) -> Floats:
        # The function sees probabilities: keep those that would underflow alive.
        alive = np.maximum(log_weights, log_weights.max() + LOG_TINY)
        weights = softmax(np.where(log_weights > -np.inf, alive, -np.inf))
        projected = as_distribution(self.function(weights), "the projection", len(weights))
        with np.errstate(divide="ignore"):
            return np.log(projected)

    def violation(self, weights: Floats) -> float:
        with np.errstate(divide="ignore"):
            logs = np.maximum(np.log(weights), LOG_TINY)
        return float(np.abs(softmax(self.project_logs(logs)) - weights).max())


def as_constraint(constraint: object) -> Constraint | None:
    """Accept None, a constraint, or a function that projects."""
    if constraint is None or isinstance(constraint, Constraint):
        return constraint
    if callable(constraint) and not isinstance(constraint, type):
        return Projection(constraint)
    raise InputError(f"constraint must be, say, Capped(0.4) or a function, not {constraint!r}")
