"""``solve_game``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multiweights._core.arrays import Floats
from multiweights._core.errors import InputError
from multiweights._core.solving import Callback, Monitor, Solution, Status
from multiweights._core.validation import as_floats, as_number
from multiweights.games.interior import central_path
from multiweights.games.normal import DenseEquations


@dataclass(frozen=True, kw_only=True, eq=False)
class GameSolution(Solution):
    """Two strategies, and the bounds on the value that they prove."""

    row_strategy: Floats
    column_strategy: Floats


def solve_game(
    payoffs: Any,
    *,
    tol: float = 1e-8,
    time_limit: float | None = None,
    callback: Callback | None = None,
) -> GameSolution:
    """Solve a zero-sum game in which rows maximise, to ``tol`` times the range of the payoffs."""
    tol, monitor = as_number(tol, "tol", above=0), Monitor(time_limit, callback)
    matrix = as_floats(payoffs.toarray() if sparse.issparse(payoffs) else payoffs, "payoffs", 2)
    if not matrix.size:
        raise InputError(f"payoffs is empty: it has shape {matrix.shape}")
    low, spread = float(matrix.min()), float(np.ptp(matrix))
    unit = (matrix - low) / (spread or 1.0)
    tall = unit.shape[0] > unit.shape[1]
    path = central_path(DenseEquations(1.0 - unit.T if tall else unit))
    x, y = (np.full(n, 1 / n) for n in unit.shape)
    rounds, status = 0, None
    while status is None:
        floor, ceiling = float((x @ unit).min()) - 1e-15, float((unit @ y).max()) + 1e-15
        lower, upper = low + spread * floor, low + spread * ceiling
        status = monitor.report(rounds, lower, upper)
        if ceiling - floor <= tol:
            status = Status.OPTIMAL
        elif status is None and (pair := next(path, None)):
            x, y = pair[::-1] if tall else pair
            rounds += 1
        else:
            status = status or Status.STALLED
    return GameSolution(
        status=status,
        value=(lower + upper) / 2,
        lower=lower,
        upper=upper,
        rounds=rounds,
        seconds=monitor.seconds,
        history=monitor.history,
        row_strategy=x,
        column_strategy=y,
    )
