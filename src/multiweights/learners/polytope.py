"""KL projection onto a polytope, through its dual."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.validation import as_floats, as_vector
from multiweights.learners.constraints import Constraint, softmax

# Further outside than this, after the dual solve, the set is taken to be empty.
_INFEASIBLE = 1e-6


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
        projected: Floats = logs - self._polish(logs, self._descend(logs)) @ self._rows
        weights = softmax(projected)
        if not self.violation(weights) <= _INFEASIBLE:
            row = int(np.argmax(self._rows @ weights))
            raise InputError(f"the polytope is infeasible: row {row} cannot be met with the others")
        return projected

    def _descend(self, logs: Floats) -> Floats:
        def log_mass(multipliers: Floats) -> tuple[float, Floats]:
            tilted = logs - multipliers @ self._rows
            return float(np.logaddexp.reduce(tilted)), -self._rows @ softmax(tilted)

        found = minimize(
            log_mass,
            np.zeros(len(self._rows)),
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, None)] * len(self._rows),
            options={"ftol": 0, "gtol": 1e-10, "maxiter": 500, "maxls": 100},
        )
        return np.asarray(found.x)

    def _polish(self, logs: Floats, multipliers: Floats) -> Floats:
        """One Newton step on the tight rows: a line search cannot see the last eight digits."""
        tight = multipliers > 0
        rows, weights = self._rows[tight], softmax(logs - multipliers @ self._rows)
        excess = rows @ weights
        hessian = (rows * weights) @ rows.T - np.outer(excess, excess)
        step = np.zeros(len(multipliers))
        step[tight] = np.linalg.lstsq(hessian, excess, rcond=1e-10)[0]
        return np.maximum(multipliers + step, 0) if np.abs(step).max() < 1e-3 else multipliers
