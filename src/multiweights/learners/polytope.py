"""KL projection onto a polytope, through its dual."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats, as_vector
from multiweights.learners.constraints import Constraint, softmax

# Further outside than this, after the dual solve, the set is taken to be empty.
_INFEASIBLE = 1e-6
_CLOSE, _MOST_STEPS = 1e-12, 2000


class Polytope(Constraint):
    """The distributions p with ``matrix @ p <= limits``. Write an equality as two rows.

    The projection is ``q * exp(-matrix.T @ y)`` for multipliers ``y >= 0`` found numerically. Any
    y that does not lower the dual objective keeps the regret bound, so an inexact solve shows
    only in ``violation``.

    Examples
    --------
    >>> import multiweights as mw
    >>> mw.Polytope([[1, 1, 0]], [0.5]).project([0.6, 0.2, 0.2]).round(6)
    array([0.375, 0.125, 0.5  ])
    """

    def __init__(self, matrix: ArrayLike, limits: ArrayLike) -> None:
        self.matrix = as_floats(matrix, "matrix", 2).copy()
        self.limits = as_vector(limits, "limits", len(self.matrix)).copy()
        # As p sums to 1, the rows become `rows @ p <= 0`, with entries in [-1, 1].
        rows = self.matrix - self.limits[:, None]
        rows[np.abs(rows) <= 1e-14 * np.abs(self.matrix)] = 0.0  # Scaling would magnify rounding.
        self._rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True, initial=0), 1e-300)

    def __repr__(self) -> str:
        return f"Polytope({len(self.matrix)} rows)"

    def violation(self, weights: Floats) -> float:
        """The largest excess of a row over its limit, in units of that row's entries."""
        return float(np.max(self._rows @ weights, initial=0.0))

    def project_logs(self, log_weights: Floats) -> Floats:
        if len(log_weights) != self.matrix.shape[1]:
            raise InputError(
                f"matrix has {self.matrix.shape[1]} columns for {len(log_weights)} experts"
            )
        logs = log_weights - float(log_weights.max())
        if self.violation(softmax(logs)) == 0:
            return logs
        projected: Floats = logs - _multipliers(self._rows, logs) @ self._rows
        weights = softmax(projected)
        if not self.violation(weights) <= _INFEASIBLE:
            row = int(np.argmax(self._rows @ weights))
            raise InputError(f"the polytope is infeasible: row {row} cannot be met with the others")
        return projected


def _multipliers(rows: Floats, logs: Floats) -> Floats:
    """Minimise ``log(sum(exp(logs - y @ rows)))`` over ``y >= 0``, by damped Newton steps."""
    y, damping = np.zeros(len(rows)), 1e-3
    log_mass, weights = _tilted(logs)
    floor = logs[logs > -np.inf].min() - 1  # Only an empty polytope lets the mass fall so far.
    for _ in range(_MOST_STEPS):
        excess = rows @ weights
        if np.where(y > 0, abs(excess), excess).max() < _CLOSE or log_mass < floor:
            break
        # The step is a non-negative least-squares problem, as the Hessian is a sum of squares.
        spread = ((rows - excess[:, None]) * np.sqrt(weights)).T
        root = np.vstack([spread, np.sqrt(damping) * np.eye(len(y))])
        goal = root @ y
        goal[len(spread) :] += excess / np.sqrt(damping)
        trial = nnls(root, goal, maxiter=100 * len(y))[0]
        trial_mass, trial_weights = _tilted(logs - trial @ rows)
        if trial_mass <= log_mass + 1e-15 * (1 + y.sum()):
            y, log_mass, weights = trial, trial_mass, trial_weights
            damping = max(damping / 30, 1e-16)
        else:
            damping *= 10
    return y


def _tilted(logs: Floats) -> tuple[float, Floats]:
    weights = softmax(logs)
    return float(logs.max() - np.log(weights.max())), weights
